package line

import (
	"cmp"

	"gpubot/internal/rules"
	"gpubot/internal/wait"
)

// kind writes "any one GPU" as 1x, since an empty selector is one that isn't known.
func (r *Request) kind() wait.Kind {
	return wait.Kind{Selector: cmp.Or(r.Selector.Typed(), "1x"), Unattended: r.Unattended}
}

// notePosition returns where a request stands, and keeps that for the history if it has just joined.
func (l *Line) notePosition(tx *rules.Tx, r *Request) queueing {
	q := l.queueing(tx, r)
	if r.JoinedAs == 0 && r.Made.Equal(tx.Now) {
		r.JoinedAs = q.position
		l.requests.Put(r.ID, r)
	}
	return q
}

// endWait adds a request's wait to the history, unless an offer has ended it already.
func (r *Request) endWait(tx *rules.Tx, outcome wait.Outcome) {
	if r.Served {
		return
	}
	tx.RecordWait(wait.Record{Kind: r.kind(), Person: r.Person, Position: r.JoinedAs, Outcome: outcome, Ended: tx.Now, Lasted: tx.Now.Sub(r.Made)})
}
