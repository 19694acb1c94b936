package booking

import (
	"slices"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/rules"
)

const (
	// checkpointTime is how long before a booking whoever runs on its GPUs hears of it.
	checkpointTime = 2 * time.Hour
	// noteLife is how long it is still news that someone has started on another's GPU.
	noteLife = time.Hour
	day      = 24 * time.Hour
)

// notice remembers until a time that a login has been told of a promise to someone else.
// Its JSON form is stored.
type notice struct {
	ID int64 `json:"id"`
	// Booking is 0 for a notice of an offer. A login gets one of those a day.
	Booking int64     `json:"booking,omitempty"`
	Login   string    `json:"login"`
	Until   time.Time `json:"until"`
	// Unsent is the note of an offer, while the login's chat account is still being looked up.
	Unsent *message.Message `json:"unsent,omitempty"`
}

func (b *Booking) noticeTo(login string) *notice {
	return &notice{Booking: b.ID, Login: login, Until: b.Until}
}

// Observe implements rules.Rule.
func (bs *Bookings) Observe(tx *rules.Tx, h *fleet.Host) {
	for b := range bs.byHost.All(h.Name) {
		for _, g := range bs.heldFor(b, h) {
			for _, use := range g.Work() {
				bs.tellOfBooking(tx, b, g, use)
			}
		}
	}
	// The line has just ended such an offer, but the marks are from before that.
	for i := range h.GPUs {
		g := &h.GPUs[i]
		if g.Hold == nil || g.Hold.Kind != fleet.Offered {
			continue
		}
		for _, use := range g.Work() {
			bs.tellOfOffer(tx, g, use)
		}
	}
}

// heldFor returns the GPUs that a booking still has. Some of its claim may have been given back.
func (bs *Bookings) heldFor(b *Booking, h *fleet.Host) []*fleet.GPU {
	if b.begun() {
		return find(h, bs.line.ClaimedGPUs(b.Claim))
	}
	return find(h, b.GPUs)
}

// untold reports whether a process is surely not that of the person with some id, and its owner has had no notice of a booking.
func (bs *Bookings) untold(tx *rules.Tx, use fleet.ProcessUse, person string, booking int64) bool {
	p, login := tx.People.Person(person), use.Owner.Login
	if p == nil || !use.Owner.Certain() || use.Owner.System || tx.People.Owns(p, login) {
		return false
	}
	mayBeTheirs := len(tx.People.Links(login)) == 0 && len(tx.People.Logins(p)) == 0
	return !mayBeTheirs && !bs.notices.Any(func(n *notice) bool { return n.Booking == booking && n.Login == login })
}

func (bs *Bookings) remember(tx *rules.Tx, n *notice) int64 {
	n.ID = tx.NextID()
	bs.notices.Put(n.ID, n)
	return n.ID
}

// tellOfBooking warns the owner of a process on a booked GPU, or tells one who has started on it too late for that.
func (bs *Bookings) tellOfBooking(tx *rules.Tx, b *Booking, g *fleet.GPU, use fleet.ProcessUse) {
	if b.From.Sub(tx.Now) > day+checkpointTime || !bs.untold(tx, use, b.Person, b.ID) {
		return
	}
	owner, _ := tx.People.Owner(use.Owner.Login)
	if owner == nil {
		return
	}
	booker, ahead := tx.People.Name(b.Person), tx.Now.Before(b.From)
	// Nobody saw "free until" when a queued run was given its GPU, so its owner hears at once.
	warningIsDue := bs.line.HasQueuedRun(g) || !tx.Now.Before(warningTime(tx, owner, b.From))
	item := message.Item{HoldInQuietHours: true}
	switch {
	case ahead && warningIsDue:
		item.Reason, item.Expires = "booking ahead", b.From
		item.Message = message.Newf("%s has booked %s for %s, and your `%s` is on %s. If it will still be running then, could you checkpoint it, or move it?",
			booker, b.Name, b.span(tx, owner), use.Name, g.ID())
	case (b.begun() || b.Delayed) && !bs.spared(tx, g, use):
		item.Reason, item.Expires = "booking ignored", tx.Now.Add(noteLife)
		item.Message = message.Newf("In case you hadn't seen: your `%s` has started on %s, which %s has booked until %s. Could you move it?",
			use.Name, g.ID(), booker, tx.Clock(owner, b.Until))
	default:
		return
	}
	item.Message.Sayf("A booking is a sign, not a lock, so I won't stop anything. `/gpus free` shows where there is room.")
	item.Message.Subject = booker + " has booked " + b.Name
	item.Condition = message.Condition{Kind: noticeKind, ID: bs.remember(tx, b.noticeTo(use.Owner.Login))}
	tx.Tell(owner, item)
}

