package nvidia

import (
	"strings"
	"testing"

	"gpubot/internal/fleet"
)

// in is an element, laid out as nvidia-smi does, so that the probe's trimming applies to it.
func in(tag string, content ...string) string {
	inner := strings.Join(content, "")
	if strings.HasPrefix(inner, "<") {
		inner = "\n" + inner
	}
	return "<" + tag + ">" + inner + "</" + tag + ">\n"
}

// wantVerdict checks the start of the first GPU's state and reason, written like "down: needs a reset".
func wantVerdict(t *testing.T, m *fleet.Machine, want string) {
	t.Helper()
	g := judge(m)[0]
	if got := string(g.State) + ": " + g.Reason; !strings.HasPrefix(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestACardIsDownWhileCUDACannotStartOrItsMemoryCannotBeTrusted(t *testing.T) {
	rows := func(pending, failure string) string {
		return in("remapped_rows", in("remapped_row_unc", "3"), in("remapped_row_pending", pending), in("remapped_row_failure", failure))
	}
	ecc := func(period string, counts ...string) string { return in("ecc_errors", in(period, counts...)) }
	bits := func(kind string) string { return in(kind, in("device_memory", "2"), in("total", "2")) }
	fabric := func(state, status string, more ...string) string {
		return in("fabric", in("state", state), in("status", status), strings.Join(more, ""))
	}
	license := func(status string) string { return in("vgpu_software_licensed_product", in("license_status", status)) }
	const uncorrected = "down: has had an uncorrectable memory error"
	for name, c := range map[string]struct{ xml, want string }{
		"a row to remap":        {rows("Yes", "No"), "down: needs a reset to set faulty memory aside"},
		"a failed remap":        {rows("No", "Yes"), "down: has faulty memory that can't be repaired"},
		"both":                  {rows("Yes", "Yes"), "down: has faulty memory that can't be repaired"},
		"a page to retire":      {in("retired_pages", in("pending_retirement", "Yes")), "down: needs a reset to set faulty memory aside"},
		"a page to blacklist":   {in("retired_pages", in("pending_blacklist", "Yes")), "down: needs a reset to set faulty memory aside"},
		"a channel to repair":   {in("channel_repair_pending", "Yes"), "down: needs a reset to finish a repair"},
		"a TPC to repair":       {in("tpc_repair_pending", "Yes"), "down: needs a reset to finish a repair"},
		"unrepairable":          {in("unrepairable_memory", "Yes"), "down: has faulty memory that can't be repaired"},
		"worn SRAM":             {ecc("aggregate", in("sram_threshold_exceeded", "Yes")), "down: has had too many errors in its on-chip memory"},
		"a double-bit error":    {ecc("volatile", bits("double_bit")), uncorrected},
		"a DRAM error":          {ecc("volatile", in("dram_uncorrectable", "1")), uncorrected},
		"an SRAM error":         {ecc("volatile", in("sram_uncorrectable_parity", "1")), uncorrected},
		"no fabric manager":     {fabric("In Progress", "N/A"), "down: hasn't joined its NVLink fabric"},
		"fabric not started":    {fabric("Not Started", "N/A"), "down: hasn't joined its NVLink fabric"},
		"refused by the fabric": {fabric("Completed", "Insufficient Resources"), "down: hasn't joined its NVLink fabric"},
		"a drain is advised":    {in("drain_and_reset_recommended", "Yes"), "down: needs a reset"},
		"recovery by a reset":   {in("gpu_recovery_action", "Reset"), "down: needs a reset"},
		"recovery by a drain":   {in("gpu_recovery_action", "Drain P2P"), "down: needs a reset"},
		"IMEX":                  {in("gpu_recovery_action", "Recover IMEX Domain"), "down: needs its IMEX domain"},
		"restricted":            {license("Unlicensed (Restricted)"), "down: has no vGPU license"},
		"unlicensed":            {license("Unlicensed"), "down: has no vGPU license"},
		"a hypervisor's":        {in("gpu_virtualization_mode", in("virtualization_mode", "Host VGPU")), "down: serves only virtual machines"},
		"lost, with odd flags":  {rows("No", "Yes") + in("gpu_temp", "GPU is lost"), "down: fell off the bus"},

		"rows remapped":       {rows("No", "No"), "free"},
		"pages retired":       {in("retired_pages", in("double_bit_retirement", in("retired_count", "2")), in("pending_retirement", "No")), "free"},
		"old errors":          {ecc("volatile", in("dram_uncorrectable", "0")) + ecc("aggregate", in("dram_uncorrectable", "8"), bits("double_bit")), "free"},
		"corrected errors":    {ecc("volatile", bits("single_bit"), in("dram_correctable", "90")), "free"},
		"an error, remapped":  {ecc("volatile", in("dram_uncorrectable", "1")) + rows("No", "No"), "free"},
		"an error, cleared":   {in("gpu_recovery_action", "None") + ecc("volatile", in("sram_uncorrectable", "1")), "free"},
		"an error, contained": {in("drain_and_reset_recommended", "No") + ecc("volatile", in("dram_uncorrectable", "1")), "free"},
		"no fabric":           {fabric("N/A", "N/A"), "free"},
		"a slow fabric":       {fabric("Completed", "Success", in("health", in("summary", "Limited Capacity"))), "free"},
		"another's state":     {in("power_smoothing", in("state", "In Progress")), "free"},
		"a grace period":      {license("Unlicensed (Unrestricted)"), "free"},
		"licensed":            {license("Licensed (Expiry: 2031-1-1 0:0:0 GMT)") + in("virtualization_mode", "VGPU"), "free"},
		"modes to come":       {in("pending_mig", "Enabled") + in("pending_ecc", "Disabled"), "free"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			h.cards(testCard{extra: c.xml}, testCard{n: 1})
			m := h.machine()
			wantVerdict(t, m, c.want)
			if neighbour := judge(m)[1]; neighbour.State != fleet.Free {
				t.Errorf("its neighbour is %s: %s", neighbour.State, neighbour.Reason)
			}
		})
	}
}

func TestACardsFaultTakesDownAllItsSlicesUntilItIsMended(t *testing.T) {
	h, faulty := newHost(t), migCard()
	faulty.extra += "\n" + in("unrepairable_memory", "Yes")
	h.cards(faulty)
	wantStates(t, h.machine(), "0.0:down 0.1:down 0.2:down")
	h.cards(migCard())
	wantStates(t, h.machine(), "0.0:busy 0.1:busy 0.2:free")
}
