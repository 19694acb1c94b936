package nvidia

import (
	"os"
	"slices"
	"testing"

	"gpubot/collectors/probe"
	"gpubot/internal/fleet"
	"gpubot/test/testbed"
	"gpubot/test/testbed/sshd"
)

// measured polls with new collectors until one has the disks: on a loaded machine stat may miss its second.
func measured(t *testing.T, collector func() *probe.Collector) (c *probe.Collector, m *fleet.Machine) {
	testbed.Eventually(t, "the disks", func() bool {
		c = collector()
		m = collect(t, c)
		return len(m.Disks) > 0
	})
	return c, m
}

func TestDisksAreReadOnceAndRemembered(t *testing.T) {
	h := newHost(t)
	h.cards(testCard{})
	h.program("stat", `echo "$*" >>"$ROOT/stats"; echo "disk ef53 4096 26214400 768 /
disk 73717368 131072 9000 0 /snap
disk 794c7630 4096 1800 0 /image
disk 6969 1048576 9000000000 5000 /data
disk ef53 4096 26214400 768 /
disk ef53 4096 many 1 /odd"`)
	c, _ := measured(t, func() *probe.Collector { return newCollector(h) })
	before := len(h.lines("stats"))
	want := []fleet.Disk{{Path: "/", SizeMiB: 102400, FreeMiB: 3}, {Path: "/data", SizeMiB: 9000000000, FreeMiB: 5000}}
	if got := collect(t, c).Disks; !slices.Equal(got, want) || len(h.lines("stats")) != before {
		t.Errorf("the next poll gave %+v, after the calls %q", got, h.lines("stats"))
	}
}

func TestAHungMountNeitherStallsThePollNorPilesUp(t *testing.T) {
	h := newHost(t)
	h.cards(testCard{})
	h.write("hung", "")
	h.program("stat", `echo run >>"$ROOT/stats"; while [ -e "$ROOT/hung" ]; do sleep 0.1; done; echo "disk ef53 4096 900000 800000 /"`)
	testbed.Eventually(t, "stat to hang", func() bool {
		wantStates(t, collect(t, newCollector(h)), "0:free")
		return len(h.lines("stats")) > 0
	})
	testbed.Eventually(t, "the hang to be reported", func() bool { return collect(t, newCollector(h)).DiskHung })
	if runs := len(h.lines("stats")); runs != 1 {
		t.Errorf("%d runs of stat are hung", runs)
	}
	h.must(os.Remove(h.path("hung")))
	if _, m := measured(t, func() *probe.Collector { return newCollector(h) }); m.DiskHung {
		t.Error("it is still hung")
	}
}

func TestOnlyAnOpenKeyMeasuresTheConfiguredPaths(t *testing.T) {
	smi := map[string]string{"nvidia-smi": printing(testXML(1, testCard{}))}
	for options, want := range map[string][]string{"": {"/", "/tmp", "/usr"}, probe.ForcedCommand(): {"/", "/tmp"}} {
		runner := dial(t, serve(t, sshd.Options{KeyOptions: options, Programs: smi}))
		_, m := measured(t, func() *probe.Collector {
			c := newCollector(runner)
			c.Disks = []string{"/no/such/folder", "/usr"}
			return c
		})
		var paths []string
		for _, d := range m.Disks {
			paths = append(paths, d.Path)
		}
		if !slices.Equal(paths, want) {
			t.Errorf("measured %+v, want %q", m.Disks, want)
		}
	}
	m := collect(t, newCollector(dial(t, serve(t, sshd.Options{KeyOptions: sshd.ReleasedKeyOptions(), Programs: smi}))))
	if len(m.Disks) > 0 || m.DiskHung {
		t.Errorf("the first release's probe gave %+v", m)
	}
	t.Logf("the forced command has %d bytes", len(probe.ForcedCommand()))
}
