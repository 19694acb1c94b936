package ask

import (
	"slices"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/rules"
)

// send words the request and queues it, once the owner's quiet hours allow.
func (a *Asks) send(t *rules.Turn, k *Ask) {
	g, owner := t.Host(k.Host).GPU(k.GPU), k.owner(t)
	if k.Queued || len(k.uses(g)) == 0 || t.People.Quiet(owner, t.Now) {
		return
	}
	k.Queued, k.Subjects, k.Idle = true, k.subjects(g), allIdle(k.uses(g))
	a.asks.Put(k.ID, k)
	item := message.Item{
		Reason: askKind, Key: k.ref(), Message: k.message(t),
		If: message.Condition{Kind: askKind, ID: k.ID}, Expires: t.Now.Add(fresh),
	}
	if first := t.People.Person(k.Askers[0].Person); first != nil {
		item.ReplyTo = t.People.Email(first)
	}
	t.Tell(owner, item)
}

const (
	silenceKind = "ask silence"
	waitingKind = "asker waits"
)

// Kinds implements rules.Voucher.
func (a *Asks) Kinds() []string { return []string{askKind, silenceKind, waitingKind} }

// Check implements rules.Voucher.
func (a *Asks) Check(t *rules.Turn, c message.Condition) rules.Verdict {
	if c.Kind == waitingKind {
		if r := a.line.Request(c.ID); r != nil && r.Offer == 0 {
			return rules.Send
		}
		return rules.Drop
	}
	k := a.asks.Get(c.ID)
	if k == nil {
		return rules.Drop
	}
	if c.Kind == silenceKind {
		if a.answers.GivenSince(k.ID, k.Subjects) {
			return rules.Drop
		}
		return rules.Send
	}
	switch g := t.Host(k.Host).GPU(k.GPU); {
	case g != nil && (g.State == fleet.Unknown || t.Host(k.Host).StandIn):
		return rules.Wait
	case t.People.Quiet(k.owner(t), t.Now) || !slices.Equal(k.subjects(g), k.Subjects) || k.Idle && !allIdle(k.uses(g)):
		return rules.Drop
	}
	return rules.Send
}

// Settled implements rules.Voucher.
func (a *Asks) Settled(t *rules.Turn, c message.Condition, outcome message.Outcome) {
	k := a.asks.Get(c.ID)
	if k == nil || c.Kind != askKind {
		return
	}
	k.Queued = false
	a.asks.Put(k.ID, k)
	switch outcome {
	case message.Delivered:
		k.Sent = t.Now
	case message.Unreachable:
		a.asks.Delete(k.ID)
		k.tellAskers(t, message.Item{Reason: "ask undeliverable", Message: message.Newf(
			"My message about %s couldn't be delivered to %s (`%s`), so you'll have to ask them yourself. You keep your place in line.",
			k.Name, k.OwnerName, k.Login)})
		tellAdmins(t, k.Login, k.Name)
	}
}
