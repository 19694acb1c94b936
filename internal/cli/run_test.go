package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"gpubot/internal/sim"
	"gpubot/test/testbed"
	"gpubot/test/testbed/binary"
	"gpubot/test/testbed/sshd"
)

func TestRunGivesTheCommandFreeGPUsItsStreamsAndItsExitCode(t *testing.T) {
	t.Parallel()
	b := newBox(t, 4)
	b.occupy(0, 2)
	cmd := with(b.command("2 t4", `echo $CUDA_DEVICE_ORDER $CUDA_VISIBLE_DEVICES; cat; cat <&3; echo oops >&2; exit 42`), "CUDA_VISIBLE_DEVICES=0")
	extra, err := os.Open(writeFile(t, b.dir, "extra", "on descriptor 3"))
	must(t, err)
	defer extra.Close()
	cmd.Stdin, cmd.ExtraFiles = strings.NewReader("input\n"), []*os.File{extra}
	r := expect(t, binary.Finish(t, cmd), 42)
	equal(t, r.Out, "PCI_BUS_ID 1,3\ninput\non descriptor 3\n")
	has(t, r.Err, "can't see claims", ":1,3", "oops")

	expect(t, b.run("localhost:3", showDevices), 0, "got 3.")
	expect(t, b.run("", "kill -KILL $$"), 137)
	expect(t, binary.Finish(t, with(b.command("", showDevices), "SLURM_JOB_ID=7", "CUDA_VISIBLE_DEVICES=2,3")), 0, "got 3.")
	expect(t, binary.Finish(t, with(b.command("", showDevices), "SLURM_JOB_ID=7")), 2, "--gres")
}

func TestRunUsesUUIDsBesideABrokenCard(t *testing.T) {
	t.Parallel()
	b := newBox(t, 2)
	b.LoseCard(0)
	b.publish()
	expect(t, b.run("", showDevices), 0, "got "+b.UUIDs()[1]+".")
	expect(t, b.run("2", showDevices), 2, "is down")
}

func TestRunRefusesAtOnceWhatCanNeverWork(t *testing.T) {
	t.Parallel()
	b := newBox(t, 2)
	b.occupy(0, 1) // so whatever isn't refused waits
	for _, c := range []struct {
		args string
		code int
		says string
	}{
		{"3 -- true", 2, "can never give: it has 2 × T4 16 GB"},
		{"a100 -- true", 2, "can never give"},
		{"80gb -- true", 2, "can never give"},
		{"localhost:5 -- true", 2, "has no GPU 5"},
		{"rarity -- true", 2, "only the GPUs of this machine"},
		{"-H rarity -- true", 2, "doesn't take -H"},
		{"--json -- true", 2, "no --json"},
		{"python train.py", 2, "after --"},
		{"python train.py --lr 3", 2, "after --"},
		{"--", 2, "after --"},
		{"-- no-such-program", 127, `"no-such-program"`},
		{"-- SEED=1 true", 127, "sh -c"},
		{"-- " + b.dir, 126, "can't run"},
		{"--timeout 0 -- true", 1, "wasn't run"},
		{"--timeout 1 -- true", 1, "timed out after 1s"},
	} {
		expect(t, binary.Finish(t, b.on(gpubot(t, strings.Fields("run "+c.args)...))), c.code, c.says)
	}
	writeFile(t, b.dir, "xml", "Failed to initialize NVML: Driver/library version mismatch")
	expect(t, b.run("", "true"), 3, "can't read the GPUs of this machine")
}

func TestRunSetsUpAToolkitFromTheConfig(t *testing.T) {
	t.Parallel()
	b := newBox(t, 1)
	config := writeFile(t, b.dir, "gpubot.yaml",
		`hosts: [{name: rarity, address: localhost, tags: [speech], toolkits: {"7": "export KIT=seven # old"}}, elsewhere]`)
	expect(t, b.run("speech cuda7 --config "+config, `echo "kit $KIT"`), 0, "running on rarity:0", "kit seven")
}

