package line

import (
	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/rules"
	"gpubot/internal/text"
)

// followClaim gives up each GPU of a claim that has been seen unused for too long.
// A running program uses its GPUs, however late it touches them.
func (l *Line) followClaim(tx *rules.Tx, c *Claim, h *fleet.Host) {
	if stands := l.reviseClaim(tx, c, h); !stands {
		return
	}
	p, gpus, unused := tx.People.Person(c.Person), c.gpus(h), tx.Config.Claim.Unused
	if whose(tx, p, gpus) == others && !c.Warned {
		c.Warned = true
		l.claims.Put(c.ID, c)
		m := message.Newf("Someone else has started on %s, which you claimed. A claim is only a sign, so they may not have seen it.", c.Name)
		m.Button("Ask for it", "ask "+only(gpus, (*fleet.GPU).InUse)[0].ID(), "")
		m.Button("Release", "release "+c.Name, c.ref())
		tx.Tell(p, message.Item{Reason: "claim ignored", Message: m, HoldInQuietHours: true, Expires: minTime(c.Until, tx.Now.Add(unused))})
	}
	var wasted []*fleet.GPU
	for _, g := range gpus {
		who, unavailable := whose(tx, p, []*fleet.GPU{g}), !g.Vacant() && !g.InUse()
		switch {
		case c.Unattended || who == theirs || who == unclear || unavailable:
			// Noting this at every poll would cost a write each time.
			if tx.Now.Sub(c.Used[g.Key]) > unused/30 {
				c.Used[g.Key] = tx.Now
				l.claims.Put(c.ID, c)
			}
		case h.At.Sub(c.Used[g.Key]) >= unused:
			wasted = append(wasted, g)
		}
	}
	if len(wasted) == 0 {
		return
	}
	waste := &Holding{ID: tx.NextID(), Person: c.Person, Host: c.Host, GPUs: fleet.Keys(wasted), Until: tx.Now.Add(tx.Config.Claim.Default)}
	l.wasted.Put(waste.ID, waste)
	sentence := message.Textf("You hadn't used %s for %s", fleet.Name(wasted), text.Duration(unused))
	if kept := without(gpus, wasted); len(kept) > 0 {
		l.narrow(tx, c, kept)
		m := message.Of(sentence.Addf(", so your claim is now on %s only.", c.Name))
		tx.Tell(p, message.Item{Reason: "claim unused", Message: m, HoldInQuietHours: true})
	} else {
		l.withdraw(tx, c, message.Of(sentence.Addf(", so I've ended your claim.")))
	}
}

// narrow keeps a claim on only some of its GPUs, and passes the rest on.
func (l *Line) narrow(tx *rules.Tx, c *Claim, kept []*fleet.GPU) {
	c.GPUs, c.Name = fleet.Keys(kept), fleet.Name(kept)
	l.claims.Put(c.ID, c)
	l.serveHost(tx, c.Host)
}

// withdraw ends a claim early, and tells its person why.
func (l *Line) withdraw(tx *rules.Tx, c *Claim, why message.Message) {
	tx.Tell(tx.People.Person(c.Person), message.Item{Reason: "claim ended", Message: why, HoldInQuietHours: true})
	l.endClaim(tx, c, why.Plain())
}
