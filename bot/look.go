package bot

import (
	"slices"
	"strings"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/rules/line"
	"gpubot/internal/selector"
	"gpubot/internal/text"
	"gpubot/internal/view"
)

// How many rows a phone can take in.
const (
	freeRows   = 12
	statusRows = 40
)

func (c *call) look(s selector.Selector, rows int) view.Query {
	return view.Query{
		Hosts: c.tx.Hosts(), Selector: s, Now: c.tx.Now, Rows: rows, Logins: c.tx.People.Logins(c.person),
		Clock: func(at time.Time) string { return c.tx.Clock(c.person, at) },
	}
}

// showing answers with a view and its troubles, and shares its public form.
func (c *call) showing(l view.Query, show func(view.Query) message.Message) message.Message {
	both := func(l view.Query) message.Message {
		m := show(l)
		l.Warn(&m)
		return m
	}
	return c.share(both(l), func() message.Message { return both(l.InPublic()) })
}

func (c *call) glance() message.Message {
	m := c.showing(c.look(selector.Selector{}, freeRows), view.Query.Glance)
	if n := len(c.Engine.Line.Requests()); n > 0 {
		m.Sayf("%s in line.", text.Count(n, "request"))
	}
	m.Sayf("`/gpus free` gives the line to paste, and `/gpus help` has the rest.")
	return m
}

func (c *call) status() message.Message {
	return c.selecting(c.args, func(s selector.Selector) message.Message { return c.showing(c.look(s, statusRows), view.Query.Status) })
}

func (c *call) free() message.Message {
	return c.selecting(c.args, func(s selector.Selector) message.Message {
		l := c.look(s, freeRows)
		m, matches := l.Free()
		var own message.Message
		if len(matches) == 0 && c.Engine.Line.Promised(c.tx, c.person, s, &own) {
			m = own
		} else if len(matches) == 0 {
			c.otherwise(&m, s)
		} else if best := matches[0]; !best.Host.Scheduled() && !s.Shared {
			name := fleet.Name(best.GPUs[:s.Need()])
			m.Button("Claim "+name, "claim "+name, "")
		}
		l.Warn(&m)
		return c.share(m, func() message.Message {
			public := l.InPublic()
			m, _ := public.Free()
			public.Warn(&m)
			return m
		})
	})
}

// otherwise adds what someone can do when nothing is free.
func (c *call) otherwise(m *message.Message, s selector.Selector) {
	if !line.Possible(s, c.tx.Hosts()) {
		return
	}
	m.Button("Notify me", line.JoinCommand(s), "")
	idle := c.Engine.Asks.Candidates(c.tx, c.person, s, func(g *fleet.GPU) bool { return g.State == fleet.Idle })
	for _, g := range idle[:min(len(idle), 3)] {
		m.Sayf("Worth asking for: %s (%s), where %s's job has shown no activity for %s.", g.ID(), g.Title(), text.List(g.Owners(), "and", 3), text.Duration(g.IdleFor()))
		m.Button("Ask for "+g.ID(), "ask "+g.ID(), "")
	}
}

func (c *call) mine() message.Message {
	l := c.look(selector.Selector{}, statusRows)
	var rows [][]string
	for _, h := range l.Hosts {
		for i := range h.GPUs {
			own := h.GPUs[i]
			if !slices.ContainsFunc(own.Owners(), func(login string) bool { return slices.Contains(l.Logins, login) }) {
				continue
			}
			own.Hold = nil
			own.Uses = slices.DeleteFunc(slices.Clone(own.Uses), func(u fleet.ProcessUse) bool { return !slices.Contains(l.Logins, u.Owner.Login) })
			for _, detail := range l.Details(&own) {
				rows = append(rows, []string{own.ID(), detail})
			}
		}
	}
	var m message.Message
	switch {
	case len(l.Logins) == 0:
		m.Sayf("I don't know your Unix login yet, so I can't tell which runs are yours. `/gpus iam LOGIN` tells me.")
	case len(rows) == 0:
		m.Sayf("I see nothing of yours (`%s`) on any GPU.", strings.Join(l.Logins, ", "))
	default:
		m.Sayf("You're running:")
		m.Table(rows)
	}
	c.Engine.Line.Claimed(c.tx, c.person, &m)
	c.Engine.Line.Places(c.tx, c.person, &m)
	for _, watch := range c.Engine.Watches.Cancellable(c.tx, c.person) {
		m.Sayf("You have %s.", strings.Replace(watch.What, "the ", "a ", 1))
	}
	l.Warn(&m)
	return m
}

func (c *call) queue() message.Message {
	return c.share(c.Engine.Line.Queue(c.tx, c.person), func() message.Message { return c.Engine.Line.Queue(c.tx, nil) })
}
