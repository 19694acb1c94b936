package fleet_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gpubot/internal/fleet"
	"gpubot/internal/selector"
)

func emptyCard(model string, mib int) fleet.Card {
	return edited(t4(0), func(c *fleet.Card) { c.Model, c.TotalMiB = model, fleet.Some(mib) })
}

func namedHost(t testing.TB, info fleet.Info, cards ...fleet.Card) *fleet.Host {
	r := newRig(t, cards...)
	r.track.Name = info.Name
	return r.track.Judge(info, r.now, &r.policy)
}

// mixedLab has hosts of every kind that a selector tells apart.
func mixedLab(t testing.TB) []*fleet.Host {
	exclusive := edited(t4(900), func(c *fleet.Card) { c.Mode = fleet.Exclusive })
	a100 := emptyCard("NVIDIA A100-SXM4-40GB", 40536)
	hosts := []*fleet.Host{
		namedHost(t, fleet.Info{Name: "rarity", Login: "ssh rarity", Tags: []string{"Speech"}, Toolkits: map[string]string{"11": "module load cuda/11"}},
			emptyCard("Tesla V100-PCIE-16GB", 16160)),
		namedHost(t, fleet.Info{Name: "thunderlane", Login: "ssh thunderlane"}, t4(0), t4(0), t4(6000), t4(9000), exclusive),
		namedHost(t, fleet.Info{Name: "compute-117"}, emptyCard("TITAN V", 12066), emptyCard("Tesla V100S-PCIE-32GB", 32510)),
		namedHost(t, fleet.Info{Name: "compute-123"}, a100, a100),
		namedHost(t, fleet.Info{Name: "Desk.example.org"}, emptyCard("NVIDIA GeForce RTX 3090", 24576), emptyCard("NVIDIA T400", 2048), emptyCard("NVIDIA A10", 23028)),
		namedHost(t, fleet.Info{Name: "fancypants"}),
	}
	hosts[1].Machine.Toolkits, hosts[3].Machine.Toolkits = []string{"11.2", "11.10", "12.4"}, []string{"12.1"}

	r := newRig(t)
	r.track.Name = "hawk1"
	r.report(fleet.Slurm, pollEvery, fleet.Report{Node: &fleet.Node{
		Cluster: &fleet.Cluster{Kind: fleet.Slurm, Name: "hawk"}, Partitions: []string{"gpu", "gpu_v100", "shared"},
		Pools: []fleet.Pool{{Type: "rtx2080ti", Total: 1}},
	}})
	return append(hosts, r.host())
}

func mustSelect(t testing.TB, text string, hosts []*fleet.Host) *selector.Selector {
	t.Helper()
	s, err := selector.Parse(text, hosts)
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return &s
}

// usable names what a selector finds, best host first.
func usable(s *selector.Selector, hosts []*fleet.Host) (names []string) {
	for _, m := range s.Find(hosts, s.Usable) {
		names = append(names, fleet.Name(m.GPUs))
	}
	return names
}

func TestEachSelectorIsReadBackAndFindsItsGPUs(t *testing.T) {
	hosts := mixedLab(t)
	const pairs = "Desk.example.org:0,1,2 compute-117:0,1 compute-123:0,1 thunderlane:0,1"
	// Each key holds spellings of one selector.
	for texts, want := range map[string][2]string{
		"rarity|RARITY|rarity.example.org|a gpu on rarity, please": {"1 GPU on rarity", "rarity:0"},

		"rarity:0|rarity:gpu0":        {"rarity:0", "rarity:0"},
		"desk:1":                      {"Desk.example.org:1", "Desk.example.org:1"},
		"thunderlane:0,1":             {"2 GPUs on thunderlane:0 or thunderlane:1", "thunderlane:0,1"},
		"thunderlane:1,2":             {"2 GPUs on thunderlane:1 or thunderlane:2", ""},
		"rarity thunderlane":          {"1 GPU on rarity or thunderlane", "rarity:0 thunderlane:0,1"},
		"compute-*":                   {"1 GPU on compute-*", "compute-117:0,1 compute-123:0,1"},
		"compute-[100-120]":           {"1 GPU on compute-117", "compute-117:0,1"},
		"speech":                      {"1 GPU on speech", "rarity:0"},
		"gpu_v100":                    {"1 GPU on gpu_v100", "hawk1:#1"},
		"hawk":                        {"1 GPU on hawk", "hawk1:#1"},
		"gpu":                         {"1 GPU on gpu", "hawk1:#1"},
		"fancypants":                  {"1 GPU on fancypants", ""},
		"2|2x|2 gpus|2 gpu|x2|2 2x":   {"2 GPUs", pairs},
		"64":                          {"64 GPUs", ""},
		"2 thunderlane|Thunderlane 2": {"2 GPUs on thunderlane", "thunderlane:0,1"},
		"v100|V100":                   {"1 V100 GPU", "compute-117:1 rarity:0"},
		"v100s":                       {"1 V100S GPU", "compute-117:1"},
		"3090":                        {"1 3090 GPU", "Desk.example.org:0"},
		"rtx 3090":                    {"1 RTX 3090 GPU", "Desk.example.org:0"},
		"2080":                        {"1 2080 GPU", "hawk1:#1"},
		"titan":                       {"1 TITAN GPU", "compute-117:0"},
		"2xa100|2×A100|a100 2":        {"2 A100 GPUs", "compute-123:0,1"},
		"a10":                         {"1 A10 GPU", "Desk.example.org:2"},
		"t4":                          {"1 T4 GPU", "thunderlane:0,1"},
		"t4 a10|t4 or a10":            {"1 T4/A10 GPU", "Desk.example.org:2 thunderlane:0,1"},
		"h100":                        {"1 H100 GPU", ""},
		"16gb t4|t4 16 GB":            {"1 T4 GPU with 16 GB or more", "thunderlane:0,1"},
		"17gb t4":                     {"1 T4 GPU with 17 GB or more", ""},
		"24 GB|24gb|24576mb|24g 40g":  {"1 GPU with 24 GB or more", "Desk.example.org:0,2 compute-117:1 compute-123:0,1"},
		"40g":                         {"1 GPU with 40 GB or more", "compute-123:0,1"},
		"cuda11|CUDA 11":              {"1 GPU with CUDA 11", "rarity:0 thunderlane:0,1"},
		"cuda12.4":                    {"1 GPU with CUDA 12.4", "thunderlane:0,1"},
		"cuda11.1":                    {"1 GPU with CUDA 11.1", ""},
		"cuda12.4 cuda12.1":           {"1 GPU with CUDA 12.4 or 12.1", "compute-123:0,1 thunderlane:0,1"},
		"8gb shared t4|shared t4 8g":  {"1 T4 GPU with 8 GB to spare", "thunderlane:0,1,2"},
		"shared t4":                   {"1 T4 GPU with 1 GB to spare", "thunderlane:0,1,2,3"},
		"v100 32gb compute-*":         {"1 V100 GPU with 32 GB or more on compute-*", "compute-117:1"},
	} {
		for text := range strings.SplitSeq(texts, "|") {
			s := mustSelect(t, text, hosts)
			if got := [2]string{s.String(), strings.Join(slices.Sorted(slices.Values(usable(s, hosts))), " ")}; got != want {
				t.Errorf("%q: got %q, want %q", text, got, want)
			}
		}
	}
}

