package bot_test

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"gpubot/bot"
	"gpubot/bot/platform"
	"gpubot/internal/message"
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

// A platform shows a message before it tells the bot so, and its reader may be quicker.
func TestAReactionMayOvertakeTheNewsThatItsMessageArrived(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := stage.Start(t, stage.Rarity())
		alice := s.Join("alice", "")
		s.Type(s.Join("bob", ""), "claim rarity:0")
		s.Type(alice, "notify rarity")
		s.ChatDown.Store(true) // so that the offer stays in the outbox
		s.Type(s.Join("bob", ""), "release")
		s.Pass(time.Minute)
		s.ChatDown.Store(false)
		var reaction sync.WaitGroup
		var answer string
		s.Deliver(func(message.Envelope) (message.Ref, error) {
			reaction.Go(func() {
				answer = s.Bot().Run(t.Context(), platform.Request{From: alice, Reaction: true, About: "offer", Text: "👍"}).Plain()
			})
			synctest.Wait()
			return "offer", nil
		})
		reaction.Wait()
		if !strings.Contains(answer, "rarity:0 is yours") {
			t.Errorf("the answer is %q", answer)
		}
	})
}
