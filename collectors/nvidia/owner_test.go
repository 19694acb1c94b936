package nvidia

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gpubot/internal/fleet"
	"gpubot/test/testbed"
)

func TestThePersonBehindAProcessIsFound(t *testing.T) {
	id := strings.Repeat("0a", 32)
	docker := "/system.slice/docker-" + id + ".scope"
	mount := func(root, source string) string { return "30 20 8:1 " + root + " /work rw - ext4 " + source + " rw\n" }
	cases := []struct {
		name string
		proc testProc
		want string // owner, container and job; a "!" marks a system account
	}{
		{"plain", testProc{uid: 2001}, "ada"},
		{"directory account", testProc{uid: 1934401105}, "maximiliana.oberhausen@ad.example.org"},
		{"no name", testProc{uid: 4242, loginUID: "2001"}, "probably 4242"},
		{"root", testProc{}, "root!"},
		{"service", testProc{uid: 120}, "gdm!"},
		{"sudo", testProc{loginUID: "2001"}, "ada"},
		{"sudo -u", testProc{uid: 2002, loginUID: "2001"}, "bo"},
		{"session", testProc{cgroup: "/user.slice/user-2002.slice/session-4.scope"}, "bo"},
		{"docker", testProc{cgroup: docker}, "root! docker"},
		{"docker, cgroup v1", testProc{cgroup: "/docker/" + id, loginUID: "2001"}, "root! docker"},
		{"docker --user", testProc{uid: 2001, cgroup: docker}, "ada docker"},
		{"an image's own user", testProc{uid: 1000, cgroup: docker}, "probably first docker"},
		{"mounted home", testProc{uid: 1000, cgroup: docker, mountinfo: mount("/home/ada/code", "/dev/sda1")}, "probably ada docker"},
		{"home on its own disk", testProc{cgroup: docker, mountinfo: mount("/ada", "/dev/sdb1")}, "probably ada docker"},
		{"home over NFS", testProc{cgroup: docker, mountinfo: mount("/", "nas:/users/bo")}, "probably bo docker"},
		{"two homes", testProc{cgroup: docker, mountinfo: mount("/home/ada", "/dev/sda1") + mount("/bo", "/dev/sdb1")}, "root! docker"},
		{"not a home", testProc{cgroup: docker, mountinfo: mount("/datasets/ada", "/dev/sda1")}, "root! docker"},
		{"a home outside a container", testProc{mountinfo: mount("/home/ada", "/dev/sda1")}, "root!"},
		{"sudo podman", testProc{cgroup: "/machine.slice/libpod-" + id + ".scope", loginUID: "2002"}, "bo podman"},
		{"rootless podman", testProc{uid: 100999, cgroup: "/user.slice/user-2001.slice/user@2001.service/user.slice/libpod-" + id + ".scope"}, "ada podman"},
		{"subordinate UID", testProc{uid: 165536}, "bo"},
		{"kubernetes", testProc{uid: 2001, cgroup: "/kubepods.slice/kubepods-pod1_2.slice/cri-containerd-" + id + ".scope"}, "probably ada kubernetes"},
		{"slurm, v1", testProc{cgroup: "/slurm/uid_2001/job_211/step_0"}, "ada 211"},
		{"slurm, v2", testProc{uid: 2002, cgroup: "/system.slice/slurmstepd.scope/job_212/step_batch"}, "bo 212"},
		{"slurm 26", testProc{uid: 2002, cgroup: "/system.slice/slurmstepd.scope/sEKNKTV3WPV500/step_0"}, "bo sEKNKTV3WPV500"},
		{"PID reused", testProc{uid: 2001, start: 500100}, "owner hidden"},
		{"kernel thread", testProc{flags: 0x00200000}, "owner hidden"},
		{"renamed", testProc{uid: 2001, argv: []string{"sleep", "600"}}, "ada"},
	}
	h := newHost(t)
	h.write("etc/subuid", "ada:100000:65536\nbo:165536:65536\n")
	var card testCard
	for i, c := range cases {
		c.proc.pid = 100 + i
		h.proc(c.proc)
		card.processes = append(card.processes, listed(c.proc.pid, "python", "1 MiB"))
	}
	h.cards(card)
	g := judge(h.machine())[0]
	if g.State != fleet.Busy || len(g.Work()) != len(cases) {
		t.Fatalf("the card is %s, with %d processes", g.State, len(g.Work()))
	}
	for i, p := range g.Work() {
		owner := p.Owner.String()
		if p.Owner.System {
			owner += "!"
		}
		if got := strings.Join(strings.Fields(owner+" "+p.Container+" "+p.Job), " "); got != cases[i].want {
			t.Errorf("%s: got %q, want %q", cases[i].name, got, cases[i].want)
		}
	}
}

