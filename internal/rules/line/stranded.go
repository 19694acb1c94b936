package line

import (
	"slices"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/rules"
	"gpubot/internal/selector"
	"gpubot/internal/wait"
)

// dropStranded ends the requests for what has left the fleet. It looks only when hosts
// or their cards have changed, and once every source has named its hosts.
func (l *Line) dropStranded(tx *rules.Tx) {
	if l.requests.Len() == 0 || tx.Roster() == l.roster {
		return
	}
	unnamed := func(h *fleet.Host) bool { return h.At.IsZero() && h.Source.Kind != fleet.SSH }
	if slices.ContainsFunc(tx.Hosts(), unnamed) {
		return
	}
	l.roster = tx.Roster()
	mayBeMet := coverage(slices.Concat(tx.Hosts(), tx.Away()))
	for r := range l.requests.All() {
		if !mayBeMet(r) {
			m := message.Newf("You were in line for %s, which I no longer know of, so I've stopped watching.", r.Selector)
			r.endWait(tx, wait.Dropped)
			l.dismiss(tx, r, "request stranded", m)
		}
	}
}

// mayBeMetBy is false only if it is sure. A host that is asked for by name and lists
// no card may only have lost its driver.
func (r *Request) mayBeMetBy(h *fleet.Host) bool {
	s := &r.Selector
	if !s.Covers(h) {
		return false
	}
	cardsUnknown := len(h.GPUs) == 0 && (h.Problem != nil || len(s.Places) > 0)
	broken := slices.ContainsFunc(h.GPUs, func(g fleet.GPU) bool { return g.Broken() })
	return cardsUnknown || broken || h.FromFallback || s.Has(h, selector.AnyState)
}
