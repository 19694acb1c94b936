package fleet

import (
	"fmt"
	"slices"
	"strings"
)

// JobActivity follows a scheduler's job on a node that is also probed. Nothing
// says which cards a job was given, so it is idle only while every process that
// could be its own is, and no card holds work whose process is unknown.
type JobActivity struct {
	Number string   `json:"number"`
	Login  string   `json:"login"`
	Idle   IdleSpan `json:"quiet"`
	// PIDs are the GPU processes that could be the job's.
	PIDs []int `json:"pids,omitempty"`
}

const jobPrefix = "job "

// IsJobKey tells the Key of one of a Host's Jobs from that of a process.
func IsJobKey(key string) bool { return strings.HasPrefix(key, jobPrefix) }

// jobKey is the same on all of a job's nodes, and new if the job is requeued.
func (n *Node) jobKey(j *Job) string {
	return fmt.Sprintf("%s%s/%s/%d", jobPrefix, n.Cluster.Name, j.ID, j.Start.Unix())
}

// listJobs starts and stops following jobs. A suspended one isn't idle by its owner's choice.
func (a *Activity) listJobs(n *Node) {
	before := a.Jobs
	a.Jobs = map[string]*JobActivity{}
	for i := range n.Jobs {
		j := &n.Jobs[i]
		key := n.jobKey(j)
		a.Jobs[key] = before[key]
		if before[key] == nil || j.Suspended {
			a.Jobs[key] = &JobActivity{Number: j.Number, Login: j.Login}
		}
	}
}

// observeJobs adds a sample that the processes have already taken in. It
// reports whether a job woke from a long pause.
func (a *Activity) observeJobs(n *Node, s Sample, p *Policy) (woke bool) {
	// A cgroup can hide from the probe the very cards that jobs hold.
	hidden := len(s.Machine.Cards) == 0 || (!n.Slots && len(s.Machine.Cards) < n.total())
	var unattributed bool
	for i := range s.Machine.Cards {
		state, why := occupancy(&s.Machine.Cards[i], p)
		hidden = hidden || state == Unknown || state == Down
		unattributed = unattributed || why == byMemory || why == byMPS
	}
	for _, job := range a.Jobs {
		pids := a.possiblePIDs(job, s.Machine, p)
		startsOver := job.Idle.Until.IsZero() || s.At.Before(job.Idle.Until) || !slices.Equal(pids, job.PIDs)
		active, unreadable := unattributed || startsOver, hidden
		for _, pid := range pids {
			idle := &a.Procs[pid].Idle
			active = active || idle.Since.Equal(s.At)
			unreadable = unreadable || idle.endsInGap()
		}
		job.PIDs = pids
		woke = job.Idle.observe(s, active, unreadable, p) || woke
	}
	return woke
}

// possiblePIDs lists the work on a machine that could be a job's.
func (a *Activity) possiblePIDs(job *JobActivity, m *Machine, p *Policy) (pids []int) {
	for i := range m.Cards {
		for _, proc := range m.Cards[i].Processes {
			if !p.background(&proc) && a.couldOwn(job, &proc) {
				pids = append(pids, proc.PID)
			}
		}
	}
	slices.Sort(pids)
	return slices.Compact(pids)
}

// couldOwn is false for a process that is another job's, by its cgroup or by its owner.
// A login with no job here may be this job's owner by another name, as in a container.
func (a *Activity) couldOwn(job *JobActivity, proc *Process) bool {
	if proc.Job != "" && proc.Job == job.Number {
		return true
	}
	for _, other := range a.Jobs {
		byCgroup := proc.Job != "" && proc.Job == other.Number
		byOwner := proc.Owner.Certain() && proc.Owner.Login == other.Login && other.Login != job.Login
		if byCgroup || byOwner {
			return false
		}
	}
	return true
}

func (n *Node) total() (gpus int) {
	for _, pool := range n.Pools {
		gpus += pool.Total
	}
	return gpus
}

// jobUses describes the followed jobs as if each were one process with no PID.
func (a *Activity) jobUses(n *Node) []ProcessUse {
	if n == nil || len(a.Jobs) == 0 {
		return nil
	}
	var uses []ProcessUse
	for i := range n.Jobs {
		j := &n.Jobs[i]
		key := n.jobKey(j)
		job := a.Jobs[key]
		if job != nil && !slices.ContainsFunc(uses, func(u ProcessUse) bool { return u.Key == key }) {
			uses = append(uses, ProcessUse{Key: key, IdleFor: job.Idle.Observed(), Process: &Process{
				Name: "job " + j.ID, Program: j.Name, Job: j.ID, Owner: Owner{Login: j.Login, System: j.Login == "root"},
			}})
		}
	}
	return uses
}

// JobUse finds one of the host's Jobs by its Key, with the counted GPUs that it
// holds. Known is false while it can't be said that the job has gone.
func (h *Host) JobUse(key string) (use *ProcessUse, gpus []*GPU, known bool) {
	i := slices.IndexFunc(h.Jobs, func(u ProcessUse) bool { return u.Key == key })
	if i < 0 {
		return nil, nil, h.Problem == nil && (h.Node == nil || h.Node.Cluster.Listed)
	}
	for j := range h.GPUs {
		if g := &h.GPUs[j]; g.Job != nil && g.Job.ID == h.Jobs[i].Job {
			gpus = append(gpus, g)
		}
	}
	return &h.Jobs[i], gpus, true
}
