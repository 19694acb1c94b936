package slack

import (
	"context"
	"encoding/json"
	"os"
	"strings"
	"testing"
)

func TestACommandIsTurnedAwayWhileTooManyAreStuck(t *testing.T) {
	var a Adapter
	stuck := make(chan struct{})
	defer close(stuck)
	for a.inbox.Go("", func(context.Context) { <-stuck }) {
	}
	var answer []byte
	a.onCommand(nil, command{UserID: "UALICE", Text: "free"}, func(r *response) bool {
		answer, _ = json.Marshal(r) // a failure leaves it empty
		return true
	})
	want, err := os.ReadFile("testdata/busy.golden")
	if err != nil {
		t.Fatal(err)
	}
	if !strings.Contains(string(answer), strings.TrimSpace(string(want))) {
		t.Errorf("the answer is %s, want %q in it", answer, want)
	}
}
