package line

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"time"

	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/rules"
	"gpubot/internal/selector"
	"gpubot/internal/text"
	"gpubot/internal/wait"
)

// An outlook tells someone who waits what is known: who is ahead, what is in the way, and how
// like requests have fared. It forecasts nothing, since a lab's history can't tell when a run
// will end. It may tell of a keep, so it is never shown in a channel.

const (
	// mostNamed is how many requests ahead have their people named.
	mostNamed = 3
	// fewestWaits is how many like waits it takes to be worth telling of.
	fewestWaits = 3
	// hostsOnJoining is the most hosts whose GPUs a join looks at, so that its cost doesn't grow with the fleet.
	hostsOnJoining = 32
	everyHost      = math.MaxInt
)

// queueing is where a request stands.
type queueing struct {
	position int
	// ahead are a few of the requests before it.
	ahead []*Request
}

func (l *Line) queueing(tx *rules.Tx, r *Request) (q queueing) {
	q.position = l.position(tx, r, func(other *Request) {
		if len(q.ahead) < mostNamed {
			q.ahead = append(q.ahead, other)
		}
	})
	return q
}

// names lists whose requests are ahead, for a reader. It is empty if there are none.
func (q queueing) names(tx *rules.Tx, reader string) string {
	var names []string
	for _, r := range q.ahead {
		name := tx.People.Name(r.Person)
		if r.Person == reader {
			name = "another request of yours"
		}
		names = text.AppendNew(names, name)
	}
	if rest := q.position - 1 - len(names); rest > 0 && len(names) > 0 {
		names = append(names, strconv.Itoa(rest)+" more "+text.Plural(rest, "request", "requests"))
	}
	return text.List(names, "and", len(names))
}

// addOutlook adds the outlook of a request in line. It leaves out what is in the way if that is on more than mostHosts.
func (l *Line) addOutlook(tx *rules.Tx, r *Request, q queueing, mostHosts int, m *message.Message) {
	if names := q.names(tx, r.Person); names != "" {
		m.Sayf("Ahead of you: %s.", names)
	}
	l.addObstacles(tx, r, mostHosts, m)
	m.Say(likeWaits(tx.RecentWaits(r.kind())))
}

// Prospect answers "how long?" about some GPUs, whether or not the person waits for them.
// It adds nothing if no host has them, or if they can be had now.
func (l *Line) Prospect(tx *rules.Tx, p *people.Person, asked selector.Selector, m *message.Message) {
	s, err := asked.Pinned(tx.Hosts())
	if err != nil || !s.HasAny(tx.Hosts(), selector.AnyState) || s.HasAny(tx.Hosts(), s.Usable) {
		return
	}
	if r := l.requestFor(p, s); r != nil {
		if l.addPlace(tx, p, r, true, m) {
			m.Say(noForecast())
		}
		return
	}
	last := &Request{ID: math.MaxInt64, Person: p.ID, Selector: s, Until: tx.Now.Add(tx.Config.Notify.Expire)}
	if names := l.queueing(tx, last).names(tx, p.ID); names != "" {
		m.Sayf("Already waiting: %s.", names)
	}
	l.addObstacles(tx, last, everyHost, m)
	m.Say(likeWaits(tx.RecentWaits(last.kind())))
	m.Say(noForecast())
	notify := JoinCommand(s)
	if !slices.ContainsFunc(m.Buttons, func(b message.Button) bool { return b.Command == notify }) {
		m.Button("Notify me", notify, "")
	}
}

func noForecast() message.Text {
	return message.Textf("I can't tell when a run will end, so I have no estimate.")
}

// likeWaits tells of those given up too, since the rest alone would look better than they were.
func likeWaits(waits []wait.Record) message.Text {
	if len(waits) < fewestWaits {
		return nil
	}
	var met, givenUp span
	for _, w := range waits {
		if w.Outcome.GivenUp() {
			givenUp.add(w.Lasted)
		} else {
			met.add(w.Lasted)
		}
	}
	switch {
	case givenUp.count == 0:
		return message.Textf("The last %d waits for this took %s.", met.count, met)
	case met.count == 0:
		return message.Textf("The last %d waits for this were given up, after %s.", givenUp.count, givenUp)
	}
	return message.Textf("Of the last %d waits for this, %d took %s, and %d %s given up.",
		len(waits), met.count, met, givenUp.count, text.Plural(givenUp.count, "was", "were"))
}

// span is the range of some durations.
type span struct {
	count             int
	shortest, longest time.Duration
}

func (s *span) add(d time.Duration) {
	s.count++
	s.shortest, s.longest = min(cmp.Or(s.shortest, d), d), max(s.longest, d)
}

func (s span) String() string {
	shortest, longest := text.Duration(s.shortest), text.Duration(s.longest)
	if shortest == longest {
		return longest
	}
	return shortest + " to " + longest
}
