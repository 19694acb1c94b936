package line

import (
	"slices"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/paste"
	"gpubot/internal/people"
	"gpubot/internal/rules"
	"gpubot/internal/selector"
)

// People may claim a card that they are using, to keep it between two runs.

// ownGPUs returns the GPUs that a selector names, if some have only the person's work on them
// and the rest are vacant. A selector that leaves a choice asks for free GPUs, and gets nil.
func ownGPUs(tx *rules.Tx, p *people.Person, s selector.Selector) (*fleet.Host, []*fleet.GPU) {
	if !namesGPUs(s) || s.Shared {
		return nil, nil
	}
	matches := s.Find(tx.Hosts(), selector.AnyState)
	if len(matches) != 1 || len(matches[0].GPUs) != s.Need() || matches[0].Host.Scheduled() {
		return nil, nil
	}
	h, gpus := matches[0].Host, matches[0].GPUs
	own := only(gpus, func(g *fleet.GPU) bool { return usedOnlyBy(tx, p, g) })
	vacant := only(gpus, (*fleet.GPU).Vacant)
	if len(own) == 0 || len(own)+len(vacant) < len(gpus) {
		return nil, nil
	}
	return h, s.List([]*fleet.Host{h})[0].GPUs // in the host's order
}

func usedOnlyBy(tx *rules.Tx, p *people.Person, g *fleet.GPU) bool {
	mayBeOthers := func(use fleet.ProcessUse) bool { return use.Owner.Guess || !tx.People.Owns(p, use.Owner.Login) }
	return g.InUse() && len(g.Work()) > 0 && !slices.ContainsFunc(g.Work(), mayBeOthers)
}

// claimOwn claims what ownGPUs found. It is no way round the line, and meets no
// request of theirs, which is for more than they have.
func (l *Line) claimOwn(tx *rules.Tx, p *people.Person, s selector.Selector, h *fleet.Host, gpus []*fleet.GPU, want fleet.Hold) rules.Reply {
	if !confirmed(tx, h) {
		return notConfirmed(h)
	}
	holds := l.plan(tx, h).holds
	want = holds.InTime(want, fleet.Keys(gpus)...)
	for _, g := range gpus {
		if l.othersWait(p, h, g) {
			m := message.Newf("Someone is waiting for %s, so you can't claim it. Your run can go on.", g.ID())
			m.Button("Notify me", JoinCommand(s), "")
			return rules.Refused.With(m)
		}
		if hold := holds.Against(g, want); hold != nil {
			return rules.Refused.Sayf("%s isn't free: %s.", g.ID(), hold.Reason)
		}
	}
	var lines []string
	if slices.ContainsFunc(gpus, (*fleet.GPU).Vacant) {
		lines = paste.Use(s, h, gpus)
	}
	return claimed(tx, p, l.addClaim(tx, p.ID, gpus, want.Until), lines)
}
