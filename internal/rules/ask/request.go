package ask

import (
	"slices"
	"strings"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/rules"
	"gpubot/internal/rules/line"
	"gpubot/internal/selector"
	"gpubot/internal/text"
)

// Request asks for the GPUs that a selector means. Where it could mean others as
// well, it proposes those that are best asked for.
func (a *Asks) Request(tx *rules.Tx, p *people.Person, s selector.Selector, note string) rules.Reply {
	s.Shared = false
	if free := s.Find(tx.Hosts(), s.Usable); len(free) > 0 && !free[0].Host.Scheduled() {
		name := fleet.Name(free[0].GPUs[:s.Need()])
		m := rules.Refused.Sayf("There's no need to ask: %s %s free.", name, text.Plural(s.Need(), "is", "are"))
		m.Button("Claim "+name, "claim "+name, "")
		return m
	}
	one := s
	one.Count = 0
	matches := one.Find(tx.Hosts(), selector.AnyState)
	possible := len(s.Find(tx.Hosts(), selector.AnyState)) > 0
	allScheduled := !slices.ContainsFunc(matches, func(m selector.Match) bool { return !m.Host.Scheduled() })
	switch {
	case !possible && len(s.Owners) > 0:
		return tooFew(s, matches)
	case !possible:
		return rules.Refused.With(line.Impossible(s, tx.Hosts()))
	case allScheduled:
		return a.direct(tx, p, matches[0].Host, matches[0].GPUs[:1], note)
	case unmistakable(s, matches):
		return a.direct(tx, p, matches[0].Host, inOrder(matches[0].Host, matches[0].GPUs), note)
	}
	o, found := best(tx, p, s)
	switch {
	case !found:
		return nobodyToAsk(s)
	case len(o.inUse) == 0:
		return haveAlready(inOrder(o.host, o.ready))
	case len(s.Owners) > 0 && s.Need() == 1:
		return proposeJob(tx, p, s, o, note)
	}
	return rules.Question.With(o.propose(tx, note))
}

// unmistakable reports whether a selector leaves no choice of GPUs, and no doubt who would be written to.
func unmistakable(s selector.Selector, matches []selector.Match) bool {
	if len(matches) != 1 || len(matches[0].GPUs) != s.Need() {
		return false
	}
	if len(s.Owners) > 0 {
		return !slices.ContainsFunc(owners(matches[0].GPUs), func(login string) bool { return !slices.Contains(s.Owners, strings.ToLower(login)) })
	}
	namesGPUs := len(s.Places) > 0 && !slices.ContainsFunc(s.Places, func(p selector.Place) bool { return p.GPU == "" })
	return s.Need() == 1 || namesGPUs
}

// proposeJob proposes a person's longest idle GPU, with the others that the same job is on.
func proposeJob(tx *rules.Tx, p *people.Person, s selector.Selector, o prospect, note string) rules.Reply {
	first := o.inUse[0]
	job := prospect{host: o.host, inUse: wholeJob(tx, p, s, o.host, first)}
	m := job.propose(tx, note)
	if len(job.inUse) > 1 {
		m.Button("Only "+first.ID(), command(o.inUse, note), "")
	}
	return rules.Question.With(m)
}

// tooFew says that the people named don't have what was asked for.
func tooFew(s selector.Selector, matches []selector.Match) rules.Reply {
	who := text.List(s.Owners, "or", 3)
	if len(matches) == 0 {
		return rules.Refused.Sayf("I don't see %s on any such GPU, so there's nothing to ask for.", who)
	}
	most := slices.MaxFunc(matches, func(a, b selector.Match) int { return len(a.GPUs) - len(b.GPUs) })
	gpus := inOrder(most.Host, most.GPUs)
	return rules.Refused.Sayf("I don't see %s on %d GPUs of one host. The most is %d: %s.", who, s.Need(), len(gpus), fleet.Name(gpus))
}

func nobodyToAsk(s selector.Selector) rules.Reply {
	one := s
	one.Count = 0
	m := rules.Refused.Sayf("There's nobody I can ask for %s just now. `/gpus %s` shows why.", s, strings.TrimSpace("status "+one.Typed()))
	// A GPU that has been freed is nobody's, so the line can't wait for a person's.
	if len(s.Owners) == 0 {
		m.Button("Notify me", line.JoinCommand(s), "")
	}
	return m
}