func TestUIDMinDecidesWhoIsAPerson(t *testing.T) {
	h := newHost(t)
	h.write("etc/login.defs", "#UID_MIN 1000\nUID_MIN\t\t100\nSYS_UID_MIN 900\n")
	h.proc(testProc{pid: 7, uid: 120})
	h.cards(busyCard(0, 7, "python"))
	if o := h.machine().Cards[0].Processes[0].Owner; !o.Certain() {
		t.Errorf("owner: %+v", o)
	}
}

func TestAProcessCountsItsDescendantsCPUTime(t *testing.T) {
	h := newHost(t)
	h.proc(testProc{pid: 7, parent: 1, uid: 2001, ticks: 100, reaped: 200, comm: "a) b (c", argv: []string{"/env/bin/python3", "-u", "/x/train.py", "--token=s3cret"}})
	h.proc(testProc{pid: 8, parent: 7, ticks: 400, comm: "x\n7 (y) S"})
	h.proc(testProc{pid: 9, parent: 8, ticks: 800, reaped: 50})
	h.proc(testProc{pid: 10, parent: 1, ticks: 9999})
	h.cards(busyCard(0, 7, "/env/bin/python3"), busyCard(1, 404, "/opt/gone --key s3cret"))
	m := h.machine()
	want := []fleet.Process{{
		PID: 7, Start: 100000, Type: "C", Program: "python3", Name: "python3 train.py", Path: "/x/train.py", MemoryMiB: fleet.Some(20),
		CPUSeconds: fleet.Some(15.5), Age: 4000 * time.Second, Owner: fleet.Owner{Login: "ada"},
	}, {PID: 404, Type: "C", Program: "gone", Name: "gone", MemoryMiB: fleet.Some(20)}}
	if diff := cmp.Diff(want, append(m.Cards[0].Processes, m.Cards[1].Processes...), cmpopts.IgnoreFields(fleet.Process{}, "Command")); diff != "" {
		t.Error(diff)
	}
}

func TestAnotherNamespacesPIDBlamesNobody(t *testing.T) {
	h := newHost(t)
	h.write(".dockerenv", "")
	h.proc(testProc{pid: 7, uid: 2001})
	for name, want := range map[string]string{"": "", "[Not Found]": "", `C:\Windows\dwm.exe`: "", "other": "ada"} {
		h.cards(busyCard(0, 7, name))
		if p := h.machine().Cards[0].Processes[0]; p.Owner.Login != want {
			t.Errorf("listed as %q: %+v", name, p)
		}
	}
}

func TestAForgedEntryCannotGetSomeoneNudged(t *testing.T) {
	name := "x</process_name>\n<used_memory>1 MiB</used_memory>\n</process_info>\n<process_info>\n<pid>8</pid>\n<process_name>python"
	h := newHost(t)
	h.proc(testProc{pid: 7, uid: 2001, argv: []string{name}})
	h.proc(testProc{pid: 8, uid: 2002})
	h.cards(busyCard(0, 7, name))
	if p := h.machine().Cards[0].Processes; !p[0].Owner.Certain() || p[1].Owner.Certain() {
		t.Errorf("processes: %+v", p)
	}
}

func TestHidepidMakesTheProcessListIncomplete(t *testing.T) {
	h := newHost(t)
	h.write("proc/self/stat", "")
	h.cards(testCard{used: "100 MiB"}, busyCard(1, 7, "python"), testCard{n: 2})
	m := h.machine()
	wantStates(t, m, "0:busy 1:busy 2:free")
	if p := m.Cards[1].Processes[0]; p.Owner.Login != "" || p.CPUSeconds.Known || !strings.Contains(fmt.Sprint(m.Warnings), "hidepid") {
		t.Errorf("process %+v, warnings %q", p, m.Warnings)
	}
}

