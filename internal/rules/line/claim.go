package line

import (
	"cmp"
	"slices"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/rules"
)

// Claim takes the person's offer, renews their claim, or claims free GPUs,
// whichever the selector means first. A length of 0 is the usual one.
func (l *Line) Claim(t *rules.Turn, p *people.Person, s fleet.Selector, length time.Duration) message.Message {
	var note message.Text
	if length = cmp.Or(length, t.Config.Claim.Default); length > t.Config.Claim.Max {
		length = t.Config.Claim.Max
		note = message.Textf("A claim lasts %s at most.", fleet.Duration(length))
	}
	m := l.claim(t, p, s, length)
	m.Say(note)
	return m
}

func (l *Line) claim(t *rules.Turn, p *people.Person, s fleet.Selector, length time.Duration) message.Message {
	offers := slices.DeleteFunc(l.offersOf(p), func(o *Offer) bool { return !o.meantBy(t, s) || len(o.GPUs) < s.Need() })
	if len(offers) > 1 {
		m := message.Newf("Which offer are you taking?")
		for _, o := range offers {
			m.Button(o.Name, "claim "+o.Name, o.ref())
		}
		return m
	}
	if len(offers) == 1 {
		o, h := offers[0], t.Host(offers[0].Host)
		r, gpus := l.requests.Get(o.Request), o.gpus(h)
		if len(gpus) == 0 || h.Problem != nil {
			return message.Newf("I can't see %s at the moment, so I can't say that it's still free. Try again shortly.", o.Host)
		} else if i := slices.IndexFunc(gpus, func(g *fleet.GPU) bool { return !g.Vacant() }); i >= 0 {
			return message.Newf("%s isn't free: %s.", gpus[i].ID(), gpus[i].Reason)
		}
		c := l.addClaim(t, p.ID, gpus, length)
		l.take(t, o, message.Newf("You claimed %s.", o.Name))
		l.closeTaken(t, o, r)
		return claimed(t, p, c, r.Selector.Paste(h, gpus))
	}
	// Naming a GPU that one has claimed, or naming nothing, asks for more time.
	named := len(s.Places) > 0 && s.Places[0].GPU != ""
	for _, c := range l.claimsOf(p) {
		if (named || s.Words() == "") && c.meantBy(t, s) && len(c.GPUs) >= s.Need() {
			return l.renew(t, p, c, length)
		}
	}
	// With no words, what they wait for comes before whatever else is free.
	for _, r := range l.attendedBy(p) {
		if s.Words() == "" && !r.Selector.Shared {
			return l.claimFree(t, p, r.Selector, length)
		}
	}
	return l.claimFree(t, p, s, length)
}

func (l *Line) claimFree(t *rules.Turn, p *people.Person, s fleet.Selector, length time.Duration) message.Message {
	if s.Shared {
		return message.Newf("A shared GPU can't be claimed. `/gpus free %s` shows where there is room.", s.Words())
	}
	var why, submit message.Text
	for _, match := range s.Find(t.Hosts(), (*fleet.GPU).Vacant) {
		h := match.Host
		if h.Scheduled() {
			submit = message.Textf("%s belongs to a scheduler, so submit a job instead: `/gpus free %s` gives the line.", h.Name, h.Name)
			continue
		}
		open := l.unclaimed(t, h, p.ID)
		gpus := s.Pick(h, func(g *fleet.GPU) bool {
			if !slices.Contains(open, g) || !s.Roomy(g) {
				return false
			}
			if l.wastedBy(p, g) && l.othersWait(p, h, []*fleet.GPU{g}) {
				why = message.Textf("Your last claim on %s went unused and someone is waiting for it, so it can't be renewed.", g.ID())
				return false
			}
			return true
		})
		if gpus == nil {
			continue
		}
		gpus = gpus[:s.Need()]
		c := l.addClaim(t, p.ID, gpus, length)
		m := claimed(t, p, c, s.Paste(h, gpus))
		for _, r := range l.attendedBy(p) {
			if r.Offer == 0 && r.Selector.Pick(h, func(g *fleet.GPU) bool { return slices.Contains(gpus, g) }) != nil {
				l.remove(t, r, "That request has been met.")
				m.Sayf("That meets your request for %s, so you're out of that line.", r.Selector)
				break
			}
		}
		return m
	}

	if submit != nil {
		return message.Of(submit)
	}
	matches := s.Find(t.Hosts(), fleet.AnyState)
	if len(matches) == 0 {
		return Impossible(s, t.Hosts())
	}
	if g := matches[0].GPUs[0]; why == nil && len(matches) == 1 && len(matches[0].GPUs) == 1 {
		why = message.Textf("%s isn't free: %s.", g.ID(), matches[0].Host.InPublic().GPU(g.Key).Reason)
	} else if why == nil {
		why = message.Textf("There's nothing free to claim for %s.", s)
	}
	m := message.Of(why)
	m.Button("Notify me", JoinCommand(s), "")
	return m
}

func (l *Line) wastedBy(p *people.Person, g *fleet.GPU) bool {
	return len(l.wasted.Where(func(w *Holding) bool {
		return w.Person == p.ID && w.Host == g.Host && slices.Contains(w.GPUs, g.Key)
	})) > 0
}

func (l *Line) othersWait(p *people.Person, h *fleet.Host, gpus []*fleet.GPU) bool {
	return h != nil && len(l.requests.Where(func(r *Request) bool {
		return r.Person != p.ID && r.Offer == 0 && r.wants(h, gpus)
	})) > 0
}

