package prometheus

import (
	"cmp"
	"fmt"
	"hash/fnv"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"gpubot/internal/fleet"
)

// board is a physical card.
type board struct {
	uuid, bus, model, driver, cuda string
	index                          int
	mode                           fleet.ComputeMode
	health                         health
	readings                       readings
	mig                            bool
	// live is set when it has current series, and problem when they can't be trusted.
	live    bool
	problem *fleet.Problem
	// parts are its MIG instances by id, and the card itself under whole.
	parts map[int]*part
}

const whole = -1

// part is what has memory of its own: a card or a MIG instance.
type part struct {
	used, free, reserved, total, util fleet.Maybe[int]
	// profile is dcgm-exporter's, and devices are nvidia_gpu_exporter's, by compute instance.
	profile   string
	devices   map[int]device
	processes []fleet.Process
}

type device struct{ uuid, profile string }

// board is the UUID of the card that a series is about, as nvidia-smi writes it.
func (s *sample) board() string {
	uuid := cmp.Or(s.Labels["UUID"], s.Labels["uuid"])
	return withPrefix("GPU-", uuid)
}

// withPrefix is empty for a UUID that isn't fit to paste into a shell.
func withPrefix(prefix, uuid string) string {
	const allowed = "-0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	switch {
	case uuid == "" || len(uuid) > 80 || strings.TrimLeft(uuid, allowed) != "":
		return ""
	case strings.HasPrefix(uuid, prefix):
		return uuid
	}
	return prefix + uuid
}

// number reads a label that counts from 0, or returns otherwise.
func number(label string, otherwise int) int {
	if n, err := strconv.ParseUint(label, 10, 31); err == nil {
		return int(n)
	}
	return otherwise
}

// identify takes in what a series' labels say about the card.
func (b *board) identify(x *sample) {
	fill := func(field *string, label string) {
		if *field == "" && x.Labels[label] != "" {
			*field = clean(x.Labels[label])
		}
	}
	fill(&b.bus, "pci_bus_id")
	if x.Labels["modelName"] != "" {
		fill(&b.model, "modelName")
		fill(&b.driver, "DCGM_FI_DRIVER_VERSION")
		b.index = number(x.Labels["gpu"], b.index)
	} else if x.Labels["driver_version"] != "" {
		fill(&b.model, "name")
		fill(&b.driver, "driver_version")
		fill(&b.cuda, "cuda_version")
		b.index = number(x.Labels["index"], b.index)
	}
}

const (
	mib = 1 << 20
	// largestValue is far above any card's MiB, and below the numbers that DCGM uses for "no value".
	largestValue = 1 << 24
)

// read takes in a current series.
func (b *board) read(x *sample, e *exporter) {
	b.live, b.problem = true, cmp.Or(b.problem, e.problem)
	id := number(cmp.Or(x.Labels["GPU_I_ID"], x.Labels["gpu_instance_id"]), whole)
	if b.parts[id] == nil {
		b.parts[id] = &part{}
	}
	p, v := b.parts[id], x.value()
	if p.profile == "" && id != whole {
		p.profile = clean(x.Labels["GPU_I_PROFILE"])
	}
	p.addTenant(x, e.pod)
	switch name := x.Labels["__name__"]; name {
	case dcgmUsed:
		raise(&p.used, v, largestValue)
	case dcgmFree:
		raise(&p.free, v, largestValue)
	case dcgmReserved:
		raise(&p.reserved, v, largestValue)
	case dcgmUtil:
		raise(&p.util, v, 100)
	case smiUsed, smiMIGUsed:
		raise(&p.used, v/mib, largestValue)
	case smiTotal, smiMIGTotal:
		raise(&p.total, v/mib, largestValue)
	case smiUtil:
		raise(&p.util, v*100, 100)
	case smiApp, smiAppUsed:
		p.addProcess(x, name == smiAppUsed)
	case smiMIGInfo:
		if p.devices == nil {
			p.devices = map[int]device{}
		}
		p.devices[number(x.Labels["compute_instance_id"], 0)] = device{withPrefix("MIG-", x.Labels["mig_uuid"]), clean(x.Labels["profile"])}
	default:
		b.readState(name, x)
	}
}

