package line

import (
	"slices"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/rules"
)

// followClaim gives up each GPU of a claim that has been seen unused for too long.
func (l *Line) followClaim(t *rules.Turn, c *Claim, h *fleet.Host) {
	p, gpus, unused := t.People.Person(c.Person), c.gpus(h), t.Config.Claim.Unused
	if whose(t, p, gpus) == others && !c.Warned {
		c.Warned = true
		l.claims.Put(c.ID, c)
		m := message.Newf("Someone else has started on %s, which you claimed. A claim is only a sign, so they may not have seen it.", c.Name)
		m.Button("Ask for it", "ask "+slices.DeleteFunc(slices.Clone(gpus), func(g *fleet.GPU) bool { return !g.InUse() })[0].ID(), "")
		m.Button("Release", "release "+c.Name, c.ref())
		t.Tell(p, message.Item{Reason: "claim ignored", Message: m, Courteous: true, Expires: minTime(c.Until, t.Now.Add(unused))})
	}
	var wasted []*fleet.GPU
	for _, g := range gpus {
		switch who := whose(t, p, []*fleet.GPU{g}); {
		case who == theirs || who == unclear || !g.Vacant() && !g.InUse():
			// Noting this at every poll would cost a write each time.
			if t.Now.Sub(c.Used[g.Key]) > unused/30 {
				c.Used[g.Key] = t.Now
				l.claims.Put(c.ID, c)
			}
		case h.At.Sub(c.Used[g.Key]) >= unused:
			wasted = append(wasted, g)
		}
	}
	if len(wasted) == 0 {
		return
	}
	waste := &Holding{ID: t.NextID(), Person: c.Person, Host: c.Host, GPUs: fleet.Keys(wasted), Until: t.Now.Add(t.Config.Claim.Default)}
	l.wasted.Put(waste.ID, waste)
	text := message.Textf("You hadn't used %s for %s", fleet.Name(wasted), fleet.Duration(unused))
	if kept := without(gpus, wasted); len(kept) > 0 {
		l.narrow(t, c, kept)
		t.Tell(p, message.Item{Reason: "claim unused", Message: message.Of(text.Addf(", so your claim is now on %s only.", c.Name)), Courteous: true})
	} else {
		l.withdraw(t, c, message.Of(text.Addf(", so I've ended your claim.")))
	}
}

// narrow keeps a claim on only some of its GPUs, and passes the rest on.
func (l *Line) narrow(t *rules.Turn, c *Claim, kept []*fleet.GPU) {
	c.GPUs, c.Name = fleet.Keys(kept), fleet.Name(kept)
	l.claims.Put(c.ID, c)
	l.serveHost(t, c.Host)
}

// withdraw ends a claim early, and tells its person why.
func (l *Line) withdraw(t *rules.Turn, c *Claim, why message.Message) {
	t.Tell(t.People.Person(c.Person), message.Item{Reason: "claim ended", Message: why, Courteous: true})
	l.endClaim(t, c, why.Plain())
}
