package nvidia

import (
	"fmt"
	"strings"
	"testing"
)

// pidNamespace fills /proc as the host has it, or as a pod does, which no file marks as a container.
func (h *fakeHost) pidNamespace(contained bool) {
	h.write("proc/self/stat", "")
	h.proc(testProc{pid: 1, comm: "init"})
	if !contained {
		h.proc(testProc{pid: 2, comm: "kthreadd"})
	}
}

func TestAGB10IsFreeOnlyWhereAllTheHostsProcessesShow(t *testing.T) {
	h := newHost(t)
	h.cards(testCard{model: "NVIDIA GB10", total: "N/A", used: "N/A"})
	h.pidNamespace(true)
	wantStates(t, h.machine(), "0:unknown")
	h.write(".dockerenv", "") // as with docker run --pid=host
	h.pidNamespace(false)
	wantStates(t, h.machine(), "0:free")
}

func TestWorkThatTheProcessListMissesIsNeverFree(t *testing.T) {
	gb10 := func(util string, processes ...string) testCard {
		return testCard{model: "NVIDIA GB10", total: "N/A", used: "N/A", util: util, processes: processes}
	}
	const plenty, little = 100, 6
	for name, c := range map[string]struct {
		card         testCard
		contained    bool
		availableGiB int
		want         string
	}{
		"GB10 in a container, at work":    {gb10("96 %"), true, little, "unknown: it shares the host's memory"},
		"GB10 in a container, at rest":    {gb10("0 %"), true, plenty, "unknown: it shares the host's memory"},
		"GB10 in a container, its own":    {gb10("96 %", listed(7, "python", "900 MiB")), true, plenty, "busy: in use"},
		"GB10 under load":                 {gb10("96 %"), false, plenty, "unknown: it shows 96% load"},
		"GB10 with its memory taken":      {gb10("0 %"), false, little, "busy: 122 GB of the memory that it shares"},
		"GB10 at rest":                    {gb10("2 %"), false, plenty, "free"},
		"a small job in another one":      {testCard{used: "150 MiB", util: "96 %"}, true, plenty, "busy: 150 MB is in use"},
		"an empty card, from a container": {testCard{}, true, plenty, "free"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			h.write("proc/meminfo", fmt.Sprintf("MemTotal: %d kB\nMemAvailable: %d kB\n", 128<<20, c.availableGiB<<20))
			if c.contained {
				h.write(".dockerenv", "")
			}
			h.cards(c.card)
			wantVerdict(t, h.machine(), c.want)
		})
	}
}

func TestPagesThatAGraceHostKeepsLeaveItsCardFree(t *testing.T) {
	card := func(model, used, util, extra string) testCard {
		return testCard{model: model, total: "97871 MiB", used: used, util: util, extra: extra}
	}
	const gh200 = "NVIDIA GH200 480GB"
	for name, c := range map[string]struct {
		card      testCard
		contained bool
		want      string
	}{
		"GH200":          {card(gh200, "20480 MiB", "0 %", ""), false, "free: nothing runs on it, though the host keeps 20 GB"},
		"GB200":          {card("NVIDIA GB200", "900 MiB", "0 %", ""), false, "free"},
		"a later model":  {card("NVIDIA Graphics Device", "900 MiB", "0 %", in("c2c_mode", "Enabled")), false, "free"},
		"an H100":        {card("NVIDIA H100", "900 MiB", "0 %", in("c2c_mode", "Disabled")), false, "busy"},
		"most of it":     {card(gh200, "80000 MiB", "0 %", ""), false, "busy"},
		"under load":     {card(gh200, "900 MiB", "100 %", ""), false, "busy"},
		"light load":     {card(gh200, "900 MiB", "6 %", ""), false, "busy"},
		"in a container": {card(gh200, "900 MiB", "0 %", ""), true, "busy"},
		"with no list":   {testCard{model: gh200, used: "900 MiB", list: "<processes>N/A</processes>"}, false, "busy"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			h.pidNamespace(c.contained)
			h.cards(c.card)
			wantVerdict(t, h.machine(), c.want)
		})
	}
}

