package line

import (
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/people"
	"gpubot/internal/rules"
	"gpubot/internal/selector"
)

// maxUnattended is how many programs one person may have waiting.
const maxUnattended = 20

// JoinUnattended puts a program in line on a person's behalf. Its offers are not
// announced: the program asks for them with Collect. It returns nil if the person
// has too many waiting. The selector must not be shared.
func (l *Line) JoinUnattended(tx *rules.Tx, p *people.Person, s selector.Selector) *Request {
	if len(l.requests.Where(func(r *Request) bool { return r.Person == p.ID && r.Unattended })) >= maxUnattended {
		return nil
	}
	r := &Request{ID: tx.NextID(), Person: p.ID, Selector: s, Made: tx.Now, Until: tx.Now.Add(tx.Config.Notify.Expire), Unattended: true}
	l.requests.Put(r.ID, r)
	l.serveRequest(tx, r)
	return r
}

// Collect turns a request's offer into a claim of some length, and ends the
// request. It returns nil while there is no offer of GPUs that are seen vacant.
func (l *Line) Collect(tx *rules.Tx, request int64, length time.Duration) *Claim {
	r := l.requests.Get(request)
	if r == nil {
		return nil
	}
	o := l.offers.Get(r.Offer)
	if o == nil || o.NoticeOnly || l.stillFree(tx, o.ID) != rules.Send {
		return nil
	}
	h, want := tx.Host(o.Host), fleet.Hold{Kind: fleet.Claimed, ID: o.ID, Person: r.Person, Until: tx.Now.Add(length)}
	if refusal(tx.Holds(o.Host), h, o.gpus(h), want) != nil {
		return nil
	}
	c := l.addClaim(tx, r.Person, o.gpus(h), want.Until)
	tx.RetireButtons(o.Ref(), "That offer has been taken.")
	l.closeTaken(tx, o, r)
	return c
}

// Leave takes a request out of the line, if it is there.
func (l *Line) Leave(tx *rules.Tx, request int64) {
	if r := l.requests.Get(request); r != nil {
		l.remove(tx, r, "That request has ended.")
	}
}

// EndClaim ends a claim, if it still stands.
func (l *Line) EndClaim(tx *rules.Tx, claim int64) {
	if c := l.claims.Get(claim); c != nil {
		l.endClaim(tx, c, "That claim has ended.")
	}
}
