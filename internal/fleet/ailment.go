package fleet

import (
	"fmt"
	"slices"

	"gpubot/internal/text"
)

// Disk is the file system that holds a path.
type Disk struct {
	Path string
	// FreeMiB leaves out what is reserved for root.
	SizeMiB, FreeMiB int
}

// Ailment is something wrong with a host itself, which would slow or break a job on
// any of its GPUs. Its GPUs stay free, but they are offered last.
type Ailment string

// The ailments, as JSON names them. They are stored.
const (
	LowRAM     Ailment = "low_ram"
	Overloaded Ailment = "overloaded"
	FullDisk   Ailment = "full_disk"
	HungDisk   Ailment = "hung_disk"
)

// Ailments lists every ailment.
var Ailments = []Ailment{LowRAM, Overloaded, FullDisk, HungDisk}

// The limits are far out, since a host that is only working hard is a fair pick.
const (
	leastRAMMiB = 1024
	// A small host passes mostLoadPerCPU with one parallel build, hence leastOverload.
	mostLoadPerCPU, leastOverload = 4, 32
	// A small /tmp may never have leastDiskMiB free, hence leastDiskPercent.
	leastDiskMiB, leastDiskPercent = 1024, 5
)

func (d Disk) full() bool {
	return d.FreeMiB < leastDiskMiB && d.FreeMiB*100 < d.SizeMiB*leastDiskPercent
}

// Examined reports whether Machine holds current readings of a host that has cards.
func (h *Host) Examined() bool {
	return h.Machine != nil && h.Problem == nil && h.Source.Kind != Azure && len(h.Physical()) > 0
}

// Has reports whether the host is seen to have an ailment. An unknown figure is none.
func (h *Host) Has(a Ailment) bool {
	if !h.Examined() {
		return false
	}
	m := h.Machine
	switch a {
	case LowRAM:
		return m.FreeRAMMiB.Known && m.FreeRAMMiB.Value < leastRAMMiB
	case Overloaded:
		return m.CPUs.Known && m.Load.Value >= float64(max(m.CPUs.Value*mostLoadPerCPU, leastOverload))
	case FullDisk:
		return slices.ContainsFunc(m.Disks, Disk.full)
	case HungDisk:
		return m.DiskHung
	}
	return false
}

// Sick reports whether the host has any ailment.
func (h *Host) Sick() bool { return slices.ContainsFunc(Ailments, h.Has) }

// Symptoms lists what is wrong with the host, as what it has: "only 39 MB of RAM free".
func (h *Host) Symptoms() (symptoms []string) {
	for _, a := range Ailments {
		if h.Has(a) {
			symptoms = append(symptoms, h.Machine.symptom(a))
		}
	}
	return symptoms
}

// Sickness is the symptoms as a sentence, or empty if there are none.
func (h *Host) Sickness() string {
	if !h.Sick() {
		return ""
	}
	return h.Name + " has " + text.List(h.Symptoms(), "and", len(Ailments)) + "."
}

func (m *Machine) symptom(a Ailment) string {
	switch a {
	case LowRAM:
		return "only " + text.Size(m.FreeRAMMiB.Value) + " of RAM free"
	case Overloaded:
		return fmt.Sprintf("a load of %.0f on %s", m.Load.Value, text.Count(m.CPUs.Value, "CPU"))
	case FullDisk:
		var paths []string
		for _, d := range m.Disks {
			if d.full() {
				paths = append(paths, d.Path)
			}
		}
		return "a full disk (" + text.List(paths, "and", 3) + ")"
	}
	return "a disk that doesn't answer"
}
