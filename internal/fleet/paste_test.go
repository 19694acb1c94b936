package fleet_test

import (
	"strings"
	"testing"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/paste"
	"gpubot/internal/text"
)

func TestAnOfferCarriesTheLinesThatReachItsGPUs(t *testing.T) {
	slice := edited(t4(0), func(c *fleet.Card) { c.Slice = &fleet.Slice{Index: 1, Parent: "GPU-whole"} })
	hosts := append(mixedLab(t),
		namedHost(t, fleet.Info{Name: "broken"}, fleet.Card{Fault: "x"}, t4(0)),
		namedHost(t, fleet.Info{Name: "blind"}, fleet.Card{UnreliableReason: "x"}, t4(0)),
		namedHost(t, fleet.Info{Name: "sliced"}, slice, t4(0)))
	const export = "export CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES="
	for text, want := range map[string]string{
		"thunderlane:1": "ssh thunderlane; " + export + "1",
		"2 compute-117": export + "0,1",
		"compute-117":   export + "1",
		"rarity cuda11": "ssh rarity; module load cuda/11; " + export + "0",
		"t4 cuda11":     "ssh thunderlane; export CUDA_HOME=/usr/local/cuda-11.10 PATH=/usr/local/cuda-11.10/bin:$PATH; " + export + "0",
		"broken":        export + "GPU-1",
		"blind":         export + "GPU-1",
		"sliced":        export + "GPU-1",
		"sliced:0.1":    export + "GPU-0",
		"sliced:0":      export + "GPU-0",
	} {
		s := mustSelect(t, text, hosts)
		m := s.Find(hosts, s.Usable)[0]
		if got := strings.Join(paste.Use(*s, m.Host, m.GPUs[:s.Need()]), "; "); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestThingsAreWrittenAsPeopleSayThem(t *testing.T) {
	title := func(model string, mib int) string {
		c := emptyCard(model, mib)
		return c.Title()
	}
	for want, got := range map[string]string{
		"M40 12 GB":              title("Tesla M40", 11448),
		"V100S 32 GB":            title("Tesla V100S-PCIE-32GB", 32510),
		"RTX 2080 Ti 11 GB":      title("GeForce RTX 2080 Ti", 10989),
		"H100 80 GB":             title("NVIDIA H100 80GB HBM3", 81559),
		"RTX 4000 SFF Ada 20 GB": title("NVIDIA RTX 4000 SFF Ada Generation", 20475),
		"GPU 6 GB":               title("Graphics Device", 5912),
		"P100":                   title("p100", 0),
		"59 s":                   text.Duration(59 * time.Second),
		"3 h 10 min":             text.Duration(190 * time.Minute),
		"2 days 1 h":             text.Duration(49 * time.Hour),
		"9.6 GB":                 text.Size(9863),
		"28 GB":                  text.Size(28845),
		"a, b and 2 more":        text.List([]string{"a", "b", "c", "d"}, "and", 2),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
