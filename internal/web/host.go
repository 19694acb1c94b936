package web

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/history"
	"gpubot/internal/selector"
	"gpubot/internal/text"
)

// hostTop heads a host's own page.
type hostTop struct {
	card
	Notes    string
	Facts    []fact
	Warnings []string
	// NoWeek is set when the history can't be read.
	NoWeek bool
}

type fact struct{ Name, Value string }

// detail is one GPU on its host's page.
type detail struct {
	row
	Reason, UUID string
	Processes    []process
	Days         []day
}

type process struct{ PID, Owner, Name, Memory, Age string }

// day labels the week's graph. X is where it starts, in percent.
type day struct{ Name, X string }

func (s *Server) drawHost(ctx context.Context, f *frame, name string) {
	hosts := s.engine.Hosts()
	i := slices.IndexFunc(hosts, func(h *fleet.Host) bool { return h.Name == name })
	if f.Title, f.missing = name, i < 0; f.missing {
		f.add("summary", "missing", "missing", name)
		return
	}
	h, everything := hosts[i].InPublic(), &selector.Selector{}
	match := everything.List([]*fleet.Host{h})
	top := hostTop{card: s.card(f, match[0], everything), Notes: h.Notes, Facts: facts(h)}
	if h.Machine != nil && h.Problem == nil {
		for _, warning := range h.Machine.Warnings {
			top.Warnings = append(top.Warnings, sentence(warning))
		}
	}
	var week history.Week
	if s.history != nil {
		var err error
		week, err = s.history.Week(ctx, name, f.Now)
		top.NoWeek = err != nil
	}
	f.add("summary", "host", "host", top)
	f.drawAge(match)
	if len(h.GPUs) > 0 {
		here := &selector.Selector{Places: []selector.Place{{Name: name}}}
		f.add("panels", "pick", "pick", f.pick(here, []*fleet.Host{h}, here.Find([]*fleet.Host{h}, here.Usable)))
	}
	labels := days(week.Start, f.zone)
	for _, slot := range []struct {
		name string
		gpus []fleet.GPU
	}{{"gpus", h.GPUs}, {"cards", h.Cards}} {
		for i := range slot.gpus {
			g := &slot.gpus[i]
			d := detailOf(g)
			d.Graph, d.Days = graphOf(week.GPUs[g.Key], "7 days"), labels
			if slot.name == "cards" && g.State == fleet.Free {
				d.State = "empty" // only the scheduler can call it free
			}
			f.add(slot.name, slot.name+" "+g.Key, "detail", d)
		}
	}
}

func detailOf(g *fleet.GPU) detail {
	d := detail{row: rowOf(g), Reason: g.Reason, UUID: g.UUID}
	if g.Hold != nil && g.State != fleet.Held {
		d.Reason += "; " + g.Hold.Reason
	}
	for _, use := range g.Uses {
		p := process{Owner: use.Owner.String(), Name: use.Name}
		if use.PID > 0 { // an exporter names pods and jobs, not processes
			p.PID = strconv.Itoa(use.PID)
		}
		if use.MemoryMiB.Known {
			p.Memory = text.Size(use.MemoryMiB.Value)
		}
		if use.Age > 0 {
			p.Age = text.Duration(use.Age)
		}
		d.Processes = append(d.Processes, p)
	}
	return d
}

func days(start time.Time, zone *time.Location) (labels []day) {
	for hour := 1; hour < history.WeekHours && !start.IsZero(); hour++ {
		at := start.Add(time.Duration(hour) * time.Hour).In(zone)
		if at.Day() != at.Add(-time.Hour).Day() {
			labels = append(labels, day{at.Format("Mon"), percent(hour, history.WeekHours) + "%"})
		}
	}
	return labels
}

func facts(h *fleet.Host) (list []fact) {
	add := func(name, value string) {
		if value != "" {
			list = append(list, fact{name, value})
		}
	}
	toolkits := slices.Sorted(maps.Keys(h.Toolkits))
	if m := h.Machine; m != nil {
		add("Driver", m.Driver)
		add("CUDA up to", m.CUDA)
		for _, version := range m.Toolkits {
			toolkits = appendNew(toolkits, version)
		}
		if h.Problem == nil && m.Load.Known && m.CPUs.Known {
			add("CPU load", fmt.Sprintf("%.1f of %d", m.Load.Value, m.CPUs.Value))
		}
		if h.Problem == nil && m.FreeRAMMiB.Known {
			add("Free RAM", text.Size(m.FreeRAMMiB.Value))
		}
	}
	add("Toolkits", strings.Join(toolkits, ", "))
	if vm := h.VM; vm != nil {
		add("VM size", vm.Size)
		add("Power", vm.Power)
		add("Price per hour", vm.Cost(1))
		add("Owner", vm.Owner)
	}
	if h.Node != nil && h.Problem == nil {
		jobs, _ := h.Node.Cluster.Demand()
		add("GPU jobs waiting on "+h.Node.Cluster.Name, strconv.Itoa(jobs))
	}
	return list
}
