package nvidia

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gpubot/collectors/probe"
	"gpubot/internal/fleet"
	"gpubot/test/testbed"
)

type wantDocument struct {
	Driver, CUDA string
	GPUs         []wantGPU
}

type wantGPU struct {
	UUID, Name string
	Bus        string           `json:"bus_id"`
	Total      fleet.Maybe[int] `json:"mem_total_mib"`
	Used       fleet.Maybe[int] `json:"mem_used_mib"`
	Util       fleet.Maybe[int] `json:"util_pct"`
	Mode       string           `json:"compute_mode"`
	MIG        bool             `json:"mig_enabled"`
	Devices    int              `json:"mig_devices"`
	Processes  []wantProcess
}

type wantProcess struct {
	PID        int
	Type, Name string
	Memory     fleet.Maybe[int] `json:"mem_mib"`
}

func figures(d document) wantDocument {
	got := wantDocument{Driver: d.driver, CUDA: d.cuda}
	for _, g := range d.gpus {
		w := wantGPU{g.uuid, g.model, g.bus, g.total, g.used, g.util, g.mode, g.mig, len(g.devices), nil}
		for _, p := range g.processes {
			w.Processes = append(w.Processes, wantProcess{p.pid.Value, p.kind, p.name, p.usedMiB})
		}
		got.GPUs = append(got.GPUs, w)
	}
	return got
}

func readFile(t testing.TB, name string) []byte {
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// recorder keeps nvidia-smi's output, as it left the host.
type recorder struct {
	Reader
	output
}

func (r *recorder) Read(a *probe.Answer, _ *fleet.Machine) error {
	r.output = readOutput(a.Sections)
	return nil
}

func TestEveryCaptureGivesItsFiguresWholeAndTrimmed(t *testing.T) {
	files, _ := filepath.Glob(testbed.Captures(t, "nvidia-smi", "xml*", "*.xml"))
	if len(files) == 0 {
		t.Fatal("found no captures")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			var want wantDocument
			if err := json.Unmarshal(readFile(t, strings.TrimSuffix(file, "xml")+"want.json"), &want); err != nil {
				t.Fatal(err)
			}
			if want.CUDA == "Not Found" {
				want.CUDA = "" // nvidia-smi's word for a version that it doesn't know.
			}
			for i := range want.GPUs {
				want.GPUs[i].Bus = busID(want.GPUs[i].Bus)
			}
			xml := readFile(t, file)
			if diff := cmp.Diff(want, figures(scan(xml)), cmpopts.EquateEmpty()); diff != "" {
				t.Fatal(diff)
			}

			h := newHost(t)
			h.smi("-q -x", string(xml), 0)
			m := h.machine()
			var trimmed recorder
			_, err := probe.Parse(h.last, h.marker, &trimmed)
			h.must(err)
			everything := cmp.AllowUnexported(gpu{}, health{}, readings{}, identity{}, memory{}, instance{}, migDevice{}, listedProcess{})
			if diff := cmp.Diff(scan(xml).gpus, trimmed.all.gpus, everything); diff != "" {
				t.Fatal("trimming changed the readings:", diff)
			}
			t.Logf("%d bytes became %d", len(xml), len(h.last.Stdout))
			checkCards(t, m, want, filepath.Base(file))
			checkVerdicts(t, m, want, filepath.Base(file))
		})
	}
}

func checkCards(t *testing.T, m *fleet.Machine, want wantDocument, file string) {
	if m.Driver != want.Driver || m.CUDA != want.CUDA {
		t.Errorf("driver %q and CUDA %q", m.Driver, m.CUDA)
	}
	cards := m.Cards
	for i, w := range want.GPUs {
		c := cards[0]
		cards = cards[max(w.Devices, 1):]
		if !w.MIG && (c.UUID != w.UUID || c.Model != w.Name || c.TotalMiB != w.Total || c.UsedMiB != w.Used ||
			c.Util != w.Util || len(c.Processes) != len(w.Processes)) {
			t.Errorf("got %+v, want %+v", c, w)
		}
		faulty := strings.Contains(file, "lost") || strings.Contains(file, "retired-pages")
		unsupported := strings.Contains(file, "unsupported")
		if (c.Fault != "") != faulty || (c.UnreliableReason != "") != unsupported {
			t.Errorf("GPU %d has the fault %q, and is blind because %q", i, c.Fault, c.UnreliableReason)
		}
	}
	if len(cards) > 0 {
		t.Errorf("%d cards too many", len(cards))
	}
}

// checkVerdicts expects a card to be busy if it has a process, and else free, but for the exceptions.
func checkVerdicts(t *testing.T, m *fleet.Machine, want wantDocument, file string) {
	states := map[string]string{
		"384-gt730-unsupported.xml": "0:unknown",
		"436-gtx1050-win.xml":       "0:busy",        // Windows hides its processes, and 68 MiB is in use.
		"515-a10g.xml":              "0:free",        // Only Xorg.
		"580-gb200-lost.xml":        "0:down 1:down", // The first has remapped_row_failure, and the second is lost.
		// These describe fewer cards than they count, so no index can be trusted.
		"384-2x-gtx1070.xml":         "0:busy 1:busy",
		"410-v100-retired-pages.xml": "0:down", // A double-bit error since the driver was loaded, whose page is still in use.
		"535-a100-mig.xml":           "0.0:free 0.1:free 0.2:free 0.3:free",
	}[file]
	if states == "" {
		for i, g := range want.GPUs {
			state := fleet.Free
			if len(g.Processes) > 0 {
				state = fleet.Busy
			}
			states += fmt.Sprintf(" %d:%s", i, state)
		}
	}
	wantStates(t, m, strings.TrimSpace(states))
}

func TestRealListingsNameEverySlice(t *testing.T) {
	files, _ := filepath.Glob(testbed.Captures(t, "nvidia-smi", "list", "*.txt"))
	if len(files) == 0 {
		t.Fatal("found no captures")
	}
	for _, file := range files {
		text := string(readFile(t, file))
		found := 0
		for _, s := range parseListing(text) {
			found += 1 + len(s.names)
		}
		if want := strings.Count(text, "UUID:"); found != want {
			t.Errorf("%s: found %d cards and slices, want %d", file, found, want)
		}
	}
}
