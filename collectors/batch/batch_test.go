package batch

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"gpubot/collectors/remote"
	"gpubot/internal/fleet"
	bed "gpubot/test/testbed/cluster"
)

const program = `ready() { command -v tool >/dev/null; }
main() { ask first tool; ask second trim '/keep/ { keep($0) }' sh -c 'echo keep; echo drop; echo oops >&2; exit 3'; }
`

const tool = "#!/bin/sh\nprintf 'no newline'"

func TestEachCommandsOutputAndStatusComeApart(t *testing.T) {
	a, err := Ask(t.Context(), bed.NewStandIn(t, map[string]string{"tool": tool}), "", program)
	if err != nil {
		t.Fatal(err)
	}
	bed.Equal(t, a.sections, map[string]Section{
		"first":  {Name: "first", Out: "no newline", Err: "\n"},
		"second": {Name: "second", Out: "keep\n", Err: "oops\n", Status: 3},
	})
}

func TestCommandsAreFoundThroughTheProfileOrTheSetupLine(t *testing.T) {
	elsewhere := t.TempDir()
	if err := os.WriteFile(filepath.Join(elsewhere, "tool"), []byte(tool), 0o755); err != nil {
		t.Fatal(err)
	}
	extend := `PATH="$PATH:` + elsewhere + `"; printf 'Welcome!'`
	for _, c := range []struct {
		profile, setup string
		found          bool
	}{{extend, "", true}, {"module() { " + extend + "; }", "module load 'the tool'", true}, {"", "", false}, {"exit", "", false}} {
		site := Site{Options: Options{Setup: c.setup}, Runner: bed.NewStandIn(t, map[string]string{".profile": c.profile})}
		cluster, a, err := site.Poll(t.Context(), fleet.Slurm, program)
		if err != nil {
			t.Fatal(err)
		}
		if first := a.Section("first"); (first.Status == 0) != c.found || cluster.Profile != c.found {
			t.Errorf("%+v gave %+v", c, first)
		}
	}
}

func TestAnAnswerThatIsCutOrChangedAnywhereIsRefused(t *testing.T) {
	const marker = "MARKER"
	whole := Reply("marker="+marker+"\n", Section{Name: "nodes", Out: "GresUsed=gpu:2\n"}).Stdout
	whole = bytes.TrimSuffix(whole[1:], []byte("  -\n"))
	noisy := slices.Concat([]byte("Welcome!"), whole, []byte("  -\nBye\n"))
	if a, err := unframe(remote.Output{Stdout: noisy}, marker); err != nil || a.Section("nodes").Out != "GresUsed=gpu:2\n" {
		t.Fatalf("a banner spoiled the answer: %v", err)
	}
	for i := range whole {
		changed := slices.Clone(whole)
		changed[i] ^= 2
		for _, damaged := range [][]byte{whole[:i], changed, slices.Delete(slices.Clone(whole), i, i+1)} {
			if _, err := unframe(remote.Output{Stdout: damaged}, marker); err == nil {
				t.Errorf("accepted %q", damaged)
			}
		}
	}
}

func TestSomebodysWordsStayOnOneShortLine(t *testing.T) {
	bed.Equal(t, Text(" a\n\x1b[2J\u202eb\xff é "), "a [2J b\ufffd é")
	bed.Equal(t, Text(strings.Repeat("é", 900)), strings.Repeat("é", 160)+"…")
}

func TestFlagsThatNoShellCouldReadAreRefused(t *testing.T) {
	site := Site{Options: Options{Flags: `--comment="open`}}
	if _, _, err := site.Poll(t.Context(), fleet.Slurm, program); err == nil || !strings.Contains(err.Error(), "inside a quote") {
		t.Errorf("got %v", err)
	}
}

func TestAModelAndItsMemoryAreNamedOnlyWhereTheSiteSaysSo(t *testing.T) {
	for given, want := range map[string]string{ // type, then features
		"v100":                                  "v100 0",
		"v100,32gb,skylake":                     "v100 0",
		"v100,gpu_32gb":                         "v100 32",
		"v100-32g":                              "v100 32",
		"nvidia_a100_80gb_pcie":                 "nvidia a100 pcie 80",
		"a100_3g.20gb":                          "a100 3g.20gb 20",
		"rtx2080ti":                             "rtx 2080 ti 11",
		"rtxa6000":                              "rtx a6000 48",
		"titanv":                                "titan v 12",
		"t4,a100":                               "t4 16",
		"volta,v100":                            "v100 volta 0",
		",GPU_SKU:V100_PCIE,GPU_MEM:32GB,256gb": "v100 32",
		",a100-40g,ib,a100-40g":                 "a100 40",
		",v100,p100,gpu_16gb":                   " 0",
		",rack12,avx512,mem_192g,xeon-6248":     " 0",
	} {
		words := strings.Split(given, ",")
		pool := fleet.Pool{Type: words[0]}
		Describe(&pool, words[1:])
		if got := fmt.Sprint(pool.Model, " ", pool.MemoryMiB/1024); got != want {
			t.Errorf("%q is %q, want %q", given, got, want)
		}
	}
}

func TestAProfileThatDoesNotHelpHidesNoCommand(t *testing.T) {
	runner := bed.NewStandIn(t, map[string]string{"tool": tool, ".profile": "PATH=/usr/bin:/bin"})
	a, err := Ask(t.Context(), runner, "", program+"ready() { false; }\n")
	if err != nil {
		t.Fatal(err)
	}
	bed.Equal(t, a.Section("first").Out, "no newline")
}
