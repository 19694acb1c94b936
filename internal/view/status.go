package view

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/selector"
	"gpubot/internal/text"
)

// Listed returns the hosts that a status covers, in order, each with the GPUs that fit.
func (l Query) Listed() []selector.Match { return l.Selector.List(l.Hosts) }

// Tally counts GPUs by state: "3 free, 9 busy".
func Tally(listed ...selector.Match) (text string, total int) {
	counts := map[fleet.State]int{}
	for _, m := range listed {
		for _, g := range m.GPUs {
			counts[g.State]++
			total++
		}
	}
	var parts []string
	for _, state := range []fleet.State{fleet.Free, fleet.Held, fleet.Busy, fleet.Idle, fleet.Down, fleet.Unknown} {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprint(counts[state], " ", state))
		}
	}
	return strings.Join(parts, ", "), total
}

// Summary is the first line of a status.
func (l Query) Summary(listed []selector.Match) message.Text {
	tally, total := Tally(listed...)
	sentence, all := message.Textf("%s on %s: %s.", text.Count(total, "GPU"), text.Count(len(listed), "host"), tally), l.Selector
	switch all.Count = total; {
	case total == 0:
		sentence = message.Textf("I see no GPU there.")
	case l.narrowed() && l.Selector.Need() == 1 && !l.Selector.Shared:
		return message.Textf("%s: %s.", all, tally)
	}
	if l.narrowed() {
		sentence = sentence.Addf(" You asked for %s.", l.Selector)
	}
	return sentence
}

// Status says who runs what: by GPU, or by host where that would be too long.
func (l Query) Status() message.Message {
	listed := l.Listed()
	m := message.Of(l.Summary(listed))
	if _, total := Tally(listed...); l.Rows > 0 && total > l.Rows && len(listed) > 1 {
		m.Table(l.hostRows(listed))
		m.Sayf("`/gpus status HOST` shows who runs what.")
		return m
	}
	var rows [][]string
	for _, match := range listed {
		for _, g := range match.GPUs {
			for i, detail := range l.Details(g) {
				if i == 0 {
					rows = append(rows, []string{g.ID(), g.Title(), string(g.State), detail})
				} else {
					rows = append(rows, []string{"", "", "", detail})
				}
			}
		}
	}
	m.Table(rows)
	if len(listed) == 1 {
		for _, fact := range Facts(listed[0].Host) {
			m.Sayf("%s", fact)
		}
	}
	return m
}

// Glance is the lab by host.
func (l Query) Glance() message.Message {
	listed := l.Listed()
	m := message.Of(l.Summary(listed))
	m.Table(l.hostRows(listed))
	return m
}

func (l Query) hostRows(listed []selector.Match) [][]string {
	listed = slices.DeleteFunc(slices.Clone(listed), func(m selector.Match) bool { return len(m.GPUs) == 0 })
	if l.Rows > 0 && len(listed) > l.Rows {
		// Of many hosts, those with something free are the news.
		busy := func(m selector.Match) int {
			if slices.ContainsFunc(m.GPUs, func(g *fleet.GPU) bool { return g.State == fleet.Free }) {
				return 0
			}
			return 1
		}
		slices.SortStableFunc(listed, func(a, b selector.Match) int { return busy(a) - busy(b) })
	}
	var rows [][]string
	for _, m := range listed[:min(len(listed), cmp.Or(l.Rows, len(listed)))] {
		var owners []string
		for _, g := range m.GPUs {
			owners = append(owners, g.Owners()...)
		}
		slices.Sort(owners)
		tally, _ := Tally(m)
		rows = append(rows, []string{m.Host.Name, fleet.Titles(m.GPUs), tally, text.List(slices.Compact(owners), "and", 3)})
	}
	return l.cut(rows, len(listed), "host")
}

