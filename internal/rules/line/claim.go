package line

import (
	"cmp"
	"slices"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/paste"
	"gpubot/internal/people"
	"gpubot/internal/rules"
	"gpubot/internal/selector"
	"gpubot/internal/text"
	"gpubot/internal/wait"
)

// Claim takes the person's offer, renews their claim, or claims GPUs that they use or
// that are free, whichever the selector means first. A length of 0 is the usual one.
func (l *Line) Claim(tx *rules.Tx, p *people.Person, s selector.Selector, length time.Duration) rules.Reply {
	limits := tx.Config.Claim
	length = cmp.Or(length, limits.Default)
	reply := l.claim(tx, p, s, fleet.Hold{Kind: fleet.Claimed, Person: p.ID, Until: tx.Now.Add(min(length, limits.Max))})
	if length > limits.Max {
		reply.Sayf("A claim lasts %s at most.", text.Duration(limits.Max))
	}
	return reply
}

func (l *Line) claim(tx *rules.Tx, p *people.Person, s selector.Selector, want fleet.Hold) rules.Reply {
	offers := slices.DeleteFunc(l.offersOf(tx, p, s), func(o *Offer) bool { return len(o.GPUs) < s.Need() })
	if len(offers) > 1 {
		return whichOffer(message.Newf("Which offer are you taking?"), "claim ", offers)
	}
	if len(offers) == 1 {
		return l.claimOffer(tx, p, offers[0], want)
	}
	if renewals := l.renewals(tx, p, s); len(renewals) > 0 {
		return l.renewAll(tx, p, renewals, want)
	}
	if h, gpus := ownGPUs(tx, p, s); gpus != nil {
		return l.claimOwn(tx, p, s, h, gpus, want)
	}
	// What they wait for comes before whatever else is free.
	for _, r := range l.attendedBy(p) {
		if s.Words() == "" && !r.Selector.Shared {
			return l.claimFree(tx, p, r.Selector, want)
		}
	}
	return l.claimFree(tx, p, s, want)
}

func (l *Line) claimOffer(tx *rules.Tx, p *people.Person, o *Offer, want fleet.Hold) rules.Reply {
	h, r := tx.Host(o.Host), l.requests.Get(o.Request)
	gpus := o.gpus(h)
	if len(gpus) == 0 || h.Problem != nil {
		return rules.Refused.Sayf("I can't see %s at the moment, so I can't say that it's still free. Try again shortly.", o.Host)
	}
	if !confirmed(tx, h) {
		return notConfirmed(h)
	}
	want.ID = o.ID
	want = tx.Holds(o.Host).InTime(want, o.GPUs...)
	if why := refusal(tx.Holds(o.Host), h, gpus, want); why != nil {
		return rules.Refused.With(message.Of(why))
	}
	c := l.addClaim(tx, p.ID, gpus, want.Until)
	l.take(tx, o, message.Newf("You claimed %s.", o.Name))
	l.closeTaken(tx, o, r)
	return claimed(tx, p, c, paste.Use(r.Selector, h, gpus))
}

// refusal says why someone can't have some GPUs of h, or returns nil.
func refusal(holds fleet.Holds, h *fleet.Host, gpus []*fleet.GPU, want fleet.Hold) message.Text {
	for _, g := range gpus {
		want := holds.InTime(want, g.Key)
		if holds.Allow(g, want) {
			continue
		}
		reason := h.InPublic().GPU(g.Key).Reason
		if hold := holds.Against(g, want); hold != nil && g.Vacant() {
			reason = hold.Reason
		}
		return message.Textf("%s isn't free: %s.", g.ID(), reason)
	}
	return nil
}

func (l *Line) claimFree(tx *rules.Tx, p *people.Person, s selector.Selector, want fleet.Hold) rules.Reply {
	if s.Shared {
		return rules.Refused.Sayf("A shared GPU can't be claimed. `/gpus free %s` shows where there is room.", s.Typed())
	}
	var scheduled, unconfirmed *fleet.Host
	var forfeited *fleet.GPU
	for _, match := range s.Find(tx.Hosts(), (*fleet.GPU).Vacant) {
		h := match.Host
		if h.Scheduled() {
			scheduled = h
			continue
		}
		holds := l.plan(tx, h).holds
		gpus := s.Pick(h, func(g *fleet.GPU) bool {
			if !holds.Allow(g, holds.InTime(want, g.Key)) || !s.HasMemory(g) {
				return false
			}
			if l.wastedBy(p, g) && l.othersWait(p, h, g) {
				forfeited = g
				return false
			}
			return true
		})
		if gpus == nil {
			continue
		}
		if confirmed(tx, h) {
			gpus = gpus[:s.Need()]
			return l.claimGPUs(tx, p, s, h, gpus, holds.InTime(want, fleet.Keys(gpus)...).Until)
		}
		unconfirmed = cmp.Or(unconfirmed, h)
	}
	if unconfirmed != nil {
		return notConfirmed(unconfirmed)
	}
	if scheduled != nil {
		name := scheduled.Name
		return rules.Refused.Sayf("%s belongs to a scheduler, so submit a job instead: `/gpus free %s` gives the line.", name, name)
	}
	return rules.Refused.With(l.nothingToClaim(tx, s, want, forfeited))
}

