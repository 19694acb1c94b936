package prometheus_test

import (
	"strings"
	"testing"
	"time"

	"gpubot/collectors/prometheus"
	bed "gpubot/test/testbed/prometheus"
)

func failureStories() []story {
	const noScrape = "(Prometheus can't scrape its GPU exporter)"
	one := func() []bed.GPU { return []bed.GPU{{}} }
	omit := func(names ...string) bed.GPU { return bed.GPU{Omit: names} }
	return []story{{
		"a failed scrape makes only its own host unknown",
		[]bed.Host{{Name: "fails", GPUs: one(), Labels: map[string]string{"instance": "127.0.0.7:9400"}}, {Name: "never", Down: true}, {Name: "works", GPUs: one()}},
		func(t *testing.T, server *bed.Server, o prometheus.Options) {
			s := follow(t, o)
			s.expect(t, "fails: 0=free", "never: "+noScrape, "works: 0=free")
			server.Update(t, "fails", func(h *bed.Host) { h.Down = true })
			s.expect(t, "fails: 0=unknown "+noScrape, "never: "+noScrape, "works: 0=free")
			follow(t, o).expect(t, "fails: "+noScrape, "never: "+noScrape, "works: 0=free")
			server.Update(t, "fails", func(h *bed.Host) { h.Down = false })
			s.expect(t, "fails: 0=free", "never: "+noScrape, "works: 0=free")
		},
	}, {
		"a sample that Prometheus still serves can be too old",
		[]bed.Host{
			{Name: "old-dcgm", GPUs: one(), SampledAt: time.Now().Add(-40 * time.Second)},
			{Name: "old-run", SMI: true, GPUs: one(), Extra: "nvidia_smi_last_collect_success_timestamp_seconds 1e9\n"},
			{Name: "old-smi", SMI: true, GPUs: one(), SampledAt: time.Now().Add(-40 * time.Second)},
		},
		func(t *testing.T, _ *bed.Server, o prometheus.Options) {
			const old = ": (its latest sample in Prometheus is "
			o.MaxAge = time.Hour
			follow(t, o).expect(t, "old-dcgm: 0=free", "old-run"+old, "old-smi: 0=free")
			o.MaxAge = 30 * time.Second
			follow(t, o).expect(t, "old-dcgm"+old, "old-run"+old, "old-smi"+old)
		},
	}, {
		"a card with partial series is unknown",
		[]bed.Host{
			{Name: "p-dcgm", GPUs: []bed.GPU{omit("DCGM_FI_DEV_FB_USED"), omit("DCGM_FI_DEV_FB_FREE"), {UsedMiB: 2147483634}, omit("DCGM_FI_DEV_FB_RESERVED")}},
			{
				Name: "p-smi", SMI: true, Extra: `nvidia_smi_memory_used_bytes{uuid="b"} NaN` + "\n",
				GPUs: []bed.GPU{omit("nvidia_smi_memory_used_bytes"), {UUID: "GPU-b", Omit: []string{"nvidia_smi_memory_used_bytes"}}, omit("nvidia_smi_gpu_info")},
			},
		},
		func(t *testing.T, _ *bed.Server, o prometheus.Options) {
			follow(t, o).expect(t, "p-dcgm: 0=unknown 1=unknown 2=unknown 3=free", "p-smi: ?=unknown 0=unknown 1=unknown")
		},
	}, {
		"a card whose series end is unknown until it is replaced", both("v", bed.GPU{}, bed.GPU{}),
		func(t *testing.T, server *bed.Server, o prometheus.Options) {
			s := follow(t, o)
			update := func(change func(*bed.Host)) {
				server.Update(t, "v-dcgm", change)
				server.Update(t, "v-smi", change)
			}
			s.expect(t, "v-dcgm: 0=free 1=free", "v-smi: 0=free 1=free")
			update(func(h *bed.Host) { h.GPUs[0].Gone = true })
			s.expect(t, "v-dcgm: 0=unknown 1=free", "v-smi: 0=unknown 1=free")
			update(func(h *bed.Host) { h.GPUs[0] = bed.GPU{UUID: "GPU-new"} })
			s.expect(t, "v-dcgm: 0=free 1=free", "v-smi: 0=free 1=free")
			equal(t, len(s.hosts["v-dcgm"].GPUs)+len(s.hosts["v-smi"].GPUs), 4)
		},
	}, {
		"an exporter that can't run nvidia-smi vouches for nothing",
		[]bed.Host{{Name: "cached", SMI: true, GPUs: one(), Extra: "nvidia_smi_last_collect_success 0\n"}, {Name: "empty", Extra: "nvidia_smi_command_exit_code 9\n"}},
		func(t *testing.T, _ *bed.Server, o prometheus.Options) {
			follow(t, o).expect(t, "cached: (its GPU exporter can't run nvidia-smi)", "empty: (its GPU exporter can't run nvidia-smi)")
		},
	}, {
		"the server's refusals say what to fix", nil,
		func(t *testing.T, _ *bed.Server, o prometheus.Options) {
			for want, change := range map[string]func(*prometheus.Options){
				"no recent series":                   func(*prometheus.Options) {},
				"(HTTP 401). Check prometheus.token": func(o *prometheus.Options) { o.Password = "hush-wrong" },
				"HTTP 404. Check prometheus.url":     func(o *prometheus.Options) { o.URL += "api" },
				"can't run the query (invalid param": func(o *prometheus.Options) { o.Filter = `job=~"("` },
			} {
				changed := o
				change(&changed)
				if got := follow(t, changed).poll(t); !strings.Contains(got, want) || strings.Contains(got, "hush") {
					t.Errorf("got %q, want %q", got, want)
				}
			}
		},
	}}
}