// Each command leaves its card alone for two seconds, and then shows up in nvidia-smi.
func TestEightRunsOfTwoAccountsNeverShareACard(t *testing.T) {
	testbed.Root(t)
	t.Parallel()
	b := newBox(t, 4)
	const script = `card=$BOX/card$CUDA_VISIBLE_DEVICES
		mkdir "$card" || exit 9
		sleep 2; echo $$ >"$card/pid"; sleep 1; rm -r "$card"; echo "finished as $(id -u)"`
	var runs []*binary.Process
	for i := range 8 {
		uid, home := uint32(61001+i%2), sshd.Dir(t)
		// The bot's config, which these accounts may not read.
		must(t, os.Chmod(writeFile(t, home, "gpubot.yaml", "hosts: [rarity]"), 0o600))
		cmd := b.on(binary.Command(t, "/bin/sh", "-c", `umask 077; exec "$@"`, "sh", binary.Path(t), "run", "--", "sh", "-c", script))
		cmd.Dir, cmd.SysProcAttr = home, &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: uid, Gid: uid}}
		runs = append(runs, binary.Start(t, with(cmd, "HOME="+home, "TMPDIR="+home)))
	}
	testbed.Eventually(t, "all the runs to end", func() bool {
		for _, p := range b.Procs() {
			b.Kill(p.PID)
		}
		for card := range 4 {
			text, _ := os.ReadFile(b.path(fmt.Sprint("card", card, "/pid")))
			if pid, err := strconv.Atoi(strings.TrimSpace(string(text))); err == nil {
				b.Start(sim.Proc{PID: pid, Command: "sh", GPUs: []int{card}, MemoryMiB: 5000})
			}
		}
		b.publish()
		return !slices.ContainsFunc(runs, func(p *binary.Process) bool { return !ended(p) })
	})
	for i, p := range runs {
		ends(t, p, 0, "can't see claims", fmt.Sprint("finished as ", 61001+i%2))
	}
}

func TestALockLastsAsLongAsTheCommand(t *testing.T) {
	t.Parallel()
	testbed.Program(t, "bash")
	const closeAll = `for fd in /proc/$$/fd/*; do fd=${fd##*/}; [ $fd -gt 2 ] && eval "exec $fd>&-"; done; `
	for name, c := range map[string]struct {
		script string
		kill   bool
	}{
		"gpubot is killed":                 {"touch $BOX/up; " + untilFile("go"), true},
		"and the command closed its files": {closeAll + "touch $BOX/up; " + untilFile("go"), true},
		"it went to the background":        {"(touch $BOX/up; " + untilFile("go") + ") &", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			b := newBox(t, 1)
			first := b.on(gpubot(t, "run", "--", "bash", "-c", c.script))
			must(t, first.Start())
			testbed.Eventually(t, "the command", func() bool { return exists(b.path("up")) })
			if c.kill {
				must(t, first.Process.Kill())
			}
			_ = first.Wait()
			expect(t, b.run("--timeout 1.5s", showDevices), 1, "1 taken by other runs")
			writeFile(t, b.dir, "go")
			ends(t, binary.Start(t, b.command("", showDevices)), 0, "got 0.")
		})
	}
}

func TestALargeRequestIsNotPassedByLaterRuns(t *testing.T) {
	t.Parallel()
	b := newBox(t, 2)
	first, endFirst := b.hold("")
	says(t, first, "got 0.")
	large, endLarge := b.hold("2")
	says(t, large, "1 taken by other runs and 1 free")
	other, endOther := b.hold("2")
	says(t, other, "kept for an earlier run")
	small, _ := b.hold("")
	says(t, small, "kept for an earlier run")

	endFirst()
	says(t, large, "got 0,1.")
	endLarge()
	says(t, other, "got 0,1.")
	lacks(t, small.Log(), "got")
	endOther()
	says(t, small, "got ")
}

func TestSmallRunsPassOneThatAnOutsideJobBlocks(t *testing.T) {
	t.Parallel()
	b := newBox(t, 2)
	stop := b.occupy(0)
	large, _ := b.hold("2 --settle 0")
	says(t, large, "1 busy")
	ends(t, binary.Start(t, b.command("", showDevices)), 0, "got 1.")
	stop()
	says(t, large, "got 0,1.")
}

