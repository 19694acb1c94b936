package nvidia

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gpubot/internal/text"

	"gpubot/collectors/probe"
	"gpubot/internal/fleet"
)

// Why a card's readings can't be trusted.
const (
	doubtUnread   = "nvidia-smi gave no readable details for it"
	doubtDamaged  = "nvidia-smi's output for it is damaged"
	doubtErring   = "nvidia-smi gives errors for its readings"
	doubtMemory   = "nvidia-smi doesn't report its memory"
	doubtJetson   = "nvidia-smi can't see what runs on a Jetson"
	doubtUnlisted = "it shares the host's memory, and its processes can't be listed"
	doubtUnplaced = "a process on its card can't be placed in a slice"
	doubtNoUUID   = "nvidia-smi doesn't report its UUID"
)

// graceModel matches the cards that are joined to a Grace CPU, for a driver or a probe that doesn't say so.
var graceModel = text.NewPattern(`\bG[HB][23]00\b`)

// cards turns physical cards into the GPUs that people can use.
func (inv *inventory) cards(a *probe.Answer) []fleet.Card {
	cards := make([]fleet.Card, 0, len(inv.slots))
	for i := range inv.slots {
		s := &inv.slots[i]
		card := s.card(&a.Facts)
		if s.mig && len(s.devices) > 0 {
			cards = append(cards, s.slices(card, a)...)
			continue
		}
		if s.mig && !s.damaged {
			card.Fault = cmp.Or(card.Fault, faultNoSlices)
		}
		card.Processes = describe(a, s.processes)
		cards = append(cards, card)
	}
	indexUnreliable := inv.indexUnreliable || inv.seesOnlySome(&a.Facts)
	seen := make(map[string]int, len(cards))
	for i := range cards {
		c := &cards[i]
		c.IndexUnreliable = indexUnreliable
		switch {
		case c.Fault != "":
			c.UnreliableReason = "" // The fault explains the missing readings.
		case c.UUID == "":
			c.UnreliableReason = cmp.Or(c.UnreliableReason, doubtNoUUID)
		case !c.UsedMiB.Known && !c.Unified:
			c.UnreliableReason = cmp.Or(c.UnreliableReason, doubtMemory)
		}
		// Some virtual GPUs share one UUID. No real one holds a "#".
		seen[c.UUID]++
		if seen[c.UUID] > 1 && c.UUID != "" {
			c.UUID = fmt.Sprintf("%s#%d", c.UUID, seen[c.UUID])
		}
	}
	return cards
}

// seesOnlySome reports whether cards are hidden from the account. nvidia-smi then numbers
// the rest from 0, and those numbers mean other cards to anyone who sees them all.
func (inv *inventory) seesOnlySome(f *probe.Facts) bool {
	seen := len(inv.slots)
	return f.Count("driven") > seen || slices.ContainsFunc(inv.slots, func(s slot) bool { return s.minor.Value >= seen })
}

