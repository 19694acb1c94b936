package run_test

import (
	"testing"
	"time"

	"gpubot/internal/rules/run"
	"gpubot/test/testbed/stage"
)

// started returns alice's run, which has started on rarity and not touched the GPU. Bob waits for it.
func started(t *testing.T) (*stage.Stage, *stage.Host, *client) {
	s, h, alice := granted(t)
	s.Say("bob", "notify rarity")
	alice.running()
	alice.told("has started")
	return s, h, alice
}

func TestLiveRunKeepsAGPUThatItHasNotTouched(t *testing.T) {
	s, _, alice := started(t)
	s.Pass(2*time.Hour, alice.running)
	reason(t, s, 0, "held: claimed by alice")
	alice.told()
	alice.finished(0)
	s.Pass(time.Minute)
	reason(t, s, 0, "held: on offer to bob")
}

func TestLiveRunOutlastsTheLongestClaim(t *testing.T) {
	s, h, alice := started(t)
	h.Work("alice", "python train.py", 0)
	s.Pass(25*time.Hour, alice.running)
	h.Vacate(0) // between two steps of a pipeline
	s.Pass(5*time.Minute, alice.running)
	reason(t, s, 0, "held: claimed by alice")
	if left := s.Engine.Line.Claims()[0].Until.Sub(s.Engine.Hosts()[0].At); left < 12*time.Hour {
		t.Errorf("the claim is shown as ending in %s", left)
	}
}

func TestLiveRunKeepsItsClaimThroughALongOutageOfTheBot(t *testing.T) {
	s, _, _ := started(t)
	s.Restart(25 * time.Hour)
	s.Pass(2 * time.Minute)
	reason(t, s, 0, "held: claimed by alice")
	s.Pass(run.Silence)
	reason(t, s, 0, "held: on offer to bob")
}

func TestRunGetsItsClaimWhateverHappensBetweenGrantAndStart(t *testing.T) {
	for name, between := range map[string]func(*stage.Stage, *stage.Host){
		"a poll fails": func(s *stage.Stage, h *stage.Host) {
			h.Problem = stage.Refused
			s.Poll()
		},
		"a poll sees the command first": func(s *stage.Stage, h *stage.Host) {
			h.Work("alice", "python train.py", 0)
			s.Poll()
		},
		"a poll sees its lock first": func(s *stage.Stage, h *stage.Host) {
			h.Machine.Cards[0].Locked = true
			s.Poll()
			h.Machine.Cards[0].Locked = false
		},
		"the bot restarts": func(s *stage.Stage, _ *stage.Host) { s.Restart(time.Hour) },
		"the GPU is offered to the next in line": func(s *stage.Stage, _ *stage.Host) {
			s.Pass(run.Silence + time.Minute)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s, h, alice := granted(t)
			s.Say("bob", "notify rarity")
			between(s, h)
			alice.running()
			h.Problem = nil
			h.Vacate(0)
			s.Pass(5*time.Minute, alice.running)
			reason(t, s, 0, "held: claimed by alice")
			if health := s.Engine.Health(); health.Offers != 0 || health.Requests != 1 {
				t.Errorf("%d offers and %d requests, want only bob's request", health.Offers, health.Requests)
			}
		})
	}
}

func TestRunThatComesBackClaimsAgainButNeverOverSomeoneElse(t *testing.T) {
	s, _, alice := started(t)
	s.Pass(run.Silence + time.Minute)
	s.Say("bob", "claim")
	s.Pass(time.Minute, alice.running)
	reason(t, s, 0, "held: claimed by bob")
	s.Say("bob", "release")
	alice.running()
	reason(t, s, 0, "held: claimed by alice")
}

func TestRunWhoseOwnerReleasedItsClaimDoesNotTakeItBack(t *testing.T) {
	s, _, alice := started(t)
	s.Say("alice", "release")
	s.Pass(2*time.Minute, alice.running)
	reason(t, s, 0, "held: on offer to bob")
}