// claimGPUs claims free GPUs, and ends the request of the person's that they meet.
func (l *Line) claimGPUs(tx *rules.Tx, p *people.Person, s selector.Selector, h *fleet.Host, gpus []*fleet.GPU, until time.Time) rules.Reply {
	reply := claimed(tx, p, l.addClaim(tx, p.ID, gpus, until), paste.Use(s, h, gpus))
	isClaimed := func(g *fleet.GPU) bool { return slices.Contains(gpus, g) }
	for _, r := range l.attendedBy(p) {
		if r.Offer == 0 && r.Selector.Pick(h, isClaimed) != nil {
			r.endWait(tx, wait.Claimed)
			l.remove(tx, r, "That request has been met.")
			reply.Sayf("That meets your request for %s, so you're out of that line.", r.Selector)
			break
		}
	}
	return reply
}

// nothingToClaim explains a claim that found no GPU. Forfeited, if set, is one that
// the person could have had, but for leaving their last claim on it unused.
func (l *Line) nothingToClaim(tx *rules.Tx, s selector.Selector, want fleet.Hold, forfeited *fleet.GPU) message.Message {
	matches := s.Find(tx.Hosts(), selector.AnyState)
	if len(matches) == 0 {
		return Impossible(s, tx.Hosts())
	}
	var why message.Text
	if first := matches[0]; forfeited != nil {
		why = message.Textf("Your last claim on %s went unused and someone is waiting for it, so it can't be renewed.", forfeited.ID())
	} else if len(matches) == 1 && len(first.GPUs) == 1 {
		why = refusal(l.plan(tx, first.Host).holds, first.Host, first.GPUs, want)
	}
	if why == nil {
		why = message.Textf("There's nothing free to claim for %s.", s)
	}
	m := message.Of(why)
	m.Button("Notify me", JoinCommand(s), "")
	return m
}

func (l *Line) wastedBy(p *people.Person, g *fleet.GPU) bool {
	return l.wasted.Any(func(w *Holding) bool { return w.Person == p.ID && w.Host == g.Host && slices.Contains(w.GPUs, g.Key) })
}

func (l *Line) othersWait(p *people.Person, h *fleet.Host, g *fleet.GPU) bool {
	for r := range mayCover(l.byPlace, h) {
		if r.Person != p.ID && r.Offer == 0 && r.wants(h, g) {
			return true
		}
	}
	return false
}

func (l *Line) addClaim(tx *rules.Tx, person string, gpus []*fleet.GPU, until time.Time) *Claim {
	c := &Claim{Used: map[string]time.Time{}, Holding: Holding{
		ID: tx.NextID(), Person: person, Host: gpus[0].Host, GPUs: fleet.Keys(gpus), Name: fleet.Name(gpus),
		Made: tx.Now, Until: until, ByIndex: byIndex(tx.Host(gpus[0].Host), gpus),
	}}
	for _, key := range c.GPUs {
		c.Used[key] = tx.Now
	}
	l.claims.Put(c.ID, c)
	tx.MarksChanged(c.Host)
	return c
}

func claimed(tx *rules.Tx, p *people.Person, c *Claim, lines []string) rules.Reply {
	sentence := message.Textf("%s %s yours until %s.", c.Name, text.Plural(len(c.GPUs), "is", "are"), tx.Clock(p, c.Until))
	if unused := tx.Config.Claim.Unused; c.Until.Sub(tx.Now) > unused {
		sentence = sentence.Addf(" The claim ends early if unused for %s.", text.Duration(unused))
	}
	m := message.Of(sentence)
	m.Say(cutShort(tx, c))
	m.Paste(lines...)
	m.Say(caution(tx.Host(c.Host)))
	m.Button("Release", "release "+c.Name, c.ref())
	return rules.Done.With(m)
}

// Release gives back the claims that the selector means; with all, every one.
func (l *Line) Release(tx *rules.Tx, p *people.Person, s selector.Selector, all bool) rules.Reply {
	claims := l.claims.Where(func(c *Claim) bool { return c.Person == p.ID && c.meantBy(tx, s) })
	switch {
	case len(claims) == 0 && len(l.offersOf(tx, p, s)) > 0:
		return l.Pass(tx, p, s)
	case len(claims) == 0:
		return rules.Refused.Sayf("You have no such claim to release. `/gpus mine` shows what you have.")
	case len(claims) > 1 && !all && s.Words() == "":
		reply := rules.Question.Sayf("Which claim are you releasing?")
		for _, c := range claims {
			reply.Button(c.Name, "release "+c.Name, c.ref())
		}
		reply.Button("All of them", "release all", "")
		return reply
	}
	reply := rules.Reply{Outcome: rules.Done}
	for _, c := range claims {
		reply.Say(l.release(tx, p, c, s))
	}
	return reply
}

// release gives back those GPUs of a claim that a selector means.
func (l *Line) release(tx *rules.Tx, p *people.Person, c *Claim, s selector.Selector) message.Text {
	h, name := tx.Host(c.Host), c.Name
	released := only(c.gpus(h), func(g *fleet.GPU) bool { return s.Fits(h, g) })
	if kept := without(c.gpus(h), released); len(kept) > 0 {
		name = fleet.Name(released)
		l.narrow(tx, c, kept)
	} else {
		l.endClaim(tx, c, "You've already released that claim.")
	}
	thanks := message.Textf("Thank you, I've released %s.", name)
	if whose(tx, p, released) == theirs {
		return thanks.Addf(" It will be free once your job there ends.")
	}
	return thanks
}

func (l *Line) endClaim(tx *rules.Tx, c *Claim, why string) {
	l.claims.Delete(c.ID)
	tx.RetireButtons(c.ref(), why)
	l.serveHost(tx, c.Host)
}
