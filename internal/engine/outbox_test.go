package engine_test

import (
	"testing"
	"time"

	"gpubot/internal/engine"
	"gpubot/test/testbed/stage"

	"gpubot/internal/message"
	"gpubot/internal/rules"
)

func TestEditsWaitForTheirMessageAndKeepTheirOrder(t *testing.T) {
	l := newLab(t, nil)
	l.post("original", message.Item{Key: "k"})
	l.post("edit 1", message.Item{Replaces: "k"})
	l.post("edit 2", message.Item{Replaces: "k"})
	l.post("other", message.Item{})
	id, _ := l.next("original")
	l.deliver("other")
	l.Engine.Done(id, "", stage.ErrDiskFull)
	l.deliver("original")
	l.Boot()
	id, edit := l.next("edit 1")
	l.next("")
	l.Engine.Done(id, "original", nil)
	if second := l.deliver("edit 2"); edit.Replaces != "original" || second.Replaces != "original" {
		t.Errorf("they edit %q and %q", edit.Replaces, second.Replaces)
	}
	l.wantHealth(engine.Health{})
}

func TestAnEditWithNothingToEditIsDroppedUnlessItMustBeHeard(t *testing.T) {
	l := newLab(t, nil)
	l.post("original", message.Item{Key: "k"})
	l.deliver("original")
	l.post("loud", message.Item{Replaces: "k", OrSend: true})
	l.post("quiet", message.Item{Replaces: "k"})
	id, _ := l.next("loud")
	l.Engine.Done(id, "", message.ErrGone)
	if e := l.deliver("loud"); e.Replaces != "" {
		t.Errorf("it still edits %q", e.Replaces)
	}
	l.next("")
	l.wantHealth(engine.Health{})
}

func TestAnOfferIsSentOnlyWhileItIsTrue(t *testing.T) {
	l := waiting(t)
	l.probe("a", vacant)
	l.pass(91 * time.Second)
	l.wantHosts("a:unknown")
	l.next("")
	l.probe("a", busy)
	l.next("")
	l.wantHealth(engine.Health{Requests: 1})
}

func TestAnOfferThatEndsOnItsWayIsCorrected(t *testing.T) {
	l := waiting(t)
	l.probe("a", vacant)
	id, _ := l.next("is free")
	l.probe("a", busy)
	l.next("")
	l.Engine.Done(id, "offer", nil)
	if e := l.deliver("started on a:0"); e.Replaces != "offer" {
		t.Errorf("it edits %q", e.Replaces)
	}
}

func TestAFullDiskMakesNoMessageRepeat(t *testing.T) {
	l := newLab(t, nil)
	l.post("hello", message.Item{})
	l.DiskFull.Store(true)
	l.deliver("hello")
	l.next("")
	l.DiskFull.Store(false)
	l.Engine.Tick()
	l.Boot()
	l.next("")
}

func TestQuietHoursHoldAMessageWithoutAgeingIt(t *testing.T) {
	l := waiting(t)
	l.Update(func(tx *rules.Tx) {
		tx.Tell(tx.People.At(address("alice")), message.Item{Message: message.Newf("a nudge"), HoldInQuietHours: true})
	})
	id, _ := l.next("a nudge")
	l.Engine.Done(id, "", stage.ErrDiskFull)
	l.pass(time.Minute)
	l.wantHealth(engine.Health{Requests: 1, Outbox: 1, Oldest: time.Minute})
	l.pass(11 * time.Hour)
	l.next("")
	l.wantHealth(engine.Health{Requests: 1, Outbox: 1})
	l.pass(10 * time.Hour)
	l.deliver("a nudge")
}

func TestAMessageThatExpiresOrCannotArriveLeavesTheOutbox(t *testing.T) {
	l := newLab(t, nil)
	l.post("unreachable", message.Item{})
	l.post("brief", message.Item{Expires: l.Now().Add(time.Minute)})
	id, _ := l.next("unreachable")
	l.Engine.Done(id, "", message.ErrUnreachable)
	l.pass(time.Minute)
	l.wantHealth(engine.Health{})
}