func haveAlready(gpus []*fleet.GPU) rules.Reply {
	return rules.Refused.Sayf("There's no need to ask: each of %s is free, or held for you.", fleet.Name(gpus))
}

// direct asks everyone else who is on some GPUs of one host, and puts the person in line for them.
func (a *Asks) direct(tx *rules.Tx, p *people.Person, h *fleet.Host, gpus []*fleet.GPU, note string) rules.Reply {
	toAsk := gpus
	if len(gpus) > 1 {
		toAsk = only(gpus, func(g *fleet.GPU) bool { return g.State != fleet.Free && !heldFor(p, g) })
	}
	if len(toAsk) == 0 {
		return haveAlready(gpus)
	}
	var m message.Message
	for _, g := range toAsk {
		if why := obstacle(tx, p, h, g); why != nil {
			m.Say(why)
			if !h.Scheduled() && !slices.ContainsFunc(owners(gpus), func(login string) bool { return tx.People.Owns(p, login) }) {
				m.Button("Notify me", "notify "+fleet.Name(gpus), "")
			}
			return rules.Refused.With(m)
		}
	}
	// The line would never offer someone a GPU that it has given them already.
	wanted := only(gpus, func(g *fleet.GPU) bool {
		return !heldFor(p, g) || (g.Hold.Kind != fleet.Claimed && g.Hold.Kind != fleet.Offered)
	})
	r := a.line.Enlist(tx, p, h, wanted)
	if r == nil {
		return rules.Refused.Sayf("Asking puts you in line for %s, and you have as many places in line as one person may. `/gpus cancel` gives one up.", fleet.Name(wanted))
	}
	for _, login := range owners(toAsk) {
		if !tx.People.Owns(p, login) {
			theirs := only(toAsk, func(g *fleet.GPU) bool { return slices.Contains(g.Owners(), login) })
			a.askOwner(tx, Asker{Person: p.ID, Request: r.ID, Note: note}, theirs, login, &m)
		}
	}
	m.Sayf("You're in line for %s, and I'll message you when it's your turn.", r.Selector)
	r.CancelButton(&m, "Leave the line")
	return rules.Done.With(m)
}

// obstacle says why nobody can be asked for a GPU, or returns nil.
func obstacle(tx *rules.Tx, p *people.Person, h *fleet.Host, g *fleet.GPU) message.Text {
	work := slices.DeleteFunc(slices.Clone(g.Work()), func(u fleet.ProcessUse) bool { return tx.People.Owns(p, u.Owner.Login) })
	switch {
	case h.Scheduled():
		return message.Textf("%s belongs to a scheduler, which decides whose turn it is. `/gpus free %s` gives the line to submit a job.", h.Name, h.Name)
	case !g.InUse():
		return message.Textf("There's nobody to ask for %s: it's %s (%s).", g.ID(), g.State, g.Reason)
	case len(work) == 0 && len(g.Work()) > 0:
		return message.Textf("That's your own `%s` on %s, so there's nobody to ask.", g.Work()[0].Name, g.ID())
	case len(work) > 0 && !slices.ContainsFunc(work, func(u fleet.ProcessUse) bool { return !u.Owner.System }):
		return message.Textf("The system account `%s` is using %s, so there's nobody to ask. An admin may know what it's for.", work[0].Owner.Login, g.ID())
	case !slices.ContainsFunc(work, func(u fleet.ProcessUse) bool { return u.Owner.Certain() }):
		return message.Textf("I can't tell for certain who is using %s (%s), so I won't message anyone.", g.ID(), h.InPublic().GPU(g.Key).Reason)
	}
	for _, use := range work {
		if keep := use.Keep; keep != nil && keep.Service {
			return message.Textf("%s says that `%s` on %s is a service, so I won't ask.", use.Owner.Login, use.Name, g.ID())
		} else if keep != nil {
			return message.Textf("%s is keeping %s until %s%s, so I won't ask again before then.",
				use.Owner.Login, g.ID(), tx.Clock(p, keep.Until), because(keep.Reason))
		}
	}
	return nil
}