func TestRunSettlesAfterAnOutsideJobButNotAfterARun(t *testing.T) {
	t.Parallel()
	b := newBox(t, 1)
	first, release := b.hold("")
	says(t, first, "got 0.")
	stop := b.occupy(0)
	second, release2 := b.hold("--settle 1h")
	says(t, second, "1 taken by other runs")
	stop()
	release()
	says(t, second, "got 0.")
	release2()
	ends(t, second, 0)

	stop = b.occupy(0)
	third, _ := b.hold("--settle 1h")
	says(t, third, "1 busy")
	stop()
	says(t, third, "1 only just freed")
	expect(t, b.run("--timeout 0", showDevices), 1) // nor may a newcomer slip in
	third.Signal(syscall.SIGTERM)
	ends(t, third, 143)
	lacks(t, third.Log(), "got")
}

func TestRunOutlastsAFailingNvidiaSMI(t *testing.T) {
	t.Parallel()
	b := newBox(t, 1)
	stop := b.occupy(0)
	p := binary.Start(t, b.command("--settle 0", showDevices))
	says(t, p, "1 busy")
	writeFile(t, b.dir, "xml", "Failed to initialize NVML: Unknown Error")
	says(t, p, "can't read the GPUs just now")
	stop()
	ends(t, p, 0, "got 0.")
}

func TestEachSignalReachesTheCommandOnce(t *testing.T) {
	t.Parallel()
	b := newBox(t, 1)
	cmd := b.command("", `for s in INT HUP QUIT USR1 USR2; do trap "echo caught $s" $s; done; trap 'exit 5' TERM; ulimit -c 0; echo ready;`+untilFile("never"))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p := binary.Start(t, cmd)
	says(t, p, "ready")
	must(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGINT)) // as Ctrl-C does
	says(t, p, "caught INT")
	for name, s := range map[string]syscall.Signal{"HUP": syscall.SIGHUP, "QUIT": syscall.SIGQUIT, "USR1": syscall.SIGUSR1, "USR2": syscall.SIGUSR2} {
		p.Signal(s)
		says(t, p, "caught "+name)
	}
	equal(t, strings.Count(p.Log(), "caught"), 5)
	p.Signal(syscall.SIGINT)
	testbed.Eventually(t, "the second SIGINT", func() bool { return strings.Count(p.Log(), "caught INT") == 2 })
	p.Signal(syscall.SIGTERM)
	ends(t, p, 5)
}

func TestSignalsSentToTheGroupTogetherAreNotRepeated(t *testing.T) {
	t.Parallel()
	b := newBox(t, 1)
	cmd := b.command("", `for s in INT HUP USR1 USR2; do trap "echo caught $s" $s; done; trap 'exit 5' TERM; echo ready;`+untilFile("never"))
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	p := binary.Start(t, cmd)
	says(t, p, "ready")
	for name, s := range map[string]syscall.Signal{"INT": syscall.SIGINT, "HUP": syscall.SIGHUP, "USR1": syscall.SIGUSR1} {
		must(t, syscall.Kill(-cmd.Process.Pid, s))
		defer func() { equal(t, strings.Count(p.Log(), "caught "+name), 1) }()
	}
	p.Signal(syscall.SIGUSR2) // gpubot passes this on after any of those
	says(t, p, "caught USR2")
	p.Signal(syscall.SIGTERM)
	ends(t, p, 5)
}

func TestRunKeepsNohupsPromise(t *testing.T) {
	t.Parallel()
	b := newBox(t, 1)
	cmd := b.on(binary.Command(t, testbed.Program(t, "nohup"), binary.Path(t), "run", "--", "sh", "-c", `kill -HUP $$ $PPID; sleep 0.3; echo alive`))
	expect(t, binary.Finish(t, cmd), 0, "alive")
}

func TestRunLeavesNoProcessBehind(t *testing.T) {
	t.Parallel()
	b := newBox(t, 1)
	p, release := b.hold("")
	says(t, p, "got 0.")
	var children []string
	testbed.Eventually(t, "the command and its two helpers", func() bool {
		out, _ := exec.Command(testbed.Program(t, "ps"), "-o", "pid=", "--ppid", strconv.Itoa(p.Cmd.Process.Pid)).Output()
		children = strings.Fields(string(out))
		return len(children) == 3
	})
	release()
	ends(t, p, 0)
	for _, pid := range children {
		if exists(filepath.Join("/proc", pid)) {
			t.Errorf("process %s is still there", pid)
		}
	}
}
