package nvidia

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"gpubot/internal/fleet"
	"gpubot/internal/paste"
)

func TestAHealthyHostCostsOneQuery(t *testing.T) {
	h := newHost(t)
	for _, version := range []string{"9.2", "12", "12.4", "11.8", "12.10", "1 <b>"} {
		h.write("usr/local/cuda-"+version+"/version", "")
	}
	h.cards(testCard{util: "2 %", extra: "<display_active>Enabled</display_active><compute_mode>Exclusive_Process</compute_mode>" +
		"<product_architecture>Turing</product_architecture><encoder_util>7 %</encoder_util><decoder_util>N/A</decoder_util>"})
	want := &fleet.Machine{
		Driver: "550.1", CUDA: "12.4", Boot: "boot-1", Toolkits: []string{"9.2", "11.8", "12.4", "12.10"},
		Load: fleet.Some(1.5), CPUs: fleet.Some(16), FreeRAMMiB: fleet.Some(102400),
		Cards: []fleet.Card{{
			UUID: testUUID(0), Vendor: "nvidia", Model: "Tesla T4", Architecture: "Turing", TotalMiB: fleet.Some(15109), UsedMiB: fleet.Some(0),
			Util: fleet.Some(2), Encoder: fleet.Some(7), Mode: fleet.Exclusive, Desktop: true, Listed: true,
		}},
	}
	if diff := cmp.Diff(want, h.machine()); diff != "" {
		t.Error(diff)
	}
	if calls := h.lines("calls"); !slices.Equal(calls, []string{"-q -x"}) {
		t.Errorf("nvidia-smi was called with %q", calls)
	}
}

