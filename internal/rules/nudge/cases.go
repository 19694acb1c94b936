package nudge

import (
	"maps"
	"slices"
	"strings"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/rules"
	"gpubot/internal/text"
)

// Kind is a kind of nudge.
type Kind string

// The kinds. A process is a case of the first that applies.
const (
	Idle  Kind = "idle"
	Stray Kind = "stray memory"
	Hog   Kind = "memory hog"
	Share Kind = "over share"
	// IdleJob is Idle for a scheduler's job.
	IdleJob Kind = "idle job"
	// IdleServer is Idle or IdleJob for a model server whose GPUs are wanted, and ForgottenServer for one whose GPUs aren't.
	IdleServer      Kind = "idle server"
	ForgottenServer Kind = "forgotten server"
)

// idle reports whether the case comes with a line that ends the work.
func (k Kind) idle() bool { return k == Idle || k == IdleJob || k == IdleServer }

// process is a process, or a job's part on one node, that may be nudged about, with the GPUs that it is on.
type process struct {
	host *fleet.Host
	use  *fleet.ProcessUse
	gpus []*fleet.GPU
}

// relativesGPUs returns the GPUs that the other processes of its job are on.
func (p process) relativesGPUs() (gpus []*fleet.GPU) {
	if p.use.Family == "" {
		return nil
	}
	isRelative := func(u fleet.ProcessUse) bool { return u.Family == p.use.Family && u.PID != p.use.PID }
	for i := range p.host.GPUs {
		if g := &p.host.GPUs[i]; slices.ContainsFunc(g.Work(), isRelative) {
			gpus = append(gpus, g)
		}
	}
	return gpus
}

// finding is the evidence for one case.
type finding struct {
	kind Kind
	// processes has one entry, except for Share, a job on several nodes and a server with several workers.
	processes []process
	// server names the model server that the case is about, if any.
	server string
	// gpus are those that the case is about.
	gpus    []*fleet.GPU
	waiting int
	// queued counts the scheduler's jobs that wait, and bare is set for a job with no GPU process.
	queued int
	bare   bool
	// lasted is how long it has been so, and load the GPU's mean percentage meanwhile.
	lasted time.Duration
	load   float64
	// due is unset for a case that is only nearly due. That one goes along with
	// another, rather than wait a day for the person's next message.
	due bool
}

// nearly is the share of its window after which a case is nearly due.
const nearly = 0.9

func soon(d time.Duration) time.Duration { return time.Duration(nearly * float64(d)) }

func (f *finding) wanted() bool { return f.waiting > 0 || f.queued > 0 }

func (f *finding) names(p process) bool {
	return slices.ContainsFunc(f.processes, func(own process) bool { return own.use == p.use })
}

// processesOf lists the work on a host whose owners are certain.
func processesOf(h *fleet.Host) []process {
	var list []process
	for i := range h.GPUs {
		g := &h.GPUs[i]
		for j := range g.Uses {
			use := &g.Uses[j]
			if use.Background || use.Key == "" || !use.Owner.Certain() || !g.InUse() {
				continue
			}
			if k := slices.IndexFunc(list, func(p process) bool { return p.use.Key == use.Key }); k >= 0 {
				list[k].gpus = text.AppendNew(list[k].gpus, g)
			} else {
				list = append(list, process{h, use, []*fleet.GPU{g}})
			}
		}
	}
	return list
}

// examine looks for a case against one process.
func (n *Nudges) examine(tx *rules.Tx, p process) (finding, bool) {
	activity := tx.Activity(p.host.Name)
	proc := activity.Procs[p.use.PID]
	if proc == nil {
		return finding{}, false
	}
	// weigh decides a case whose test holds for some window.
	weigh := func(kind Kind, gpus []*fleet.GPU, after time.Duration, holds func(window time.Duration) bool) (finding, bool) {
		if !holds(soon(after/2)) && !holds(soon(after)) {
			return finding{}, false // without going through the line
		}
		f := finding{kind: kind, processes: []process{p}, gpus: gpus, waiting: n.line.Waiting(tx, p.host, gpus, p.use.Owner.Login)}
		if f.waiting > 0 {
			after /= 2
		}
		f.due = holds(after)
		return f, f.due || holds(soon(after))
	}

	if f, ok := weigh(Idle, p.gpus, tx.Config.Idle.After, proc.Idle.Lasts); ok {
		f.lasted, f.server = proc.Idle.Observed(), p.use.Server
		if f.server != "" {
			return n.asServerCase(tx, f)
		}
		return f, true
	}
	// Holding memory at a low load is what a server is for.
	if p.use.Server != "" {
		return finding{}, false
	}
	if unused := strayCards(tx, p, activity); unused != nil {
		var lasted time.Duration
		f, ok := weigh(Stray, unused, tx.Config.Idle.After, func(window time.Duration) bool {
			lasted = activity.At.Sub(proc.Holdings[unused[0].Key].Since)
			return !slices.ContainsFunc(unused, func(g *fleet.GPU) bool {
				quiet := &activity.Cards[g.Key].Idle
				lasted = min(lasted, quiet.Observed())
				return !quiet.Lasts(window) || activity.At.Sub(proc.Holdings[g.Key].Since) < window
			})
		})
		if ok {
			f.lasted = lasted
			return f, true
		}
	}
	for _, g := range p.gpus {
		holding := proc.Holdings[g.Key]
		if holding == nil || holding.MostSince.IsZero() {
			continue
		}
		var lasted time.Duration
		var load float64
		family := append(p.relativesGPUs(), g)
		f, ok := weigh(Hog, []*fleet.GPU{g}, tx.Config.Hog.After, func(window time.Duration) bool {
			if activity.At.Sub(holding.MostSince) < window || activity.At.Sub(proc.WorkElsewhereAt) < window {
				return false
			}
			// A rank that waits for a busy sibling needs its memory.
			for _, member := range family {
				card := activity.Cards[member.Key]
				if card == nil {
					return false
				}
				mean := card.Load.Mean(activity.At, window)
				if !mean.Known || mean.Value >= float64(tx.Config.Hog.LoadPercent) {
					return false
				}
			}
			lasted, load = window, activity.Cards[g.Key].Load.Mean(activity.At, window).Value
			return true
		})
		if ok {
			f.lasted, f.load = lasted, load
			return f, true
		}
	}
	return finding{}, false
}

