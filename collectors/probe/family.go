package probe

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"gpubot/internal/text"

	"gpubot/internal/fleet"
)

// A family is the processes of one job. It is named after its head: the highest
// ancestor that only works for that job, such as torchrun or a notebook's kernel.
// A program that isn't known here is taken for a launcher, which errs towards silence.

var (
	shells = strings.Fields("sh ash dash bash zsh ksh mksh csh tcsh fish nu")
	// starters start jobs that have nothing to do with each other. Terminals needn't be listed.
	starters = text.NewPattern(`(?i)^(\S+ (-m )?)?(jupyter\S*|notebook|marimo|wandb|snakemake|parallel|supervisord|simple_gpu_scheduler)$|` +
		`^(gpubot|systemd|init|sshd\S*|crond?|atd|tmux\S*|screen|xargs|make|tsp?|pueued|node|code|rserver|gnome-s\S+|plasmashell|` +
		`containerd-shim\S*|conmon|tini|docker-init|dumb-init|runsv)( |$)`)

	prompts = text.NewPattern(`(^| )(?i:ipython)[0-9.]*$`)

	// rankOption gives a process its place in a job, and placeOption its card or its port too.
	rankOption  = text.NewPattern(`^--((local|node|global|machine)[-_])?rank$`)
	placeOption = text.NewPattern(`rank$|^--(gpu|device|cuda)`)
	// sweepOption is what the runs of a sweep differ in, and the ranks of a job don't.
	sweepOption = text.NewPattern(`^-*(lr|learning.rate|weight.decay|batch.size|seed|fold|trial|config)$`)
)

const (
	// maxGenerations bounds a climb, since PIDs that were reused between readings can form a loop.
	maxGenerations  = 16
	rendezvousTicks = uint64(fleet.Rendezvous/time.Second) * ticksPerSecond
)

// findFamilies gives each GPU process its family, and the CPU time of the members that are on no GPU.
func (a *Answer) findFamilies() {
	var onGPU []*procEntry
	for _, pid := range slices.Sorted(maps.Keys(a.processes)) {
		if e := a.processes[pid]; e.hasStat {
			onGPU = append(onGPU, e)
		}
	}
	if a.Facts.version == "" {
		guessFamilies(onGPU)
		return
	}
	for _, e := range onGPU {
		a.link(e)
	}
	members := map[*procEntry][]*procEntry{}
	for _, e := range onGPU {
		head := e.head()
		members[head] = append(members[head], e)
	}
	for head, family := range members {
		offGPU := head.ticksOffGPU(maxGenerations)
		for _, e := range family {
			e.relativesTicks = offGPU
			if len(family) > 1 {
				e.family = strconv.Itoa(head.pid)
			}
		}
	}
	joinUnlaunched(onGPU)
}

// link joins a process to those of its ancestors that could be part of its job.
func (a *Answer) link(e *procEntry) {
	for e.parent == nil && !e.leadsTerminal {
		parent := a.processes[e.parentPID]
		if parent == nil || parent.pid == 1 || len(parent.argv) == 0 {
			return
		}
		program, name := programAndName(parent.argv)
		isDaemon := parent.uid != e.uid && program != "slurmstepd:"
		// A kernel's forks have its command line.
		servesKernel := e.isKernel() && !slices.Equal(e.argv, parent.argv)
		if isDaemon || servesKernel || starters.MatchString(name) {
			return
		}
		e.parent, parent.children = parent, append(parent.children, e)
		parent.isShell = slices.Contains(shells, strings.TrimPrefix(program, "-"))
		parent.sweeps = parent.sweeps || areRunsOfASweep(parent.children[0], e)
		e = parent
	}
}

// head climbs through a shell that only wraps one process, and stops below one that runs several.
func (e *procEntry) head() *procEntry {
	head := e
	for range maxGenerations {
		e = e.parent
		if e == nil || e.sweeps || (e.isShell && len(e.children) > 1) {
			break
		}
		if !e.isShell {
			head = e
		}
	}
	return head
}

// launchers lists a process's ancestors up to its family's head, without the shells between them.
func (e *procEntry) launchers() (launchers []fleet.Launcher) {
	for head := e.head(); e != head; {
		e = e.parent
		if !e.isShell {
			seconds := float64(e.ticksOffGPU(maxGenerations)) / ticksPerSecond
			launchers = append(launchers, fleet.Launcher{Name: ProcessName(e.argv), CPUSeconds: seconds})
		}
	}
	return launchers
}

