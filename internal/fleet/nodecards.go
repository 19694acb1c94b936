package fleet

import (
	"slices"
	"strings"
)

// shortfall is what the probe knows of a node and its scheduler doesn't: cards
// that are broken, or in use outside any job. The scheduler would hand them out.
type shortfall struct {
	// gpus is how many of the unallocated GPUs can't be used.
	gpus int
	// broken and inUse are the cards that may be to blame.
	broken, inUse []*GPU
}

// findShortfall compares counts, since nothing says which cards a scheduler has allocated.
func findShortfall(h *Host) (s shortfall) {
	if len(h.Cards) == 0 {
		return s
	}
	var total, allocated, strays int
	for _, pool := range h.Node.Pools {
		total += h.countedTotal(pool)
		allocated += min(pool.Used, h.countedTotal(pool))
	}
	for i := range h.Cards {
		switch card := &h.Cards[i]; {
		case card.Broken() && card.Fault != FaultNoPermission:
			s.broken = append(s.broken, card)
		case card.InUse():
			s.inUse = append(s.inUse, card)
			if h.Node.isStray(card, allocated) {
				strays++
			}
		}
	}
	// A job may not have started on its card yet, or may use more cards than it was given.
	taken := max(allocated+strays, len(s.inUse)) + len(s.broken)
	// The host may have cards that aren't the scheduler's, or that the probe can't see.
	usable := max(len(h.Cards), total) - taken
	s.gpus = max(total-allocated-usable, 0)
	return s
}

// isStray reports whether all the work on a card is by people who have no GPU job on the node.
func (n *Node) isStray(card *GPU, allocated int) bool {
	named := 0
	for _, job := range n.Jobs {
		named += job.GPUs
	}
	couldBeAJob := func(use ProcessUse) bool {
		// In a container, a job's owner may go by another name.
		if !use.Owner.Certain() || use.Container != "" {
			return true
		}
		return slices.ContainsFunc(n.Jobs, func(job Job) bool {
			return job.Login == use.Owner.Login || (use.Job != "" && job.Number == use.Job)
		})
	}
	work := card.Work()
	return named >= allocated && len(work) > 0 && !slices.ContainsFunc(work, couldBeAJob)
}

// in narrows the shortfall to one pool. A card that no pool's type names could be in any.
func (s shortfall) in(pool Pool, pools []Pool) shortfall {
	elsewhere := func(card *GPU) bool {
		names := func(p Pool) bool { return p.Type != "" && ModelHas(card.Model, strings.ToLower(p.Type)) }
		return !names(pool) && slices.ContainsFunc(pools, names)
	}
	s.broken = slices.DeleteFunc(slices.Clone(s.broken), elsewhere)
	s.inUse = slices.DeleteFunc(slices.Clone(s.inUse), elsewhere)
	s.gpus = min(s.gpus, len(s.broken)+len(s.inUse))
	return s
}

// judge gives its verdict to a pool's nth unallocated GPU, from 0, where n is less than s.gpus.
func (s shortfall) judge(g *GPU, n int) {
	if n < len(s.broken) {
		g.State, g.Reason = Down, "unallocated, but card "+s.broken[n].Label+" is down: "+s.broken[n].Fault
		return
	}
	g.Unallocated = true
	g.State, g.Reason = Busy, "unallocated, but a card is in use outside any job"
}
