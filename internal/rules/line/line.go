// Package line is the waiting line: requests, the offers made to them, and claims.
//
// It guarantees that no GPU is on offer to two people, that only a GPU seen free
// is offered, and that a GPU goes to the earliest request that it can meet.
package line

import (
	"slices"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/record"
	"gpubot/internal/rules"
	"gpubot/internal/selector"
	"gpubot/internal/text"
)

// Request is a place in line. Requests are served in order of ID. Its JSON form is stored.
type Request struct {
	ID       int64             `json:"id"`
	Person   string            `json:"person"`
	Selector selector.Selector `json:"selector"`
	Made     time.Time         `json:"made"`
	Until    time.Time         `json:"until"`
	// Channel is told of the first offer, and then cleared.
	Channel message.Address `json:"channel,omitzero"`
	// Offer is the open offer's ID, if there is one.
	Offer int64 `json:"offer,omitempty"`
	// Unattended is set for a program that waits on its person's behalf.
	Unattended bool `json:"unattended,omitempty"`
	// Served is set once it has had an offer.
	Served bool `json:"served,omitempty"`

	Lapses    int       `json:"lapses,omitempty"`
	LastLapse time.Time `json:"last_lapse,omitzero"`
	// AsleepUntil is the end of the quiet hours in which an offer lapsed. Until
	// then each offer silently replaces the message of the one before, Unread.
	AsleepUntil time.Time `json:"asleep_until,omitzero"`
	Unread      int64     `json:"unread,omitempty"`
	// Declined is by host name.
	Declined map[string]Decline `json:"declined,omitempty"`

	// GatherOn is the host whose GPUs are kept for it until GatherEnd. After
	// that, GatherEnd is when the last try failed.
	GatherOn  string    `json:"gather_on,omitempty"`
	GatherEnd time.Time `json:"gather_end,omitzero"`
}

// Decline keeps a host's GPUs from being offered to a request again at once.
// It covers the GPUs that have stayed free since At.
type Decline struct {
	At time.Time `json:"at"`
	// Missed is set when the offer never arrived.
	Missed bool `json:"missed,omitempty"`
}

// Holding is some GPUs of one host, promised to one person.
type Holding struct {
	ID     int64  `json:"id"`
	Person string `json:"person"`
	Host   string `json:"host"`
	// GPUs are keys, and Name is what the person was told: "thunderlane:0,1".
	GPUs []string  `json:"gpus"`
	Name string    `json:"name"`
	Made time.Time `json:"made"`
	// Until is zero for an offer that hasn't been delivered.
	Until time.Time `json:"until,omitzero"`
}

// Offer is a request's turn. Its JSON form is stored.
type Offer struct {
	Holding
	Request int64 `json:"request"`
	// NoticeOnly is set for news that holds nothing: of a scheduler's GPUs, or of room
	// on a shared one. Its delivery ends the request.
	NoticeOnly bool `json:"open,omitempty"`
}

// Claim is a courtesy sign on some GPUs. Its JSON form is stored.
type Claim struct {
	Holding
	// Used is when each GPU, by its key, was last seen in use or couldn't be used.
	Used map[string]time.Time `json:"used"`
	// Warned is set once its person has heard that someone else is on it.
	Warned bool `json:"warned,omitempty"`
}

// Line is the rule.
type Line struct {
	requests *record.Table[int64, Request]
	offers   *record.Table[int64, Offer]
	claims   *record.Table[int64, Claim]
	// wasted are the claims that lately ended unused.
	wasted *record.Table[int64, Holding]
	// roomSince is when a shared request was first seen to fit on a host.
	roomSince map[room]time.Time
	// hosts is how many there were when dropStranded last looked.
	hosts int
}

type room struct {
	request int64
	host    string
}

// New opens the line's tables.
func New(set *record.Set) *Line {
	return &Line{
		requests:  record.Open[int64, Request](set, "request"),
		offers:    record.Open[int64, Offer](set, "offer"),
		claims:    record.Open[int64, Claim](set, "claim"),
		wasted:    record.Open[int64, Holding](set, "wasted_claim"),
		roomSince: map[room]time.Time{},
	}
}

// Requests returns the line, first in front. The values must not be changed.
func (l *Line) Requests() []*Request { return slices.Collect(l.requests.All()) }

