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
)

// Claim takes the person's offer, renews their claim, or claims free GPUs,
// whichever the selector means first. A length of 0 is the usual one.
func (l *Line) Claim(tx *rules.Tx, p *people.Person, s selector.Selector, length time.Duration) message.Message {
	var note message.Text
	if length = cmp.Or(length, tx.Config.Claim.Default); length > tx.Config.Claim.Max {
		length = tx.Config.Claim.Max
		note = message.Textf("A claim lasts %s at most.", text.Duration(length))
	}
	m := l.claim(tx, p, s, length)
	m.Say(note)
	return m
}

func (l *Line) claim(tx *rules.Tx, p *people.Person, s selector.Selector, length time.Duration) message.Message {
	offers := slices.DeleteFunc(l.offersOf(p), func(o *Offer) bool { return !o.meantBy(tx, s) || len(o.GPUs) < s.Need() })
	if len(offers) > 1 {
		m := message.Newf("Which offer are you taking?")
		for _, o := range offers {
			m.Button(o.Name, "claim "+o.Name, o.ref())
		}
		return m
	}
	if len(offers) == 1 {
		o, h := offers[0], tx.Host(offers[0].Host)
		r, gpus := l.requests.Get(o.Request), o.gpus(h)
		if len(gpus) == 0 || h.Problem != nil {
			return message.Newf("I can't see %s at the moment, so I can't say that it's still free. Try again shortly.", o.Host)
		} else if i := slices.IndexFunc(gpus, func(g *fleet.GPU) bool { return !g.Vacant() }); i >= 0 {
			return message.Newf("%s isn't free: %s.", gpus[i].ID(), gpus[i].Reason)
		}
		c := l.addClaim(tx, p.ID, gpus, length)
		l.take(tx, o, message.Newf("You claimed %s.", o.Name))
		l.closeTaken(tx, o, r)
		return claimed(tx, p, c, paste.Use(r.Selector, h, gpus))
	}
	// Naming a GPU that one has claimed, or naming nothing, asks for more time.
	named := len(s.Places) > 0 && s.Places[0].GPU != ""
	for _, c := range l.claimsOf(p) {
		if (named || s.Words() == "") && c.meantBy(tx, s) && len(c.GPUs) >= s.Need() {
			return l.renew(tx, p, c, length)
		}
	}
	// With no words, what they wait for comes before whatever else is free.
	for _, r := range l.attendedBy(p) {
		if s.Words() == "" && !r.Selector.Shared {
			return l.claimFree(tx, p, r.Selector, length)
		}
	}
	return l.claimFree(tx, p, s, length)
}

