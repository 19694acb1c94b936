package simlab

import (
	"regexp"
	"slices"
	"strings"
)

const mismatch = "Failed to initialize NVML: Driver/library version mismatch\n"

// constants are pairs for a strings.Replacer, which add what nvidia-smi says the same of every simulated card.
var constants = []string{
	"<nvidia_smi_log>", `<?xml version="1.0" ?>
<!DOCTYPE nvidia_smi_log SYSTEM "nvsmi_device_v12.dtd">
<nvidia_smi_log>`,
	"<uuid>", `<display_active>Disabled</display_active>
<mig_mode>
<current_mig>N/A</current_mig>
</mig_mode>
<driver_model>
<current_dm>N/A</current_dm>
</driver_model>
<uuid>`,
	"<fb_memory_usage>", `<gpu_reset_status>
<reset_required>No</reset_required>
</gpu_reset_status>
<fb_memory_usage>`,
	"<gpu_util>", `<bar1_memory_usage>
<total>256 MiB</total>
<used>2 MiB</used>
</bar1_memory_usage>
<compute_mode>Default</compute_mode>
<utilization>
<gpu_util>`,
	"<processes>", `</utilization>
<processes>`,
	"<pid>", `<gpu_instance_id>N/A</gpu_instance_id>
<compute_instance_id>N/A</compute_instance_id>
<pid>`,
}

var (
	asPrinted = strings.NewReplacer(constants...)
	asTrimmed = strings.NewReplacer(withoutGroups(constants)...)

	// groupTag matches the tags that the probe's trimming drops.
	groupTag = regexp.MustCompile(`</?(mig_mode|driver_model|bar1_memory_usage|utilization)>\n`)
	reading  = regexp.MustCompile(`(<fb_memory_usage>\n<total>|</total>\n<used>|_util>)\d+ (?:MiB|%)`)
	listed   = regexp.MustCompile(`(?s)<process_info>.*</process_info>\n`)
)

func withoutGroups(pairs []string) []string {
	pairs = slices.Clone(pairs)
	for i := range pairs {
		pairs[i] = groupTag.ReplaceAllString(pairs[i], "")
	}
	return pairs
}

// XML returns what `nvidia-smi -q -x` would print.
func (h *Host) XML() string {
	h.mu.Lock()
	defer h.mu.Unlock()
	xml := h.Answer().XML
	switch {
	case h.fault == DriverMismatch:
		return mismatch
	case xml == "":
		return "No devices were found\n"
	}
	xml = indent(asPrinted.Replace(h.withFaultyCards(xml)))
	return strings.ReplaceAll(xml, "</utilization>\n", "</utilization>\n"+h.Filler)
}

// withFaultyCards raises the cards' health flags. It puts errors in place of the lost
// cards' readings, and lists no process on them.
func (h *Host) withFaultyCards(xml string) string {
	cards := strings.SplitAfter(xml, "</gpu>\n")
	for i, flag := range h.flags {
		if flag != "" {
			cards[i] = strings.Replace(cards[i], "<processes>", "<"+flag+">Yes</"+flag+">\n<processes>", 1)
		}
	}
	for i := range h.lost {
		cards[i] = reading.ReplaceAllString(listed.ReplaceAllString(cards[i], ""), "${1}GPU is lost")
	}
	return strings.Join(cards, "")
}

// indent lays out XML that has one element, or one of its tags, on each line.
func indent(xml string) string {
	var b strings.Builder
	depth := 0
	for line := range strings.Lines(xml) {
		if strings.HasPrefix(line, "</") {
			depth = max(depth-1, 0)
		}
		b.WriteString(strings.Repeat("\t", depth) + line)
		declaration := strings.HasPrefix(line, "<?") || strings.HasPrefix(line, "<!")
		if !declaration && !strings.Contains(line, "</") {
			depth++
		}
	}
	return b.String()
}
