package sim

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const mismatch = "Failed to initialize NVML: Driver/library version mismatch\n"

// XML returns what `nvidia-smi -q -x` would print.
func (h *Host) XML() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	var b bytes.Buffer
	h.writeXML(&xmlWriter{Buffer: &b})
	return b.String()
}

// xmlWriter writes nvidia-smi's layout, or what the probe's trimming leaves of it.
type xmlWriter struct {
	*bytes.Buffer
	trimmed bool
	depth   int
}

func (w *xmlWriter) line(parts ...string) {
	if !w.trimmed {
		w.WriteString("\t\t\t\t\t"[:w.depth])
	}
	for _, part := range parts {
		w.WriteString(part)
	}
	w.WriteByte('\n')
}

func (w *xmlWriter) leaf(tag, value string) { w.line("<", tag, ">", value, "</", tag, ">") }

func (w *xmlWriter) nest(tag string, inside func()) {
	w.line("<", tag, ">")
	w.depth++
	inside()
	w.depth--
	name, _, _ := strings.Cut(tag, " ")
	w.line("</", name, ">")
}

// group is nest for an element whose own tags are trimmed away.
func (w *xmlWriter) group(tag string, inside func()) {
	if w.trimmed {
		inside()
	} else {
		w.nest(tag, inside)
	}
}

func mib(n int) string { return strconv.Itoa(n) + " MiB" }

func (h *Host) writeXML(w *xmlWriter) {
	switch {
	case h.fault == DriverMismatch:
		w.WriteString(mismatch)
		return
	case len(h.uuids) == 0:
		w.line("No devices were found")
		return
	}
	w.line(`<?xml version="1.0" ?>`)
	w.line(`<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">`)
	w.nest("nvidia_smi_log", func() {
		w.leaf("driver_version", h.spec.Driver)
		w.leaf("cuda_version", h.spec.CUDA)
		w.leaf("attached_gpus", strconv.Itoa(len(h.uuids)))
		for i := range h.uuids {
			w.nest(fmt.Sprintf(`gpu id="00000000:%02X:00.0"`, i+1), func() { h.writeCard(w, i) })
		}
	})
}

func (h *Host) writeCard(w *xmlWriter, index int) {
	card := h.spec.Cards[index]
	var procs []*process
	used, util := 0, 0
	for _, p := range h.procs {
		if slices.Contains(p.GPUs, index) {
			procs, used, util = append(procs, p), used+p.MemoryMiB, util+p.Util
		}
	}
	reading := w.leaf
	if h.lost[index] {
		procs, reading = nil, func(tag, _ string) { w.leaf(tag, "GPU is lost") }
	}
	w.leaf("product_name", card.Model)
	if card.Architecture != "" {
		w.leaf("product_architecture", card.Architecture)
	}
	w.leaf("display_active", "Disabled")
	w.group("mig_mode", func() { w.leaf("current_mig", "N/A") })
	w.group("driver_model", func() { w.leaf("current_dm", "N/A") })
	w.leaf("uuid", h.uuids[index])
	w.group("gpu_reset_status", func() { w.leaf("reset_required", "No") })
	w.nest("fb_memory_usage", func() {
		reading("total", mib(card.TotalMiB))
		reading("used", mib(min(used, card.TotalMiB)))
	})
	w.group("bar1_memory_usage", func() {
		w.leaf("total", "256 MiB")
		w.leaf("used", "2 MiB")
	})
	w.leaf("compute_mode", "Default")
	w.group("utilization", func() {
		reading("gpu_util", strconv.Itoa(min(util, 100))+" %")
		reading("encoder_util", "0 %")
		reading("decoder_util", "0 %")
	})
	if !w.trimmed {
		w.WriteString(h.spec.Filler)
	}
	w.nest("processes", func() {
		for _, p := range procs {
			w.nest("process_info", func() {
				program, _, _ := strings.Cut(p.Command, " ")
				w.leaf("gpu_instance_id", "N/A")
				w.leaf("compute_instance_id", "N/A")
				w.leaf("pid", strconv.Itoa(p.PID))
				w.leaf("type", p.Type)
				w.leaf("process_name", program)
				w.leaf("used_memory", mib(p.MemoryMiB))
			})
		}
	})
}
