package prometheus_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"gpubot/collectors/prometheus"
	"gpubot/internal/config"
	"gpubot/internal/fleet"
	"gpubot/test/testbed"
	bed "gpubot/test/testbed/prometheus"
)

// site follows a source as the engine does.
type site struct {
	*prometheus.Collector
	tracks map[string]*fleet.HostState
	hosts  map[string]*fleet.Host
}

func follow(t testing.TB, o prometheus.Options) *site {
	t.Helper()
	return &site{prometheus.New(o), map[string]*fleet.HostState{}, map[string]*fleet.Host{}}
}

// poll describes every host, on a line of its own.
func (s *site) poll(t *testing.T) string {
	policy, poll := config.Default().Policy(), &fleet.Poll{Source: fleet.Source{Kind: fleet.Prometheus}, At: time.Now(), Every: time.Minute}
	reports, err := s.Collect(t.Context())
	if err != nil {
		return err.Error()
	}
	var lines []string
	for _, r := range reports {
		if s.tracks[r.Host] == nil {
			s.tracks[r.Host] = fleet.NewHostState(r.Host)
		}
		s.tracks[r.Host].Apply(poll, r, &policy)
		h := s.tracks[r.Host].Judge(fleet.Info{}, poll.At, &policy)
		line := h.Name + ":"
		for _, g := range h.GPUs {
			line += fmt.Sprintf(" %s=%s", g.Label, g.State)
		}
		if h.Problem != nil {
			line += " (" + h.Problem.Cause + ")"
		}
		lines, s.hosts[h.Name] = append(lines, line), h
	}
	return strings.Join(lines, "\n")
}

// expect polls until the hosts' lines start as wanted, since a scrape can time out
// on a loaded machine. No poll meanwhile may show a free GPU that isn't wanted.
func (s *site) expect(t *testing.T, want ...string) {
	t.Helper()
	var got string
	defer func() {
		if t.Failed() {
			t.Logf("got:\n%s", got)
		}
	}()
	testbed.Eventually(t, strings.Join(want, "\n"), func() bool {
		if got = s.poll(t); strings.Count(got, "=free") > strings.Count(strings.Join(want, ""), "=free") {
			t.Fatalf("too many GPUs are free; want %q", want)
		}
		return slices.EqualFunc(strings.Split(got, "\n"), want, strings.HasPrefix)
	})
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

// A story has hosts of its own, which the filter picks out of one shared server.
type story struct {
	name  string
	hosts []bed.Host
	run   func(*testing.T, *bed.Server, prometheus.Options)
}

func TestARealPrometheus(t *testing.T) {
	all := slices.Concat(cardStories(), healthStories(), failureStories(), nameStories(), capturedStories())
	var hosts []bed.Host
	for _, s := range all {
		for _, h := range s.hosts {
			if h.Labels == nil {
				h.Labels = map[string]string{}
			}
			h.Labels["story"] = s.name
			hosts = append(hosts, h)
		}
	}
	server := bed.Start(t, bed.Options{Hosts: hosts, Scrape: 500 * time.Millisecond, Username: "gpubot", Password: "hush"})
	for _, s := range all {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			s.run(t, server, prometheus.Options{URL: server.URL + "/", Username: "gpubot", Password: "hush", Filter: fmt.Sprintf("{story=%q}", s.name)})
		})
	}
}

// both is the same cards behind each exporter.
func both(name string, gpus ...bed.GPU) []bed.Host {
	return []bed.Host{{Name: name + "-dcgm", GPUs: gpus}, {Name: name + "-smi", SMI: true, GPUs: slices.Clone(gpus)}}
}

