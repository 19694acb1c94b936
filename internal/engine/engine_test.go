package engine

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"gpubot/internal/message"
	"gpubot/internal/rules"
)

func TestATurnThatCannotBeStoredLeavesNoTrace(t *testing.T) {
	r := newRig(t, []string{"a"})
	r.probe("a", vacant)
	r.full = true
	if err := r.join("alice"); !errors.Is(err, errFull) {
		t.Fatal(err)
	}
	r.wantHealth(Health{Fault: errFull})
	r.wantHosts("a:free")
	r.full = false
	r.do(func(*rules.Tx) { r.SetNote("k", "v") })
	r.restart()
	r.wantHealth(Health{})
}

func TestAnOfferThatCannotBeStoredIsMadeOnceItCan(t *testing.T) {
	r := waiting(t)
	r.full = true
	r.probe("a", vacant)
	r.wantHosts("a:held")
	r.next("")
	r.full = false
	r.probe("a", vacant)
	r.deliver("a:0")
	r.next("")
}

func TestATurnThatPanicsIsUndone(t *testing.T) {
	r := waiting(t)
	err := r.Update(func(tx *rules.Tx) {
		r.Forget(tx, tx.People.At(address("alice")))
		tx.Post(message.Item{To: address("bob")})
		panic("oops")
	})
	if !errors.Is(err, errBug) {
		t.Fatal(err)
	}
	r.wantHealth(Health{Requests: 1})
}

// buggy is a rule that panics in the methods that it names.
type buggy struct{ check bool }

func (buggy) Tick(*rules.Tx)                                         { panic("tick") }
func (buggy) Kinds() []string                                        { return nil }
func (buggy) Settled(*rules.Tx, message.Condition, message.Delivery) { panic("settled") }
func (b buggy) Check(*rules.Tx, message.Condition) rules.SendDecision {
	if b.check {
		panic("check")
	}
	return rules.Send
}

func TestARuleThatPanicsStopsNoOther(t *testing.T) {
	r := waiting(t)
	r.tickers = append([]rules.Ticker{buggy{}}, r.tickers...)
	r.vouchers["check"], r.vouchers["settled"] = buggy{check: true}, buggy{}
	r.post("expires", message.Item{Condition: message.Condition{Kind: "settled"}})
	r.pass(4 * 24 * time.Hour)
	r.deliver("has run out")

	r.post("unchecked", message.Item{Condition: message.Condition{Kind: "check"}})
	r.post("sent once", message.Item{Condition: message.Condition{Kind: "settled"}})
	r.next("")
	r.deliver("sent once")
	r.wantHealth(Health{})
}

func TestARestartKeepsPromisesAndTrustsNoOldReading(t *testing.T) {
	r := waiting(t)
	r.probe("a", vacant)
	r.Tick()
	_, before := r.next("a:0")
	r.restart()
	r.wantHosts("a:unknown")
	r.next("")
	r.probe("a", vacant)
	r.wantHosts("a:held")
	if again := r.deliver("a:0"); again.Key != before.Key || again.Message.Buttons[0].Token != before.Message.Buttons[0].Token {
		t.Errorf("the same message has the keys %s and %s, or other buttons", before.Key, again.Key)
	}
	r.restart()
	r.probe("a", vacant)
	r.next("")
	r.wantHealth(Health{Requests: 1, Offers: 1})
}

func TestAReplayIsKnownAfterARestartUntilItsTimeIsUp(t *testing.T) {
	r := newRig(t, nil)
	first := func(key string) bool { return r.FirstUse(key, r.now.Add(time.Hour)) }
	if !first("before a command") || first("before a command") {
		t.Fatal("the first use and the second look alike")
	}
	r.do(func(*rules.Tx) {})
	r.restart()
	first("before a tick")
	r.Tick()
	r.restart()
	if r.pass(59 * time.Minute); first("before a command") || first("before a tick") {
		t.Error("a replay passed")
	}
	r.pass(2 * time.Minute)
	r.restart()
	if len(r.seen.hashes) > 0 {
		t.Errorf("%d are kept for ever", len(r.seen.hashes))
	}
}

func TestPollsAndQuestionsCostNoCommit(t *testing.T) {
	r := waiting(t)
	before := r.saves
	for i := range 100 {
		r.FirstUse(fmt.Sprint(i), r.now.Add(time.Hour))
		r.Health()
		r.probe("a", busy)
	}
	if r.saves != before {
		t.Errorf("%d commits", r.saves-before)
	}
}