// Offers returns the open offers. The values must not be changed.
func (l *Line) Offers() []*Offer { return slices.Collect(l.offers.All()) }

// Claims returns the claims. The values must not be changed.
func (l *Line) Claims() []*Claim { return slices.Collect(l.claims.All()) }

// Request returns a place in line, or nil. The value must not be changed.
func (l *Line) Request(id int64) *Request { return l.requests.Get(id) }

// Has reports whether a request is still in line.
func (l *Line) Has(id int64) bool { return l.requests.Get(id) != nil }

// Waiting counts the people who wait for any of some GPUs of h, other than the
// owner of login and those who have an offer already.
func (l *Line) Waiting(tx *rules.Tx, h *fleet.Host, gpus []*fleet.GPU, login string) int {
	var ids []string
	for r := range l.requests.All() {
		if r.Offer == 0 && r.wants(h, gpus) && !slices.Contains(ids, r.Person) &&
			!tx.People.Owns(tx.People.Person(r.Person), login) && !r.ignoredFreeGPUs(tx) {
			ids = append(ids, r.Person)
		}
	}
	return len(ids)
}

// ignoredFreeGPUs reports whether GPUs that a request let lapse are still there for the
// taking. Its person is then away, not waiting, and nobody is hurried for them.
func (r *Request) ignoredFreeGPUs(tx *rules.Tx) bool {
	for name := range r.Declined {
		if h := tx.Host(name); h != nil && r.Selector.Pick(h, r.Selector.Usable) != nil {
			return true
		}
	}
	return false
}

// wants reports whether any of some GPUs of h would help to meet the request.
func (r *Request) wants(h *fleet.Host, gpus []*fleet.GPU) bool {
	s := &r.Selector
	return s.Covers(h) && slices.ContainsFunc(gpus, func(g *fleet.GPU) bool { return s.Fits(h, g) }) &&
		(s.Need() == 1 || s.Pick(h, selector.AnyState) != nil)
}

// gpus finds the held GPUs on their host, which may be nil. Some may have gone.
func (o *Holding) gpus(h *fleet.Host) []*fleet.GPU {
	var gpus []*fleet.GPU
	for _, key := range o.GPUs {
		if g := h.GPU(key); g != nil {
			gpus = append(gpus, g)
		}
	}
	return gpus
}

// Observe implements rules.Observer.
func (l *Line) Observe(tx *rules.Tx, h *fleet.Host) {
	for o := range l.offers.All() {
		if o.Host == h.Name {
			l.followOffer(tx, o, h)
		}
	}
	for c := range l.claims.All() {
		if c.Host == h.Name {
			l.followClaim(tx, c, h)
		}
	}
	l.serve(tx, h)
}

// Tick implements rules.Ticker.
func (l *Line) Tick(tx *rules.Tx) {
	for o := range l.offers.All() {
		l.timeOffer(tx, o)
	}
	for c := range l.claims.All() {
		if !tx.Now.Before(c.Until) {
			l.endClaim(tx, c, "That claim ran out.")
		} else if tx.Host(c.Host) == nil {
			l.withdraw(tx, c, message.Newf("%s is no longer one of my hosts, so I've ended your claim on %s.", c.Host, c.Name))
		}
	}
	l.dropStranded(tx)
	for r := range l.requests.All() {
		switch p := tx.People.Person(r.Person); {
		case p == nil || p.Gone():
			l.remove(tx, r, "That request has ended.")
		case r.Offer == 0 && !tx.Now.Before(r.Until):
			m := message.Newf("Your place in line for %s has run out, so I've stopped watching.", r.Selector)
			l.dismiss(tx, r, "request expired", m)
		case r.GatherOn != "" && !tx.Now.Before(r.GatherEnd):
			host := r.GatherOn
			r.GatherOn = ""
			l.requests.Put(r.ID, r)
			l.serveHost(tx, host)
		}
	}
	l.wasted.DeleteFunc(func(w *Holding) bool { return !tx.Now.Before(w.Until) })
}

