package nvidia

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"gpubot/collectors/probe"
	"gpubot/internal/fleet"
	"gpubot/test/testbed"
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

// startTree runs a bash script under another name, and returns the two PIDs that it prints.
// Its processes should read descriptor 3, which ends with the test.
func startTree(t *testing.T, name, script string) (first, second int) {
	cmd := &exec.Cmd{Path: testbed.Program(t, "bash"), Args: []string{name, "-c", "exec 3<&0; " + script}}
	in, _ := cmd.StdinPipe()
	out, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { in.Close(); _ = cmd.Wait() })
	if _, err := fmt.Fscan(out, &first, &second); err != nil {
		t.Fatal(err)
	}
	return first, second
}

func TestJobsAndZombiesAreReadFromTheRealKernel(t *testing.T) {
	const two = `bash -c 'echo $$; read -r <&3' a & bash -c 'echo $$; read -r <&3' b & wait`
	ranks := strings.ReplaceAll(two, "bash", testbed.Program(t, "setsid")+" bash")
	var cards []testCard
	for _, tree := range [][2]string{
		{"torchrun", ranks}, {"bash", two},
		{"bash", `(until read -r name </proc/$$/comm && [ $name = cat ]; do sleep 0.1; done) & echo $! $$; exec cat`},
	} {
		first, second := startTree(t, tree[0], tree[1])
		cards = append(cards, busyCard(len(cards), first, "bash"), busyCard(len(cards)+1, second, "bash"))
	}
	smi := map[string]string{"nvidia-smi": printing(testXML(len(cards), cards...))}
	for name, options := range map[string]string{"this probe": probe.ForcedCommand(), "the first release's": sshd.ReleasedKeyOptions()} {
		c := newCollector(dial(t, serve(t, sshd.Options{KeyOptions: options, Programs: smi})))
		var m *fleet.Machine
		testbed.Eventually(t, "a zombie, by "+name, func() bool {
			m = collect(t, c)
			return m.Cards[4].Processes[0].State == fleet.Zombie
		})
		together := func(i int) bool {
			family := m.Cards[i].Processes[0].Family
			return family != "" && family == m.Cards[i+1].Processes[0].Family
		}
		if !together(0) || together(2) != m.ProbeOutdated || m.Cards[5].Processes[0].State != "" {
			t.Errorf("%s read %+v", name, m.Cards)
		}
	}
}
