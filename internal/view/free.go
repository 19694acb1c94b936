// Package view words what the fleet looks like, the same for chat and for the
// command line. It does no I/O.
package view

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/paste"
	"gpubot/internal/selector"
	"gpubot/internal/text"
)

// Query is one reader's question about the fleet.
type Query struct {
	Hosts    []*fleet.Host
	Selector selector.Selector
	Now      time.Time
	// Clock writes a time for the reader, and Logins are theirs.
	Clock  func(time.Time) string
	Logins []string
	// Rows is the most that a table may have; 0 means no limit.
	Rows int
}

// InPublic returns the same question as a channel may see it answered.
func (l Query) InPublic() Query {
	hosts := make([]*fleet.Host, len(l.Hosts))
	for i, h := range l.Hosts {
		hosts[i] = h.InPublic()
	}
	l.Hosts, l.Logins = hosts, nil
	return l
}

func (l Query) narrowed() bool { return l.Selector.Words() != "" }

// cut keeps a table within the limit, and says how much it left out.
func (l Query) cut(rows [][]string, total int, noun string) [][]string {
	if l.Rows == 0 || total <= l.Rows {
		return rows
	}
	return append(rows[:l.Rows], []string{"… and " + text.Count(total-l.Rows, "more "+noun)})
}

// Free says what can be had now, best first, and returns it too.
func (l Query) Free() (message.Message, []selector.Match) {
	s := &l.Selector
	matches := s.Find(l.Hosts, s.Usable)
	if len(matches) == 0 {
		return l.nothingFree(), nil
	}
	var free, shared int
	var rows [][]string
	for _, match := range matches {
		for _, g := range match.GPUs {
			if g.InUse() {
				shared++
			} else {
				free++
			}
		}
		if l.Rows == 0 || len(rows) < l.Rows {
			rows = append(rows, freeRow(match))
		}
	}
	m := message.Of(l.headline(free, shared))
	m.Table(l.cut(rows, len(matches), "host"))
	l.pastes(&m, matches)
	if i := slices.IndexFunc(l.Hosts, func(h *fleet.Host) bool { return h.Source.Schedules() && h.At.IsZero() }); i >= 0 {
		m.Sayf("%s hasn't told me its nodes. If one of these hosts is among them, a job may hold its GPUs.", l.Hosts[i].Source.Name)
	}
	return m, matches
}

func (l Query) headline(free, shared int) message.Text {
	var parts []string
	if free > 0 {
		parts = append(parts, text.Count(free, "GPU")+text.Plural(free, " is", " are")+" free")
	}
	if shared > 0 {
		parts = append(parts, text.Count(shared, "GPU")+" in use"+text.Plural(shared, " has", " have")+" room")
	}
	sentence := message.Textf("%s.", strings.Join(parts, ", and "))
	if l.narrowed() {
		sentence = sentence.Addf(" You asked for %s.", l.Selector)
	}
	return sentence
}

func freeRow(m selector.Match) []string {
	h := m.Host
	if h.Scheduled() {
		via := strings.Join(append([]string{h.Node.Cluster.Name}, h.Node.Partitions[:min(len(h.Node.Partitions), 1)]...), " ")
		return []string{h.Name, fmt.Sprintf("%d free", len(m.GPUs)), fleet.Titles(m.GPUs) + ", through " + via}
	}
	title := fleet.Titles(m.GPUs)
	for _, g := range m.GPUs {
		if g.InUse() {
			title += fmt.Sprintf(", %s to spare on %s", text.Size(g.SpareMiB().Value), g.Label)
		}
	}
	return []string{h.Name, strings.Join(fleet.Labels(m.GPUs), ", "), title}
}

