package nudge

import (
	"cmp"
	"slices"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/rules"
)

// jobsOf lists the jobs on a scheduler's node, if nvidia-smi answers there.
func jobsOf(h *fleet.Host) []process {
	if len(h.Cards) == 0 {
		return nil
	}
	var list []process
	for i := range h.Jobs {
		if use, gpus, _ := h.JobUse(h.Jobs[i].Key); len(gpus) > 0 && use.Owner.Certain() {
			list = append(list, process{h, use, gpus})
		}
	}
	return list
}

// examineJobs looks for cases against one login's jobs, given each one's part on each node.
func (n *Nudges) examineJobs(tx *rules.Tx, parts []process) []finding {
	var keys []string
	jobs := map[string][]process{}
	for _, p := range parts {
		if jobs[p.use.Key] == nil {
			keys = append(keys, p.use.Key)
		}
		jobs[p.use.Key] = append(jobs[p.use.Key], p)
	}
	var cases []finding
	for _, key := range keys {
		if f, ok := n.examineJob(tx, jobs[key]); ok {
			cases = append(cases, f)
		}
	}
	return cases
}

// examineJob finds a case only against a job that is seen to be quiet on every one of its nodes.
func (n *Nudges) examineJob(tx *rules.Tx, parts []process) (finding, bool) {
	first, after := parts[0], tx.Config.Idle.After
	activity := func(p process) *fleet.JobActivity { return tx.Activity(p.host.Name).Jobs[p.use.Key] }
	holds := func(window time.Duration) bool {
		return !slices.ContainsFunc(parts, func(p process) bool { return activity(p) == nil || !activity(p).Idle.Lasts(window) })
	}
	if !holds(soon(after/2)) && !holds(soon(after)) {
		return finding{}, false
	}
	if job, ok := first.host.Node.Cluster.Job(first.use.Job); !ok || len(job.Nodes) > len(parts) || job.Suspended {
		return finding{}, false
	}
	f := finding{kind: IdleJob, processes: parts, lasted: first.use.IdleFor, bare: true}
	for _, p := range parts {
		pids := activity(p).PIDs
		if !n.mayNudge(tx, p) || n.sparesAny(tx, p.host, pids) {
			return finding{}, false
		}
		f.gpus, f.lasted, f.bare = append(f.gpus, p.gpus...), min(f.lasted, p.use.IdleFor), f.bare && len(pids) == 0
		f.waiting = max(f.waiting, n.line.Waiting(tx, p.host, p.gpus, p.use.Owner.Login))
		f.server = cmp.Or(f.server, serverAmong(p.host, pids))
		f.queued = max(f.queued, p.host.Node.CompetingJobs())
	}
	// Where slots stand for GPUs, a job that uses none may never have wanted one.
	if f.bare && first.host.Node.Slots {
		return finding{}, false
	}
	// A job with no GPU process may be staging its data, and so is never hurried.
	if f.wanted() && !f.bare {
		after /= 2
	}
	f.due = holds(after)
	found := f.due || holds(soon(after))
	if found && f.server != "" {
		return n.asServerCase(tx, f)
	}
	return f, found
}

func (n *Nudges) sparesAny(tx *rules.Tx, h *fleet.Host, pids []int) bool {
	return slices.ContainsFunc(h.Cards, func(g fleet.GPU) bool {
		return slices.ContainsFunc(g.Uses, func(u fleet.ProcessUse) bool {
			return slices.Contains(pids, u.PID) && n.admin.Spares(tx, h.Name, u.Process)
		})
	})
}