func (s *slot) card(f *probe.Facts) fleet.Card {
	c := fleet.Card{
		Index: s.index, UUID: s.uuid, Vendor: fleet.NVIDIA, Model: s.model, Architecture: s.architecture,
		TotalMiB: s.total, UsedMiB: s.used, Util: s.util, Encoder: s.encoder, Decoder: s.decoder,
		MemoryUtil: s.memoryUtil, TemperatureC: s.temperature, PowerW: s.power, PowerLimitW: s.powerLimit, Throttled: s.reasons.Throttle(),
		Fault: cmp.Or(s.fault, s.health.worst()), Desktop: s.display,
		// WSL doesn't list Windows' processes, nor hidepid other people's.
		Listed: s.listed && !s.damaged && !s.wddm && !f.Has("hidepid"),
	}
	switch mode := strings.ToLower(s.mode); {
	case strings.Contains(mode, "prohibited"):
		c.Mode = fleet.Prohibited
	case strings.Contains(mode, "exclusive"):
		c.Mode = fleet.Exclusive
	}
	// A Jetson and a GB10 use the host's memory, and report none of their own.
	jetsonModel := strings.Contains(s.model, "nvgpu") || strings.Contains(s.model, "Orin")
	jetson := !s.total.Known && (jetsonModel || f.Has("tegra"))
	gb10 := !s.total.Known && slices.Contains(strings.Fields(s.model), "GB10")
	// In a container the list leaves out the host's processes, and only a memory figure would give them away.
	seesHost := f.Has("hostpids")
	confined := f.Has("contained") && !seesHost
	c.Unified = jetson || gb10
	c.HostKeepsPages = !c.Unified && c.Listed && seesHost && (s.coherent || graceModel.MatchString(s.model))
	if c.Unified {
		c.Listed = c.Listed && !confined
		c.TotalMiB = f.RAMMiB
		if f.RAMMiB.Known && f.AvailableMiB.Known {
			c.UsedMiB = fleet.Some(max(f.RAMMiB.Value-f.AvailableMiB.Value, 0))
		}
	}
	switch {
	case !s.read:
		c.UnreliableReason = doubtUnread
	case s.damaged:
		c.UnreliableReason = doubtDamaged
	case jetson:
		c.UnreliableReason, c.Listed = doubtJetson, false
	case s.erring:
		c.UnreliableReason = doubtErring
	case c.Unified && !c.Listed && len(s.processes) == 0:
		c.UnreliableReason = doubtUnlisted
	}
	return c
}

// slices returns a card's MIG devices, each with its own processes.
func (s *slot) slices(parent fleet.Card, a *probe.Answer) []fleet.Card {
	unplaced := slices.ContainsFunc(s.processes, func(p listedProcess) bool {
		return !slices.ContainsFunc(s.devices, func(d migDevice) bool { return d.runs(p) })
	})
	cards := make([]fleet.Card, len(s.devices))
	for i, d := range s.devices {
		index := i
		if d.index.Known {
			index = d.index.Value
		}
		name := s.names[index]
		if name.uuid == "" && s.uuid != "" && d.gpu.Known && d.compute.Known {
			name.uuid = fmt.Sprintf("MIG-%s/%d/%d", s.uuid, d.gpu.Value, d.compute.Value)
		}
		c := fleet.Card{
			Index: parent.Index, Slice: &fleet.Slice{Index: index, Parent: s.uuid}, UUID: name.uuid,
			Model: strings.TrimSpace(s.model + " MIG " + name.profile), Architecture: s.architecture,
			Vendor: parent.Vendor, TotalMiB: d.total, UsedMiB: d.used,
			TemperatureC: parent.TemperatureC, PowerW: parent.PowerW, PowerLimitW: parent.PowerLimitW, Throttled: parent.Throttled,
			Mode: parent.Mode, Fault: parent.Fault, UnreliableReason: parent.UnreliableReason, Listed: parent.Listed,
		}
		c.Processes = describe(a, slices.DeleteFunc(slices.Clone(s.processes), func(p listedProcess) bool { return !d.runs(p) }))
		if unplaced && len(c.Processes) == 0 {
			c.UnreliableReason = cmp.Or(c.UnreliableReason, doubtUnplaced)
		}
		cards[i] = c
	}
	return cards
}

func (d migDevice) runs(p listedProcess) bool { return d.gpu.Known && d.instance == p.instance }

func describe(a *probe.Answer, processes []listedProcess) []fleet.Process {
	listed := make([]probe.Listed, len(processes))
	for i, p := range processes {
		unnamed := slices.Contains(unresolved, strings.Trim(p.name, "[]"))
		listed[i] = probe.Listed{PID: p.pid.Value, Type: p.kind, Name: p.name, MemoryMiB: p.usedMiB, Unnamed: unnamed}
	}
	return a.Describe(listed)
}

// unresolved are what nvidia-smi prints, at times in brackets, for a process whose name it can't find.
var unresolved = []string{"", "-", "N/A", "Not Found", "Insufficient Permissions"}
