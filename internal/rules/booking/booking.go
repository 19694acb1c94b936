// Package booking promises GPUs to people for a time to come.
//
// It guarantees that a booking overlaps no other promise of its GPUs, and that from its
// start they go to nobody else. Like a claim, a booking is a sign and locks nothing.
package booking

import (
	"fmt"
	"slices"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/record"
	"gpubot/internal/rules"
	"gpubot/internal/rules/admin"
	"gpubot/internal/rules/ask"
	"gpubot/internal/rules/line"
	"gpubot/internal/selector"
)

// Booking is some GPUs of one host, promised to a person from one time until another.
// Its JSON form is stored.
//
// A booking is in one of three states:
//   - ahead: From is still to come.
//   - due: From has passed, but its GPUs can't be had yet. They are held as they free.
//   - begun: Claim is set, and that claim holds its GPUs.
//
// It ends at Until, when it is cancelled, or with its claim.
type Booking struct {
	ID     int64  `json:"id"`
	Person string `json:"person"`
	Host   string `json:"host"`
	// GPUs are keys, and Name is what people call them: "thunderlane:0,1".
	GPUs []string `json:"gpus"`
	Name string   `json:"name"`
	// Models has each GPU's title, by which an equal is found even if the card has gone.
	Models []string `json:"models"`
	// Selector is what was asked for. An equal may be in another place, and must meet the rest.
	Selector selector.Selector `json:"selector"`
	Note     string            `json:"note,omitempty"`
	Made     time.Time         `json:"made"`
	From     time.Time         `json:"from"`
	Until    time.Time         `json:"until"`

	// Delayed is set once its person has heard that it can't begin yet. Request is
	// the place in line that was then made to carry the request to the GPUs' owner.
	Delayed bool  `json:"delayed,omitempty"`
	Request int64 `json:"request,omitempty"`
	Claim   int64 `json:"claim,omitempty"`
}

// Bookings is the rule.
type Bookings struct {
	// The line shows every rule's holds.
	rules.NoMarks

	line     *line.Line
	asks     *ask.Asks
	admin    *admin.Admin
	bookings record.Table[int64, Booking]
	byHost   record.Index[int64, Booking]
	notices  record.Table[int64, notice]
}

// New opens the rule's tables.
func New(set *record.Set, l *line.Line, asks *ask.Asks, settings *admin.Admin) *Bookings {
	bookings := record.Open[int64, Booking](set, "booking")
	return &Bookings{
		line: l, asks: asks, admin: settings,
		bookings: bookings,
		byHost:   bookings.IndexBy(func(b *Booking) string { return b.Host }),
		notices:  record.Open[int64, notice](set, "booking_notice"),
	}
}

// The conditions of the news that a booking has begun or is delayed, and of a notice.
const (
	begunKind   = "booking begun"
	delayedKind = "booking delayed"
	noticeKind  = "booking notice"
)

func (b *Booking) ref() string { return rules.Ref("booking", b.ID) }

func (b *Booking) begun() bool { return b.Claim != 0 }

func (b *Booking) cancelButton(m *message.Message, label string) {
	m.Button(label, fmt.Sprintf("cancel #%d", b.ID), b.ref())
}

// assign makes some GPUs of one host the booked ones.
func (b *Booking) assign(gpus []*fleet.GPU) {
	gpus = fleet.InOrder(gpus)
	b.Host, b.GPUs, b.Name, b.Models = gpus[0].Host, fleet.Keys(gpus), fleet.Name(gpus), nil
	for _, g := range gpus {
		b.Models = append(b.Models, g.Title())
	}
}

// find returns the GPUs of a host, which may be nil, that have some keys. Some may have gone.
func find(h *fleet.Host, keys []string) (gpus []*fleet.GPU) {
	for _, key := range keys {
		if g := h.GPU(key); g != nil {
			gpus = append(gpus, g)
		}
	}
	return gpus
}

// All returns the bookings, soonest first. The values must not be changed.
func (bs *Bookings) All() []*Booking {
	return slices.SortedStableFunc(bs.bookings.All(), func(a, b *Booking) int { return a.From.Compare(b.From) })
}

// Of returns a person's bookings, soonest first. The values must not be changed.
func (bs *Bookings) Of(p *people.Person) []*Booking {
	return slices.DeleteFunc(bs.All(), func(b *Booking) bool { return b.Person != p.ID })
}

