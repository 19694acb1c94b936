package stage

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"gpubot/internal/message"
	"gpubot/internal/rules"
)

// witness keeps the failures of a test that is meant to fail.
type witness struct {
	testing.TB
	failures []string
}

func (w *witness) Errorf(format string, args ...any) {
	w.failures = append(w.failures, fmt.Sprintf(format, args...))
}

func TestAStageFailsItsTestOnAMissedPutOrAPanic(t *testing.T) {
	alice := message.Address{Platform: message.Terminal, ID: "alice"}
	for want, bug := range map[string]func(*rules.Tx){
		"the person terminal:alice was changed without Put": func(tx *rules.Tx) { tx.People.At(alice).Name = "Alicia" },
		"the bot logged an error":                           func(*rules.Tx) { panic("oops") },
	} {
		w := &witness{TB: t}
		s := Start(w, Rarity())
		s.Say("alice", "claim rarity")
		s.Pass(time.Minute)
		if w.failures != nil {
			t.Fatalf("with no bug, it failed with %q", w.failures)
		}
		s.Engine.UpdateDeferred(bug)
		if len(w.failures) != 1 || !strings.Contains(w.failures[0], want) {
			t.Errorf("it failed with %q, want %q", w.failures, want)
		}
	}
}
