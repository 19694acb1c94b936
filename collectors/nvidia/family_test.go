package nvidia

import (
	"context"
	"encoding/base64"
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"gpubot/collectors/remote"
	"gpubot/internal/config"
	"gpubot/internal/fleet"
	"gpubot/test/testbed"
	"gpubot/test/testbed/sshd"
)

const (
	workingPID, waitingPID = 501, 502
	kernel                 = "python -m ipykernel_launcher -f kernel-"
	spawned                = "python -c from multiprocessing.spawn import spawn_main; spawn_main(pipe_handle="
)

// tree writes a tree of processes, a line each, where a dot is a level of depth. The
// marks before a command are: W, works on card 0; I, holds card 1 and does nothing;
// C, works on the CPU; r, is root's; s, leads a session; t, leads a terminal's; l, started late.
// The process marked C has used some seconds of CPU.
func (h *fakeHost) tree(lines string, seconds int) {
	parents := []int{1}
	for i, line := range strings.Split(lines, "\n") {
		line = strings.TrimSpace(line)
		depth := len(line) - len(strings.TrimLeft(line, "."))
		marks, command, _ := strings.Cut(line[depth:], ": ")
		has := func(mark string) bool { return strings.Contains(marks, mark) }
		p := testProc{pid: 100 + i, parent: parents[depth], uid: 2001, argv: strings.Fields(command), start: 100000 + i}
		switch {
		case has("W"):
			p.pid = workingPID
		case has("I"):
			p.pid = waitingPID
		case has("C"):
			p.ticks = seconds * 100
		case has("r"):
			p.uid = 0
		}
		if has("s") || has("t") {
			p.session = p.pid
		}
		if has("t") {
			p.tty = 34816
		}
		if has("l") {
			p.start += 300000
		}
		h.proc(p)
		parents = append(parents[:depth+1], p.pid)
	}
	working := testCard{util: "95 %"}
	if strings.Contains(lines, "W") {
		working.used, working.processes = "20 MiB", []string{listed(workingPID, "python", "20 MiB")}
	}
	h.cards(working, busyCard(1, waitingPID, "python"))
}

// waiterIsIdle watches a tree for longer than idle.after, and reports whether card 1 is then idle.
func waiterIsIdle(h *fakeHost, tree string) bool {
	policy, now := config.Default().Policy(), time.Unix(1e9, 0)
	state := fleet.NewHostState("host")
	for n := range 3 {
		h.tree(tree, n*3600)
		now = now.Add(policy.IdleAfter / 2)
		poll := &fleet.Poll{Source: fleet.Source{Kind: fleet.SSH, Name: "host"}, At: now, Every: policy.IdleAfter / 2}
		state.Apply(poll, fleet.Report{Host: "host", Machine: h.machine()}, &policy)
	}
	return state.Judge(fleet.Info{}, now, &policy).GPUs[1].State == fleet.Idle
}

