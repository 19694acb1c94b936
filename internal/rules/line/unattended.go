package line

import (
	"slices"

	"gpubot/internal/fleet"
	"gpubot/internal/people"
	"gpubot/internal/rules"
	"gpubot/internal/selector"
	"gpubot/internal/wait"
)

// maxUnattended is how many programs one person may have waiting.
const maxUnattended = 500

// JoinUnattended puts a program in line on a person's behalf. Its offers are not
// announced: the program looks for them itself. It returns nil if the person
// has too many waiting. The selector must not be shared.
func (l *Line) JoinUnattended(tx *rules.Tx, p *people.Person, s selector.Selector) *Request {
	if len(l.byPerson.Where(p.ID, func(r *Request) bool { return r.Unattended })) >= maxUnattended {
		return nil
	}
	r := &Request{ID: tx.NextID(), Person: p.ID, Selector: s, Made: tx.Now, Until: tx.Now.Add(tx.Config.Notify.Expire), Unattended: true}
	l.enter(tx, r)
	l.notePosition(tx, r)
	l.serveRequest(tx, r)
	return r
}

// OfferFor returns a request's open offer, or nil. The value must not be changed.
func (l *Line) OfferFor(request int64) *Offer {
	if r := l.requests.Get(request); r != nil {
		return l.offers.Get(r.Offer)
	}
	return nil
}

// NextChange returns a channel that is closed when a request is next changed or removed. So a
// program that waits costs nothing until its own turn. The change may yet be undone.
func (l *Line) NextChange(r *Request) <-chan struct{} {
	if l.changes[r.ID] == nil {
		l.changes[r.ID] = make(chan struct{})
	}
	return l.changes[r.ID]
}

func (l *Line) signalChange(request int64, _ *Request) {
	if change := l.changes[request]; change != nil {
		close(change)
		delete(l.changes, request)
	}
}

// Narrow gives a program's request a selector that leaves some hosts out. It keeps its place,
// and whatever was kept for it there is passed on.
func (l *Line) Narrow(tx *rules.Tx, request int64, s selector.Selector) {
	r := l.requests.Get(request)
	if r == nil {
		return
	}
	r.Selector, r.GatherOn = s, ""
	l.requests.Put(r.ID, r)
	if o := l.offers.Get(r.Offer); o != nil && (tx.Host(o.Host) == nil || !s.Covers(tx.Host(o.Host))) {
		l.closeOffer(tx, o, ending{})
	}
	l.unreserve(tx, r)
}

// LeaveSilentHost ends the offer to a program, if its host has stopped answering. Another host may have GPUs.
func (l *Line) LeaveSilentHost(tx *rules.Tx, request int64) {
	o := l.OfferFor(request)
	if o == nil {
		return
	}
	if h := tx.Host(o.Host); h != nil && h.Problem != nil && !h.Pending {
		l.closeOffer(tx, o, ending{})
	}
}

// ClaimUnattended claims the GPUs, given by their keys, that a person's program has
// started on. The program is there whatever the last poll showed, so they needn't be
// seen vacant, and offers of them end. It leaves out those that are claimed already, and
// returns nil if that leaves none.
func (l *Line) ClaimUnattended(tx *rules.Tx, p *people.Person, host string, keys []string) *Claim {
	want := fleet.Hold{Kind: fleet.Claimed, Person: p.ID, Until: tx.Now.Add(tx.Config.Claim.Max)}
	firm := slices.DeleteFunc(tx.Holds(host), func(h fleet.Hold) bool { return h.Kind == fleet.Offered })
	started := Holding{GPUs: keys}
	gpus := only(started.gpus(tx.Host(host)), func(g *fleet.GPU) bool { return firm.Against(g, firm.InTime(want, g.Key)) == nil })
	if len(gpus) == 0 {
		return nil
	}
	c := l.addClaim(tx, p.ID, gpus, want.Until)
	l.KeepClaim(tx, c.ID)
	claimed := func(key string) bool { return slices.Contains(c.GPUs, key) }
	overtaken := func(o *Offer) bool { return o.Host == host && !o.NoticeOnly && slices.ContainsFunc(o.GPUs, claimed) }
	for o := l.offers.Find(overtaken); o != nil; o = l.offers.Find(overtaken) {
		l.closeOffer(tx, o, l.requests.Get(o.Request).keepsPlace("Sorry, someone else has started on %s.", o.Name))
	}
	return c
}

// KeepClaim hears that the program behind a claim still runs. If the claim
// still stands, the end that people are shown moves on.
func (l *Line) KeepClaim(tx *rules.Tx, claim int64) {
	c, length := l.claims.Get(claim), tx.Config.Claim.Max
	if c == nil || (c.Unattended && c.Until.Sub(tx.Now) > length/2) {
		return
	}
	until := tx.Holds(c.Host).InTime(fleet.Hold{Until: tx.Now.Add(length)}, c.GPUs...).Until
	if c.Unattended && until.Equal(c.Until) {
		return
	}
	c.Unattended, c.Until = true, until
	l.claims.Put(c.ID, c)
	tx.MarksChanged(c.Host)
}

// Leave takes a request out of the line, if it is there.
func (l *Line) Leave(tx *rules.Tx, request int64) {
	if r := l.requests.Get(request); r != nil {
		r.endWait(tx, wait.Cancelled)
		l.remove(tx, r, "That request has ended.")
	}
}

// EndClaim ends a claim, if it still stands.
func (l *Line) EndClaim(tx *rules.Tx, claim int64) {
	if c := l.claims.Get(claim); c != nil {
		l.endTurn(tx, c)
		l.endClaim(tx, c, "That claim has ended.")
	}
}
