package web_test

import (
	"strings"
	"testing"
	"time"

	"gpubot/test/testbed/stage"
)

func TestThePageAndTheAPISayUntilWhenAGPUIsFree(t *testing.T) {
	s := start(t, true, stage.Everything(time.Now())...)
	if reply := s.Say("bob", "book rarity in 2h for 1h secret plans"); !strings.HasPrefix(reply, "You've booked rarity:0") {
		t.Fatal(reply)
	}
	for path, want := range map[string]string{"/": ", then booked by bob", "/api/v1/status": `"booked by bob"`} {
		body := get(t, s.URL+path, bearer(readOnly)).body
		if !strings.Contains(body, want) || strings.Contains(body, "secret plans") {
			t.Errorf("%s lacks %q, or has the note:\n%s", path, want, body)
		}
	}
}
