package setup

import (
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestHostsAreReadAsTyped(t *testing.T) {
	offered := []string{"a", "b", "c"}
	for typed, want := range map[string]string{
		"1 3": "a c", "2-3,x": "b c x", "all": "a b c", " n[01,03-4]\tu@h:22, ": "n[01,03-4] u@h:22",
		"4": "4", "0": "0", "3-1": "3-1", "1-gpu": "1-gpu", "[::1]:22": "[::1]:22",
	} {
		var got []string
		for _, word := range items(typed) {
			got = append(got, pick(word, offered)...)
		}
		if !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%q gives %q, want %s", typed, got, want)
		}
	}
}

func TestTheListenAddressFollowsFromThePublicURL(t *testing.T) {
	for publicURL, want := range map[string]string{
		"http://login.example.org:9000": ":9000", "http://127.0.0.1:9000": "127.0.0.1:9000",
		"https://gpubot.example.org:8443": "127.0.0.1:8080", "http://gpubot.example.org": "127.0.0.1:8080",
	} {
		if got := listenFor(publicURL); got != want {
			t.Errorf("%s gives %s, want %s", publicURL, got, want)
		}
	}
}

func TestATakenPortIsPassedOver(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	if got := freePort(taken.Addr().String()); got == taken.Addr().String() {
		t.Errorf("it chose %s", got)
	}
}

// An answer is refused, or else read back as it was given; it never becomes a key.
func FuzzAnAnswerStaysText(f *testing.F) {
	for _, seed := range []string{"plain", "null", "No", "0123", "1e3", "a#b", "a: b", `"'\`, "x\ndry_run: false", "*a", "[a]", "{a}", "@a", "~", "é\u2028"} {
		f.Add(seed)
	}
	w := &wizard{Options: Options{Path: filepath.Join(f.TempDir(), configName)}}
	f.Fuzz(func(t *testing.T, text string) {
		w.Answers = Answers{Hosts: "a", Chat: "slack", BotToken: "xoxb-1", SigningSecret: "s", PublicURL: "https://example.org", AdminName: text}
		if _, err := w.trial(); err != nil {
			t.Fatalf("a name spoils the config: %v", err)
		}
		w.SigningSecret = text
		cfg, err := w.trial()
		if err == nil && (!cfg.DryRun || text != "" && string(cfg.Slack.SigningSecret) != strings.TrimSpace(text)) {
			t.Errorf("%q is misread in:\n%s", text, w.text())
		}
	})
}
