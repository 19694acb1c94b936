package fleet

import (
	"cmp"
	"slices"
	"strconv"
	"time"
)

// Judge gives every GPU of the host its state, before any marks.
func (t *HostState) Judge(info Info, now time.Time, p *Policy) *Host {
	h := &Host{Info: info}
	h.Name = t.Name
	probe, scheduler, cloud := t.reading(SSH, Prometheus), t.reading(Slurm, GridEngine), t.reading(Azure)
	if metrics := t.reading(Prometheus); !probe.fresh(now) && metrics.fresh(now) {
		probe, h.FromFallback = metrics, true
	}
	if probe != nil && probe.Machine != nil {
		h.Machine = probe.Machine
		h.GPUs = t.cards(probe, now, p)
	}
	if cloud != nil {
		h.VM = cloud.VM
	}

	// One source has the last word on what is free.
	decides := probe
	switch {
	case scheduler != nil:
		decides, h.Node, h.Cards, h.GPUs = scheduler, scheduler.Node, nil, nil
		if probe.fresh(now) {
			h.Cards = t.cards(probe, now, p)
		}
		h.GPUs, h.Jobs = counted(h), t.Activity.jobUses(h.Node)
	case cloud.fresh(now) && cloud.VM.Power != Running && cloud.VM.Power != "":
		decides = cloud
		h.GPUs = powered(h)
	case probe == nil:
		decides = cloud
		h.GPUs = powered(h)
	}
	if decides == nil {
		return h
	}
	h.Source, h.At, h.Expires = decides.Source, decides.GoodAt, decides.expires
	switch {
	case !decides.polled:
		h.Pending = true
		h.blind(&Problem{Cause: "it hasn't been polled yet"})
	case decides.problem != nil:
		h.blind(decides.problem)
	}
	return h.AsOf(now)
}

// cards judges a machine's cards, listed or missing, in nvidia-smi's order.
func (t *HostState) cards(r *Reading, now time.Time, p *Policy) []GPU {
	activity, feeds := &Activity{}, r == t.reading(SSH, Prometheus)
	if feeds {
		activity = &t.Activity
	}
	gpus := make([]GPU, 0, len(r.Machine.Cards)+len(t.Missing))
	add := func(c Card) *GPU {
		label := c.Label()
		// A card that lost its index, or whose index another now has.
		for n := 2; slices.ContainsFunc(gpus, func(g GPU) bool { return g.Label == label }); n++ {
			label = "?" + strconv.Itoa(n)
		}
		gpus = append(gpus, GPU{Card: c, Host: t.Name, Label: label, Key: cmp.Or(c.UUID, label)})
		return &gpus[len(gpus)-1]
	}
	for _, c := range r.Machine.Cards {
		g := add(c)
		if r.fresh(now) {
			judgeCard(g, activity, p)
		}
		if g.State == Free {
			// A stand-in source has no run of samples, so its GPUs never settle.
			g.FreeSince = r.GoodAt
			if since, ok := t.vacant[g.Key]; ok && feeds {
				g.FreeSince = since
			}
		}
	}
	if feeds && len(t.Missing) > 0 {
		for _, c := range t.Missing {
			g := add(c)
			g.Fault = "nvidia-smi no longer lists it; it may have fallen off the bus"
			g.State, g.Reason = Down, g.Fault
		}
		slices.SortStableFunc(gpus, func(a, b GPU) int { return cmp.Compare(a.Index, b.Index) })
	}
	return gpus
}

func countedGPU(h *Host, n int, model string) GPU {
	label := "#" + strconv.Itoa(n)
	return GPU{Card: Card{Index: NoIndex, Model: model}, Host: h.Name, Label: label, Key: label}
}