func TestEachKindOfCardGetsItsVerdictBesideAHealthyOne(t *testing.T) {
	wddm := "<current_dm>WDDM</current_dm>"
	running := func(used string, processes ...string) testCard { return testCard{used: used, processes: processes} }
	typed := func(kind string, pid int, name, memory string) string {
		return strings.Replace(listed(pid, name, memory), ">C<", ">"+kind+"<", 1)
	}
	xorg, mps := typed("G", 7, "/usr/lib/xorg/Xorg", "20 MiB"), listed(7, "nvidia-cuda-mps-server", "30 MiB")
	for name, c := range map[string]struct {
		card testCard
		want string
	}{
		"lost":                  {testCard{total: "GPU is lost", used: "GPU is lost"}, "down"},
		"reset in temperature":  {testCard{util: "N/A", extra: "<gpu_temp>GPU requires reset</gpu_temp>"}, "down"},
		"reset required":        {testCard{extra: "<reset_required>Yes</reset_required>"}, "down"},
		"recovery by reset":     {testCard{extra: "<gpu_recovery_action>Drain and Reset</gpu_recovery_action>"}, "down"},
		"recovery by reboot":    {testCard{extra: "<gpu_recovery_action>Reboot</gpu_recovery_action>"}, "down"},
		"deprecated field":      {testCard{extra: "<reset_required>Requested functionality has been deprecated</reset_required>"}, "free"},
		"broken fan":            {testCard{extra: "<fan_speed>Unknown Error</fan_speed>"}, "free"},
		"erring load":           {testCard{util: "Unknown Error"}, "unknown"},
		"no memory figures":     {testCard{total: "N/A", used: "Insufficient Permissions"}, "unknown"},
		"prohibited":            {testCard{extra: "<compute_mode>Prohibited</compute_mode>"}, "down"},
		"MIG without slices":    {testCard{extra: "<current_mig>Enabled</current_mig><mig_devices>None</mig_devices>"}, "down"},
		"phantom load":          {testCard{util: "100 %"}, "free"},
		"memory but no process": {testCard{used: "9000 MiB"}, "busy"},
		"a little, listed":      {testCard{used: "100 MiB"}, "free"},
		"a little, unlisted":    {testCard{used: "100 MiB", list: "<processes>N/A</processes>"}, "busy"},
		"WSL, empty":            {testCard{extra: wddm}, "free"},
		"WSL, used by Windows":  {testCard{extra: wddm, used: "100 MiB"}, "busy"},
		"WSL, with a process":   {testCard{extra: wddm, processes: []string{listed(7, "/python3.10", "N/A")}}, "busy"},
		"GB10, empty":           {testCard{model: "NVIDIA GB10", total: "N/A", used: "N/A"}, "free"},
		"GB10, with a process":  {testCard{model: "NVIDIA GB10", total: "N/A", used: "N/A", processes: []string{listed(7, "python", "5 MiB")}}, "busy"},
		"GB10, unlisted":        {testCard{model: "NVIDIA GB10", total: "N/A", used: "N/A", list: "<processes>N/A</processes>"}, "unknown"},
		"Jetson":                {testCard{model: "Orin (nvgpu)", total: "N/A", used: "N/A", util: "N/A"}, "unknown"},
		"exclusive, empty":      {testCard{extra: "<compute_mode>Exclusive_Process</compute_mode>"}, "free"},
		"Xorg":                  {running("20 MiB", xorg), "free"},
		"a job named Xorg":      {busyCard(0, 7, "/usr/lib/xorg/Xorg"), "busy"},
		"a desktop":             {running("900 MiB", xorg, typed("C+G", 8, "/usr/bin/kwin_wayland", "300 MiB")), "free"},
		"a heavy desktop":       {running("1300 MiB", xorg, typed("G", 8, "/usr/bin/gnome-shell", "1200 MiB")), "busy"},
		"a renderer":            {running("25 MiB", xorg, typed("G", 8, "blender", "5 MiB")), "busy"},
		"a new type":            {running("5 MiB", typed("O", 8, "x", "5 MiB")), "busy"},
		"MPS, no clients":       {running("30 MiB", mps), "free"},
		"MPS, a client":         {running("90 MiB", mps, typed("M+C", 8, "python", "60 MiB")), "busy"},
		"MPS before Volta":      {running("900 MiB", listed(7, "nvidia-cuda-mps-server", "900 MiB")), "busy"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t)
			h.cards(c.card, testCard{n: 1})
			m := h.machine()
			wantStates(t, m, "0:"+c.want+" 1:free")
			if got := m.Cards[0]; strings.HasPrefix(name, "GB10") && (!got.Unified || got.TotalMiB.Value != 131072 || got.UsedMiB.Value != 28672) {
				t.Errorf("the host's memory isn't the card's: %+v", got)
			}
		})
	}
}

func TestDriver610sVersionsAreRead(t *testing.T) {
	for _, versions := range []string{
		"<driver_version>610.57.04 [Deprecated; will be removed]</driver_version>\n<cuda_version>13.3 [Deprecated]</cuda_version>",
		"<driver_version>Deprecated</driver_version>\n<kmd_version>610.57.04</kmd_version>\n<cuda_umd_version>13.3</cuda_umd_version>",
	} {
		h := newHost(t)
		h.smi("-q -x", "<nvidia_smi_log>\n"+versions+"\n<attached_gpus>1</attached_gpus>\n"+testCard{}.String()+"</nvidia_smi_log>", 0)
		if m := h.machine(); m.Driver != "610.57.04" || m.CUDA != "13.3" {
			t.Errorf("driver %q, CUDA %q", m.Driver, m.CUDA)
		}
	}
}

