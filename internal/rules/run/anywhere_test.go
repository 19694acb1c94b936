package run_test

import (
	"errors"
	"testing"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/people"
	"gpubot/internal/rules"
	"gpubot/internal/rules/run"
	"gpubot/test/testbed/stage"
)

var anywhere = run.Spec{Anywhere: true, Name: "python train.py"}

// twoBusyHosts has a card each on a and b.
func twoBusyHosts(t *testing.T) (s *stage.Stage, a, b *stage.Host) {
	a, b = stage.Plain("a", 1, "Tesla T4", 15109).Work("dave", "python", 0), stage.Plain("b", 1, "Tesla T4", 15109).Work("dave", "python", 0)
	return stage.Start(t, a, b), a, b
}

func (c *client) news() (news <-chan struct{}) {
	c.turn(func(_ *rules.Tx, p *people.Person, id string) (run.State, error) {
		news = c.s.Engine.Runs.News(p, id)
		return run.State{}, nil
	})
	return news
}

func woken(news <-chan struct{}) bool {
	select {
	case <-news:
		return true
	default:
		return false
	}
}

func TestARunThatDeclinesAHostKeepsItsPlaceForTheOthers(t *testing.T) {
	s, a, b := twoBusyHosts(t)
	alice, bob, carol := join(t, s, "alice", anywhere), join(t, s, "bob", anywhere), join(t, s, "carol", anywhere)
	a.Vacate(0)
	s.Pass(time.Minute)
	alice.stands("a:0")
	alice.turn(s.Engine.Runs.Decline)
	alice.turn(s.Engine.Runs.Decline)
	bob.stands("a:0")

	s.Restart(time.Second)
	b.Vacate(0)
	s.Pass(time.Minute)
	alice.stands("b:0")
	alice.turn(s.Engine.Runs.Decline)
	if !errors.Is(alice.err, run.ErrNoHostLeft) {
		t.Errorf("with no host left: %v", alice.err)
	}
	carol.stands("b:0")
	carol.running()
	if carol.turn(s.Engine.Runs.Decline); carol.err == nil {
		t.Error("a run that has started went back in line")
	}
}

func TestARunDoesNotWaitForAnOfferOnAHostThatHasGone(t *testing.T) {
	s, a, b := twoBusyHosts(t)
	alice := join(t, s, "alice", anywhere)
	a.Vacate(0)
	s.Pass(time.Minute)
	a.Problem = &fleet.Problem{Cause: "the connection timed out"}
	b.Vacate(0)
	s.Pass(time.Minute)
	alice.stands("b:0")
}

func TestARunIsNeverGivenASchedulersGPUs(t *testing.T) {
	s := stage.Start(t, stage.Everything(time.Now())...)
	s.Pass(time.Minute)
	for _, h := range s.Engine.Hosts() {
		if h.Scheduled() {
			if c := try(t, s, "bob", h.Name, run.Spec{Anywhere: true, Selector: h.Name}); c.err == nil {
				t.Errorf("a run waits for %s", h.Name)
			}
		}
	}
	for n := range 20 {
		c := try(t, s, "alice", string(rune('a'+n)), anywhere)
		if c.err != nil || (c.state.GPUs == nil && c.news() == nil) {
			t.Fatalf("run %d neither has GPUs nor waits for any: %v", n, c.err)
		}
		c.told()
	}
}

func TestTheNextRunGetsAGPUAtTheFirstPollThatSeesItFree(t *testing.T) {
	for _, seenAtWork := range []bool{true, false} {
		s, h, alice := granted(t)
		bob := join(t, s, "bob", anywhere)
		alice.running()
		if seenAtWork {
			h.Work("alice", "python train.py", 0)
		}
		s.Pass(time.Second)
		s.Advance(time.Second)
		alice.finished(0)
		bob.stands("#1")
		if seenAtWork {
			s.Pass(time.Second) // the driver still shows it
			bob.stands("#1")
			h.Vacate(0)
		}
		s.Pass(time.Second)
		bob.stands("rarity:0")
	}
}

func TestAGPUThatSomethingElseUsedAfterARunMustSettle(t *testing.T) {
	s, h, alice := granted(t)
	bob := join(t, s, "bob", anywhere)
	alice.running()
	h.Work("dave", "python sweep.py", 0)
	alice.finished(0)
	s.Pass(time.Minute)
	h.Vacate(0)
	s.Pass(30*time.Second, func() { bob.stands("#1") })
}

func TestOnlyTheRunWhoseTurnItIsIsWoken(t *testing.T) {
	s, a, _ := twoBusyHosts(t)
	alice, bob := join(t, s, "alice", anywhere), join(t, s, "bob", anywhere)
	first, second := alice.news(), bob.news()
	a.Vacate(0)
	s.Pass(time.Minute)
	if !woken(first) || woken(second) || alice.news() != nil {
		t.Errorf("Alice woken: %v, Bob woken: %v", woken(first), woken(second))
	}
	s.Say("bob", "cancel")
	if !woken(second) {
		t.Error("a cancelled run wasn't woken")
	}
}
