package message

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"slices"
	"strconv"
	"strings"
	"time"
)

// ButtonLife is how long a button can be pressed for.
const ButtonLife = 8 * 24 * time.Hour

// maxToken is what every platform will carry back.
const maxToken = 600

const macBytes = 16

// Press is what a token stands for.
type Press struct {
	// To is the address that the button was sent to, as text.
	To           string
	Command, Ref string
	// Nonce is the same for every copy of one button, and for no other.
	Nonce   string
	Expires time.Time
}

// Signer makes and reads buttons' tokens with one key, so that a press can be
// trusted without storing anything for each button that is sent.
type Signer struct{ Key []byte }

// Seal returns m with a token on each button, bound to one recipient. The id must
// be unique to the message. A button too long for a token is left out.
func (s Signer) Seal(m Message, to Address, id string, now time.Time) Message {
	m.Buttons = slices.Clone(m.Buttons)
	for i := range m.Buttons {
		b := &m.Buttons[i]
		fields := []string{to.String(), id + "." + strconv.Itoa(i), strconv.FormatInt(now.Add(ButtonLife).Unix(), 36), b.Ref, b.Command}
		payload := []byte(strings.Join(fields, "\n"))
		b.Token = base64.RawURLEncoding.EncodeToString(append(s.mac(payload), payload...))
	}
	m.Buttons = slices.DeleteFunc(m.Buttons, func(b Button) bool { return len(b.Token) > maxToken })
	return m
}

// Open reads a token, and reports whether this signer made it.
func (s Signer) Open(token string) (Press, bool) {
	if len(token) > maxToken {
		return Press{}, false
	}
	raw, err := base64.RawURLEncoding.Strict().DecodeString(token)
	if err != nil || len(raw) < macBytes || !hmac.Equal(raw[:macBytes], s.mac(raw[macBytes:])) {
		return Press{}, false
	}
	fields := strings.SplitN(string(raw[macBytes:]), "\n", 5)
	if len(fields) < 5 {
		return Press{}, false
	}
	expires, err := strconv.ParseInt(fields[2], 36, 64)
	return Press{To: fields[0], Nonce: fields[1], Expires: time.Unix(expires, 0), Ref: fields[3], Command: fields[4]}, err == nil
}

func (s Signer) mac(payload []byte) []byte {
	h := hmac.New(sha256.New, s.Key)
	h.Write(payload)
	return h.Sum(nil)[:macBytes]
}