// pastes adds the lines for the best match, and for the best of each other way
// in: a plain host, or one of the clusters.
func (l Query) pastes(m *message.Message, matches []selector.Match) {
	const most = 3
	var ways []string
	for _, match := range matches {
		h, way := match.Host, ""
		if h.Scheduled() {
			way = h.Node.Cluster.Name
		}
		if slices.Contains(ways, way) {
			continue
		}
		if len(ways) > 0 {
			m.Sayf("Or on %s:", h.Name)
		}
		m.Paste(paste.Use(l.Selector, h, match.GPUs[:l.Selector.Need()], l.Logins...)...)
		m.Say(CompetingJobs(h))
		if ways = append(ways, way); len(ways) == most {
			return
		}
	}
}

// CompetingJobs warns of the queued jobs that could take a scheduled host's GPUs.
func CompetingJobs(h *fleet.Host) message.Text {
	if !h.Scheduled() || h.Node.CompetingJobs() == 0 {
		return nil
	}
	return message.Textf("%s has %s waiting, which may go first.", h.Node.Cluster.Name, text.Count(h.Node.CompetingJobs(), "GPU job"))
}

func (l Query) nothingFree() message.Message {
	s := &l.Selector
	fitting := s.Find(l.Hosts, selector.AnyState)
	seen := slices.ContainsFunc(fitting, func(m selector.Match) bool { return m.Host.Problem == nil })
	blind := slices.ContainsFunc(l.Hosts, func(h *fleet.Host) bool {
		return h.Problem != nil && s.Covers(h) && (len(h.GPUs) == 0 || s.Pick(h, selector.AnyState) != nil)
	})
	var text message.Text
	nothing := "Nothing"
	if l.narrowed() {
		nothing = "Nothing like that"
	}
	switch {
	case !seen && blind:
		text = message.Textf("I can't tell what is free just now.")
	case !seen && !l.narrowed():
		text = message.Textf("None of the hosts has a GPU.")
	case !seen && s.HostWithUnknownModel(l.Hosts) != nil:
		text = message.Textf("I know of no such GPU, but I'm not told the model or size of those on %s, so try asking by place.", s.HostWithUnknownModel(l.Hosts).Name)
	case !seen:
		text = message.Textf("There's no such GPU.")
	case blind:
		text = message.Textf("%s is free, as far as I can see.", nothing)
	default:
		text = message.Textf("%s is free.", nothing)
	}
	if l.narrowed() {
		text = text.Addf(" You asked for %s.", l.Selector)
	}
	m := message.Of(text)
	if near, ok := s.Nearest(l.Hosts, func(g *fleet.GPU) bool { return g.State == fleet.Free }); ok {
		m.Sayf("The nearest thing that is free is %s (%s).", near.Host.Where(near.GPUs), fleet.Titles(near.GPUs))
	} else if near, ok := s.Nearest(l.Hosts, selector.AnyState); ok && len(fitting) == 0 && !blind {
		m.Sayf("The closest is %s.", near.Describe())
	}
	if held := s.Find(l.Hosts, func(g *fleet.GPU) bool { return g.State == fleet.Held }); len(held) > 0 {
		m.Sayf("%s is held: %s.", held[0].GPUs[0].ID(), held[0].GPUs[0].Reason)
	}
	if at, h := s.NextFree(l.Hosts); h != nil && at.After(l.Now) {
		m.Sayf("The next one frees by %s, on %s.", l.Clock(at), h.Name)
		m.Say(CompetingJobs(h))
	}
	l.parked(&m, fitting)
	return m
}

// parked mentions the deallocated VMs that would do.
func (l Query) parked(m *message.Message, fitting []selector.Match) {
	const most = 2
	var shown int
	for _, match := range fitting {
		vm := match.Host.VM
		if vm == nil || vm.Power != fleet.Deallocated || match.Host.Problem != nil {
			continue
		}
		text := message.Textf("The VM %s (%d × %s) is deallocated, and could be started", match.Host.Name, vm.GPUs, fleet.Titles(match.GPUs))
		if cost := vm.Cost(1); cost != "" {
			text = text.Addf(" for %s an hour", cost)
		}
		m.Say(text.Addf(":"))
		m.Paste(paste.StartVM(vm))
		if shown++; shown == most {
			return
		}
	}
}
