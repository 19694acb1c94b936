package nvidia

import (
	"bytes"
	"cmp"
	"strings"

	"gpubot/collectors/probe"
	"gpubot/internal/fleet"
)

// health is what a card says of its memory and its readiness for CUDA.
// docs/verdict.md gives NVIDIA's source for each signal.
type health struct {
	// lasting is a fault that no reset mends, and mendable any other.
	lasting, mendable string
	// uncorrected is set by an uncorrectable error since the driver was loaded.
	uncorrected bool
	// vouched is set by a driver that would raise a flag if such an error needed a reset.
	vouched bool
}

// healthGroups are the open elements whose children's names mean something else elsewhere.
type healthGroups struct{ volatile, doubleBit, fabric bool }

// worst is the fault to report, if there is any.
func (h *health) worst() string {
	fault := cmp.Or(h.lasting, h.mendable)
	if fault == "" && h.uncorrected && !h.vouched {
		return fleet.FaultUncorrected
	}
	return fault
}

// healthElement reads an element that may be about the card's health.
func (s *scanner) healthElement(tag, value []byte) {
	h := &s.gpu.health
	name, closes := bytes.CutPrefix(tag, []byte("/"))
	switch string(name) {
	case "volatile":
		s.in.volatile = !closes
	case "double_bit":
		s.in.doubleBit = !closes
	case "fabric":
		s.in.fabric = !closes
	}
	if closes || len(value) == 0 {
		return
	}
	switch {
	case s.in.volatile:
		countsUncorrected := s.in.doubleBit || bytes.Contains(tag, []byte("uncorrectable"))
		h.uncorrected = h.uncorrected || (countsUncorrected && probe.Whole(value).Value > 0)
	case s.in.fabric:
		if outsideFabric(string(tag), string(value)) {
			h.mendable = cmp.Or(h.mendable, fleet.FaultNoFabric)
		}
	case string(value) == "Yes":
		h.raise(string(tag))
	default:
		h.readStatus(tag, value)
	}
}

// raise takes in a flag that reads Yes.
func (h *health) raise(flag string) {
	switch flag {
	case "remapped_row_failure", "unrepairable_memory":
		h.lasting = fleet.FaultBadMemory
	case "sram_threshold_exceeded":
		h.lasting = cmp.Or(h.lasting, fleet.FaultWornSRAM)
	case "remapped_row_pending", "pending_retirement", "pending_blacklist":
		h.mendable = cmp.Or(h.mendable, fleet.FaultMemoryPending)
	case "channel_repair_pending", "tpc_repair_pending":
		h.mendable = cmp.Or(h.mendable, faultRepair)
	case "reset_required", "drain_and_reset_recommended":
		h.mendable = cmp.Or(h.mendable, faultReset)
	}
}

func (h *health) readStatus(tag, value []byte) {
	var fault string
	switch string(tag) {
	case "remapped_row_pending", "drain_and_reset_recommended":
		h.vouched = h.vouched || string(value) == "No"
	case "gpu_recovery_action":
		h.vouched = h.vouched || string(value) == "None"
		fault = recoveryFault(string(value))
	case "license_status":
		inGrace := bytes.Contains(value, []byte("Unrestricted"))
		if bytes.HasPrefix(value, []byte("Unlicensed")) && !inGrace {
			fault = faultUnlicensed
		}
	case "virtualization_mode":
		if bytes.HasPrefix(value, []byte("Host")) {
			fault = faultHypervisor
		}
	}
	h.mendable = cmp.Or(h.mendable, fault)
}

func recoveryFault(action string) string {
	switch {
	case strings.Contains(action, "Reboot"):
		return faultReboot
	case strings.Contains(action, "Reset"), strings.HasPrefix(action, "Drain"):
		return faultReset
	case strings.Contains(action, "IMEX"):
		return faultIMEX
	}
	return ""
}

// outsideFabric reports whether an element of <fabric> says that the card should have
// registered with the fabric manager and hasn't. Until it has, CUDA doesn't start.
func outsideFabric(tag, value string) bool {
	value = strings.ToLower(value)
	switch tag {
	case "state":
		return value == "not started" || value == "in progress"
	case "status":
		unreported := value == "n/a" || strings.Contains(value, "supported") || strings.Contains(value, "permission")
		return !unreported && !strings.Contains(value, "success")
	}
	return false
}
