package line

import (
	"cmp"
	"slices"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/rules"
)

// grant is vacant GPUs that are due to a request.
type grant struct {
	request *Request
	gpus    []*fleet.GPU
	// partial is set while they are being gathered, and aren't yet enough.
	partial bool
}

// pool is the vacant GPUs of h that no offer or claim holds.
func (l *Line) pool(h *fleet.Host) []*fleet.GPU {
	var pool []*fleet.GPU
	for i := range h.GPUs {
		if h.GPUs[i].Vacant() {
			pool = append(pool, &h.GPUs[i])
		}
	}
	if len(pool) == 0 {
		return nil
	}
	drop := func(held *Holding) {
		if held.Host == h.Name {
			pool = slices.DeleteFunc(pool, func(g *fleet.GPU) bool { return slices.Contains(held.GPUs, g.Key) })
		}
	}
	for o := range l.offers.All() {
		if !o.NoticeOnly {
			drop(&o.Holding)
		}
	}
	for c := range l.claims.All() {
		drop(&c.Holding)
	}
	return pool
}

// plan shares a host's pool out among the line, in order. It changes nothing:
// the same plan marks GPUs as held while they settle, and then offers them.
func (l *Line) plan(tx *rules.Tx, h *fleet.Host) []grant {
	if h.Scheduled() || l.requests.Len() == 0 {
		return nil
	}
	pool := l.pool(h)
	var grants []grant
	try := func(r *Request) {
		open := func(g *fleet.GPU) bool { return slices.Contains(pool, g) && r.mayBeOffered(tx, h, g) }
		g := grant{request: r, gpus: r.Selector.Pick(h, open)}
		if g.gpus != nil {
			// Whichever have been free longest settle first.
			slices.SortStableFunc(g.gpus, func(a, b *fleet.GPU) int { return settlesAt(tx, h, a).Compare(settlesAt(tx, h, b)) })
			g.gpus = g.gpus[:r.Selector.Need()]
		} else if r.GatherOn == h.Name {
			g.partial, g.gpus = true, r.any(h, open)
		}
		if len(g.gpus) > 0 {
			grants = append(grants, g)
			pool = without(pool, g.gpus)
		}
	}

	// Someone who can't be reached goes behind the rest, for the GPUs that they
	// missed. Two such people would otherwise pass a GPU back and forth for ever.
	var missed []*Request
	for r := range l.requests.All() {
		if len(pool) == 0 {
			break
		}
		if r.Offer != 0 || r.Selector.Shared || !r.Selector.Covers(h) {
			continue
		}
		if d := r.Declined[h.Name]; d.Missed && !slices.ContainsFunc(pool, func(g *fleet.GPU) bool { return g.BusyAt.After(d.At) }) {
			missed = append(missed, r)
		} else {
			try(r)
		}
	}
	slices.SortStableFunc(missed, func(a, b *Request) int { return a.Declined[h.Name].At.Compare(b.Declined[h.Name].At) })
	for _, r := range missed {
		try(r)
	}
	return grants
}

func without(pool, gpus []*fleet.GPU) []*fleet.GPU {
	return slices.DeleteFunc(pool, func(g *fleet.GPU) bool { return slices.Contains(gpus, g) })
}

// any is Pick, however few there are.
func (r *Request) any(h *fleet.Host, test func(*fleet.GPU) bool) []*fleet.GPU {
	one := r.Selector
	one.Count = 0
	return one.Pick(h, test)
}

// mayBeOffered reports whether a vacant GPU may be offered to the request now.
func (r *Request) mayBeOffered(tx *rules.Tx, h *fleet.Host, g *fleet.GPU) bool {
	if !tx.Now.Before(r.Until) || !r.Selector.HasMemory(g) {
		return false
	}
	d, declined := r.Declined[h.Name]
	switch {
	case !declined || g.BusyAt.After(d.At):
		return true
	case d.Missed:
		return tx.Now.Sub(d.At) >= tx.Config.Notify.Undelivered
	}
	return tx.Now.Sub(d.At) >= tx.Config.Notify.Reoffer && !tx.People.InQuietHours(tx.People.Person(r.Person), tx.Now)
}