func TestABadSelectorSaysWhatToTypeInstead(t *testing.T) {
	hosts := mixedLab(t)
	for text, want := range map[string]string{
		"rarty":         "Did you mean rarity?",
		"thunder:0":     "Did you mean thunderlane?",
		"shraed":        "Did you mean shared?",
		"titna":         "Did you mean titan?",
		"xylophone":     "Try a host (rarity, thunderlane,",
		"node*":         `no host matches "node*"`,
		"node[1-3]":     `no host matches "node[1-3]"`,
		"rarity:1":      "rarity has no GPU 1, only GPU 0",
		"fancypants:0":  "fancypants has no GPU",
		"0":             "from 1 to 64, not 0",
		"65x":           "from 1 to 64, not 65",
		"80":            "for memory, write 80gb",
		"2 16":          "memory needs its unit, as in 16gb",
		"0gb":           "no memory at all",
		"cuda":          "as in cuda12",
		"<!channel> @a": `"<!channel>"`,

		strings.Repeat("é", 1001): "has 1001 characters, and the limit is 1000",
	} {
		if _, err := selector.Parse(text, hosts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", text, err, want)
		}
	}
	if s := mustSelect(t, fmt.Sprintf("%1000s", "2×t4"), hosts); s.Count != 2 {
		t.Errorf("a selector at the limit: %v", s)
	}
}

func TestAModelIsKnownFromTheLastGoodPoll(t *testing.T) {
	r := newRig(t, emptyCard("NVIDIA Madeup Z9", 8192))
	r.fail(pollEvery)
	hosts := []*fleet.Host{r.host()}
	if s := mustSelect(t, "madeup z9 8gb", hosts); len(s.Find(hosts, selector.AnyState)) != 1 || len(usable(s, hosts)) > 0 {
		t.Errorf("%v finds %v", s, usable(s, hosts))
	}
}

func TestBestFirstIsSpeedThenGenerationThenMemory(t *testing.T) {
	host := func(name string, speed float64, card fleet.Card) *fleet.Host {
		return namedHost(t, fleet.Info{Name: name, Speed: speed}, card)
	}
	best := []*fleet.Host{
		host("fast", 2.3, emptyCard("Tesla K80", 11441)),
		host("named", 0, edited(emptyCard("Graphics Device", 8192), func(c *fleet.Card) { c.Architecture = "Blackwell" })),
		host("hopper", 0, emptyCard("NVIDIA H100 80GB HBM3", 81559)),
		host("ada", 1, emptyCard("NVIDIA RTX 4000 SFF Ada Generation", 20475)),
		host("large", 0, emptyCard("NVIDIA RTX A6000", 49140)),
		host("small", 0, emptyCard("NVIDIA GeForce RTX 3090", 24576)),
		host("turing", 0, emptyCard("Quadro RTX 3000", 30000)),
		host("volta", 0, emptyCard("Tesla V100S-PCIE-32GB", 32510)),
		host("pascal", 0, emptyCard("TITAN X (Pascal)", 12196)),
		host("maxwell", 0, emptyCard("Tesla M40 24GB", 22945)),
		host("slow", 0.5, emptyCard("NVIDIA B200", 183359)),
		host("used", 9, t4(900)),
	}
	hosts := slices.Clone(best)
	slices.Reverse(hosts)
	var want []string
	for _, h := range best {
		want = append(want, h.Name+":0")
	}
	if diff := cmp.Diff(want, usable(mustSelect(t, "shared", hosts), hosts)); diff != "" {
		t.Error(diff)
	}
}

func TestTheNearestThingGivesUpAsLittleAsItCan(t *testing.T) {
	hosts := mixedLab(t)
	for text, want := range map[string]string{
		"4 t4": "thunderlane:0,1", "a10 rarity": "Desk.example.org:2", "h100 rarity": "rarity:0", "80gb": "compute-123:0",
	} {
		s := mustSelect(t, text, hosts)
		if m, ok := s.Nearest(hosts, s.Usable); !ok || fleet.Name(m.GPUs) != want {
			t.Errorf("%q: got %+v, want %s", text, m.GPUs, want)
		}
	}
}
