package line

import (
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/paste"
	"gpubot/internal/people"
	"gpubot/internal/rules"
	"gpubot/internal/selector"
	"gpubot/internal/text"
)

// Queue shows the line. With a person, it also says where they stand.
func (l *Line) Queue(tx *rules.Tx, p *people.Person) message.Message {
	if l.requests.Len() == 0 {
		return message.Newf("Nobody is waiting. `/gpus notify` joins the line.")
	}
	const most = 30
	order := "oldest first"
	if l.requests.Any(func(r *Request) bool { return r.rank() != rank(r.ID) }) {
		order = "with turns going round people"
	}
	m := message.Newf("%s in line, %s.", text.Count(l.requests.Len(), "request"), order)
	var rows [][]string
	for _, r := range l.Requests() {
		if len(rows) == most {
			rows = append(rows, []string{fmt.Sprintf("… and %d more", l.requests.Len()-most)})
			break
		}
		rows = append(rows, []string{tx.People.Name(r.Person), r.Selector.String(), l.Standing(tx, r)})
	}
	m.Table(rows)
	if p != nil {
		l.Places(tx, p, &m)
	}
	return m
}

// Standing says how a request is getting on: "waiting 20 min".
func (l *Line) Standing(tx *rules.Tx, r *Request) string {
	if o := l.offers.Get(r.Offer); o != nil && !o.NoticeOnly {
		return "offered " + o.Name
	}
	standing := "just joined"
	if waited := tx.Now.Sub(r.Made); waited >= time.Minute {
		standing = "waiting " + text.Duration(waited)
	}
	if r.GatherOn != "" {
		standing += ", gathering on " + r.GatherOn
	}
	return standing
}

// Places adds the person's places in line to a message.
func (l *Line) Places(tx *rules.Tx, p *people.Person, m *message.Message) {
	mine := l.requestsOf(p)
	for _, r := range mine {
		if o := l.offers.Get(r.Offer); o != nil && !o.NoticeOnly && !r.Unattended {
			m.Sayf("It's your turn: I'm holding %s for you.", o.Name)
			m.Button("Claim "+o.Name, "claim "+o.Name, o.Ref())
		} else {
			m.Sayf("You're %s in line for %s, until %s.", humanize.Ordinal(l.Position(tx, r)), r.Selector, tx.Clock(p, r.Until))
		}
		if len(mine) == 1 {
			r.CancelButton(m, "Leave the line")
		}
	}
}

// Promised adds to a message the vacant GPUs that are held for the person, among
// those that a selector means, and reports whether there are any.
func (l *Line) Promised(tx *rules.Tx, p *people.Person, s selector.Selector, m *message.Message) (found bool) {
	add := func(held *Holding) bool {
		h := tx.Host(held.Host)
		gpus := only(held.gpus(h), func(g *fleet.GPU) bool { return g.Vacant() && s.Fits(h, g) })
		if len(gpus) < s.Need() {
			return false
		}
		m.Sayf("I'm holding %s (%s) for you.", fleet.Name(gpus), fleet.Titles(gpus))
		m.Paste(paste.Use(s, h, gpus)...)
		found = true
		return true
	}
	for _, o := range l.OffersTo(tx, p) {
		if add(&o.Holding) {
			m.Button("Claim "+o.Name, "claim "+o.Name, o.Ref())
		}
	}
	for _, c := range l.claimsOf(p) {
		add(&c.Holding)
	}
	return found
}

// Claimed adds the person's claims to a message.
func (l *Line) Claimed(tx *rules.Tx, p *people.Person, m *message.Message) {
	for _, c := range l.claimsOf(p) {
		m.Sayf("You've claimed %s until %s.", c.Name, tx.Clock(p, c.Until))
		m.Button("Release "+c.Name, "release "+c.Name, c.ref())
	}
}

// Waits reports whether the person is in line for a selector, with no offer yet.
func (l *Line) Waits(p *people.Person, s selector.Selector) bool {
	r := l.requestFor(p, s)
	return r != nil && r.Offer == 0
}
