package line

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/rules"
	"gpubot/internal/selector"
	"gpubot/internal/text"
)

// maxRequests is how many places in line one person may have.
const maxRequests = 5

// JoinOptions is what someone asks the line for.
type JoinOptions struct {
	Selector selector.Selector
	// Until is zero for the usual time.
	Until time.Time
	// Channel, if set, also hears when it is their turn.
	Channel message.Address
}

// Join puts the person in line, or offers them GPUs at once. It returns their
// request, or nil if it made none or has met it already.
func (l *Line) Join(tx *rules.Tx, p *people.Person, w JoinOptions) (message.Message, *Request) {
	s, hosts := w.Selector, tx.Hosts()
	if !Possible(s, hosts) {
		return Impossible(s, hosts), nil
	}
	mine := l.attendedBy(p)
	var r *Request
	if i := slices.IndexFunc(mine, func(r *Request) bool { return r.Selector.Words() == s.Words() }); i >= 0 {
		r = mine[i]
		// Asking again shows that they are back.
		r.Lapses, r.Declined, r.AsleepUntil = 0, nil, time.Time{}
	} else if len(mine) >= maxRequests {
		return message.Newf("You have %d places in line already, which is the limit. `/gpus cancel` gives one up.", len(mine)), nil
	} else {
		r = &Request{ID: tx.NextID(), Person: p.ID, Selector: s, Made: tx.Now}
	}
	r.Until, r.Channel = cmp.Or(w.Until, tx.Now.Add(tx.Config.Notify.Expire)), cmp.Or(w.Channel, r.Channel)
	l.requests.Put(r.ID, r)

	if m, met := l.meetNow(tx, r); met {
		return m, l.requests.Get(r.ID)
	}
	l.serveRequest(tx, r)
	already := ""
	if slices.Contains(mine, r) {
		already = " still"
	}
	m := message.Newf("You're%s %s in line for %s. I'll message you when it's your turn.", already, ordinal(l.Position(tx, r)), s)
	if !w.Until.IsZero() {
		m.Sayf("I'll stop watching at %s.", tx.Clock(p, r.Until))
	}
	if slices.ContainsFunc(hosts, func(h *fleet.Host) bool { return s.Pick(h, selector.AnyState) != nil }) {
		m.Say(outlook(s, hosts))
	} else {
		m.Blocks = append(m.Blocks, Impossible(s, hosts).Blocks...)
	}
	r.CancelButton(&m, "Cancel")
	return m, r
}

// meetNow answers a request with GPUs that nobody ahead of it is due.
func (l *Line) meetNow(tx *rules.Tx, r *Request) (message.Message, bool) {
	if o := l.offers.Get(r.Offer); o != nil && !o.NoticeOnly {
		m := message.Newf("It's your turn already: I'm holding %s for you.", o.Name)
		m.Button("Claim", "claim "+o.Name, o.ref())
		m.Button("Pass", "pass "+o.Name, o.ref())
		return m, true
	}
	s := r.Selector
	for _, match := range s.Find(tx.Hosts(), func(g *fleet.GPU) bool { return g.Vacant() || s.Usable(g) }) {
		h := match.Host
		if s.Shared || h.Scheduled() {
			if gpus := l.room(tx, r, h); gpus != nil {
				tx.RecordWait(r.Person, tx.Now.Sub(r.Made))
				l.remove(tx, r, "That request has been met.")
				return r.news(tx, h, gpus), true
			}
			continue
		}
		for _, g := range l.plan(tx, h) {
			// A GPU that was never seen in use has nothing to settle from.
			vacated := func(g *fleet.GPU) bool { return !g.BusyAt.IsZero() && !settlesAt(tx, h, g).IsZero() }
			if g.request == r && !g.partial && !slices.ContainsFunc(g.gpus, vacated) {
				o := l.offer(tx, r, h, g.gpus)
				o.Until, r.Channel = tx.Now.Add(tx.Config.Notify.Hold), message.Address{}
				return l.offerMessage(tx, o, h), true
			}
		}
	}
	return message.Message{}, false
}

// Enlist puts the person in line for one GPU, unless they wait for it already.
// It returns nil if they have too many places.
func (l *Line) Enlist(tx *rules.Tx, p *people.Person, h *fleet.Host, g *fleet.GPU) *Request {
	mine := l.attendedBy(p)
	for _, r := range mine {
		if !r.Selector.Shared && r.wants(h, []*fleet.GPU{g}) {
			return r
		}
	}
	if len(mine) >= maxRequests {
		return nil
	}
	r := &Request{
		ID: tx.NextID(), Person: p.ID, Made: tx.Now, Until: tx.Now.Add(tx.Config.Notify.Expire),
		Selector: selector.Selector{Places: []selector.Place{{Name: h.Name, GPU: g.Label}}},
	}
	l.requests.Put(r.ID, r)
	return r
}

