package view

import (
	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/text"
)

// Trouble is some hosts that can't be seen, for one reason.
type Trouble struct {
	Hosts []*fleet.Host
	fleet.Problem
}

// Names lists the hosts, counting those past a limit.
func (t Trouble) Names(limit int) string {
	names := make([]string, len(t.Hosts))
	for i, h := range t.Hosts {
		names[i] = h.Name
	}
	return text.List(names, "and", limit)
}

// Troubles are the hosts that the selector covers and that can't be seen.
func (l Query) Troubles() []Trouble {
	var troubles []Trouble
	index := map[fleet.Problem]int{}
	for _, h := range l.Hosts {
		if h.Problem == nil || !l.Selector.Covers(h) {
			continue
		}
		i, ok := index[*h.Problem]
		if !ok {
			i, index[*h.Problem] = len(troubles), len(troubles)
			troubles = append(troubles, Trouble{Problem: *h.Problem})
		}
		troubles[i].Hosts = append(troubles[i].Hosts, h)
	}
	return troubles
}

// Warn adds the troubles to a chat message, briefly. The fix is for whoever runs
// the bot, so it shows only when one host was asked about.
func (l Query) Warn(m *message.Message) {
	const most = 3
	troubles := l.Troubles()
	for i, t := range troubles {
		first := t.Hosts[0]
		switch {
		case i == most:
			var rest Trouble
			for _, t := range troubles[most:] {
				rest.Hosts = append(rest.Hosts, t.Hosts...)
			}
			m.Sayf("I can't see %s either.", rest.Names(most))
			return
		case first.Pending:
			m.Sayf("I haven't heard from %s yet.", t.Names(most))
		case len(t.Hosts) == 1 && !first.At.IsZero():
			m.Sayf("I haven't seen %s for %s: %s.", first.Name, text.Duration(l.Now.Sub(first.At)), t.Cause)
		default:
			m.Sayf("I can't see %s: %s.", t.Names(most), t.Cause)
		}
		if len(l.Selector.Places) == 1 && l.Selector.Places[0].Name == first.Name && t.Fix != "" {
			m.Sayf("%s", t.Fix)
		}
	}
}
