package line

import (
	"fmt"
	"slices"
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

// Queue shows the line. With a person, it also says where they stand, and their outlook.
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
		l.addPlaces(tx, p, mostOutlooks, &m)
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

// mostOutlooks is how many of a person's places `queue` gives the outlook of.
const mostOutlooks = 2

// Places adds the person's places in line to a message.
func (l *Line) Places(tx *rules.Tx, p *people.Person, m *message.Message) { l.addPlaces(tx, p, 0, m) }

// addPlaces gives the first few places their outlook, but not twice for the same GPUs.
func (l *Line) addPlaces(tx *rules.Tx, p *people.Person, outlooks int, m *message.Message) {
	mine := l.requestsOf(p)
	var told []string
	for _, r := range mine {
		words := r.Selector.Words()
		withOutlook := len(told) < outlooks && !slices.Contains(told, words)
		if l.addPlace(tx, p, r, withOutlook, m) {
			told = append(told, words)
		}
		if len(mine) == 1 {
			r.CancelButton(m, "Leave the line")
		}
	}
	if len(told) > 0 {
		m.Say(noForecast())
	}
}

// addPlace reports whether it gave an outlook, which a request with an offer has no need of.
func (l *Line) addPlace(tx *rules.Tx, p *people.Person, r *Request, withOutlook bool, m *message.Message) bool {
	if o := l.offers.Get(r.Offer); o != nil && !o.NoticeOnly && !r.Unattended {
		m.Sayf("It's your turn: I'm holding %s for you.", o.Name)
		m.Button("Claim "+o.Name, "claim "+o.Name, o.Ref())
		return false
	}
	q := l.queueing(tx, r)
	m.Sayf("You're %s in line for %s. Your place expires at %s.", humanize.Ordinal(q.position), r.Selector, tx.Clock(p, r.Until))
	if !withOutlook || r.Offer != 0 {
		return false
	}
	l.addOutlook(tx, r, q, everyHost, m)
	return true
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

// HasPlace reports whether the person is in line for anything.
func (l *Line) HasPlace(p *people.Person) bool { return len(l.requestsOf(p)) > 0 }
