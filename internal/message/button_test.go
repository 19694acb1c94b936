package message

import (
	"strings"
	"testing"
	"time"
)

var (
	signer = Signer{Key: []byte("a key")}
	alice  = Address{Platform: Slack, ID: "UALICE"}
	now    = time.Unix(1_800_000_000, 0)
)

func seal(commands ...string) []Button {
	var m Message
	for _, command := range commands {
		m.Button("Label", command, "offer/7")
	}
	return signer.Seal(m, alice, "12", now).Buttons
}

func TestATokenCarriesItsButtonAndRecipient(t *testing.T) {
	buttons := seal("claim rarity:0", "keep 2h one line\nand another")
	for i, want := range []Press{
		{To: "slack:UALICE", Command: "claim rarity:0", Ref: "offer/7", Nonce: "12.0", Expires: now.Add(ButtonLife)},
		{To: "slack:UALICE", Command: "keep 2h one line\nand another", Ref: "offer/7", Nonce: "12.1", Expires: now.Add(ButtonLife)},
	} {
		if got, ok := signer.Open(buttons[i].Token); !ok || got != want {
			t.Errorf("got %+v, %v; want %+v", got, ok, want)
		}
	}
}

func TestAnotherBotsTokenIsRefused(t *testing.T) {
	if _, ok := (Signer{Key: []byte("another")}).Open(seal("pass")[0].Token); ok {
		t.Error("it was accepted")
	}
}

func TestAButtonTooLongToCarryIsLeftOut(t *testing.T) {
	if got := seal(strings.Repeat("x", maxToken), "pass"); len(got) != 1 || got[0].Command != "pass" {
		t.Errorf("got %+v", got)
	}
}

func FuzzOnlyASealedTokenOpens(f *testing.F) {
	token := seal("claim rarity:0")[0].Token
	for i := range token {
		f.Add(token[:i])
		f.Add(token[:i] + "A" + token[i+1:])
	}
	f.Fuzz(func(t *testing.T, other string) {
		// The decoder skips line breaks, which makes the same token.
		if _, ok := signer.Open(other); ok && strings.NewReplacer("\r", "", "\n", "").Replace(other) != token {
			t.Errorf("%q opened", other)
		}
	})
}
