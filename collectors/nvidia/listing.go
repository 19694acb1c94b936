package nvidia

import (
	"strings"

	"gpubot/collectors/probe"
	"gpubot/internal/fleet"
	"gpubot/internal/text"
)

// lostPrefix starts the line that nvidia-smi prints in place of a card that it can't reach.
const lostPrefix = "Unable to determine the device handle for"

var (
	lostLine  = text.NewPattern(`(?i)` + lostPrefix + ` gpu ?(?:(\d{1,3}): )?([0-9a-f]{4,8}:[0-9a-f]{2}:[0-9a-f]{2}\.\d)?:? *(.*)`)
	cardLine  = text.NewPattern(`^GPU (\d{1,4}): (.*) \(UUID: ([^ )]+)\)`)
	sliceLine = text.NewPattern(`^MIG (\S+) +Device +(\d{1,3}): \(UUID: ([^ )]+)\)`)
)

// sliceName is what only `nvidia-smi -L` knows of a MIG device.
type sliceName struct{ profile, uuid string }

// parseListing reads `nvidia-smi -L`: the cards with their true indices, and the lost ones.
func parseListing(list string) []slot {
	if strings.Contains(list, "<nvidia_smi_log") {
		return nil // A wrapper that ignores its arguments.
	}
	var slots []slot
	for line := range strings.Lines(list) {
		line = strings.TrimSpace(line)
		if m := cardLine.FindStringSubmatch(line); m != nil {
			s := slot{index: probe.Whole(m[1]).Value, names: map[int]sliceName{}}
			s.model, s.uuid = text.Line(m[2], 80), identifier(m[3])
			slots = append(slots, s)
		} else if m := sliceLine.FindStringSubmatch(line); m != nil && len(slots) > 0 {
			if names := slots[len(slots)-1].names; names != nil {
				names[probe.Whole(m[2]).Value] = sliceName{text.Line(m[1], 32), identifier(m[3])}
			}
		} else if s, ok := parseLost(line); ok {
			slots = append(slots, s)
		}
	}
	return slots
}

func parseLost(line string) (slot, bool) {
	if !strings.Contains(line, lostPrefix) {
		return slot{}, false
	}
	s := slot{index: fleet.NoIndex, lost: true}
	s.fault = faultLost
	if m := lostLine.FindStringSubmatch(line); m != nil {
		if m[1] != "" {
			s.index = probe.Whole(m[1]).Value
		}
		s.bus = busID(m[2])
		switch {
		case strings.Contains(m[3], "requires reset"):
			s.fault = faultReset
		case strings.Contains(m[3], "power"):
			s.fault = "its power cables aren't attached properly"
		case strings.Contains(m[3], "Permissions"):
			s.fault = fleet.FaultNoPermission
		}
	}
	return s, true
}

// busID gives a PCI address one spelling, which sorts in nvidia-smi's order.
// It is empty for anything else.
func busID(id string) string {
	const long, short = len("00000000:00:00.0"), len("0000:00:00.0")
	if len(id) < short || len(id) > long || strings.Count(id, ":") != 2 {
		return ""
	}
	return "00000000"[:long-len(id)] + strings.ToUpper(id)
}

var safeIdentifier = text.NewPattern(`^[\w/.-]{1,80}$`)

// identifier returns a UUID if it is safe to paste into a shell, and else nothing.
func identifier(id string) string {
	if !safeIdentifier.MatchString(id) {
		return ""
	}
	return strings.Clone(id)
}