func nameStories() []story {
	at := func(name, instance, node string, gpu bed.GPU) bed.Host {
		return bed.Host{Name: name, SMI: strings.HasSuffix(name, "smi"), GPUs: []bed.GPU{gpu}, Labels: map[string]string{"instance": instance, "node": node}}
	}
	return []story{{
		"hosts get the names that people use",
		[]bed.Host{
			at("container", "rarity.example.org:9400", "n1", bed.GPU{}), at("snips", "127.0.0.3:9400", "", bed.GPU{}),
			at("east", "gpu.east.example.org:9400", "n3", bed.GPU{}), at("west", "gpu.west.example.org:9400", "n4", bed.GPU{}),
		},
		func(t *testing.T, _ *bed.Server, o prometheus.Options) {
			follow(t, o).expect(t, "gpu.east.example.org: 0=free", "gpu.west.example.org: 0=free", "rarity: 0=free", "snips: 0=free")
			o.FullNames = true
			follow(t, o).expect(t, "gpu.east.example.org: 0=free", "gpu.west.example.org: 0=free", "rarity.example.org: 0=free", "snips: 0=free")
			o.HostLabel = "node"
			follow(t, o).expect(t, "n1: 0=free", "n3: 0=free", "n4: 0=free", "snips: 0=free")
		},
	}, {
		"two exporters share a host but two machines don't",
		[]bed.Host{
			at("one-dcgm", "one:9400", "", bed.GPU{UUID: "GPU-1"}), at("one-smi", "one:9835", "", bed.GPU{UUID: "GPU-1", UsedMiB: 5000}),
			at("tunnel-a", "gateway:9001", "", bed.GPU{}), at("tunnel-b", "gateway:9002", "", bed.GPU{}),
		},
		func(t *testing.T, _ *bed.Server, o prometheus.Options) {
			s := follow(t, o)
			s.expect(t, "gateway: (the series of more than one machine have this name)", "one: 0=busy")
			equal(t, len(s.hosts["one"].GPUs), 1)
		},
	}}
}
