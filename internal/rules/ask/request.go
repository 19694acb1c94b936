package ask

import (
	"cmp"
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

// Request asks for the one GPU that a selector means. Where it could mean
// several, it proposes the one that has been quiet for longest.
func (a *Asks) Request(tx *rules.Tx, p *people.Person, s selector.Selector, note string) rules.Reply {
	s.Shared = false
	if free := s.Find(tx.Hosts(), s.Usable); len(free) > 0 && !free[0].Host.Scheduled() {
		name := fleet.Name(free[0].GPUs[:s.Need()])
		m := rules.Refused.Sayf("There's no need to ask: %s is free.", name)
		m.Button("Claim "+name, "claim "+name, "")
		return m
	}
	one := s
	one.Count = 0
	matches := one.Find(tx.Hosts(), selector.AnyState)
	oneGPU := len(matches) == 1 && len(matches[0].GPUs) == 1
	allScheduled := !slices.ContainsFunc(matches, func(m selector.Match) bool { return !m.Host.Scheduled() })
	switch {
	case len(s.Find(tx.Hosts(), selector.AnyState)) == 0:
		return rules.Refused.With(line.Impossible(s, tx.Hosts()))
	case oneGPU || allScheduled:
		return a.direct(tx, p, matches[0].Host, matches[0].GPUs[0], note)
	}
	best := a.Candidates(tx, p, one, (*fleet.GPU).InUse)
	if len(best) == 0 {
		m := rules.Refused.Sayf("There's nobody I can ask for %s just now. `/gpus %s` shows why.", s, strings.TrimSpace("status "+one.Words()))
		m.Button("Notify me", line.JoinCommand(s), "")
		return m
	}
	return rules.Question.With(propose(tx, best[0], note))
}

// Candidates are the GPUs that pass a test and that the person could ask for, longest quiet first.
func (a *Asks) Candidates(tx *rules.Tx, p *people.Person, s selector.Selector, test func(*fleet.GPU) bool) []*fleet.GPU {
	s.Count = 0
	var gpus []*fleet.GPU
	for _, h := range tx.Hosts() {
		if !h.Scheduled() {
			gpus = append(gpus, s.Pick(h, func(g *fleet.GPU) bool { return test(g) && askable(tx, p, g) })...)
		}
	}
	slices.SortStableFunc(gpus, func(a, b *fleet.GPU) int { return cmp.Compare(b.IdleFor(), a.IdleFor()) })
	return gpus
}

func askable(tx *rules.Tx, p *people.Person, g *fleet.GPU) bool {
	work := g.Work()
	return len(work) > 0 && !slices.ContainsFunc(work, func(u fleet.ProcessUse) bool {
		return !u.Owner.Certain() || u.Keep != nil || tx.People.Owns(p, u.Owner.Login)
	})
}

// direct asks everyone else who is on one GPU.
func (a *Asks) direct(tx *rules.Tx, p *people.Person, h *fleet.Host, g *fleet.GPU, note string) rules.Reply {
	var m message.Message
	if why := obstacle(tx, p, h, g); why != nil {
		m.Say(why)
		if !h.Scheduled() && !slices.ContainsFunc(g.Owners(), func(login string) bool { return tx.People.Owns(p, login) }) {
			m.Button("Notify me", "notify "+g.ID(), "")
		}
		return rules.Refused.With(m)
	}
	r := a.line.Enlist(tx, p, h, g)
	if r == nil {
		return rules.Refused.Sayf("Asking puts you in line for %s, and you have as many places in line as one person may. `/gpus cancel` gives one up.", g.ID())
	}
	for _, login := range g.Owners() {
		if !tx.People.Owns(p, login) {
			m.Say(a.askOwner(tx, Asker{Person: p.ID, Request: r.ID, Note: note}, g, login))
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

// askOwner opens or joins the request to one owner, and says what happened.
func (a *Asks) askOwner(tx *rules.Tx, asker Asker, g *fleet.GPU, login string) message.Text {
	if slices.ContainsFunc(g.Work(), func(u fleet.ProcessUse) bool { return u.Owner.Login == login && u.Owner.System }) {
		return message.Textf("The system account `%s` is on %s too, and can't be asked.", login, g.ID())
	}
	for k := range a.asks.All() {
		if k.Host == g.Host && k.GPU == g.Key && k.Login == login {
			return a.join(tx, k, asker)
		}
	}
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
		tellAdmins(tx, login, g.ID())
		return message.Textf("I have no way to reach `%s`, who is using %s, so you'll have to ask them yourself.", login, g.ID())
	}
	k := &Ask{ID: id, Host: g.Host, GPU: g.Key, Name: g.ID(), Login: login, Owner: owner.ID, OwnerName: owner.Name, Askers: []Asker{asker}, Made: tx.Now}
	k.Subjects = k.subjects(g)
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