// dropStranded ends the requests for places that have left the fleet. It looks only
// when the number of hosts has changed, and once every source has named its hosts.
func (l *Line) dropStranded(tx *rules.Tx) {
	if l.requests.Len() == 0 {
		return
	}
	hosts := tx.Hosts()
	if len(hosts) == l.hosts || slices.ContainsFunc(hosts, func(h *fleet.Host) bool { return h.At.IsZero() && h.Source.Kind != fleet.SSH }) {
		return
	}
	l.hosts = len(hosts)
	for r := range l.requests.All() {
		if !slices.ContainsFunc(hosts, r.Selector.Covers) {
			l.dismiss(tx, r, "request stranded", message.Newf("You were in line for %s, which I no longer know of, so I've stopped watching.", r.Selector))
		}
	}
}

// Mark implements rules.Marker.
func (l *Line) Mark(tx *rules.Tx, h *fleet.Host, m *fleet.Marks) {
	hold := func(keys []string, request int64, reason string) {
		for _, key := range keys {
			m.Holds = append(m.Holds, fleet.Hold{GPU: key, Reason: reason, Request: request})
		}
	}
	for o := range l.offers.All() {
		if o.Host == h.Name && !o.NoticeOnly {
			hold(o.GPUs, 0, "on offer to "+tx.People.Name(o.Person))
		}
	}
	for c := range l.claims.All() {
		if c.Host == h.Name {
			hold(c.GPUs, 0, "claimed by "+tx.People.Name(c.Person))
		}
	}
	for _, g := range l.plan(tx, h) {
		reason := "just vacated, and someone is waiting for it"
		if g.partial {
			reason = "kept for a request for " + text.Count(g.request.Selector.Need(), "GPU")
		}
		hold(fleet.Keys(g.gpus), g.request.ID, reason)
	}
}

// Forget implements rules.Forgetter.
func (l *Line) Forget(tx *rules.Tx, p *people.Person) {
	for _, r := range l.requestsOf(p) {
		l.remove(tx, r, "That request has ended.")
	}
	for _, c := range l.claimsOf(p) {
		l.endClaim(tx, c, "That claim has ended.")
	}
	l.wasted.DeleteFunc(func(w *Holding) bool { return w.Person == p.ID })
}

func (l *Line) requestsOf(p *people.Person) []*Request {
	return l.requests.Where(func(r *Request) bool { return r.Person == p.ID })
}

// attendedBy is the requests that the person made in chat.
func (l *Line) attendedBy(p *people.Person) []*Request {
	return l.requests.Where(func(r *Request) bool { return r.Person == p.ID && !r.Unattended })
}

func (l *Line) offersOf(p *people.Person) []*Offer {
	return l.offers.Where(func(o *Offer) bool { return o.Person == p.ID && !o.NoticeOnly && !l.requests.Get(o.Request).Unattended })
}

func (l *Line) claimsOf(p *people.Person) []*Claim {
	return l.claims.Where(func(c *Claim) bool { return c.Person == p.ID })
}

// remove takes a request out of the line, and passes on whatever was kept for it.
func (l *Line) remove(tx *rules.Tx, r *Request, why string) {
	l.requests.Delete(r.ID)
	tx.RetireButtons(r.ref(), why)
	if o := l.offers.Get(r.Offer); o != nil {
		l.closeOffer(tx, o, ending{news: message.Newf("You left the line, so %s is no longer held for you.", o.Name), editOnly: true})
	}
	l.unreserve(tx, r)
	for key := range l.roomSince {
		if key.request == r.ID {
			delete(l.roomSince, key)
		}
	}
}

// dismiss ends a request that its person didn't end, and tells them.
func (l *Line) dismiss(tx *rules.Tx, r *Request, reason string, m message.Message) {
	l.remove(tx, r, "That request has already ended.")
	m.Button("Join again", JoinCommand(r.Selector), "")
	tx.Tell(tx.People.Person(r.Person), message.Item{Reason: reason, Message: m, HoldInQuietHours: true})
}

// JoinCommand is the command that asks for a selector.
func JoinCommand(s selector.Selector) string {
	if words := s.Words(); words != "" {
		return "notify " + words
	}
	return "notify"
}

func (r *Request) ref() string { return rules.Ref("request", r.ID) }
func (o *Offer) ref() string   { return rules.Ref(offerKind, o.ID) }
func (c *Claim) ref() string   { return rules.Ref("claim", c.ID) }
