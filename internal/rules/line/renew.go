package line

import (
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/rules"
	"gpubot/internal/selector"
	"gpubot/internal/text"
)

// renewal is some GPUs of a claim, for which more time is wanted.
type renewal struct {
	claim *Claim
	gpus  []*fleet.GPU
}

// renewals returns what a `claim` asks more time for: the claimed GPUs that it names,
// or the person's first claim if it names nothing. It is empty if it asks for others.
func (l *Line) renewals(tx *rules.Tx, p *people.Person, s selector.Selector) (found []renewal) {
	claims := l.claimsOf(p)
	if s.Words() == "" && len(claims) > 0 {
		return []renewal{{claims[0], claims[0].gpus(tx.Host(claims[0].Host))}}
	}
	if !namesGPUs(s) {
		return nil
	}
	named := 0
	for _, c := range claims {
		h := tx.Host(c.Host)
		gpus := only(c.gpus(h), func(g *fleet.GPU) bool { return s.Fits(h, g) })
		if len(gpus) > 0 {
			found, named = append(found, renewal{c, gpus}), named+len(gpus)
		}
	}
	if named < s.Need() {
		return nil
	}
	return found
}

func namesGPUs(s selector.Selector) bool { return len(s.Places) > 0 && s.Places[0].GPU != "" }

// renewAll is refused only if every renewal is.
func (l *Line) renewAll(tx *rules.Tx, p *people.Person, renewals []renewal, want fleet.Hold) rules.Reply {
	all := rules.Reply{Outcome: rules.Refused}
	for _, r := range renewals {
		reply := l.renew(tx, p, r.claim, r.gpus, want)
		all.Blocks, all.Buttons = append(all.Blocks, reply.Blocks...), append(all.Buttons, reply.Buttons...)
		if reply.Outcome == rules.Done {
			all.Outcome = rules.Done
		}
	}
	if len(all.Buttons) > 1 {
		for i := range all.Buttons {
			all.Buttons[i].Label = text.Capital(all.Buttons[i].Command)
		}
	}
	return all
}

// renew gives some GPUs of a claim a new end.
func (l *Line) renew(tx *rules.Tx, p *people.Person, c *Claim, gpus []*fleet.GPU, want fleet.Hold) rules.Reply {
	h := tx.Host(c.Host)
	wanted := only(gpus, func(g *fleet.GPU) bool { return !g.InUse() && l.othersWait(p, h, g) })
	if len(wanted) > 0 && want.Until.After(c.Until) {
		ends := minTime(c.Until, c.Used[wanted[0].Key].Add(tx.Config.Claim.Unused))
		return rules.Refused.Sayf("Someone is waiting for %s and it isn't in use, so I can't extend your claim. It stands until %s.",
			wanted[0].ID(), tx.Clock(p, ends))
	}
	want.ID = c.ID
	want = tx.Holds(c.Host).InTime(want, fleet.Keys(gpus)...)
	if why := refusal(tx.Holds(c.Host), h, gpus, want); why != nil {
		return rules.Refused.With(message.Of(why))
	}
	// A queued run's claim stays whole, so that all of it ends with the run.
	rest := without(c.gpus(h), gpus)
	splits := len(rest) > 0 && !c.Unattended
	renewed := c
	if splits {
		renewed = l.split(tx, c, gpus, rest)
	}
	renewed.Until = want.Until
	for _, g := range without(gpus, wanted) {
		renewed.Used[g.Key] = tx.Now
	}
	l.claims.Put(renewed.ID, renewed)
	reply := claimed(tx, p, renewed, nil)
	if splits {
		reply.Sayf("Your claim on %s still ends at %s.", c.Name, tx.Clock(p, c.Until))
	}
	return reply
}

// split moves some GPUs of a claim to one of their own, which it returns.
func (l *Line) split(tx *rules.Tx, c *Claim, gpus, rest []*fleet.GPU) *Claim {
	// The new claim comes first, or the GPUs would be offered to the line in between.
	part := l.addClaim(tx, c.Person, gpus, c.Until)
	part.Warned, part.ByIndex = c.Warned, c.ByIndex
	for _, key := range part.GPUs {
		part.Used[key] = c.Used[key]
	}
	l.claims.Put(part.ID, part)
	l.narrow(tx, c, rest)
	return part
}

func minTime(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}
