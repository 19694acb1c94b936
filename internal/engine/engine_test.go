package engine_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"gpubot/internal/engine"
	"gpubot/test/testbed/stage"

	"gpubot/internal/message"
	"gpubot/internal/rules"
)

func TestATransactionThatCannotBeStoredLeavesNoTrace(t *testing.T) {
	l := newLab(t, []string{"a"})
	l.probe("a", vacant)
	l.DiskFull.Store(true)
	if err := l.join("alice"); !errors.Is(err, stage.ErrDiskFull) {
		t.Fatal(err)
	}
	l.wantHealth(engine.Health{Fault: stage.ErrDiskFull})
	l.wantHosts("a:free")
	l.DiskFull.Store(false)
	l.Update(func(*rules.Tx) { l.Engine.SetNote("k", "v") })
	l.Boot()
	l.wantHealth(engine.Health{})
}

func TestAnOfferThatCannotBeStoredIsMadeOnceItCan(t *testing.T) {
	l := waiting(t)
	l.DiskFull.Store(true)
	l.probe("a", vacant)
	l.wantHosts("a:held")
	l.next("")
	l.DiskFull.Store(false)
	l.probe("a", vacant)
	l.deliver("a:0")
	l.next("")
}

func TestATransactionThatPanicsIsUndone(t *testing.T) {
	l := waiting(t)
	l.ExpectErrors.Store(true)
	err := l.Engine.Update(func(tx *rules.Tx) {
		l.Engine.Forget(tx, tx.People.At(address("alice")))
		tx.Post(message.Item{To: address("bob")})
		panic("oops")
	})
	if !errors.Is(err, engine.ErrBug) {
		t.Fatal(err)
	}
	l.wantHealth(engine.Health{Requests: 1})
}

// buggy is a rule that panics when it ticks, and in each of its guards.
type buggy struct{ inert }

func (buggy) Tick(*rules.Tx) { panic("tick") }

func (buggy) Guards() rules.Guards {
	return rules.Guards{
		"check": {StillTrue: func(*rules.Tx, int64) rules.SendDecision { panic("check") }},
		"settled": {
			StillTrue:  func(*rules.Tx, int64) rules.SendDecision { return rules.Send },
			OnDelivery: func(*rules.Tx, int64, message.Delivery) { panic("settled") },
		},
	}
}

func TestARuleThatPanicsStopsNoOther(t *testing.T) {
	l := waiting(t)
	l.ExpectErrors.Store(true)
	l.Engine.AddRule(buggy{})
	l.post("expires", message.Item{Condition: message.Condition{Kind: "settled"}})
	l.pass(4 * 24 * time.Hour)
	l.deliver("has run out")

	l.post("unchecked", message.Item{Condition: message.Condition{Kind: "check"}})
	l.post("sent once", message.Item{Condition: message.Condition{Kind: "settled"}})
	l.next("")
	l.deliver("sent once")
	l.wantHealth(engine.Health{})
}

func TestARestartKeepsPromisesAndTrustsNoOldReading(t *testing.T) {
	l := waiting(t)
	l.probe("a", vacant)
	l.Engine.Tick()
	_, before := l.next("a:0")
	l.Boot()
	l.wantHosts("a:unknown")
	l.next("")
	l.probe("a", vacant)
	l.wantHosts("a:held")
	if again := l.deliver("a:0"); again.Key != before.Key || again.Message.Buttons[0].Token != before.Message.Buttons[0].Token {
		t.Errorf("the same message has the keys %s and %s, or other buttons", before.Key, again.Key)
	}
	l.Boot()
	l.probe("a", vacant)
	l.next("")
	l.wantHealth(engine.Health{Requests: 1, Offers: 1})
}

func TestAReplayIsKnownAfterARestartUntilItsTimeIsUp(t *testing.T) {
	l := newLab(t, nil)
	first := func(key string) bool { return l.Engine.FirstUse(key, l.Now().Add(time.Hour)) }
	if !first("before a command") || first("before a command") {
		t.Fatal("the first use and the second look alike")
	}
	l.Update(func(*rules.Tx) {})
	l.Boot()
	first("before a tick")
	l.Engine.Tick()
	l.Boot()
	if l.pass(59 * time.Minute); first("before a command") || first("before a tick") {
		t.Error("a replay passed")
	}
	l.pass(2 * time.Minute)
	l.Boot()
	if l.Engine.RequestsRemembered() > 0 {
		t.Errorf("%d are kept for ever", l.Engine.RequestsRemembered())
	}
}

func TestPollsAndQuestionsCostNoCommit(t *testing.T) {
	l := waiting(t)
	before := l.Saves.Load()
	for i := range 100 {
		l.Engine.FirstUse(fmt.Sprint(i), l.Now().Add(time.Hour))
		l.Engine.Health()
		l.probe("a", busy)
	}
	if l.Saves.Load() != before {
		t.Errorf("%d commits", l.Saves.Load()-before)
	}
}
