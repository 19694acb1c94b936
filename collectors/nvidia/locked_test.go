package nvidia

import (
	"os"
	"strings"
	"testing"

	"gpubot/collectors/probe"
	"gpubot/internal/fleet"
	"gpubot/test/testbed/sshd"
)

func TestAKeyLockedToAnyReleasesProbeKeepsPolling(t *testing.T) {
	for _, key := range []struct {
		name, options string
		outdated      bool
	}{
		{"open", "", false},
		{"locked to this probe", probe.ForcedCommand(), false},
		{"locked to the first release's", sshd.ReleasedKeyOptions(), true},
	} {
		t.Run(key.name, func(t *testing.T) {
			server := serve(t, sshd.Options{KeyOptions: key.options, Accounts: []sshd.Account{{Name: "ada", UID: 2345}}})
			job := server.Spawn("ada", "python", "train.py")
			xml := testXML(2, busyCard(0, job.PID, "python"), testCard{n: 1})
			if err := os.WriteFile(server.Bin+"/nvidia-smi", []byte(printing(xml)), 0o755); err != nil {
				t.Fatal(err)
			}
			m := collect(t, newCollector(dial(t, server)))
			wantStates(t, m, "0:busy 1:free")
			p := m.Cards[0].Processes[0]
			if p.Owner != (fleet.Owner{Login: "ada"}) || p.Name != "python train.py" || p.Start == 0 || !p.CPUSeconds.Known {
				t.Errorf("the process is %+v", p)
			}
			if m.ProbeOutdated != key.outdated || len(m.Warnings) > 0 {
				t.Errorf("outdated: %v, warnings: %q", m.ProbeOutdated, m.Warnings)
			}
		})
	}
}

func TestTrimmingKeepsWhatSpeaksOfACardsHealth(t *testing.T) {
	var extra string
	for tag := range strings.FieldsSeq(`remapped_rows remapped_row_pending remapped_row_failure remapped_row_unc
		retired_pages double_bit_retirement multiple_single_bit_retirement retired_count pending_blacklist pending_retirement
		ecc_errors volatile aggregate single_bit double_bit sram_uncorrectable sram_uncorrectable_parity dram_uncorrectable
		sram_threshold_exceeded channel_repair_pending tpc_repair_pending unrepairable_memory current_ecc pending_ecc
		gpu_reset_status reset_required drain_and_reset_recommended gpu_recovery_action pending_mig
		fabric state status health summary bandwidth route_recovery_in_progress route_unhealthy access_timeout_recovery
		incorrect_configuration partition_assigned vgpu_software_licensed_product license_status virtualization_mode
		conf_compute_protected_memory_usage cc_protected_memory_usage cc_gpus_ready_state addressing_mode c2c_mode minor_number`) {
		extra += "<" + tag + ">\n<" + tag + ">1</" + tag + ">\n</" + tag + ">\n"
	}
	h := newHost(t)
	h.cards(testCard{extra: "\n" + extra + "<fan_speed>30 %</fan_speed>"})
	h.machine()
	sent := string(h.last.Stdout)
	for line := range strings.Lines(extra) {
		if !strings.Contains(sent, "\n"+line) {
			t.Errorf("%q was dropped", line)
		}
	}
	if strings.Contains(sent, "fan_speed") {
		t.Error("nothing was dropped")
	}
}