func (l *Line) renew(t *rules.Turn, p *people.Person, c *Claim, length time.Duration) message.Message {
	h := t.Host(c.Host)
	gpus := c.gpus(h)
	wanted := slices.DeleteFunc(slices.Clone(gpus), func(g *fleet.GPU) bool { return g.InUse() || !l.othersWait(p, h, []*fleet.GPU{g}) })
	if len(wanted) > 0 && t.Now.Add(length).After(c.Until) {
		return message.Newf("Someone is waiting for %s and it isn't in use, so I can't extend your claim. It stands until %s.",
			wanted[0].ID(), t.Clock(p, minTime(c.Until, c.Used[wanted[0].Key].Add(t.Config.Claim.Unused))))
	}
	c.Until = t.Now.Add(length)
	for _, g := range without(gpus, wanted) {
		c.Used[g.Key] = t.Now
	}
	l.claims.Put(c.ID, c)
	return claimed(t, p, c, nil)
}

func minTime(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func (l *Line) addClaim(t *rules.Turn, person string, gpus []*fleet.GPU, length time.Duration) *Claim {
	c := &Claim{Used: map[string]time.Time{}, Holding: Holding{
		ID: t.NextID(), Person: person, Host: gpus[0].Host, GPUs: fleet.Keys(gpus), Name: fleet.Name(gpus),
		Made: t.Now, Until: t.Now.Add(length),
	}}
	for _, key := range c.GPUs {
		c.Used[key] = t.Now
	}
	l.claims.Put(c.ID, c)
	t.Touch(c.Host)
	return c
}

func claimed(t *rules.Turn, p *people.Person, c *Claim, paste []string) message.Message {
	text := message.Textf("%s %s yours until %s.", c.Name, fleet.Plural(len(c.GPUs), "is", "are"), t.Clock(p, c.Until))
	if unused := t.Config.Claim.Unused; c.Until.Sub(t.Now) > unused {
		text = text.Addf(" The claim ends early if unused for %s.", fleet.Duration(unused))
	}
	m := message.Of(text)
	m.Paste(paste...)
	m.Button("Release", "release "+c.Name, c.ref())
	return m
}

// Release gives back the claims that the selector means; with all, every one.
func (l *Line) Release(t *rules.Turn, p *people.Person, s fleet.Selector, all bool) message.Message {
	claims := slices.DeleteFunc(l.claimsOf(p), func(c *Claim) bool { return !c.meantBy(t, s) })
	if len(claims) == 0 {
		if slices.ContainsFunc(l.offersOf(p), func(o *Offer) bool { return o.meantBy(t, s) }) {
			return l.Pass(t, p, s)
		}
		return message.Newf("You have no such claim to release. `/gpus mine` shows what you have.")
	}
	var m message.Message
	if len(claims) > 1 && !all && s.Words() == "" {
		m.Sayf("Which claim are you releasing?")
		for _, c := range claims {
			m.Button(c.Name, "release "+c.Name, c.ref())
		}
		m.Button("All of them", "release all", "")
		return m
	}
	for _, c := range claims {
		h := t.Host(c.Host)
		gpus := c.gpus(h)
		kept := slices.DeleteFunc(slices.Clone(gpus), func(g *fleet.GPU) bool { return s.Fits(h, g) })
		name := c.Name
		if gpus = without(gpus, kept); len(kept) == 0 {
			l.endClaim(t, c, "You've already released that claim.")
		} else {
			name = fleet.Name(gpus)
			l.narrow(t, c, kept)
		}
		text := message.Textf("Thank you, I've released %s.", name)
		if whose(t, p, gpus) == theirs {
			text = text.Addf(" It will be free once your job there ends.")
		}
		m.Say(text)
	}
	return m
}

func (l *Line) endClaim(t *rules.Turn, c *Claim, why string) {
	l.claims.Delete(c.ID)
	t.Close(c.ref(), why)
	l.serveHost(t, c.Host)
}

// Promised adds to a message the vacant GPUs that are held for the person, among
// those that a selector means, and reports whether there are any.
func (l *Line) Promised(t *rules.Turn, p *people.Person, s fleet.Selector, m *message.Message) (found bool) {
	add := func(held *Holding) bool {
		h := t.Host(held.Host)
		gpus := slices.DeleteFunc(held.gpus(h), func(g *fleet.GPU) bool { return !g.Vacant() || !s.Fits(h, g) })
		if len(gpus) < s.Need() {
			return false
		}
		m.Sayf("I'm holding %s (%s) for you.", fleet.Name(gpus), fleet.Titles(gpus))
		m.Paste(s.Paste(h, gpus)...)
		found = true
		return true
	}
	for _, o := range l.offersOf(p) {
		if add(&o.Holding) {
			m.Button("Claim "+o.Name, "claim "+o.Name, o.ref())
		}
	}
	for _, c := range l.claimsOf(p) {
		add(&c.Holding)
	}
	return found
}

// Claimed adds the person's claims to a message.
func (l *Line) Claimed(t *rules.Turn, p *people.Person, m *message.Message) {
	for _, c := range l.claimsOf(p) {
		m.Sayf("You've claimed %s until %s.", c.Name, t.Clock(p, c.Until))
		m.Button("Release "+c.Name, "release "+c.Name, c.ref())
	}
}