// settlesAt is when a poll could confirm that a GPU has freed; zero once one has.
func settlesAt(tx *rules.Tx, h *fleet.Host, g *fleet.GPU) time.Time {
	if due := g.FreeSince.Add(tx.Config.Notify.Settle); h.At.Before(due) {
		return due
	}
	return time.Time{}
}

// serve makes the offers that are due on a host.
func (l *Line) serve(tx *rules.Tx, h *fleet.Host) {
	if l.requests.Len() == 0 {
		return
	}
	if h.Problem == nil {
		l.reserveForLargeRequest(tx, h)
	}
	for again := true; again; {
		again = false
		for _, g := range l.plan(tx, h) {
			if g.partial {
				continue
			}
			if due := settlesAt(tx, h, g.gpus[len(g.gpus)-1]); !due.IsZero() {
				tx.PollAt(h.Name, due)
				continue
			}
			// An offer can set off others, so what is left is planned afresh.
			l.sendOffer(tx, l.offer(tx, g.request, h, g.gpus), h)
			again = true
			break
		}
	}
	l.announce(tx, h)
}

// serveHost serves a host whose holds have changed.
func (l *Line) serveHost(tx *rules.Tx, name string) {
	tx.MarksChanged(name)
	if h := tx.Host(name); h != nil {
		l.serve(tx, h)
	}
}

// serveRequest serves the hosts that have something for a request that has just
// become ready for an offer.
func (l *Line) serveRequest(tx *rules.Tx, r *Request) {
	for _, m := range r.Selector.Find(tx.Hosts(), (*fleet.GPU).Vacant) {
		if r.Offer != 0 || !l.Has(r.ID) {
			return
		}
		l.serveHost(tx, m.Host.Name)
	}
}

// unreserve passes on the GPUs that were kept for a request that needs them no more.
func (l *Line) unreserve(tx *rules.Tx, r *Request) {
	for _, h := range tx.Hosts() {
		if slices.ContainsFunc(h.GPUs, func(g fleet.GPU) bool { return g.Hold != nil && g.Hold.Request == r.ID }) {
			l.serveHost(tx, h.Name)
		}
	}
}

// reserveForLargeRequest starts to keep a host's GPUs for its oldest request, if that is a large
// one that small ones have been passing for too long.
func (l *Line) reserveForLargeRequest(tx *rules.Tx, h *fleet.Host) {
	pool := l.pool(h)
	if h.Scheduled() || len(pool) == 0 {
		return
	}
	working := func(g *fleet.GPU) bool { return g.State != fleet.Down }
	for r := range l.requests.All() {
		if r.Offer != 0 || r.Selector.Shared || r.Selector.Pick(h, working) == nil {
			continue
		}
		some := r.any(h, func(g *fleet.GPU) bool { return slices.Contains(pool, g) && r.mayBeOffered(tx, h, g) })
		waited := tx.Now.Sub(cmp.Or(r.GatherEnd, r.Made))
		if r.GatherOn == "" && waited >= tx.Config.Notify.GatherAfter && len(some) > 0 && len(some) < r.Selector.Need() &&
			tx.Config.Notify.GatherFor > 0 && !r.ignoredFreeGPUs(tx) {
			r.GatherOn, r.GatherEnd = h.Name, tx.Now.Add(tx.Config.Notify.GatherFor)
			l.requests.Put(r.ID, r)
			tx.MarksChanged(h.Name)
		}
		return
	}
}

// unclaimed is the vacant GPUs of h that the line has no use for, or that it
// is about to offer to the person with the given id.
func (l *Line) unclaimed(tx *rules.Tx, h *fleet.Host, person string) []*fleet.GPU {
	pool := l.pool(h)
	for _, g := range l.plan(tx, h) {
		if g.request.Person != person || g.partial {
			pool = without(pool, g.gpus)
		}
	}
	return pool
}
