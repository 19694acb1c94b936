package ask

import (
	"slices"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/rules"
	"gpubot/internal/rules/answer"
)

// keys are those of all the GPUs that are asked for.
func (k *Ask) keys() []string { return append([]string{k.GPU}, k.MoreGPUs...) }

// occupied returns the GPUs asked for that the owner is on. The host may be nil.
func (k *Ask) occupied(h *fleet.Host) []*fleet.GPU {
	var gpus []*fleet.GPU
	for _, key := range k.keys() {
		g := h.GPU(key)
		if g != nil && slices.ContainsFunc(g.Work(), k.isOwners) {
			gpus = append(gpus, g)
		}
	}
	return gpus
}

func (k *Ask) isOwners(use fleet.ProcessUse) bool { return use.Owner.Login == k.Login }

// uses returns the owner's work on the GPUs. A process comes once for each that it is on.
func (k *Ask) uses(h *fleet.Host) []fleet.ProcessUse {
	var uses []fleet.ProcessUse
	for _, g := range k.occupied(h) {
		uses = append(uses, g.Work()...)
	}
	return slices.DeleteFunc(uses, func(use fleet.ProcessUse) bool { return !k.isOwners(use) })
}

func (k *Ask) subjects(h *fleet.Host) []answer.Subject {
	var subjects []answer.Subject
	for _, use := range k.uses(h) {
		isIt := func(u fleet.ProcessUse) bool { return u.Key == use.Key }
		on := only(k.occupied(h), func(g *fleet.GPU) bool { return slices.ContainsFunc(g.Work(), isIt) })
		if !slices.ContainsFunc(subjects, func(s answer.Subject) bool { return s.Key == use.Key }) {
			subjects = append(subjects, answer.SubjectOf(&use, on))
		}
	}
	return subjects
}

func allIdle(uses []fleet.ProcessUse) bool {
	return len(uses) > 0 && !slices.ContainsFunc(uses, func(u fleet.ProcessUse) bool { return !u.Idle })
}

// anyGPU reports whether a GPU that is asked for passes a test. One that has gone is nil.
func (k *Ask) anyGPU(h *fleet.Host, test func(*fleet.GPU) bool) bool {
	return slices.ContainsFunc(k.keys(), func(key string) bool { return test(h.GPU(key)) })
}

func unseen(g *fleet.GPU) bool { return g == nil || (!g.InUse() && !g.Vacant()) }

// ownerUnclear reports work whose owner can't be told just now, and so may still be the one asked.
func ownerUnclear(g *fleet.GPU) bool {
	nameless := slices.ContainsFunc(g.Work(), func(u fleet.ProcessUse) bool { return u.Owner.Login == "" })
	return g.InUse() && (len(g.Work()) == 0 || nameless)
}

// Observe implements rules.Rule.
func (a *Asks) Observe(tx *rules.Tx, h *fleet.Host) {
	for k := range a.asks.All() {
		if k.Host != h.Name || h.FromFallback || k.anyGPU(h, unseen) {
			continue
		}
		switch {
		case len(k.occupied(h)) > 0:
			a.follow(tx, k, h)
		case k.anyGPU(h, ownerUnclear):
		case k.Left.IsZero():
			k.Left = h.At
			a.asks.Put(k.ID, k)
		case h.SettlesAt(k.Left, tx.Config.Notify.Settle).IsZero():
			a.thank(tx, k)
		}
	}
}

// follow keeps a request true while its owner is still on the GPUs.
func (a *Asks) follow(tx *rules.Tx, k *Ask, h *fleet.Host) {
	// One that is still in the outbox is checked by its guard instead.
	revise := k.outdated(h) && !k.Queued && !k.Kept
	if revise {
		k.Subjects = k.subjects(h)
		a.revise(tx, k)
	}
	if revise || !k.Left.IsZero() {
		k.Left = time.Time{}
		a.asks.Put(k.ID, k)
	}
}

// outdated reports whether the owner's work on the GPUs is no longer what their message says.
func (k *Ask) outdated(h *fleet.Host) bool {
	woke := k.Idle && !allIdle(k.uses(h))
	return woke || !slices.Equal(k.subjects(h), k.Subjects)
}

// revise edits the owner's message, if it has gone out, to say what is true now.
func (a *Asks) revise(tx *rules.Tx, k *Ask) {
	if k.Sent.IsZero() && !k.Queued {
		return
	}
	k.Idle = k.Idle && allIdle(k.uses(tx.Host(k.Host)))
	k.replace(tx, "ask revised", k.message(tx))
}

// replace puts other words in place of the owner's message, if it has gone out.
func (k *Ask) replace(tx *rules.Tx, reason string, m message.Message) {
	if k.Queued || !k.Sent.IsZero() {
		tx.Revise(k.owner(tx), k.ref(), reason, m)
	}
}

func (a *Asks) thank(tx *rules.Tx, k *Ask) {
	thanks := message.Newf("Thank you for freeing %s for %s.", k.Name, k.names(tx))
	thanks.Subject = "Thank you for freeing " + k.Name
	if !k.Sent.IsZero() {
		tx.Tell(k.owner(tx), message.Item{Reason: "thanks", Message: thanks, HoldInQuietHours: true, Expires: tx.Now.Add(day)})
	}
	for _, asker := range k.Askers {
		aboutToBeOffered := k.anyGPU(tx.Host(k.Host), func(g *fleet.GPU) bool {
			if g == nil || g.Hold == nil {
				return false
			}
			// A GPU that is only gathered for them may never make an offer.
			booked := g.Hold.Kind == fleet.Booked && g.Hold.Person == asker.Person
			return booked || (g.Hold.Kind == fleet.Settling && g.Hold.ID == asker.Request)
		})
		if a.stillWaiting(tx, asker.Request) == rules.Send && !aboutToBeOffered {
			asker.stillWaits(tx, "ask granted", message.Newf("%s has left %s, but it isn't your turn yet. You keep your place in line.", k.OwnerName, k.Name))
		}
	}
	a.end(tx, k, message.Newf("%s asked for %s, and you've freed %s.", k.names(tx), k.Name, k.it()))
}

// end closes a request, and puts how it ended in place of the owner's message.
func (a *Asks) end(tx *rules.Tx, k *Ask, how message.Message) {
	a.asks.Delete(k.ID)
	tx.RetireButtons(k.ref(), how.Plain())
	k.replace(tx, "ask ended", how)
}

// endSilently closes a request about which nobody has anything more to hear.
func (a *Asks) endSilently(tx *rules.Tx, k *Ask) {
	a.asks.Delete(k.ID)
	tx.RetireButtons(k.ref(), "That request has ended.")
}