func (l *Line) claimFree(tx *rules.Tx, p *people.Person, s selector.Selector, length time.Duration) message.Message {
	if s.Shared {
		return message.Newf("A shared GPU can't be claimed. `/gpus free %s` shows where there is room.", s.Words())
	}
	var why, submit message.Text
	for _, match := range s.Find(tx.Hosts(), (*fleet.GPU).Vacant) {
		h := match.Host
		if h.Scheduled() {
			submit = message.Textf("%s belongs to a scheduler, so submit a job instead: `/gpus free %s` gives the line.", h.Name, h.Name)
			continue
		}
		open := l.unclaimed(tx, h, p.ID)
		gpus := s.Pick(h, func(g *fleet.GPU) bool {
			if !slices.Contains(open, g) || !s.HasMemory(g) {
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
		c := l.addClaim(tx, p.ID, gpus, length)
		m := claimed(tx, p, c, paste.Use(s, h, gpus))
		for _, r := range l.attendedBy(p) {
			if r.Offer == 0 && r.Selector.Pick(h, func(g *fleet.GPU) bool { return slices.Contains(gpus, g) }) != nil {
				l.remove(tx, r, "That request has been met.")
				m.Sayf("That meets your request for %s, so you're out of that line.", r.Selector)
				break
			}
		}
		return m
	}

	if submit != nil {
		return message.Of(submit)
	}
	matches := s.Find(tx.Hosts(), selector.AnyState)
	if len(matches) == 0 {
		return Impossible(s, tx.Hosts())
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

func (l *Line) renew(tx *rules.Tx, p *people.Person, c *Claim, length time.Duration) message.Message {
	h := tx.Host(c.Host)
	gpus := c.gpus(h)
	wanted := slices.DeleteFunc(slices.Clone(gpus), func(g *fleet.GPU) bool { return g.InUse() || !l.othersWait(p, h, []*fleet.GPU{g}) })
	if len(wanted) > 0 && tx.Now.Add(length).After(c.Until) {
		return message.Newf("Someone is waiting for %s and it isn't in use, so I can't extend your claim. It stands until %s.",
			wanted[0].ID(), tx.Clock(p, minTime(c.Until, c.Used[wanted[0].Key].Add(tx.Config.Claim.Unused))))
	}
	c.Until = tx.Now.Add(length)
	for _, g := range without(gpus, wanted) {
		c.Used[g.Key] = tx.Now
	}
	l.claims.Put(c.ID, c)
	return claimed(tx, p, c, nil)
}

func minTime(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

func (l *Line) addClaim(tx *rules.Tx, person string, gpus []*fleet.GPU, length time.Duration) *Claim {
	c := &Claim{Used: map[string]time.Time{}, Holding: Holding{
		ID: tx.NextID(), Person: person, Host: gpus[0].Host, GPUs: fleet.Keys(gpus), Name: fleet.Name(gpus),
		Made: tx.Now, Until: tx.Now.Add(length),
	}}
	for _, key := range c.GPUs {
		c.Used[key] = tx.Now
	}
	l.claims.Put(c.ID, c)
	tx.MarksChanged(c.Host)
	return c
}

func claimed(tx *rules.Tx, p *people.Person, c *Claim, paste []string) message.Message {
	sentence := message.Textf("%s %s yours until %s.", c.Name, text.Plural(len(c.GPUs), "is", "are"), tx.Clock(p, c.Until))
	if unused := tx.Config.Claim.Unused; c.Until.Sub(tx.Now) > unused {
		sentence = sentence.Addf(" The claim ends early if unused for %s.", text.Duration(unused))
	}
	m := message.Of(sentence)
	m.Paste(paste...)
	m.Button("Release", "release "+c.Name, c.ref())
	return m
}

// Release gives back the claims that the selector means; with all, every one.
func (l *Line) Release(tx *rules.Tx, p *people.Person, s selector.Selector, all bool) message.Message {
	claims := slices.DeleteFunc(l.claimsOf(p), func(c *Claim) bool { return !c.meantBy(tx, s) })
	if len(claims) == 0 {
		if slices.ContainsFunc(l.offersOf(p), func(o *Offer) bool { return o.meantBy(tx, s) }) {
			return l.Pass(tx, p, s)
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
		h := tx.Host(c.Host)
		gpus := c.gpus(h)
		kept := slices.DeleteFunc(slices.Clone(gpus), func(g *fleet.GPU) bool { return s.Fits(h, g) })
		name := c.Name
		if gpus = without(gpus, kept); len(kept) == 0 {
			l.endClaim(tx, c, "You've already released that claim.")
		} else {
			name = fleet.Name(gpus)
			l.narrow(tx, c, kept)
		}
		text := message.Textf("Thank you, I've released %s.", name)
		if whose(tx, p, gpus) == theirs {
			text = text.Addf(" It will be free once your job there ends.")
		}
		m.Say(text)
	}
	return m
}

func (l *Line) endClaim(tx *rules.Tx, c *Claim, why string) {
	l.claims.Delete(c.ID)
	tx.RetireButtons(c.ref(), why)
	l.serveHost(tx, c.Host)
}

// Promised adds to a message the vacant GPUs that are held for the person, among
// those that a selector means, and reports whether there are any.
func (l *Line) Promised(tx *rules.Tx, p *people.Person, s selector.Selector, m *message.Message) (found bool) {
	add := func(held *Holding) bool {
		h := tx.Host(held.Host)
		gpus := slices.DeleteFunc(held.gpus(h), func(g *fleet.GPU) bool { return !g.Vacant() || !s.Fits(h, g) })
		if len(gpus) < s.Need() {
			return false
		}
		m.Sayf("I'm holding %s (%s) for you.", fleet.Name(gpus), fleet.Titles(gpus))
		m.Paste(paste.Use(s, h, gpus)...)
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
func (l *Line) Claimed(tx *rules.Tx, p *people.Person, m *message.Message) {
	for _, c := range l.claimsOf(p) {
		m.Sayf("You've claimed %s until %s.", c.Name, tx.Clock(p, c.Until))
		m.Button("Release "+c.Name, "release "+c.Name, c.ref())
	}
}
