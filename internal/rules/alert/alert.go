// Package alert tells admins once when a host goes silent or a card breaks, and
// once when it recovers. Faults that begin or end together make one message.
// It also tells them once when a host falls sick.
package alert

import (
	"slices"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/record"
	"gpubot/internal/rules"
	"gpubot/internal/text"
)

// fault is a host or a card that isn't working. Its JSON form is stored.
type fault struct {
	Host string `json:"host"`
	// GPU is a card's key. It is empty for the whole host.
	GPU string `json:"gpu,omitempty"`
	// Ailment is set for a host that answers, but is sick.
	Ailment fleet.Ailment `json:"ailment,omitempty"`
	// Name is "mistmane" or "mistmane:1".
	Name  string    `json:"name"`
	Since time.Time `json:"since"`
	// Batch is the message that reports it, and Told whether that reached anyone.
	Batch int64 `json:"batch,omitempty"`
	Told  bool  `json:"told,omitempty"`
	// Mended is when it was first seen working again.
	Mended time.Time `json:"mended,omitzero"`
}

func (f *fault) key() string { return f.Host + "/" + f.GPU + string(f.Ailment) }

// Alerts is the rule.
type Alerts struct {
	rules.NoHolds
	rules.NoMarks
	rules.NoCancel
	rules.NoForget

	faults     record.Table[string, fault]
	duplicates record.Table[string, duplicate]
}

// New opens the rule's tables.
func New(set *record.Set) *Alerts {
	return &Alerts{faults: record.Open[string, fault](set, "fault"), duplicates: record.Open[string, duplicate](set, "duplicate")}
}

const alertKind = "alert"

// Observe implements rules.Rule.
func (a *Alerts) Observe(tx *rules.Tx, h *fleet.Host) {
	if h.Pending {
		return
	}
	a.reportDuplicates(tx, h)
	a.noteAilments(tx, h)
	a.note(tx, fault{Host: h.Name, Name: h.Name}, h.Problem != nil)
	for _, g := range h.Physical() {
		if g.State != fleet.Unknown && (g.Broken() || a.faults.Len() > 0) {
			a.note(tx, fault{Host: h.Name, GPU: g.Key, Name: g.ID()}, g.Broken())
		}
	}
}

func (a *Alerts) note(tx *rules.Tx, seen fault, broken bool) {
	switch f := a.faults.Get(seen.key()); {
	case f == nil && broken:
		fresh := seen
		fresh.Since = tx.Now
		a.faults.Put(fresh.key(), &fresh)
	case f == nil:
	case !broken && !f.Told:
		a.faults.Delete(f.key())
		// A report that is still waiting to go has become untrue, and is written anew.
		for other := range a.faults.All() {
			if f.Batch != 0 && other.Batch == f.Batch {
				other.Batch = 0
				a.faults.Put(other.key(), other)
			}
		}
	case broken != f.Mended.IsZero():
		f.Mended = tx.Now
		if broken {
			f.Mended = time.Time{}
		}
		a.faults.Put(f.key(), f)
	}
}

// Tick implements rules.Rule.
func (a *Alerts) Tick(tx *rules.Tx) {
	a.forgetDuplicates(tx)
	a.faults.DeleteFunc(func(f *fault) bool {
		h := tx.Host(f.Host)
		if h == nil {
			return true
		}
		listsCards := h.Problem == nil && len(h.Physical()) > 0
		return listsCards && f.GPU != "" && card(h, f.GPU) == nil
	})
	a.reportAilments(tx)
	broken := a.lasting(tx, func(f *fault) (time.Time, bool) {
		return f.Since, f.Ailment == "" && f.Batch == 0 && !tx.Host(f.Host).Pending
	})
	if broken != nil {
		a.tell(tx, broken, report(tx, broken))
	}
	if mended := a.lasting(tx, func(f *fault) (time.Time, bool) { return f.Mended, f.Ailment == "" && !f.Mended.IsZero() }); mended != nil {
		m := message.Newf("Working again: %s.", names(mended))
		m.Subject = "Working again: " + names(mended)
		tx.TellAdmins("recovery", m)
		for _, f := range mended {
			a.faults.Delete(f.key())
		}
	}
}

// tell sends the admins one report of some faults, unless they end before it goes.
func (a *Alerts) tell(tx *rules.Tx, faults []*fault, m message.Message) {
	batch := tx.NextID()
	for _, f := range faults {
		f.Batch = batch
		a.faults.Put(f.key(), f)
	}
	tx.Log(m.Plain())
	for _, admin := range tx.People.Admins() {
		tx.Tell(admin, message.Item{Reason: alertKind, Message: m, HoldInQuietHours: true, Condition: message.Condition{Kind: alertKind, ID: batch}})
	}
}

// lasting returns the faults that have been so for long enough. The hosts of one
// outage are polled at different moments, so the first waits for the rest.
func (a *Alerts) lasting(tx *rules.Tx, since func(*fault) (time.Time, bool)) []*fault {
	lasted := func(d time.Duration) []*fault {
		return a.faults.Where(func(f *fault) bool {
			at, ok := since(f)
			return ok && tx.Now.Sub(at) >= d
		})
	}
	if len(lasted(tx.Config.Alerts.After+2*tx.Config.Poll)) == 0 {
		return nil
	}
	return lasted(tx.Config.Alerts.After / 2)
}

func card(h *fleet.Host, key string) *fleet.GPU {
	cards := h.Physical()
	if i := slices.IndexFunc(cards, func(g fleet.GPU) bool { return g.Key == key }); i >= 0 {
		return &cards[i]
	}
	return nil
}

func names(faults []*fault) string {
	var list []string
	for _, f := range faults {
		list = append(list, f.Name)
	}
	return text.List(list, "and", 10)
}

// report groups faults by cause.
func report(tx *rules.Tx, faults []*fault) message.Message {
	const most = 8
	var causes []string
	groups := map[string][]*fault{}
	for _, f := range faults {
		h, cause := tx.Host(f.Host), "it is down"
		if g := card(h, f.GPU); g != nil && g.Broken() {
			cause = g.Reason + ". I won't offer it meanwhile; a reset or a reboot usually helps."
		} else if h.Problem != nil {
			cause = h.Problem.Error()
		}
		if groups[cause] == nil {
			causes = append(causes, cause)
		}
		groups[cause] = append(groups[cause], f)
	}
	m := message.Newf("Not working: %s.", names(faults))
	m.Subject = "Not working: " + names(faults)
	for _, cause := range causes[:min(len(causes), most)] {
		m.Sayf("%s: %s", names(groups[cause]), cause)
	}
	if len(causes) > most {
		m.Sayf("`/gpus status` has the rest.")
	}
	return m
}

// Guards implements rules.Rule.
func (a *Alerts) Guards() rules.Guards {
	return rules.Guards{alertKind: {StillTrue: a.stillBroken, OnDelivery: a.reported}}
}

func (a *Alerts) stillBroken(_ *rules.Tx, batch int64) rules.SendDecision {
	return rules.SendIf(a.faults.Any(func(f *fault) bool { return f.Batch == batch && f.Mended.IsZero() }))
}

func (a *Alerts) reported(_ *rules.Tx, batch int64, delivery message.Delivery) {
	for f := range a.faults.All() {
		if f.Batch == batch && delivery == message.Delivered {
			f.Told = true
			a.faults.Put(f.key(), f)
		}
	}
}
