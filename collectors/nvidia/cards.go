package nvidia

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gpubot/internal/fleet"
)

// Why a card's readings can't be trusted.
const (
	blindUnread   = "nvidia-smi gave no readable details for it"
	blindDamaged  = "nvidia-smi's output for it is damaged"
	blindErring   = "nvidia-smi gives errors for its readings"
	blindMemory   = "nvidia-smi doesn't report its memory"
	blindJetson   = "nvidia-smi can't see what runs on a Jetson"
	blindUnlisted = "it shares the host's memory, and its processes can't be listed"
	blindUnplaced = "a process on its card can't be placed in a slice"
	blindNoUUID   = "nvidia-smi doesn't report its UUID"
)

// cards turns physical cards into the GPUs that people can use.
func (inv *inventory) cards(f *facts, table *processTable) []fleet.Card {
	cards := make([]fleet.Card, 0, len(inv.slots))
	for i := range inv.slots {
		s := &inv.slots[i]
		card := s.card(f)
		if s.mig && len(s.devices) > 0 {
			cards = append(cards, s.slices(card, table)...)
			continue
		}
		if s.mig && !s.damaged {
			card.Fault = cmp.Or(card.Fault, faultNoSlices)
		}
		card.Processes = table.describe(s.processes)
		cards = append(cards, card)
	}
	seen := make(map[string]int, len(cards))
	for i := range cards {
		c := &cards[i]
		c.IndexUnreliable = inv.inOrder
		switch {
		case c.Fault != "":
			c.UnreliableReason = "" // The fault explains the missing readings.
		case c.UUID == "":
			c.UnreliableReason = cmp.Or(c.UnreliableReason, blindNoUUID)
		case !c.UsedMiB.Known && !c.Unified:
			c.UnreliableReason = cmp.Or(c.UnreliableReason, blindMemory)
		}
		// Some virtual GPUs share one UUID. No real one holds a "#".
		if seen[c.UUID]++; seen[c.UUID] > 1 && c.UUID != "" {
			c.UUID = fmt.Sprintf("%s#%d", c.UUID, seen[c.UUID])
		}
	}
	return cards
}

func (s *slot) card(f *facts) fleet.Card {
	c := fleet.Card{
		Index: s.index, UUID: s.uuid, Model: s.model, Architecture: s.architecture,
		TotalMiB: s.total, UsedMiB: s.used, Util: s.util, Encoder: s.encoder, Decoder: s.decoder,
		Fault: s.fault, Desktop: s.display,
		// WSL doesn't list Windows' processes, nor hidepid other people's.
		Listed: s.listed && !s.damaged && !s.wddm && !f.hidepid,
	}
	switch mode := strings.ToLower(s.mode); {
	case strings.Contains(mode, "prohibited"):
		c.Mode = fleet.Prohibited
	case strings.Contains(mode, "exclusive"):
		c.Mode = fleet.Exclusive
	}
	jetson := !s.total.Known && (f.tegra || strings.Contains(s.model, "nvgpu") || strings.Contains(s.model, "Orin"))
	if c.Unified = jetson || (!s.total.Known && slices.Contains(strings.Fields(s.model), "GB10")); c.Unified {
		c.TotalMiB = f.ramMiB
		if f.ramMiB.Known && f.availableMiB.Known {
			c.UsedMiB = fleet.Some(max(f.ramMiB.Value-f.availableMiB.Value, 0))
		}
	}
	switch {
	case !s.read:
		c.UnreliableReason = blindUnread
	case s.damaged:
		c.UnreliableReason = blindDamaged
	case jetson:
		c.UnreliableReason, c.Listed = blindJetson, false
	case s.erring:
		c.UnreliableReason = blindErring
	case c.Unified && !c.Listed:
		c.UnreliableReason = blindUnlisted
	}
	return c
}

// slices returns a card's MIG devices, each with its own processes.
func (s *slot) slices(parent fleet.Card, table *processTable) []fleet.Card {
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
			TotalMiB: d.total, UsedMiB: d.used,
			Mode: parent.Mode, Fault: parent.Fault, UnreliableReason: parent.UnreliableReason, Listed: parent.Listed,
		}
		c.Processes = table.describe(slices.DeleteFunc(slices.Clone(s.processes), func(p listedProcess) bool { return !d.runs(p) }))
		if unplaced && len(c.Processes) == 0 {
			c.UnreliableReason = cmp.Or(c.UnreliableReason, blindUnplaced)
		}
		cards[i] = c
	}
	return cards
}

func (d migDevice) runs(p listedProcess) bool { return d.gpu.Known && d.instance == p.instance }