var oneJob = map[string]string{
	"torchrun": `t: -bash
		.: /opt/env/bin/python /opt/env/bin/torchrun --nproc-per-node 2 train.py
		..Ws: python -u train.py
		..Is: python -u train.py`,
	"torchrun as a pane's command": `: tmux new
		.t: python -m torch.distributed.launch train.py
		..W: python train.py --local-rank=0 --seed 1
		..I: python train.py --local-rank=1 --seed 2`,
	"mpirun through a wrapper": `: mpirun -np 2 bind.sh
		.: /bin/bash bind.sh
		..W: ./lmp -in melt
		.: /bin/bash bind.sh
		..I: ./lmp -in melt`,
	"accelerate": `: python /usr/bin/accelerate launch train.py
		.W: python train.py
		.I: python train.py`,
	"deepspeed": `: python /usr/bin/deepspeed train.py
		.: python -u -m deepspeed.launcher.launch
		..W: python train.py --local_rank=0
		..I: python train.py --local_rank=1`,
	"srun": `r: slurmstepd: [41.0]
		.W: python train.py
		.I: python train.py`,
	"multiprocessing": `: python train.py
		.W: ` + spawned + `7)
		.Il: ` + spawned + `9)`,
	"a rank that starts the others": `W: python train.py
		.I: python train.py`,
	"setsid workers": `: python launch.py
		.Ws: python worker.py 0
		.Is: python worker.py 1`,
	"setsid workers whose launcher has gone": `Ws: python worker.py
		Is: python worker.py`,
	"ranks started from a shell": `t: -bash
		.W: python train.py --rank 0 --gpu 0 --world-size 2
		.I: python train.py --rank 1 --gpu 1 --world-size 2`,
	"ranks that only RANK= tells apart": `t: -bash
		.W: python train.py
		.I: python train.py`,
	"the same, in two panes": `: tmux
		.Wt: python train.py --epochs 9
		.It: python train.py --epochs 9`,
	"the same, through a wrapper": `t: -bash
		.: uv run train.py
		..W: python train.py
		.: uv run train.py
		..I: python train.py`,
	"a notebook's forks": `s: ` + kernel + `1.json
		.W: ` + kernel + `1.json
		.I: ` + kernel + `1.json`,
	"ranks started through a wrapper": `t: -bash
		.: uv run train.py --rank 0
		..W: python train.py --rank 0
		.: uv run train.py --rank 1
		..I: python train.py --rank 1`,
	"a notebook's worker": `: python /usr/bin/jupyter-lab
		.Ws: ` + kernel + `1.json
		..I: ` + spawned + `7)`,
}

var twoJobs = map[string]string{
	"two notebooks": `: python /usr/bin/jupyter-lab
		.Ws: ` + kernel + `1.json
		.Is: ` + kernel + `2.json`,
	"two notebooks of an editor": `: /opt/editor/host
		.W: ` + kernel + `1.json
		.I: ` + kernel + `2.json`,
	"two notebooks' workers": `: python -m jupyterlab
		.s: ` + kernel + `1.json
		..W: ` + spawned + `7)
		.s: ` + kernel + `2.json
		..I: ` + spawned + `7)`,
	"two R notebooks": `: python /usr/bin/jupyter-notebook
		.Ws: R --slave -e IRkernel::main() --args 1.json
		.Is: R --slave -e IRkernel::main() --args 2.json`,
	"one shell": `t: -zsh
		.W: python train.py a
		.I: python train.py b`,
	"one shell, much later": `t: -zsh
		.Wl: python train.py
		.I: python train.py`,
	"two panes": `: tmux
		.Wt: python train.py a
		.It: python train.py b`,
	"two prompts": `: tmux
		.Wt: python3
		.It: python3`,
	"two IPython prompts": `: tmux
		.Wt: python3 /usr/bin/ipython3
		.It: python3 /usr/bin/ipython3`,
	"two tasks of an array": `r: slurmstepd: [41.batch]
		.W: python train.py
		r: slurmstepd: [42.batch]
		.I: python train.py`,
	"two terminals of any program": `: /opt/term/term
		.t: xonsh
		..W: python train.py a
		.t: xonsh
		..I: python train.py b`,
	"a sweep loop": `: gpubot run 2 -- ./sweep.sh
		.: /bin/bash ./sweep.sh
		..W: python train.py 1
		..I: python train.py 2`,
	"a sweep of torchruns": `: sh sweep.sh
		.: python /usr/bin/torchrun train.py
		..Ws: python train.py --local_rank=0
		.: python /usr/bin/torchrun train.py
		..Is: python train.py --local_rank=0`,
	"a sweep in Python": `: python grid.py
		.W: python train.py --lr 0.1
		.I: python train.py --lr=0.01`,
	"xargs": `: xargs -P 2 python train.py
		.W: python train.py a
		.I: python train.py b`,
	"a daemon": `r: /usr/sbin/queued
		.W: python a.py
		.I: python b.py`,
	"orphans": `Ws: python train.py a
		Is: python train.py b`,
	"the same command, much later": `Wsl: python train.py
		Is: python train.py`,
	"a busy shell": `t: -bash
		.C: gzip data
		.I: python train.py`,
	"a busy notebook server": `C: python /usr/bin/jupyter-lab
		.Is: ` + kernel + `1.json`,
}