// Details says what is on a GPU, a line for each process, or why it is as it is.
// There is always at least one line, which is empty for a plainly free GPU.
func (l Query) Details(g *fleet.GPU) []string {
	const most = 4
	var lines []string
	work := g.Work()
	if g.Job != nil {
		work = nil
	}
	for _, use := range work[:min(len(work), most)] {
		lines = append(lines, l.process(use))
	}
	switch {
	case len(work) > most:
		lines = append(lines, fmt.Sprintf("and %d more", len(work)-most))
	case g.State == fleet.Free && len(g.Uses) == 0:
		return []string{""}
	case g.Job != nil && !g.Job.End.IsZero() && g.InUse():
		lines = append(lines, g.Reason+", until "+l.Clock(g.Job.End)+" at the latest")
	case len(work) == 0:
		lines = append(lines, g.Reason)
	}
	if g.State == fleet.Down && len(work) > 0 {
		lines = append(lines, g.Reason)
	}
	if g.Hold != nil && g.State != fleet.Held {
		lines = append(lines, g.Hold.Reason)
	}
	return lines
}

func (l Query) process(use fleet.ProcessUse) string {
	var facts []string
	if use.PID > 0 { // an exporter names pods and jobs, not processes
		facts = append(facts, fmt.Sprint("PID ", use.PID))
	}
	if use.MemoryMiB.Known {
		facts = append(facts, text.Size(use.MemoryMiB.Value))
	}
	if use.Container != "" {
		facts = append(facts, use.Container)
	}
	line := fmt.Sprintf("%s: %s%s", use.Owner, use.Name, when(len(facts) > 0, " (%s)", strings.Join(facts, ", ")))
	if use.Idle {
		line += ", no activity for " + text.Duration(use.IdleFor)
	}
	switch keep := use.Keep; {
	case keep == nil:
		return line
	case keep.Service:
		line += ", a service"
	default:
		line += ", kept until " + l.Clock(keep.Until)
	}
	if use.Keep.Reason != "" {
		line += ": " + use.Keep.Reason
	}
	return line
}

// Facts are sentences about a host itself.
func Facts(h *fleet.Host) []string {
	var facts []string
	add := func(parts ...string) {
		if parts = slices.DeleteFunc(parts, func(s string) bool { return s == "" }); len(parts) > 0 {
			facts = append(facts, text.Capital(strings.Join(parts, ", "))+".")
		}
	}
	toolkits := slices.Collect(maps.Keys(h.Toolkits))
	if m := h.Machine; m != nil {
		toolkits = append(toolkits, m.Toolkits...)
		add(when(m.Driver != "", "driver %s", m.Driver), when(m.CUDA != "", "for CUDA up to %s", m.CUDA))
		if h.Problem == nil {
			add(when(m.Load.Known, "load %.1f%s", m.Load.Value, when(m.CPUs.Known, " on %d CPUs", m.CPUs.Value)),
				when(m.FreeRAMMiB.Known, "%s of RAM free", text.Size(m.FreeRAMMiB.Value)))
			for _, warning := range m.Warnings {
				add(warning)
			}
		}
	}
	slices.Sort(toolkits)
	add(when(len(toolkits) > 0, "CUDA toolkits: %s", strings.Join(slices.Compact(toolkits), ", ")))
	if n := h.Node; n != nil {
		add("a node of "+n.Cluster.Name, when(len(n.Partitions) > 0, "in %s", text.List(n.Partitions, "and", 4)),
			when(n.FreeRAMMiB.Known, "with %s of RAM unallocated", text.Size(n.FreeRAMMiB.Value)))
		for i := range h.Cards {
			c := &h.Cards[i]
			add(fmt.Sprintf("card %s (%s): %s", c.Label, c.Title(), c.Reason), when(c.Util.Known, "%d%% load", c.Util.Value))
		}
	}
	if vm := h.VM; vm != nil {
		add("a "+vm.Size+" VM", vm.Power, when(vm.Hourly.Known, "%s an hour while billed", vm.Cost(1)))
	}
	add(when(len(h.Tags) > 0, "tags: %s", strings.Join(h.Tags, ", ")))
	if h.Notes != "" {
		facts = append(facts, "Notes: "+h.Notes)
	}
	return facts
}

func when(ok bool, format string, args ...any) string {
	if !ok {
		return ""
	}
	return fmt.Sprintf(format, args...)
}