// askOwner joins the open requests to one owner for any of some GPUs, opens one
// for the rest, and says what happened.
func (a *Asks) askOwner(tx *rules.Tx, asker Asker, gpus []*fleet.GPU, login string, m *message.Message) {
	if slices.ContainsFunc(gpus[0].Work(), func(u fleet.ProcessUse) bool { return u.Owner.Login == login && u.Owner.System }) {
		m.Sayf("The system account `%s` is on %s too, and can't be asked.", login, fleet.Name(gpus))
		return
	}
	for k := range a.asks.All() {
		rest := only(gpus, func(g *fleet.GPU) bool { return g.Host != k.Host || !slices.Contains(k.keys(), g.Key) })
		if k.Login == login && !k.Kept && len(rest) < len(gpus) {
			m.Say(a.join(tx, k, asker))
			gpus = rest
		}
	}
	if len(gpus) > 0 {
		m.Say(a.open(tx, asker, gpus, login))
	}
}

// open makes a request, which counts once against the daily limits however many GPUs it is for.
func (a *Asks) open(tx *rules.Tx, asker Asker, gpus []*fleet.GPU, login string) message.Text {
	name := fleet.Name(gpus)
	limit := tx.Config.Ask.PerDay
	if len(a.attempts.Where(func(at *attempt) bool { return at.Person == asker.Person })) >= limit {
		return message.Textf("You've made %s in the last 24 hours, which is the limit, so I haven't asked %s.", text.Count(limit, "request"), login)
	}
	if len(a.attempts.Where(func(at *attempt) bool { return at.Login == login })) >= limit {
		return message.Textf("%s has had %s in the last 24 hours, so I haven't asked again.", login, text.Count(limit, "request"))
	}
	owner, reach := tx.People.Owner(login)
	if reach == people.Searching {
		return message.Textf("I'm still looking up how to reach `%s`, so I haven't asked. Try again in a minute.", login)
	}
	id := tx.NextID()
	a.attempts.Put(id, &attempt{Person: asker.Person, Login: login, At: tx.Now})
	if owner == nil {
		tellAdmins(tx, login, name)
		return message.Textf("I have no way to reach `%s`, who is using %s, so you'll have to ask them yourself.", login, name)
	}
	k := &Ask{
		ID: id, Host: gpus[0].Host, GPU: gpus[0].Key, Name: name,
		Login: login, Owner: owner.ID, OwnerName: owner.Name, Askers: []Asker{asker}, Made: tx.Now,
	}
	k.MoreGPUs = append(k.MoreGPUs, fleet.Keys(gpus[1:])...)
	k.Subjects = k.subjects(tx.Host(k.Host))
	a.asks.Put(id, k)
	a.send(tx, k)
	return k.progress(tx, asker)
}

func (a *Asks) join(tx *rules.Tx, k *Ask, asker Asker) message.Text {
	if i := slices.IndexFunc(k.Askers, func(o Asker) bool { return o.Person == asker.Person }); i >= 0 {
		k.Askers[i].Request = asker.Request
		a.asks.Put(k.ID, k)
		return message.Textf("You've already asked %s for %s, so I won't ask twice.", k.OwnerName, k.Name)
	}
	sentence := message.Textf("%s already asked %s for %s, so I've added your name to that request.", k.names(tx), k.OwnerName, k.Name)
	switch {
	case a.answers.GivenSince(k.ID, k.Subjects):
		sentence = sentence.Addf(" %s has answered “done”.", k.OwnerName)
	case k.Heard && !k.OwnerSpoke:
		sentence = sentence.Addf(" It has had no answer for %s.", text.Duration(tx.Now.Sub(k.Sent)))
	case k.Sent.IsZero() && tx.People.InQuietHours(k.owner(tx), tx.Now):
		sentence = sentence.Addf(" ").Add(k.progress(tx, asker))
	}
	k.Askers = append(k.Askers, asker)
	a.revise(tx, k)
	a.asks.Put(k.ID, k)
	return sentence
}
