package engine_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"gpubot/internal/engine"
	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/rules"
)

// inert is a rule that does nothing.
type inert struct {
	rules.NoObserve
	rules.NoTick
	rules.NoHolds
	rules.NoMarks
	rules.NoGuards
	rules.NoCancel
	rules.NoRename
	rules.NoForget
}

// booking holds host a's GPU for someone else.
type booking struct {
	inert
	from, until time.Time
}

func (b booking) Holds(tx *rules.Tx, _ string) fleet.Holds {
	hold := fleet.Hold{ID: -1, Person: "zoe", GPUs: []string{"GPU-a"}, Until: b.until, Reason: "booked by Zoe"}
	if tx.Now.Before(b.from) {
		hold.From = b.from
	}
	return fleet.Holds{hold}
}

func TestTheLineRespectsAnotherRulesHold(t *testing.T) {
	l := waiting(t)
	l.Engine.AddRule(booking{until: l.Now().Add(time.Minute)})
	l.probe("a", vacant)
	l.wantHosts("a:held")
	l.next("")
	if got := l.Say("bob", "claim a:0"); !strings.HasPrefix(got, "a:0 isn't free: booked by Zoe.") {
		t.Errorf("got %q", got)
	}
}

func TestAClaimMustEndBeforeALaterHoldBegins(t *testing.T) {
	l := newLab(t, []string{"a"})
	l.Engine.AddRule(booking{from: l.Now().Add(time.Hour), until: l.Now().Add(2 * time.Hour)})
	l.probe("a", vacant)
	l.wantHosts("a:free")
	for _, step := range [][2]string{
		{"claim a:0 90m", "a:0 is yours until 13:00."},
		{"claim a:0 30m", "a:0 is yours until 12:30."},
		{"claim a:0 90m", "a:0 is yours until 13:00."},
		{"claim a:0 50m", "a:0 is yours until 12:50."},
	} {
		if got := l.Say("bob", step[0]); !strings.HasPrefix(got, step[1]) {
			t.Errorf("%s got %q", step[0], got)
		}
	}
}

// newer has a condition that only a later gpubot knows.
type newer struct{ inert }

func (newer) Guards() rules.Guards {
	return rules.Guards{"new": {StillTrue: func(*rules.Tx, int64) rules.SendDecision { return rules.Send }}}
}

func TestAMessageWithAnUnknownConditionIsNeverSent(t *testing.T) {
	l := newLab(t, []string{"a"})
	l.Engine.AddRule(newer{})
	item := message.Item{Condition: message.Condition{Kind: "new"}}
	l.post("unchecked", item)
	l.Boot()
	l.next("")
	l.pass(rules.DefaultLife)
	l.wantHealth(engine.Health{})

	l.ExpectErrors.Store(true)
	if err := l.Engine.Update(func(tx *rules.Tx) { tx.Post(item) }); !errors.Is(err, engine.ErrBug) {
		t.Errorf("posting it gave %v", err)
	}
}