// warningTime is when someone should hear of a booking that starts at a time. If that
// would be in their quiet hours, it is an hour before those begin.
func warningTime(tx *rules.Tx, p *people.Person, start time.Time) time.Time {
	const step = 15 * time.Minute
	at := start.Add(-checkpointTime)
	if !tx.People.InQuietHours(p, at) {
		return at
	}
	for tx.People.InQuietHours(p, at) && start.Sub(at) < day {
		at = at.Add(-step)
	}
	return at.Add(step - time.Hour)
}

func (bs *Bookings) tellOfOffer(tx *rules.Tx, g *fleet.GPU, use fleet.ProcessUse) {
	if !bs.untold(tx, use, g.Hold.Person, 0) || bs.spared(tx, g, use) {
		return
	}
	m := message.Newf("In case you hadn't seen: your `%s` has started on %s, which was on offer to %s, who had waited for it.",
		use.Name, g.ID(), tx.People.Name(g.Hold.Person))
	m.Sayf("An offer is a sign, not a lock, so I won't stop anything. Next time, `/gpus notify` gets you a turn.")
	m.Subject = g.ID() + " was on offer"
	bs.remember(tx, &notice{Login: use.Owner.Login, Until: tx.Now.Add(day), Unsent: &m})
}

// followNotices sends the notes whose owners have been looked up, and forgets old notices.
func (bs *Bookings) followNotices(tx *rules.Tx) {
	bs.notices.DeleteFunc(func(n *notice) bool { return !tx.Now.Before(n.Until) })
	for _, n := range bs.notices.Where(func(n *notice) bool { return n.Unsent != nil }) {
		owner, reach := tx.People.Owner(n.Login)
		if reach == people.Searching {
			continue
		}
		stale := n.Until.Add(noteLife - day)
		tx.Tell(owner, message.Item{Reason: "offer ignored", Message: *n.Unsent, HoldInQuietHours: true, Expires: stale})
		n.Unsent = nil
		bs.notices.Put(n.ID, n)
	}
}

// spared reports whether a process would get no nudge. Its owner then hears nothing about where it has started.
func (bs *Bookings) spared(tx *rules.Tx, g *fleet.GPU, use fleet.ProcessUse) bool {
	return tx.Config.DryRun || bs.admin.Paused(tx) || bs.admin.Spares(tx, g.Host, use.Process)
}

// stillOnIt decides whether a notice's login is still on its booking's GPUs.
func (bs *Bookings) stillOnIt(tx *rules.Tx, id int64) rules.SendDecision {
	n := bs.notices.Get(id)
	if n == nil || bs.bookings.Get(n.Booking) == nil {
		return rules.Drop
	}
	b := bs.bookings.Get(n.Booking)
	decision := rules.Drop
	for _, g := range bs.heldFor(b, tx.Host(b.Host)) {
		if slices.Contains(g.Owners(), n.Login) {
			return rules.Send
		}
		if g.State == fleet.Unknown {
			decision = rules.Wait
		}
	}
	return decision
}

// noticeDelivered forgets a notice that was never sent, so that someone who comes back to the GPU still hears.
func (bs *Bookings) noticeDelivered(_ *rules.Tx, id int64, delivery message.Delivery) {
	if delivery == message.Dropped {
		bs.notices.Delete(id)
	}
}