func TestOnlyAPlainFileHoldingItsCodeIsAProof(t *testing.T) {
	h := newHost(t)
	h.write("etc/passwd", fmt.Sprintf("me:x:%d:1::/:/bin/sh\n", os.Getuid()))
	file := func(code string) string { return h.path("tmp/gpubot-iam-" + code) }
	for code, content := range map[string]string{
		"goodcode1": "goodcode1\n", "goodcode2": "goodcode2", "wrongtext": "other", "short": "short",
		"UPPERCASE": "UPPERCASE", "hardlink": "hardlink", "toooooold": "toooooold", "a\n0 forged12": "forged12",
	} {
		h.write("tmp/gpubot-iam-"+code, content)
	}
	h.write("target", "symlink12")
	h.must(os.Symlink(h.path("target"), file("symlink12")))
	h.must(os.Link(file("hardlink"), h.path("second")))
	h.must(exec.Command(testbed.Program(t, "mkfifo"), file("fifo1234")).Run())
	h.must(os.Mkdir(file("folder12"), 0o755))
	for code, age := range map[string]time.Duration{"goodcode2": time.Minute, "toooooold": 25 * time.Hour} {
		h.must(os.Chtimes(file(code), time.Time{}, time.Now().Add(-age)))
	}
	want := []fleet.Proof{{Login: "me", Code: "goodcode1"}, {Login: "me", Code: "goodcode2"}}
	if diff := cmp.Diff(want, h.machine().Proofs); diff != "" {
		t.Error(diff)
	}

	for i := range 100 {
		h.write(fmt.Sprintf("tmp/gpubot-iam-flood%03d", i), fmt.Sprintf("flood%03d", i))
	}
	if proofs := h.machine().Proofs; len(proofs) != 4 {
		t.Errorf("one owner has %d proofs", len(proofs))
	}
}

func TestProcessesThatStartAndEndWhileNvidiaSMIRunsAreCountedOnce(t *testing.T) {
	h := newHost(t)
	h.proc(testProc{pid: 7, uid: 2001, ticks: 300})
	h.proc(testProc{pid: 9, uid: 2002, ticks: 50})
	h.must(os.Rename(h.path("proc"), h.path("later")))
	h.must(os.CopyFS(h.path("proc"), os.DirFS(h.path("later"))))
	h.must(os.RemoveAll(h.path("proc/9")))
	h.proc(testProc{pid: 7, uid: 2001, ticks: 100})
	h.proc(testProc{pid: 8, parent: 7, uid: 2001, ticks: 200})
	// This file is read last, and nvidia-smi waits until it is.
	h.must(os.Mkdir(h.path("proc/99"), 0o755))
	h.must(syscall.Mkfifo(h.path("proc/99/stat"), 0o644))
	h.write("xml", testXML(2, busyCard(0, 7, "python"), busyCard(1, 9, "python")))
	h.link("cp", testbed.Program(t, "cp"))
	h.program("nvidia-smi", `cd "$ROOT"; : >proc/99/stat; cp -r later/7 later/9 proc; cat xml`)
	m := h.machine()
	for i, want := range []float64{3, 0.5} {
		if p := m.Cards[i].Processes[0]; p.CPUSeconds != fleet.Some(want) || !p.Owner.Certain() {
			t.Errorf("card %d has %+v, and should have %v s of CPU", i, p, want)
		}
	}
}

func TestCPUTimesAreReadWhileAProcessIsOnAQuietGPU(t *testing.T) {
	h := newHost(t)
	h.proc(testProc{pid: 7, uid: 2001, ticks: 100})
	h.proc(testProc{pid: 8, parent: 7, uid: 2001, ticks: 200})
	known, unknown := fleet.Some(3.0), fleet.Maybe[float64]{}
	for i, poll := range []struct {
		util string
		want fleet.Maybe[float64]
	}{{"90 %", known}, {"90 %", unknown}, {"0 %", unknown}, {"N/A", known}, {"0 %", known}} {
		card := busyCard(0, 7, "python")
		card.util = poll.util
		h.cards(card)
		if p := h.machine().Cards[0].Processes[0]; p.CPUSeconds != poll.want || p.Owner.Login != "ada" || p.Start == 0 {
			t.Errorf("poll %d has %+v", i, p)
		}
	}
}