func TestAProcessIsWorkingWhileAnyOfItsJobIs(t *testing.T) {
	for name, tree := range oneJob {
		if waiterIsIdle(newHost(t), tree) {
			t.Errorf("%s: the waiting process is idle", name)
		}
	}
	preparing := `: python /usr/bin/torchrun train.py
		.Cs: python train.py
		.Is: python train.py`
	if waiterIsIdle(newHost(t), preparing) {
		t.Error("a rank is idle while its sibling works on the CPU alone")
	}
	if !waiterIsIdle(newHost(t), strings.Replace(preparing, "C", "", 1)) {
		t.Error("a job that does nothing isn't idle")
	}
}

func TestSeparateRunsAreJudgedApart(t *testing.T) {
	for name, tree := range twoJobs {
		if !waiterIsIdle(newHost(t), tree) {
			t.Errorf("%s: the idle process passes for working", name)
		}
	}
}

func TestJobsAreFoundUnderOtherShellsAndAwks(t *testing.T) {
	for _, tools := range [][2]string{{"bash", "mawk"}, {"dash", "gawk"}, {"busybox", "busybox"}} {
		for tree, idle := range map[string]bool{oneJob["mpirun through a wrapper"]: false, twoJobs["two terminals of any program"]: true} {
			h := newHost(t)
			h.link("sh", testbed.Program(t, tools[0]))
			h.link("awk", testbed.Program(t, tools[1]))
			h.shell[0] = h.path("bin/sh")
			if got := waiterIsIdle(h, tree); got != idle {
				t.Errorf("under %v, idle is %v for\n%s", tools, got, tree)
			}
		}
	}
}

// released runs the first release's probe in place of the one that it is sent, as a locked key does.
type released struct {
	host    *fakeHost
	program string
}

func (r released) Run(ctx context.Context, script string) (remote.Output, error) {
	header, _, _ := strings.Cut(script, "\n")
	return r.host.Run(ctx, fmt.Sprintf("%s\nmarker=%s patience=60\n%s", header, strings.Fields(header)[3], r.program))
}

func newReleasedHost(t *testing.T) *fakeHost {
	h := newHost(t)
	packed, err := base64.StdEncoding.DecodeString(strings.Fields(sshd.ReleasedKeyOptions())[4])
	h.must(err)
	gzip := exec.Command(testbed.Program(t, "gzip"), "-dc")
	gzip.Stdin = strings.NewReader(string(packed))
	command, err := gzip.Output()
	h.must(err)
	_, program, _ := strings.Cut(string(command), "\ntrim=")
	h.collector = newCollector(released{h, "trim=" + program})
	return h
}

func TestTheReleasedProbeErrsTowardsSilence(t *testing.T) {
	for name, tree := range oneJob {
		if waiterIsIdle(newReleasedHost(t), tree) {
			t.Errorf("%s: the waiting process is idle", name)
		}
	}
	for _, name := range []string{"two notebooks", "a busy shell"} {
		if !waiterIsIdle(newReleasedHost(t), twoJobs[name]) {
			t.Errorf("%s: the idle process passes for working", name)
		}
	}
}

func TestRanksHaveOneCommandOnAnyHost(t *testing.T) {
	h := newHost(t)
	h.cards(busyCard(0, 7, "python"))
	command := func(line string) string {
		h.proc(testProc{pid: 7, parent: 1, uid: 2001, argv: strings.Fields(line)})
		return h.machine().Cards[0].Processes[0].Command
	}
	for _, c := range []struct {
		a, b string
		same bool
	}{
		{"python train.py --lr 1", "python train.py --lr 1", true},
		{"python train.py --node_rank=0 --gpu 0", "python train.py --node_rank=1 --gpu 3", true},
		{spawned + "7)", spawned + "9)", true},
		{"python train.py --lr 1", "python train.py --lr 2", false},
		{kernel + "1.json", kernel + "2.json", false},
		{"python", "python", false},
	} {
		a, b := command(c.a), command(c.b)
		if same := a != "" && a == b; same != c.same {
			t.Errorf("%q and %q are one command: %v", c.a, c.b, same)
		}
	}
}
