package line

import (
	"cmp"
	"iter"
	"slices"
	"time"

	"gpubot/internal/rules"
)

// Turns go round people. Each person's first request for some GPUs stands in the line proper, and
// their later ones behind everybody's first. When the first is met, the next goes to the back of the firsts.

// rank is where a request stands. A lower one is served first.
type rank int64

// behindFirsts is more than any id.
const behindFirsts = 1 << 62

func (r *Request) rank() rank {
	if r.Later {
		return rank(behindFirsts + r.ID)
	}
	return rank(cmp.Or(r.Turn, r.ID))
}

// inTurn returns some requests in the order in which they are served.
func inTurn(requests iter.Seq[*Request]) []*Request {
	return slices.SortedFunc(requests, func(a, b *Request) int { return cmp.Compare(a.rank(), b.rank()) })
}

// enter adds a new request to the line.
func (l *Line) enter(tx *rules.Tx, r *Request) {
	r.Later = l.followsOwn(tx, r)
	l.requests.Put(r.ID, r)
}

// followsOwn reports whether the person has an earlier request that is met by whatever meets this one.
// An earlier one that is harder to meet doesn't count, since it could hold this one back for days.
func (l *Line) followsOwn(tx *rules.Tx, r *Request) bool {
	for earlier := range l.byPerson.All(r.Person) {
		if earlier.ID < r.ID && l.isNoHarder(tx, earlier, r) {
			return true
		}
	}
	return false
}

func (l *Line) isNoHarder(tx *rules.Tx, r, than *Request) bool {
	if r.Selector.Words() == than.Selector.Words() {
		return true
	}
	if r.Selector.Need() > than.Selector.Need() || r.Selector.Shared {
		return false
	}
	l.catalog.Update(tx.Hosts())
	reach, other := l.catalog.Reach(&r.Selector), l.catalog.Reach(&than.Selector)
	return !other.Empty() && reach.Includes(&other)
}

// moveUp makes firsts of the requests that only followed one that has left. If that one never
// had an offer, they stand as of when they were made.
func (l *Line) moveUp(tx *rules.Tx, left *Request) {
	for r := range l.byPerson.All(left.Person) {
		if !r.Later || l.followsOwn(tx, r) {
			continue
		}
		r.Later, r.Turn = false, max(r.ID, left.Turn)
		if left.Served {
			r.Turn = tx.NextID()
		}
		l.requests.Put(r.ID, r)
	}
}

// endTurn sends a person's next queued runs to the back of the firsts, when one of their runs has ended.
// Whoever came while it ran then gets its GPUs.
func (l *Line) endTurn(tx *rules.Tx, c *Claim) {
	h := tx.Host(c.Host)
	for r := range l.byPerson.All(c.Person) {
		if h != nil && r.Unattended && !r.Later && r.wants(h, c.gpus(h)...) {
			r.Turn = tx.NextID()
			l.requests.Put(r.ID, r)
		}
	}
}

// awayFor is how long someone counts as away after a lapse, and as awake after joining in their quiet hours.
const awayFor = time.Hour

// away reports whether a request's person is unlikely to answer an offer now. Those who are
// likely to go first, since a GPU stands empty for as long as it is held.
func (r *Request) away(tx *rules.Tx) bool {
	if r.Unattended {
		return false
	}
	if tx.Now.Sub(r.Ignored) < awayFor {
		return true
	}
	justSpoke := tx.Now.Sub(cmp.Or(r.Heard, r.Made)) < awayFor
	return !justSpoke && tx.People.InQuietHours(tx.People.Person(r.Person), tx.Now)
}

// heardFrom notes that a request's person is there.
func (r *Request) heardFrom(tx *rules.Tx) {
	r.Heard, r.Ignored, r.AsleepUntil = tx.Now, time.Time{}, time.Time{}
}