func cardStories() []story {
	mig := bed.GPU{Model: "NVIDIA A100-SXM4-40GB", Slices: []bed.Slice{{ID: 13, Profile: "1g.5gb", TotalMiB: 4864, UsedMiB: 12}, {ID: 2, Profile: "3g.20gb", TotalMiB: 19968, UsedMiB: 9000}}}
	own := func() map[string]string { return map[string]string{"pod": "metrics-x7k", "namespace": "monitoring"} }
	return []story{{
		"memory decides what is free", both("a", bed.GPU{Util: 100}, bed.GPU{UsedMiB: 9863, Util: 97}),
		func(t *testing.T, server *bed.Server, o prometheus.Options) {
			s := follow(t, o)
			s.expect(t, "a-dcgm: 0=free 1=busy", "a-smi: 0=free 1=busy")
			for name, h := range s.hosts {
				g := h.GPUs[1]
				equal(t, fmt.Sprint(g.Title(), g.TotalMiB, g.UsedMiB, g.Util, g.UUID), "T4 16 GB{15360 true} {9863 true} {97 true}"+bed.UUID(name, 1))
				server.Update(t, name, func(h *bed.Host) { h.GPUs[0].UsedMiB, h.GPUs[1].UsedMiB = 300, 0 })
			}
			s.expect(t, "a-dcgm: 0=busy 1=free", "a-smi: 0=busy 1=free")
			equal(t, s.hosts["a-dcgm"].Machine.Driver+" "+s.hosts["a-smi"].Machine.CUDA, "535.104.05 13.1")
		},
	}, {
		"MIG slices stand in for their card", both("m", mig, bed.GPU{}),
		func(t *testing.T, server *bed.Server, o prometheus.Options) {
			s := follow(t, o)
			s.expect(t, "m-dcgm: 0.0=busy 0.1=free 1=free", "m-smi: 0.0=busy 0.1=free 1=free")
			equal(t, s.hosts["m-dcgm"].GPUs[1].Key, "MIG-"+bed.UUID("m-dcgm", 0)+"/13/0")
			equal(t, s.hosts["m-smi"].GPUs[1].Key, "MIG-0000000d-0000-4000-8000-000000000000")
			equal(t, s.hosts["m-smi"].GPUs[1].Title(), "A100 MIG 1g.5gb")
			server.Update(t, "m-dcgm", func(h *bed.Host) { h.GPUs[0] = bed.GPU{Omit: []string{"DCGM_FI_DEV_GPU_UTIL"}} })
			server.Update(t, "m-smi", func(h *bed.Host) {
				h.GPUs[0].Omit = []string{"nvidia_smi_mig_info", "nvidia_smi_mig_memory_total_bytes", "nvidia_smi_mig_memory_used_bytes"}
			})
			s.expect(t, "m-dcgm: 0=unknown 1=free", "m-smi: 0=unknown 1=free")
		},
	}, {
		"an empty card that is allocated is busy", []bed.Host{
			{Name: "hpc", GPUs: []bed.GPU{{Job: "4711"}, {Pod: "train-0"}, {}}},
			{Name: "kube", Labels: own(), GPUs: []bed.GPU{{Pod: "train-1"}, {}}},
		},
		func(t *testing.T, server *bed.Server, o prometheus.Options) {
			s := follow(t, o)
			s.expect(t, "hpc: 0=busy 1=busy 2=free", "kube: 0=busy 1=free")
			job, pod := s.hosts["hpc"].GPUs[0].Work(), s.hosts["kube"].GPUs[0].Work()
			equal(t, fmt.Sprintln(len(job), job[0].Job, pod[0].Name, pod[0].Owner), "1 4711 pod research/train-1 owner hidden\n")
			server.Update(t, "kube", func(h *bed.Host) { h.GPUs[0].Pod = "" })
			s.expect(t, "hpc: 0=busy 1=busy 2=free", "kube: 0=free 1=free")
		},
	}, {
		"only a fatal XID takes a card down", both("x", bed.GPU{XID: 79}, bed.GPU{XID: 13}),
		func(t *testing.T, _ *bed.Server, o prometheus.Options) {
			s := follow(t, o)
			s.expect(t, "x-dcgm: 0=down 1=free", "x-smi: 0=down 1=free")
			equal(t, s.hosts["x-smi"].GPUs[0].Reason, "its driver reported Xid 79: it fell off the bus")
		},
	}, {
		"modes and processes are read", []bed.Host{{Name: "modes", SMI: true, GPUs: []bed.GPU{{UUID: "GPU-a"}, {UUID: "GPU-b"}, {UUID: "GPU-c"}}, Extra: `
nvidia_smi_compute_mode{uuid="a"} 2
nvidia_smi_gpu_recovery_action{uuid="b"} 1
nvidia_smi_compute_mode{uuid="c"} 3
nvidia_smi_compute_app_info{uuid="c",pid="42",process_name="/opt/bin/serve --key=/x/hush"} 1
`}},
		func(t *testing.T, _ *bed.Server, o prometheus.Options) {
			s := follow(t, o)
			s.expect(t, "modes: 0=down 1=down 2=busy")
			g := s.hosts["modes"].GPUs[2]
			equal(t, fmt.Sprintln(g.Mode, g.Work()[0].Name, g.Work()[0].PID), "exclusive serve 42\n")
		},
	}}
}

// capturedStories replays the real exporter's output, where that is at hand.
func capturedStories() []story {
	text, _ := os.ReadFile(os.Getenv("GPUBOT_CAPTURES") + "/nvidia-smi/prom/nvidia_gpu_exporter.590-h100.load.prom")
	return []story{{
		"the real exporter's output is read", []bed.Host{{Name: "h100", Extra: string(text)}},
		func(t *testing.T, _ *bed.Server, o prometheus.Options) {
			testbed.Captures(t)
			s := follow(t, o)
			s.expect(t, "h100: 0=busy")
			g := s.hosts["h100"].GPUs[0]
			equal(t, fmt.Sprintln(g.Title(), g.UsedMiB.Value, g.Util.Value, len(g.Work()), g.Work()[2].Name, g.Work()[2].MemoryMiB.Value), "H100 80 GB 19818 100 3 gpu_burn 15690\n")
		},
	}}
}