func TestAnEmptySliceIsFreeWithoutAProcessList(t *testing.T) {
	for profile, emptyMiB := range map[string]int{"1g.10gb": 36, "2g.20gb": 71, "3g.40gb": 107, "1c.3g.40gb": 107, "4g.40gb": 143, "7g.80gb": 249} {
		h := newHost(t)
		slice := func(index, usedMiB int) string {
			memory := in("fb_memory_usage", in("total", "40192 MiB"), in("used", fmt.Sprint(usedMiB, " MiB")))
			return in("mig_device", in("index", fmt.Sprint(index)), placed(index, 0), memory)
		}
		h.cards(testCard{extra: in("current_mig", "Enabled") + slice(0, emptyMiB) + slice(1, emptyMiB+60), list: "<processes>N/A</processes>"})
		h.smi("-L", listLine(0)+fmt.Sprintf("  MIG %s Device 0: (UUID: MIG-a)\n  MIG %[1]s Device 1: (UUID: MIG-b)\n", profile), 0)
		wantStates(t, h.machine(), "0.0:free 0.1:busy")
	}
}

func TestADesktopsHelpersAreNobodysWork(t *testing.T) {
	const (
		remote  = "/usr/libexec/gnome-remote-desktop-daemon"
		manager = "/user.slice/user-2001.slice/user@2001.service/"
		login   = "/user.slice/user-2001.slice/session-4.scope"
	)
	for _, c := range []struct {
		command, kind, cgroup string
		mib, load             int
		want                  string
		isWork                bool
	}{
		{remote, "C+G", manager + "app.slice/gnome-remote-desktop.service", 195, 0, "free", false},
		{remote, "G", login, 1, 0, "free", false},
		{remote + " --system", "C", "/system.slice/gnome-remote-desktop.service", 150, 0, "free", false},
		{"/usr/lib/xdg-desktop-portal-kde", "G", login, 3, 0, "free", false},
		{"/usr/lib/x86_64-linux-gnu/libexec/kscreenlocker_greet", "G", login, 90, 0, "free", false},
		{"/usr/bin/plasma-keyboard", "G", manager + "session.slice/plasma-kwin_wayland.service", 200, 0, "free", false},
		{"/usr/bin/xwaylandvideobridge", "G", manager + "app.slice/app-org.kde.xwaylandvideobridge@autostart.service", 3, 0, "free", false},
		{"/snap/sdi/315/usr/bin/snapd-desktop-integration", "C+G", manager + "app.slice/snap.sdi.sdi.service", 12, 0, "free", false},
		{remote, "C+G", login, 195, 80, "busy: the desktop keeps it at 80% load", false},

		{remote, "C", login, 9000, 0, "busy: in use by ada", true},
		{remote, "C", "/system.slice/slurmstepd.scope/job_7/step_0", 100, 0, "busy: in use by ada", true},
		{"/usr/libexec/platform-python train.py", "C", login, 100, 0, "busy: in use by ada", true},
		{"/usr/bin/python3 -m ipykernel", "C", manager + "app.slice/jupyter.service", 100, 0, "busy: in use by ada", true},
		{"/home/ada/libexec/sim", "C", manager + "app.slice/sim.service", 100, 0, "busy: in use by ada", true},
		{"/usr/local/bin/ollama", "C", manager + "app.slice/ollama.service", 100, 0, "busy: in use by ada", true},
		{"/usr/bin/ollama", "C", "/system.slice/ollama.service", 100, 0, "busy: in use by ada", true},
		{"/usr/bin/ffmpeg", "C", login, 100, 0, "busy: in use by ada", true},
		{"/usr/bin/ffmpeg", "C", manager + "app.slice/run-u12.service", 100, 0, "busy: in use by ada", true},
		{"/usr/bin/ffmpeg", "C", manager + "gnome-terminal-server.service", 100, 0, "busy: in use by ada", true},
		{"/usr/bin/blender", "C+G", manager + "app.slice/app-blender@1f.service", 100, 0, "busy: in use by ada", true},
		{"/usr/bin/blender", "G", manager + "app.slice/app-gnome-blender-77.scope", 100, 0, "busy: in use by ada", true},
	} {
		t.Run(c.command, func(t *testing.T) {
			h, memory := newHost(t), fmt.Sprint(c.mib, " MiB")
			h.proc(testProc{pid: 7, uid: 2001, cgroup: c.cgroup, argv: strings.Fields(c.command)})
			process := strings.Replace(listed(7, c.command, memory), ">C<", ">"+c.kind+"<", 1)
			h.cards(testCard{used: memory, util: fmt.Sprint(c.load, " %"), processes: []string{process}})
			m := h.machine()
			wantVerdict(t, m, c.want)
			if work := judge(m)[0].Work(); (len(work) > 0) != c.isWork {
				t.Errorf("%d processes count as work", len(work))
			}
		})
	}
}