// raise records a plausible value. Of several for one card it keeps the highest.
func raise(m *fleet.Maybe[int], v, most float64) {
	if v >= 0 && v <= most {
		*m = fleet.Some(max(m.Value, int(math.Round(v))))
	}
}

// readState takes in the series that are about the whole card.
func (b *board) readState(name string, x *sample) {
	b.health.read(name, x)
	b.readings.read(name, x.value())
	isMode := name == smiMode || name == dcgmMode || name == dcgmModeRenamed
	switch v := x.value(); {
	case name == smiIndex && v >= 0 && v < 1024:
		b.index = int(v)
	case name == smiMIG, name == dcgmMIG:
		b.mig = b.mig || v == 1
	case isMode && v == 2:
		b.mode = fleet.Prohibited
	case isMode && (v == 1 || v == 3):
		b.mode = cmp.Or(b.mode, fleet.Exclusive)
	}
}

const (
	doubtPartial = "some of its series are missing from Prometheus"
	doubtMIG     = "MIG is on, and its exporter doesn't list the slices"
)

// cards returns the card, or its MIG devices in its place.
func (b *board) cards() []fleet.Card {
	var cards []fleet.Card
	for _, id := range slices.Sorted(maps.Keys(b.parts)) {
		if id == whole {
			continue
		}
		p := b.parts[id]
		devices := p.devices
		if devices == nil {
			devices = map[int]device{0: {profile: p.profile}}
		}
		for _, compute := range slices.Sorted(maps.Keys(devices)) {
			c, d := b.card(p), devices[compute]
			c.Slice = &fleet.Slice{Index: len(cards), Parent: b.uuid}
			c.UUID = cmp.Or(d.uuid, fmt.Sprintf("MIG-%s/%d/%d", b.uuid, id, compute))
			c.Model = strings.TrimSpace(b.model + " MIG " + d.profile)
			cards = append(cards, c)
		}
	}
	if len(cards) > 0 {
		return cards
	}
	c := b.card(cmp.Or(b.parts[whole], &part{}))
	if b.mig {
		c.UnreliableReason = cmp.Or(c.UnreliableReason, doubtMIG)
	} else if !c.Util.Known || b.model == "" {
		// From dcgm-exporter, no load is also the only sign of MIG with no slices.
		c.UnreliableReason = cmp.Or(c.UnreliableReason, doubtPartial)
	}
	return []fleet.Card{c}
}

// card is never Listed: an exporter sees no graphics processes, and from a
// container often none at all.
func (b *board) card(p *part) fleet.Card {
	c := fleet.Card{
		Index: b.index, UUID: b.uuid, Vendor: fleet.NVIDIA, Model: b.model, Mode: b.mode, Fault: b.health.fault(),
		TotalMiB: p.total, UsedMiB: p.used, Util: p.util, Processes: p.processes,
	}
	if !c.TotalMiB.Known && p.used.Known && p.free.Known {
		c.TotalMiB = fleet.Some(p.used.Value + p.free.Value + p.reserved.Value)
	}
	if b.problem == nil {
		b.readings.fill(&c)
	}
	switch {
	case b.problem != nil:
		c.UnreliableReason, c.UsedMiB, c.Util, c.Processes = b.problem.Cause, fleet.Maybe[int]{}, fleet.Maybe[int]{}, nil
	case !c.UsedMiB.Known || c.TotalMiB.Value == 0:
		c.UnreliableReason = doubtPartial
	}
	return c
}

// fingerprint stands in for the boot id, which no exporter gives. Since it changes
// with the cards, one that was taken out isn't remembered as lost for ever.
func fingerprint(uuids []string) string {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(strings.Join(slices.Sorted(slices.Values(uuids)), " ")))
	return strconv.FormatUint(hash.Sum64(), 36)
}