// strayCards returns the cards on which a process only holds memory, if it has
// lately been working on another.
func strayCards(tx *rules.Tx, p process, activity *fleet.Activity) []*fleet.GPU {
	if len(p.gpus) < 2 {
		return nil
	}
	var unused []*fleet.GPU
	var works bool
	for _, g := range p.gpus {
		card := activity.Cards[g.Key]
		if card == nil || activity.Procs[p.use.PID].Holdings[g.Key] == nil {
			return nil
		}
		if card.Idle.Lasts(tx.Policy.LongPause()) {
			unused = append(unused, g)
		} else {
			// Load on a card that is shared may be somebody else's.
			works = works || (g.Util.Known && len(g.Work()) == 1)
		}
	}
	// A card that another rank is on is the job's by design.
	relatives := p.relativesGPUs()
	unused = slices.DeleteFunc(unused, func(g *fleet.GPU) bool { return slices.Contains(relatives, g) })
	if !works || len(unused) == 0 {
		return nil
	}
	return unused
}

// smallLab is the fewest GPUs that a host or a lab must have before holding all
// or half of them says anything.
const smallLab = 4

// overShare looks for a case against one login's processes taken together.
func (n *Nudges) overShare(tx *rules.Tx, own []process, lab int) (finding, bool) {
	held := map[*fleet.Host][]*fleet.GPU{}
	var total int
	for _, p := range own {
		for _, g := range p.gpus {
			if !slices.Contains(held[p.host], g) {
				held[p.host] = append(held[p.host], g)
				total++
			}
		}
	}
	tooMany := lab >= smallLab && total > lab/2
	if most := tx.Config.Hog.MaxGPUs; most > 0 {
		tooMany = total > most
	}
	f := finding{kind: Share, due: true}
	for _, h := range slices.SortedFunc(maps.Keys(held), byName) {
		whole := len(h.GPUs) >= smallLab && len(held[h]) == len(h.GPUs)
		if !tooMany && !whole {
			continue
		}
		waiting := n.line.Waiting(tx, h, held[h], own[0].use.Owner.Login)
		if !tooMany && waiting == 0 {
			continue
		}
		f.waiting, f.gpus = max(f.waiting, waiting), append(f.gpus, held[h]...)
		for _, p := range own {
			if p.host == h {
				f.processes = append(f.processes, p)
			}
		}
	}
	return f, f.waiting > 0
}

func byName(a, b *fleet.Host) int {
	return strings.Compare(a.Name, b.Name)
}

// survey finds every case, by login, for the logins that are wanted.
func (n *Nudges) survey(tx *rules.Tx, wanted func(login string) bool) map[string][]finding {
	owned, jobs, lab := map[string][]process{}, map[string][]process{}, 0
	file := func(under map[string][]process, list []process) {
		for _, p := range list {
			under[p.use.Owner.Login] = append(under[p.use.Owner.Login], p)
		}
	}
	for _, h := range tx.Hosts() {
		if h.Scheduled() {
			file(jobs, jobsOf(h))
		} else {
			lab += len(h.GPUs)
			file(owned, processesOf(h))
		}
	}
	found := map[string][]finding{}
	for login, own := range owned {
		if !wanted(login) {
			continue
		}
		var cases []finding
		for _, p := range own {
			if f, ok := n.examine(tx, p); ok && n.mayNudge(tx, p) {
				cases = addCase(cases, f)
			}
		}
		if f, ok := n.overShare(tx, own, lab); ok {
			// What another case already asks for needn't be asked for twice.
			f.processes = slices.DeleteFunc(f.processes, func(p process) bool {
				return !n.mayNudge(tx, p) || slices.ContainsFunc(cases, func(c finding) bool { return c.names(p) })
			})
			if len(f.processes) > 0 {
				cases = append(cases, f)
			}
		}
		if len(cases) > 0 {
			found[login] = cases
		}
	}
	for login, parts := range jobs {
		if !wanted(login) {
			continue
		}
		if cases := n.examineJobs(tx, parts); len(cases) > 0 {
			found[login] = append(found[login], cases...)
		}
	}
	return found
}

// mayNudge reports whether the process's owner may be nudged about it.
func (n *Nudges) mayNudge(tx *rules.Tx, p process) bool {
	count := n.counts.Get(tallyKey(tx, p.use.Key))
	return (count == nil || count.Nudges < tx.Config.Idle.PerProcess) &&
		n.answers.Kept(tx, p.use.Key) == nil && !n.asked(tx, p.use) && !n.admin.Spares(tx, p.host.Name, p.use.Process)
}
