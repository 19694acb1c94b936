package engine

import (
	"testing"
	"time"

	"gpubot/internal/message"
	"gpubot/internal/rules"
)

func TestEditsWaitForTheirMessageAndKeepTheirOrder(t *testing.T) {
	r := newRig(t, nil)
	r.post("original", message.Item{Key: "k"})
	r.post("edit 1", message.Item{Replaces: "k"})
	r.post("edit 2", message.Item{Replaces: "k"})
	r.post("other", message.Item{})
	id, _ := r.next("original")
	r.deliver("other")
	r.Done(id, "", errFull)
	r.deliver("original")
	r.restart()
	id, edit := r.next("edit 1")
	r.next("")
	r.Done(id, "original", nil)
	if second := r.deliver("edit 2"); edit.Replaces != "original" || second.Replaces != "original" {
		t.Errorf("they edit %q and %q", edit.Replaces, second.Replaces)
	}
	r.wantHealth(Health{})
}

func TestAnEditWithNothingToEditIsDroppedUnlessItMustBeHeard(t *testing.T) {
	r := newRig(t, nil)
	r.post("original", message.Item{Key: "k"})
	r.deliver("original")
	r.post("loud", message.Item{Replaces: "k", OrSend: true})
	r.post("quiet", message.Item{Replaces: "k"})
	id, _ := r.next("loud")
	r.Done(id, "", message.ErrGone)
	if e := r.deliver("loud"); e.Replaces != "" {
		t.Errorf("it still edits %q", e.Replaces)
	}
	r.next("")
	r.wantHealth(Health{})
}

func TestAnOfferIsSentOnlyWhileItIsTrue(t *testing.T) {
	r := waiting(t)
	r.probe("a", vacant)
	r.pass(91 * time.Second)
	r.wantHosts("a:unknown")
	r.next("")
	r.probe("a", busy)
	r.next("")
	r.wantHealth(Health{Requests: 1})
}

func TestAnOfferThatEndsOnItsWayIsCorrected(t *testing.T) {
	r := waiting(t)
	r.probe("a", vacant)
	id, _ := r.next("is free")
	r.probe("a", busy)
	r.next("")
	r.Done(id, "offer", nil)
	if e := r.deliver("started on a:0"); e.Replaces != "offer" {
		t.Errorf("it edits %q", e.Replaces)
	}
}

func TestAFullDiskMakesNoMessageRepeat(t *testing.T) {
	r := newRig(t, nil)
	r.post("hello", message.Item{})
	r.full = true
	r.deliver("hello")
	r.next("")
	r.full = false
	r.Tick()
	r.restart()
	r.next("")
}

func TestQuietHoursHoldAMessageWithoutAgeingIt(t *testing.T) {
	r := waiting(t)
	r.do(func(tx *rules.Tx) {
		tx.Tell(tx.People.At(address("alice")), message.Item{Message: message.Newf("a nudge"), HoldInQuietHours: true})
	})
	id, _ := r.next("a nudge")
	r.Done(id, "", errFull)
	r.pass(time.Minute)
	r.wantHealth(Health{Requests: 1, Outbox: 1, Oldest: time.Minute})
	r.pass(11 * time.Hour)
	r.next("")
	r.wantHealth(Health{Requests: 1, Outbox: 1})
	r.pass(10 * time.Hour)
	r.deliver("a nudge")
}

func TestAMessageThatExpiresOrCannotArriveLeavesTheOutbox(t *testing.T) {
	r := newRig(t, nil)
	r.post("unreachable", message.Item{})
	r.post("brief", message.Item{Expires: r.now.Add(time.Minute)})
	id, _ := r.next("unreachable")
	r.Done(id, "", message.ErrUnreachable)
	r.pass(time.Minute)
	r.wantHealth(Health{})
}