// Possible reports whether some host could meet a selector, or may turn out to
// once its GPUs are known.
func Possible(s selector.Selector, hosts []*fleet.Host) bool {
	return slices.ContainsFunc(hosts, func(h *fleet.Host) bool {
		return s.Pick(h, selector.AnyState) != nil || unseen(s, h)
	})
}

// unseen reports whether a selector covers a host whose GPUs have never been known.
func unseen(s selector.Selector, h *fleet.Host) bool {
	return h.Problem != nil && h.At.IsZero() && s.Covers(h)
}

// Impossible says that no known host could meet a selector, and names the closest.
func Impossible(s selector.Selector, hosts []*fleet.Host) message.Message {
	var m message.Message
	i := slices.IndexFunc(hosts, func(h *fleet.Host) bool { return unseen(s, h) })
	if i < 0 || len(s.Places) == 0 {
		m.Sayf("You asked for %s, and no host that I know has that.", s)
		if near, ok := s.Nearest(hosts, selector.AnyState); ok {
			m.Sayf("The closest is %s.", near.Describe())
		}
	}
	if i >= 0 {
		m.Sayf("I can't see %s, and don't know its GPUs yet: %s.", hosts[i].Name, hosts[i].Problem.Cause)
	} else if h := s.HostWithUnknownModel(hosts); h != nil {
		m.Sayf("I'm not told the model or size of the GPUs on %s, so try asking by place.", h.Name)
	}
	return m
}

// outlook is what someone who joins should know about their chances.
func outlook(s selector.Selector, hosts []*fleet.Host) message.Text {
	for _, h := range hosts {
		if !s.Covers(h) {
			continue
		}
		if h.Problem != nil && !h.Pending && len(s.Places) > 0 {
			return message.Textf("I can't see %s at the moment: %s.", h.Name, h.Problem.Cause)
		}
		if h.Node != nil && h.Node.CompetingJobs() > 0 && s.Pick(h, selector.AnyState) != nil {
			return message.Textf("%s has %s waiting, so submitting yours now beats waiting here.", h.Node.Cluster.Name, text.Count(h.Node.CompetingJobs(), "GPU job"))
		}
	}
	return nil
}

// Position counts from 1, among the requests that could take the same GPUs.
func (l *Line) Position(tx *rules.Tx, r *Request) int {
	matches, n := r.Selector.Find(tx.Hosts(), selector.AnyState), 1
	words, byName := r.Selector.Words(), make(map[string]selector.Match, len(matches))
	for _, m := range matches {
		byName[m.Host.Name] = m
	}
	for earlier := range l.requests.All() {
		if earlier.ID >= r.ID {
			break
		}
		rival := func(m selector.Match) bool { return m.Host != nil && earlier.wants(m.Host, m.GPUs) }
		// Most places name one host, which spares the search through all of them.
		named := slices.ContainsFunc(earlier.Selector.Places, func(p selector.Place) bool { return rival(byName[p.Name]) })
		if named || earlier.Selector.Words() == words || slices.ContainsFunc(matches, rival) {
			n++
		}
	}
	return n
}

func ordinal(n int) string {
	suffix := "th"
	if last := n % 10; last >= 1 && last <= 3 && n%100/10 != 1 {
		suffix = []string{"st", "nd", "rd"}[last-1]
	}
	return strconv.Itoa(n) + suffix
}

// CancelButton adds a button that gives the place up.
func (r *Request) CancelButton(m *message.Message, label string) {
	m.Button(label, fmt.Sprintf("cancel #%d", r.ID), r.ref())
}

// Cancellable implements rules.Canceller.
func (l *Line) Cancellable(tx *rules.Tx, p *people.Person) []rules.Cancellable {
	var errands []rules.Cancellable
	for _, r := range l.requestsOf(p) {
		errands = append(errands, rules.Cancellable{
			ID: r.ID, Ref: r.ref(), Selector: r.Selector, What: "the line for " + r.Selector.String(),
			Cancel: func() message.Text {
				l.remove(tx, r, "You've already left that line.")
				return message.Textf("You've left the line for %s.", r.Selector)
			},
		})
	}
	return errands
}

// Queue shows the line. With a person, it also says where they stand.
func (l *Line) Queue(tx *rules.Tx, p *people.Person) message.Message {
	if l.requests.Len() == 0 {
		return message.Newf("Nobody is waiting. `/gpus notify` joins the line.")
	}
	const most = 30
	m := message.Newf("%s in line, oldest first.", text.Count(l.requests.Len(), "request"))
	var rows [][]string
	for r := range l.requests.All() {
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
			m.Button("Claim "+o.Name, "claim "+o.Name, o.ref())
		} else {
			m.Sayf("You're %s in line for %s, until %s.", ordinal(l.Position(tx, r)), r.Selector, tx.Clock(p, r.Until))
		}
		if len(mine) == 1 {
			r.CancelButton(m, "Leave the line")
		}
	}
}
