package simlab_test

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"go.uber.org/goleak"

	"gpubot/collectors/nvidia"
	"gpubot/collectors/probe"
	"gpubot/collectors/remote"
	"gpubot/internal/fleet"
	"gpubot/internal/sim"
	"gpubot/test/testbed"
	"gpubot/test/testbed/simlab"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

type served struct {
	t      testing.TB
	config string
	pool   *remote.Pool
}

func serve(t testing.TB, lab *simlab.Lab) served {
	t.Setenv("HOME", t.TempDir())
	t.Setenv("SSH_AUTH_SOCK", "")
	config, stop, err := lab.Serve(filepath.Join(t.TempDir(), "a lab"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	pool, err := remote.NewPool(remote.Options{ConfigFile: config})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { pool.Close() })
	return served{t, config, pool}
}

// read waits for an answer, since the first poll after a fault may meet a dead connection.
func (s served) read(host string) (m *fleet.Machine) {
	s.t.Helper()
	testbed.Eventually(s.t, host+" to answer", func() bool {
		ctx, cancel := context.WithTimeout(s.t.Context(), 5*time.Second)
		defer cancel()
		reports, err := probe.New(host, s.pool.Runner(host), &nvidia.Reader{}).Collect(ctx)
		if err == nil {
			m = reports[0].Machine
		}
		return err == nil
	})
	return m
}

func TestTheRealCollectorReadsBackWhatTheLabHolds(t *testing.T) {
	var elapsed atomic.Int64
	lab := simlab.FirstSite(func() time.Time { return time.Unix(1e9+elapsed.Load(), 0) })
	s, host := serve(t, lab), lab.Host("thunderlane")
	host.Start(sim.Proc{PID: 34931, Login: "ada", Command: "python train.py --token x", GPUs: []int{1, 2}, MemoryMiB: 9863, Util: 80, CPU: 2})
	host.Prove("bo", "abcd1234")
	elapsed.Add(60)
	host.SetLoad(34931, 40, 0.5)
	elapsed.Add(60)

	m := s.read("thunderlane")
	want := fleet.Card{
		Index: 2, UUID: host.UUIDs()[2], Model: "Tesla T4", TotalMiB: fleet.Some(15109), UsedMiB: fleet.Some(9863),
		Util: fleet.Some(40), Encoder: fleet.Some(0), Decoder: fleet.Some(0), Listed: true, Vendor: fleet.NVIDIA,
		MemoryUtil: fleet.Some(20), TemperatureC: fleet.Some(48), PowerW: fleet.Some(105.0), PowerLimitW: fleet.Some(250.0),
		Processes: []fleet.Process{{
			PID: 34931, Start: 30 * 24 * 360000, Type: "C", Program: "python", Path: "python", Name: "python train.py", MemoryMiB: fleet.Some(9863),
			CPUSeconds: fleet.Some(150.0), Age: 2 * time.Minute, Owner: fleet.Owner{Login: "ada"},
		}},
	}
	if diff := cmp.Diff(want, m.Cards[2], cmpopts.IgnoreFields(fleet.Process{}, "Command")); diff != "" {
		t.Error(diff)
	}
	if m.Driver != "450.51.06" || m.CUDA != "11.0" || len(m.Toolkits) != 2 || len(m.Warnings) > 0 || host.Probes() != 1 ||
		!cmp.Equal(m.Proofs, []fleet.Proof{{Login: "bo", Code: "abcd1234"}}) {
		t.Errorf("machine: %+v", m)
	}
	for _, h := range lab.Hosts() {
		if got := len(s.read(h.Name()).Cards); got != len(h.UUIDs()) {
			t.Errorf("%s has %d cards", h.Name(), got)
		}
	}

	host.LoseCard(0)
	if !host.Kill(34931) || host.Kill(34931) || len(host.Procs()) > 0 {
		t.Error("the process didn't end once")
	}
	if cards := s.read("thunderlane").Cards; cards[0].Fault == "" || len(cards[2].Processes) > 0 {
		t.Errorf("cards: %+v", cards)
	}
	host.Reboot()
	if after := s.read("thunderlane"); after.Boot == m.Boot || after.Cards[0].Fault != "" || len(after.Proofs) > 0 {
		t.Errorf("after a reboot: %+v", after)
	}
}

func TestEachFaultLooksLikeTheRealThingAndEnds(t *testing.T) {
	lab := simlab.FirstSite(time.Now)
	s, host := serve(t, lab), lab.Host("rarity")
	for fault, want := range map[simlab.Fault]string{
		simlab.Refuses: "refused", simlab.Streams: "16 MiB", simlab.DriverMismatch: "mismatch", simlab.NoNvidiaSMI: "wasn't found", simlab.DriverHung: "hung",
		simlab.HangsHandshake: "", simlab.HangsOutput: "", simlab.Vanishes: "", // These only run out the clock.
	} {
		timeout := time.Minute
		if want == "" {
			timeout = 200 * time.Millisecond
		}
		if err := host.SetFault(fault); err != nil {
			t.Fatal(err)
		}
		testbed.Eventually(t, "a failure with "+want, func() bool {
			ctx, cancel := context.WithTimeout(t.Context(), timeout)
			defer cancel()
			_, err := probe.New("rarity", s.pool.Runner("rarity"), &nvidia.Reader{}).Collect(ctx)
			if err == nil {
				t.Fatalf("fault %d went unnoticed", fault)
			}
			return strings.Contains(err.Error(), want) && (want != "" || ctx.Err() != nil)
		})
		if err := host.SetFault(simlab.NoFault); err != nil {
			t.Fatal(err)
		}
		s.read("rarity")
	}
}

func TestFullSizeXMLReadsTheSameThroughTheRealProbe(t *testing.T) {
	lab := simlab.NewLab(time.Now)
	host := lab.Add(sim.HostSpec{Name: "big", Cards: sim.Cards(8, sim.CardSpec{Model: "NVIDIA H100", TotalMiB: 81559})})
	host.Filler = simlab.Filler
	host.Start(sim.Proc{PID: 9999999, Command: "python", GPUs: []int{3}, MemoryMiB: 500})
	if size := len(host.XML()); size < 220e3 || size > 240e3 {
		t.Errorf("the XML has %d bytes", size)
	}
	s, dir := serve(t, lab), t.TempDir()
	if err := os.WriteFile(dir+"/nvidia-smi", []byte("#!/bin/sh\ncat <<'END'\n"+host.XML()+"END\n"), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir+":"+os.Getenv("PATH"))
	t.Setenv("TMPDIR", dir)
	if diff := cmp.Diff(s.read("localhost").Cards, s.read("big").Cards); diff != "" {
		t.Error(diff)
	}
	sent := func(host string) float64 {
		runner := &metered{Runner: s.pool.Runner(host)}
		if _, err := probe.New(host, runner, &nvidia.Reader{}).Collect(t.Context()); err != nil {
			t.Fatal(err)
		}
		return float64(runner.bytes)
	}
	if ratio := sent("big") / sent("localhost"); ratio < 0.9 || ratio > 1.1 {
		t.Errorf("the simulation sends %.2f times as much as the probe", ratio)
	}
}

// metered counts the bytes of output.
type metered struct {
	remote.Runner
	bytes int
}

func (m *metered) Run(ctx context.Context, script string) (remote.Output, error) {
	out, err := m.Runner.Run(ctx, script)
	m.bytes += len(out.Stdout)
	return out, err
}

func TestOpenSSHGetsInOnlyWithTheLabsKey(t *testing.T) {
	ssh := testbed.Program(t, "ssh")
	s, other := serve(t, simlab.FirstSite(time.Now)), serve(t, simlab.NewLab(time.Now))
	login := func() (string, int) {
		out, err := exec.Command(ssh, "-F", s.config, "-o", "BatchMode=yes", "rarity", "true").CombinedOutput()
		exit, ok := errors.AsType[*exec.ExitError](err)
		if !ok {
			t.Fatal(err)
		}
		return string(out), exit.ExitCode()
	}
	if out, status := login(); status != 127 || !strings.Contains(out, "only answers") {
		t.Errorf("with the key: status %d, %s", status, out)
	}
	if err := os.Rename(filepath.Dir(other.config)+"/id_ed25519", filepath.Dir(s.config)+"/id_ed25519"); err != nil {
		t.Fatal(err)
	}
	if out, status := login(); status != 255 || !strings.Contains(out, "Permission denied") {
		t.Errorf("with another key: status %d, %s", status, out)
	}
}
