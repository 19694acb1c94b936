package bot

import (
	"slices"
	"strings"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/rules"
	"gpubot/internal/rules/line"
	"gpubot/internal/text"
	"gpubot/internal/view"
)

// How many rows a phone can take in.
const (
	freeRows   = 12
	statusRows = 40
)

func (a action) query(rows int) view.Query {
	return view.Query{
		Hosts: a.tx.Hosts(), Selector: a.Selector, Now: a.tx.Now, Rows: rows, Logins: a.context.Logins,
		Clock: func(at time.Time) string { return a.tx.Clock(a.person, at) },
	}
}

// warned adds to a message the hosts that its query can't see.
func warned(q view.Query, m message.Message) message.Message {
	q.Warn(&m)
	return m
}

func (a action) glance() rules.Reply {
	q := a.query(freeRows)
	m := warned(q, q.Glance())
	if n := len(a.Engine.Line.Requests()); n > 0 {
		m.Sayf("%s in line.", text.Count(n, "request"))
	}
	m.Sayf("`/gpus free` gives the line to paste, and `/gpus help` has the rest.")
	return rules.Done.With(m)
}

func (a action) publicGlance() *message.Message {
	q := a.query(freeRows).InPublic()
	return new(warned(q, q.Glance()))
}

func (a action) status() rules.Reply {
	q := a.query(statusRows)
	return rules.Done.With(warned(q, q.Status()))
}

func (a action) publicStatus() *message.Message {
	q := a.query(statusRows).InPublic()
	return new(warned(q, q.Status()))
}

func (a action) free() rules.Reply {
	q, s := a.query(freeRows), a.Selector
	m, matches := q.Free()
	var promised message.Message
	switch {
	case len(matches) == 0 && a.Engine.Line.Promised(a.tx, a.person, s, &promised):
		m = promised
	case len(matches) == 0:
		a.suggest(&m)
	case !matches[0].Host.Scheduled() && !s.Shared:
		name := fleet.Name(matches[0].GPUs[:s.Need()])
		m.Button("Claim "+name, "claim "+name, "")
	}
	return rules.Done.With(warned(q, m))
}

func (a action) publicFree() *message.Message {
	q := a.query(freeRows).InPublic()
	m, _ := q.Free()
	return new(warned(q, m))
}

// suggest adds what someone can do when nothing is free.
func (a action) suggest(m *message.Message) {
	if !line.Possible(a.Selector, a.tx.Hosts()) {
		return
	}
	m.Button("Notify me", line.JoinCommand(a.Selector), "")
	idle := a.Engine.Asks.Candidates(a.tx, a.person, a.Selector, func(g *fleet.GPU) bool { return g.State == fleet.Idle })
	idle = slices.DeleteFunc(idle, func(g *fleet.GPU) bool { return !a.Selector.CouldBeMetOn(a.tx.Host(g.Host)) })
	for _, g := range idle[:min(len(idle), 3)] {
		m.Sayf("Worth asking for: %s (%s), where %s's job has shown no activity for %s.",
			g.ID(), g.Title(), text.List(g.Owners(), "and", 3), text.Duration(g.IdleFor()))
		m.Button("Ask for "+g.ID(), "ask "+g.ID(), "")
	}
}

func (a action) mine() rules.Reply {
	q := a.query(statusRows)
	var m message.Message
	switch rows := ownRuns(q); {
	case len(q.Logins) == 0:
		m.Sayf("I don't know your Unix login yet, so I can't tell which runs are yours. `/gpus iam LOGIN` tells me.")
	case len(rows) == 0:
		m.Sayf("I see nothing of yours (`%s`) on any GPU.", strings.Join(q.Logins, ", "))
	default:
		m.Sayf("You're running:")
		m.Table(rows)
	}
	a.Engine.Line.Claimed(a.tx, a.person, &m)
	a.Engine.Line.Places(a.tx, a.person, &m)
	for _, watch := range a.Engine.Watches.Cancellable(a.tx, a.person) {
		m.Sayf("You have a %s.", watch.What)
	}
	return rules.Done.With(warned(q, m))
}

// ownRuns has a row for each of the reader's processes and jobs.
func ownRuns(q view.Query) (rows [][]string) {
	isOwn := func(login string) bool { return slices.Contains(q.Logins, login) }
	for _, h := range q.Hosts {
		for _, g := range h.GPUs {
			if !slices.ContainsFunc(g.Owners(), isOwn) {
				continue
			}
			g.Hold = nil
			g.Uses = slices.DeleteFunc(slices.Clone(g.Uses), func(u fleet.ProcessUse) bool { return !isOwn(u.Owner.Login) })
			for _, detail := range q.Details(&g) {
				rows = append(rows, []string{g.ID(), detail})
			}
		}
	}
	return rows
}