// ticksOffGPU is the CPU time of a process and its descendants, less that of GPU processes and theirs.
func (e *procEntry) ticksOffGPU(generations int) uint64 {
	if e.hasStat || generations == 0 {
		return 0
	}
	ticks := e.ticks
	for _, child := range e.children {
		onGPU := child.ticks - child.ticksOffGPU(generations-1)
		ticks -= min(onGPU, ticks)
	}
	return ticks
}

func (e *procEntry) isKernel() bool {
	return slices.ContainsFunc(e.argv, func(arg string) bool { return strings.Contains(arg, "ipykernel") })
}

// options returns the arguments whose names match, as NAME=VALUE, and the other arguments.
func (e *procEntry) options(names *text.Pattern) (matching, others []string) {
	for i := 0; i < len(e.argv); i++ {
		name, value, joined := strings.Cut(e.argv[i], "=")
		if !names.MatchString(name) {
			others = append(others, e.argv[i])
			continue
		}
		if !joined && i+1 < len(e.argv) {
			i++
			value = e.argv[i]
		}
		matching = append(matching, name+"="+value)
	}
	return matching, others
}

func (e *procEntry) isRank() bool {
	ranks, _ := e.options(rankOption)
	return len(ranks) > 0
}

func areRunsOfASweep(a, b *procEntry) bool {
	ofA, _ := a.options(sweepOption)
	ofB, _ := b.options(sweepOption)
	return len(ofA) > 0 && len(ofB) > 0 && !slices.Equal(ofA, ofB) && !a.isRank() && !b.isRank()
}

// isPrompt reports whether a process runs whatever is typed into it.
func (e *procEntry) isPrompt() bool {
	program, name := programAndName(e.argv)
	return (len(e.argv) == 1 && isInterpreter(program)) || prompts.MatchString(name)
}

// commandDigest is the same for a job's ranks on any host. It can't rest on
// ancestors, which aren't read on a host whose GPUs are all at work.
func (e *procEntry) commandDigest() string {
	if len(e.argv) == 0 || e.isPrompt() {
		return ""
	}
	_, arguments := e.options(placeOption)
	command := strings.Join(arguments, " ")
	if strings.Contains(command, "multiprocessing.spawn") {
		command = "spawned" // The rest is the numbers of its pipes.
	}
	digest := sha256.Sum256([]byte(command))
	return hex.EncodeToString(digest[:8])
}

// joinUnlaunched makes families of processes that have no launcher to show for it, but were
// started together with one command: ranks that were typed in, and workers that setsid cut loose.
// One command that runs twice is taken for ranks, since RANK= in another account's environment can't be read.
func joinUnlaunched(onGPU []*procEntry) {
	byAge := slices.SortedStableFunc(slices.Values(onGPU), func(a, b *procEntry) int { return cmp.Compare(a.start, b.start) })
	eldest := map[string]*procEntry{}
	for _, e := range byAge {
		if e.family != "" || len(e.argv) == 0 || e.isPrompt() {
			continue
		}
		command := slices.Concat(e.head().argv, e.argv)
		if e.isRank() {
			_, command = e.options(placeOption)
		}
		key := e.uid + " " + parseCgroup(e.cgroup).job + " " + strings.Join(command, " ")
		first := eldest[key]
		sameRank := first != nil && e.isRank() && slices.Equal(e.argv, first.argv)
		if first == nil || sameRank || e.start-first.start > rendezvousTicks {
			eldest[key] = e
			continue
		}
		first.family = strconv.Itoa(first.pid)
		e.family = first.family
	}
}

// guessFamilies does without parents, which the first release's probe doesn't report.
// All of an account's processes are one family, except that each notebook is its own,
// unless some process could be a notebook's worker.
func guessFamilies(onGPU []*procEntry) {
	hasWorkers := map[string]bool{}
	for _, e := range onGPU {
		if strings.Contains(strings.Join(e.argv, " "), "multiprocessing") {
			hasWorkers[e.uid] = true
		}
	}
	firstWith := map[string]int{}
	for _, e := range onGPU {
		key := e.uid
		if e.isKernel() && !hasWorkers[e.uid] {
			key += " " + strings.Join(e.argv, " ")
		}
		firstWith[key] = cmp.Or(firstWith[key], e.pid)
		e.family = strconv.Itoa(firstWith[key])
	}
}