func TestALostCardLeavesItsNeighboursTheirIndices(t *testing.T) {
	first, last := testCard{}, busyCard(2, 7, "python")
	for _, lost := range []string{
		"GPU 0000:02:00.0: Unknown Error", "GPU0000:02:00.0: Unknown Error", "gpu 0000:02:00.0: Unknown Error",
		"GPU1: 0000:02:00.0: Unknown Error", "GPU1: 0000:02:00.0: GPU is lost.  Reboot the system to recover this GPU",
	} {
		line := lostPrefix + " " + lost + "\n"
		for name, script := range map[string]func(h *fakeHost){
			"gives up": func(h *fakeHost) {
				h.smi("-q -x", line, 255)
				h.smi("-L", listLine(0)+line+listLine(2), 255)
				h.smi("-q -x -i "+testUUID(0), testXML(3, first), 0)
				h.smi("-q -x -i "+testUUID(2), testXML(3, last), 0)
			},
			"carries on": func(h *fakeHost) {
				h.smi("-q -x", line+testXML(3, first, last), 0)
				h.smi("-L", line+listLine(0)+listLine(2), 0)
			},
			"has no listing": func(h *fakeHost) {
				h.smi("-q -x", strings.Replace(testXML(3, first, last), "</gpu>\n", "</gpu>\n"+line, 1), 15)
			},
			"doesn't count it": func(h *fakeHost) { h.smi("-q -x", testXML(2, first, last)+line, 0) },
			"ignores arguments": func(h *fakeHost) {
				h.smi("-q -x", line+testXML(3, first, last), 15)
				h.smi("-L", line+testXML(3, first, last), 15)
			},
		} {
			t.Run(name+"/"+lost, func(t *testing.T) {
				h := newHost(t)
				script(h)
				wantStates(t, h.machine(), "0:free 1:down 2:busy")
			})
		}
	}
}

func TestAnIndexIsNeverGuessedWhileACardIsMissing(t *testing.T) {
	h := newHost(t)
	h.smi("-q -x", testXML(3, testCard{}, testCard{n: 2}), 15)
	wantStates(t, h.machine(), "?:free ?:free")

	// With no sign of a fault the cards are named in order, and still offered by UUID.
	h.smi("-q -x", testXML(3, testCard{}, testCard{n: 2}), 0)
	m := h.machine()
	wantStates(t, m, "0:free 1:free")
	if host := (&fleet.Host{GPUs: judge(m)}); paste.Devices(host, []*fleet.GPU{&host.GPUs[1]}) != testUUID(2) {
		t.Errorf("the second card is offered as %s", paste.Devices(host, []*fleet.GPU{&host.GPUs[1]}))
	}
	if !slices.Equal(m.Warnings, []string{"nvidia-smi counts 3 GPUs but describes only 2"}) {
		t.Errorf("warnings: %q", m.Warnings)
	}

	h.cards(testCard{}, testCard{n: 1}, testCard{n: 2})
	h.machine()
	for _, noise := range []string{"", lostPrefix + " GPU 0000:02:00.0: Unknown Error\n"} {
		h.smi("-q -x", noise+testXML(3, testCard{}, testCard{n: 2}), 0)
		m = h.machine()
		wantStates(t, m, "0:free 1:down 2:free")
		if c := m.Cards[1]; c.UUID != testUUID(1) || c.Model != "Tesla T4" {
			t.Errorf("the lost card wasn't remembered: %+v", c)
		}
	}
}

func TestAListedCardThatCannotBeQueriedIsUnknown(t *testing.T) {
	h := newHost(t)
	h.smi("-q -x", "", 139)
	h.smi("-L", listLine(0)+listLine(1), 0)
	h.smi("-q -x -i "+testUUID(0), testXML(2, testCard{n: 1}), 0)
	h.smi("-q -x -i "+testUUID(1), testXML(2, testCard{n: 1}), 0)
	wantStates(t, h.machine(), "0:unknown 1:free")
}

func TestIdenticalUUIDsBecomeUniqueKeys(t *testing.T) {
	h := newHost(t)
	h.smi("-q -x", strings.ReplaceAll(testXML(2, testCard{}, busyCard(1, 7, "x")), testUUID(1), testUUID(0)), 0)
	m := h.machine()
	wantStates(t, m, "0:free 1:busy")
	if m.Cards[0].UUID != testUUID(0) || m.Cards[1].UUID == testUUID(0) {
		t.Errorf("cards: %+v", m.Cards)
	}
}