// Holds implements rules.Rule.
func (bs *Bookings) Holds(tx *rules.Tx, host string) (holds fleet.Holds) {
	for b := range bs.byHost.All(host) {
		if b.begun() || !tx.Now.Before(b.Until) {
			continue
		}
		hold := fleet.Hold{Kind: fleet.Booked, ID: b.ID, Person: b.Person, GPUs: b.GPUs, Until: b.Until, Reason: "booked by " + tx.People.Name(b.Person)}
		if tx.Now.Before(b.From) {
			hold.From = b.From
		}
		holds = append(holds, hold)
	}
	return holds
}

// Guards implements rules.Rule.
func (bs *Bookings) Guards() rules.Guards {
	inState := func(begun bool) func(*rules.Tx, int64) rules.SendDecision {
		return func(_ *rules.Tx, id int64) rules.SendDecision {
			b := bs.bookings.Get(id)
			return rules.SendIf(b != nil && b.begun() == begun)
		}
	}
	return rules.Guards{
		begunKind:   {StillTrue: inState(true)},
		delayedKind: {StillTrue: inState(false)},
		noticeKind:  {StillTrue: bs.stillOnIt, OnDelivery: bs.noticeDelivered},
	}
}

// Cancellable implements rules.Rule.
func (bs *Bookings) Cancellable(tx *rules.Tx, p *people.Person) (found []rules.Cancellable) {
	for _, b := range bs.Of(p) {
		var s selector.Selector
		for _, g := range find(tx.Host(b.Host), b.GPUs) {
			s.Places = append(s.Places, selector.Place{Name: b.Host, GPU: g.Label})
		}
		found = append(found, rules.Cancellable{
			ID: b.ID, Ref: b.ref(), Selector: s, What: "booking of " + b.Name + " at " + tx.Clock(p, b.From),
			Cancel: func() message.Text {
				bs.end(tx, b, "You've already cancelled that booking.")
				return message.Textf("I've cancelled your booking of %s for %s.", b.Name, b.span(tx, p))
			},
		})
	}
	return found
}

// Overrule has an admin cancel someone else's booking. It returns nil if the id is no such booking's.
func (bs *Bookings) Overrule(tx *rules.Tx, by *people.Person, id int64) message.Text {
	b := bs.bookings.Get(id)
	if b == nil || b.Person == by.ID {
		return nil
	}
	p := tx.People.Person(b.Person)
	news := message.Newf("%s, as an admin, has cancelled your booking of %s for %s.", by.Name, b.Name, b.span(tx, p))
	bs.end(tx, b, news.Plain())
	tx.Tell(p, message.Item{Reason: "booking cancelled", Message: news, HoldInQuietHours: true})
	tx.Log(fmt.Sprintf("admin %s: cancel #%d", by.Address(), id))
	return message.Textf("I've cancelled %s's booking of %s for %s, and will tell them.", tx.People.Name(b.Person), b.Name, b.span(tx, by))
}

// end removes a booking, with its claim and its place in line.
func (bs *Bookings) end(tx *rules.Tx, b *Booking, why string) {
	bs.bookings.Delete(b.ID)
	tx.RetireButtons(b.ref(), why)
	bs.line.Leave(tx, b.Request)
	bs.line.EndClaim(tx, b.Claim)
	bs.line.Reconsider(tx, b.Host)
}

// Renamed implements rules.Rule.
func (bs *Bookings) Renamed(_ *rules.Tx, rename fleet.Rename) {
	for b := range bs.bookings.All() {
		changed := b.Selector.Rename(rename)
		if b.Host == rename.From {
			b.Host, b.Name, changed = rename.To, rename.Name(b.Name), true
		}
		if changed {
			bs.bookings.Put(b.ID, b)
		}
	}
}

// Forget implements rules.Rule.
func (bs *Bookings) Forget(tx *rules.Tx, p *people.Person) {
	for _, b := range bs.Of(p) {
		bs.end(tx, b, "That booking has ended.")
	}
	logins := slices.Concat(tx.People.Logins(p), p.Former)
	bs.notices.DeleteFunc(func(n *notice) bool { return slices.Contains(logins, n.Login) })
}
