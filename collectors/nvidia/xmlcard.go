package nvidia

import (
	"bytes"
	"cmp"

	"gpubot/collectors/probe"
	"gpubot/internal/text"
)

// The faults that make a card unusable.
const (
	faultLost       = "fell off the bus"
	faultReset      = "needs a reset"
	faultReboot     = "needs the host to be rebooted"
	faultRepair     = "needs a reset to finish a repair"
	faultIMEX       = "needs its IMEX domain to be recovered"
	faultUnlicensed = "has no vGPU license"
	faultHypervisor = "serves only virtual machines"
	faultNoSlices   = "MIG is on, but it has no slices"
)

// cardElement reads an element of a card, outside its process list.
func (s *scanner) cardElement(tag, value []byte) {
	g := s.gpu
	switch {
	case len(value) < len("GPU is lost"):
	case bytes.Contains(value, []byte(lostPrefix)):
		s.message(value)
		return
	case bytes.Contains(value, []byte("GPU is lost")):
		g.fault = faultLost
	case bytes.Contains(value, []byte("requires reset")):
		g.fault = cmp.Or(g.fault, faultReset)
	}
	switch string(tag) {
	case "uuid":
		g.damaged = g.damaged || g.uuid != ""
		if bytes.HasPrefix(value, []byte("GPU-")) || !bytes.ContainsAny(value, " /") {
			g.uuid = cmp.Or(g.uuid, identifier(string(value)))
		}
	case "minor_number":
		g.minor = probe.Whole(value)
	case "product_name":
		g.model = cmp.Or(g.model, label(value))
	case "product_architecture":
		g.architecture = cmp.Or(g.architecture, label(value))
	case "display_active":
		g.display = g.display || (string(value) == "Enabled" && !s.sawList)
	case "current_mig":
		g.mig = g.mig || string(value) == "Enabled"
	case "current_dm":
		g.wddm = g.wddm || string(value) == "WDDM" || string(value) == "MCDM"
	case "compute_mode":
		g.mode = cmp.Or(g.mode, label(value))
	case "gpu_util":
		if !s.sawList && !g.util.Known { // Finished processes, listed later, have one too.
			g.util = quantity(value, "%")
			g.erring = g.erring || bytes.Contains(value, []byte("Error"))
		}
	case "encoder_util":
		g.encoder = quantity(value, "%")
	case "decoder_util":
		g.decoder = quantity(value, "%")
	case "c2c_mode":
		g.coherent = g.coherent || (string(value) == "Enabled" && !s.sawList)
	default:
		if !s.sawList {
			s.healthElement(tag, value)
			s.readingElement(tag, value)
		}
		s.memoryElement(tag, value)
	}
}

// label reads a name, which is empty if nvidia-smi gave an error in its place.
func label(value []byte) string {
	switch string(bytes.Trim(value, "[]")) {
	case "N/A", "Unknown Error", "GPU is lost", "GPU requires reset":
		return ""
	}
	return text.Line(entities.Replace(string(value)), 80)
}

// memoryElement reads the memory of the card or of a MIG device, which comes first.
func (s *scanner) memoryElement(tag, value []byte) {
	g := s.gpu
	switch string(tag) {
	case "mig_device":
		g.damaged = g.damaged || s.device != nil || s.sawList
		g.devices = append(g.devices, migDevice{})
		s.device, s.memory = &g.devices[len(g.devices)-1], nil
	case "/mig_device":
		g.damaged = g.damaged || s.device == nil
		s.device = nil
	case "fb_memory_usage":
		s.memory = &g.memory
		if s.device != nil {
			s.memory = &s.device.memory
		}
	case "/fb_memory_usage":
		s.memory = nil
	case "total":
		if s.memory != nil && !s.memory.total.Known {
			s.memory.total = quantity(value, "MiB")
		}
	case "used":
		if s.memory != nil {
			g.damaged = g.damaged || s.memory.used.Known
			s.memory.used = quantity(value, "MiB")
		}
	case "index":
		if s.device != nil {
			s.device.index = probe.Whole(value)
		}
	default:
		if s.device != nil {
			s.device.read(tag, value)
		}
	}
}

func (in *instance) read(tag, value []byte) {
	switch string(tag) {
	case "gpu_instance_id":
		in.gpu = probe.Whole(value)
	case "compute_instance_id":
		in.compute = probe.Whole(value)
	}
}

// listElement reads the process list, in which anything unexpected is damage:
// an empty list is the main evidence that a card is free.
func (s *scanner) listElement(tag, value []byte) {
	g, p := s.gpu, s.process
	var expected bool
	switch string(tag) {
	case "processes":
		expected = !s.sawList
		s.listing, s.sawList = true, true
		g.listed = len(value) == 0 || string(value) == "None"
	case "/processes":
		expected = s.listing && p == nil
		s.listing, s.process = false, nil
	case "process_info":
		expected = s.listing && p == nil
		g.processes = append(g.processes, listedProcess{})
		s.process = &g.processes[len(g.processes)-1]
	case "/process_info":
		expected = p != nil && p.pid.Known
		s.process = nil
	default:
		if p != nil {
			expected = p.readField(tag, value)
		} else {
			// Outside the list, other elements have names that start with "process" too.
			expected = !s.listing && !bytes.HasSuffix(tag, []byte("process_name"))
		}
	}
	g.damaged = g.damaged || !expected
}

// readField reports false for a second PID, which belongs to another process.
func (p *listedProcess) readField(tag, value []byte) bool {
	switch string(tag) {
	case "pid":
		if p.pid.Known {
			return false
		}
		p.pid = probe.Whole(value)
	case "type":
		p.kind = text.Line(string(value), 8)
	case "process_name":
		p.name = entities.Replace(string(value))
	case "used_memory":
		p.usedMiB = quantity(value, "MiB")
	default:
		p.read(tag, value)
	}
	return true
}