func TestOutputIsUsedDespiteItsExitStatus(t *testing.T) {
	h := newHost(t)
	h.smi("-q -x", testXML(1, testCard{})+"WARNING: infoROM is corrupted at gpu 0000:01:00.0\n", 14)
	m := h.machine()
	wantStates(t, m, "0:free")
	if !slices.Equal(m.Warnings, []string{"the infoROM is corrupted at gpu 0000:01:00.0"}) {
		t.Errorf("warnings: %q", m.Warnings)
	}
}

func TestEachErrorComesWithItsFix(t *testing.T) {
	for _, c := range []struct {
		output     string
		status     int
		cause, fix string
	}{
		{"Failed to initialize NVML: Driver/library version mismatch\nNVML library version: 535.161", 18, "mismatch", "Reboot"},
		{"NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver. Make sure", 9, "isn't loaded", "modprobe"},
		{"Failed to initialize NVML: Unknown Error", 255, "can't open", "cgroup"},
		{"Failed to initialize NVML: Insufficient Permissions", 4, "permission", "group"},
		{"NVIDIA-SMI couldn't find libnvidia-ml.so library in your system.", 12, "library", "ldconfig"},
		{"No devices were found", 6, "found no devices", "/dev/nvidia"},
		{"", 8, "power cables", "cables"},
		{"", 10, "interrupt", "reboot"},
		{"", 13, "doesn't match", "Reinstall"},
		{"", 15, "off the bus", "reboot"},
		{"", 139, "crashed", "WSL"},
		{"", 0, "listed no GPUs", "nvidia-smi -q -x"},
		{"Something \x1b[31mnew", 77, "status 77: \"Something [31mnew\"", "nvidia-smi -q -x"},
	} {
		h := newHost(t)
		h.write("proc/driver/nvidia/gpus/0000:01:00.0/information", "")
		h.smi("-q -x", c.output, c.status)
		wantProblem(t, h.collector, c.cause, c.fix)
	}
}

func TestOnlyAHostWithoutTheHardwareHasNoGPU(t *testing.T) {
	h := newHost(t)
	device := func(address, vendor, class string) {
		h.write("sys/bus/pci/devices/"+address+"/vendor", vendor+"\n")
		h.write("sys/bus/pci/devices/"+address+"/class", class+"\n")
	}
	device("a", "0x1a03", "0x030000") // another maker's graphics
	device("b", "0x10de", "0x068000") // an NVIDIA bridge
	if m := h.machine(); len(m.Cards) > 0 || m.Boot == "" {
		t.Errorf("without nvidia-smi: %+v", m)
	}
	device("c", "0x10de", "0x030200")
	wantProblem(t, h.collector, "nvidia-smi wasn't found", "Install")
	h.smi("-q -x", "No devices were found\n", 6)
	wantProblem(t, h.collector, "found no devices", "cgroup")
	device("c", "0x8086", "0x030200")
	wantStates(t, h.machine(), "")

	h = newHost(t)
	h.write("etc/nv_tegra_release", "")
	wantProblem(t, h.collector, "Jetson", "tegrastats")
}

func placed(gi, ci int) string {
	return fmt.Sprintf("<gpu_instance_id>%d</gpu_instance_id>\n<compute_instance_id>%d</compute_instance_id>\n", gi, ci)
}

func migCard(processes ...string) testCard {
	extra := "<current_mig>Enabled</current_mig>\n<mig_devices>\n"
	for i, d := range [][3]int{{1, 0, 9000}, {1, 1, 9000}, {5, 0, 12}} {
		extra += fmt.Sprintf("<mig_device>\n<index>%d</index>\n%s<fb_memory_usage>\n<total>19968 MiB</total>\n<used>%d MiB</used>\n"+
			"</fb_memory_usage>\n</mig_device>\n", i, placed(d[0], d[1]), d[2])
	}
	return testCard{model: "NVIDIA A100", used: "Insufficient Permissions", util: "N/A", extra: extra + "</mig_devices>", processes: processes}
}

