package ask

import (
	"slices"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/rules"
)

// send words the request and queues it, once the owner's quiet hours allow.
func (a *Asks) send(tx *rules.Tx, k *Ask) {
	g, owner := tx.Host(k.Host).GPU(k.GPU), k.owner(tx)
	if k.Queued || len(k.uses(g)) == 0 || tx.People.InQuietHours(owner, tx.Now) {
		return
	}
	k.Queued, k.Subjects, k.Idle = true, k.subjects(g), allIdle(k.uses(g))
	a.asks.Put(k.ID, k)
	item := message.Item{
		Reason: askKind, Key: k.ref(), Message: k.message(tx),
		Condition: message.Condition{Kind: askKind, ID: k.ID}, Expires: tx.Now.Add(fresh),
	}
	if first := tx.People.Person(k.Askers[0].Person); first != nil {
		item.ReplyTo = tx.People.Email(first)
	}
	tx.Tell(owner, item)
}

const (
	silenceKind = "ask silence"
	waitingKind = "asker waits"
)

// Kinds implements rules.Voucher.
func (a *Asks) Kinds() []string { return []string{askKind, silenceKind, waitingKind} }

// Check implements rules.Voucher.
func (a *Asks) Check(tx *rules.Tx, c message.Condition) rules.SendDecision {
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
	switch g := tx.Host(k.Host).GPU(k.GPU); {
	case g != nil && (g.State == fleet.Unknown || tx.Host(k.Host).FromFallback):
		return rules.Wait
	case tx.People.InQuietHours(k.owner(tx), tx.Now) || !slices.Equal(k.subjects(g), k.Subjects) || k.Idle && !allIdle(k.uses(g)):
		return rules.Drop
	}
	return rules.Send
}

// Settled implements rules.Voucher.
func (a *Asks) Settled(tx *rules.Tx, c message.Condition, outcome message.Delivery) {
	k := a.asks.Get(c.ID)
	if k == nil || c.Kind != askKind {
		return
	}
	k.Queued = false
	a.asks.Put(k.ID, k)
	switch outcome {
	case message.Delivered:
		k.Sent = tx.Now
	case message.Unreachable:
		a.asks.Delete(k.ID)
		k.tellAskers(tx, message.Item{Reason: "ask undeliverable", Message: message.Newf(
			"My message about %s couldn't be delivered to %s (`%s`), so you'll have to ask them yourself. You keep your place in line.",
			k.Name, k.OwnerName, k.Login)})
		tellAdmins(tx, k.Login, k.Name)
	}
}
