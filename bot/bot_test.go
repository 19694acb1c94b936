package bot_test

import (
	"context"
	"strings"
	"sync"
	"testing"

	"gpubot/bot"
	"gpubot/bot/platform"
	"gpubot/internal/rules"
	"gpubot/test/testbed/stage"
)

func run(t *testing.T, s *stage.Stage, name, typed string) bot.Result {
	return s.Bot().Run(t.Context(), platform.Request{From: s.Join(name, ""), Text: typed})
}

func TestEachCommandHasAnOutcome(t *testing.T) {
	s := stage.Start(t, stage.Thunderlane())
	for _, step := range []struct {
		typed string
		want  rules.Outcome
	}{
		{"free", rules.Done},
		{"claim thunderlane:0", rules.Done},
		{"claim thunderlane:1 2", rules.Question},
		{"claim thunderlane:1", rules.Done},
		{"release", rules.Question},
		{"claim thunderlane:7", rules.Refused},
		{"pass", rules.Refused},
		{"admin pause", rules.Refused},
	} {
		if got := run(t, s, "alice", step.typed); got.Outcome != step.want {
			t.Errorf("%q is %s: %s", step.typed, got.Outcome, got.Plain())
		}
	}
}

// Other commits succeed all the while, so the engine's health says nothing about this one.
func TestAClaimThatWasUndoneIsNeverConfirmed(t *testing.T) {
	s := stage.Start(t, stage.Rarity())
	s.ExpectErrors.Store(true)
	s.RefuseKind = "claim"
	ctx, stop := context.WithCancel(t.Context())
	var others sync.WaitGroup
	defer others.Wait()
	defer stop()
	others.Go(func() {
		for ctx.Err() == nil {
			_ = s.Engine.Update(func(tx *rules.Tx) { tx.NextID() })
		}
	})
	for range 200 {
		if got := run(t, s, "alice", "claim rarity:0"); got.Outcome != rules.Failed || !strings.HasPrefix(got.Plain(), "I can't save") {
			t.Fatalf("the claim is %s: %s", got.Outcome, got.Plain())
		}
	}
}