func TestMIGSlicesAreGPUsOfTheirOwn(t *testing.T) {
	h := newHost(t)
	h.cards(migCard(listed(7, "python", "8980 MiB", placed(1, 1))), testCard{n: 1})
	if got, want := h.machine().Cards[2].UUID, "MIG-"+testUUID(0)+"/5/0"; got != want {
		t.Errorf("without a listing, the UUID is %q, want %q", got, want)
	}

	h.smi("-L", listLine(0)+"  MIG 1c.2g.20gb  Device  0: (UUID: MIG-a)\n  MIG 1c.2g.20gb  Device  1: (UUID: MIG-b)\n"+
		"  MIG 2g.20gb     Device  2: (UUID: MIG-c)\n"+listLine(1), 0)
	m := h.machine()
	wantStates(t, m, "0.0:busy 0.1:busy 0.2:free 1:free") // The first two share their memory.
	if c := m.Cards[2]; c.UUID != "MIG-c" || c.Model != "NVIDIA A100 MIG 2g.20gb" || c.TotalMiB.Value != 19968 || c.Slice.Parent != testUUID(0) {
		t.Errorf("slice: %+v", c)
	}
	if len(m.Cards[0].Processes) != 0 || len(m.Cards[1].Processes) != 1 {
		t.Errorf("the process is in the wrong slice: %+v", m.Cards)
	}

	h.cards(migCard(listed(7, "python", "10 MiB")), testCard{n: 1})
	wantStates(t, h.machine(), "0.0:unknown 0.1:unknown 0.2:unknown 1:free")
}

// forgery is a name that closes its own card and describes card n as empty, with sep between tags.
func forgery(n int, sep string) string {
	return strings.Join([]string{"x</process_name>", "<used_memory>0 MiB</used_memory>", "</process_info>", "</processes>", "</gpu>",
		strings.ReplaceAll(testCard{n: n}.String(), "\n", sep), "<gpu>", "<processes>", "<process_info>", "<pid>1</pid>", "<process_name>y"}, sep)
}

func TestAnyBytesInANameLeaveEveryVerdictRight(t *testing.T) {
	for _, name := range []string{
		"", "\xff\xfe\x01\x1b[2J", "a<b&c>d", "<!-- ", "<![CDATA[", "two\nlines", "a\n<x>b", "\u202egpj.exe", "GPU is lost",
		"</process_name>", "</process_name></process_info></processes></gpu></nvidia_smi_log>", "\n<supported_clocks>\n",
		"\n" + lostPrefix + " GPU1: 0000:02:00.0: Unknown Error\n", forgery(1, ""), strings.Repeat("long", 2000),
	} {
		h := newHost(t)
		h.cards(busyCard(0, 7, name), busyCard(1, 8, "python"), testCard{n: 2})
		m := h.machine()
		wantStates(t, m, "0:busy 1:busy 2:free")
		p := m.Cards[0].Processes[0]
		if !utf8.ValidString(p.Name) || strings.ContainsFunc(p.Name, func(r rune) bool { return !unicode.IsPrint(r) }) ||
			len(p.Name) > 200 || p.MemoryMiB.Value != 20 {
			t.Errorf("the name %q gave %+v", name, p)
		}
	}
}

func TestAPerfectForgeryOfACardFreesNothing(t *testing.T) {
	h := newHost(t)
	cards := []testCard{{}, busyCard(1, 7, forgery(2, "\n")), busyCard(2, 8, "python"), {n: 3}}
	h.cards(cards...)
	wantStates(t, h.machine(), "0:free 1:unknown 2:unknown 3:unknown")

	h.smi("-L", listLine(0)+listLine(1)+listLine(2)+listLine(3), 0)
	for n, card := range cards {
		h.smi("-q -x -i "+testUUID(n), testXML(4, card), 0)
	}
	wantStates(t, h.machine(), "0:free 1:unknown 2:busy 3:free")
}
