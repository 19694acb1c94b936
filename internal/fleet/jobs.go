package fleet

import (
	"fmt"
	"maps"
	"slices"
	"strings"
)

// JobActivity follows a scheduler's job on a node that is also probed. Nothing
// says which cards a job was given, so it is quiet only while every process that
// could be its own is, and no card holds work that can't be told.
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
		if a.Jobs[key] = before[key]; before[key] == nil || j.Suspended {
			a.Jobs[key] = &JobActivity{Number: j.Number, Login: j.Login}
		}
	}
}

// observeJobs adds a sample that the processes have already taken in. It
// reports whether a long-quiet job woke.
func (a *Activity) observeJobs(n *Node, s Sample, p *Policy) (woke bool) {
	// A cgroup can hide from the probe the very cards that jobs hold.
	hidden := len(s.Machine.Cards) == 0 || !n.Slots && len(s.Machine.Cards) < n.total()
	var untold bool
	for i := range s.Machine.Cards {
		state, why := occupancy(&s.Machine.Cards[i], p)
		hidden = hidden || state == Unknown || state == Down
		untold = untold || why == byMemory || why == byMPS
	}
	for _, job := range a.Jobs {
		pids := a.couldOwn(job, s.Machine, p)
		active, blind := untold || !slices.Equal(pids, job.PIDs), hidden
		for _, pid := range pids {
			quiet := &a.Procs[pid].Idle
			active, blind = active || quiet.Since.Equal(s.At), blind || quiet.unseen()
		}
		switch job.PIDs = pids; {
		case active || job.Idle.Until.IsZero() || s.At.Before(job.Idle.Until):
			woke = woke || job.Idle.Observed() > p.LongPause()
			job.Idle.restart(s.At)
		case blind:
			job.Idle.extend(s.At, 0, p.IdleAfter)
		default:
			job.Idle.extend(s.At, s.Span, p.IdleAfter)
		}
	}
	return woke
}

// couldOwn lists the work that is neither another job's by its cgroup, nor certainly another person's.
func (a *Activity) couldOwn(job *JobActivity, m *Machine, p *Policy) []int {
	pids := map[int]bool{}
	for i := range m.Cards {
		for j := range m.Cards[i].Processes {
			switch proc := &m.Cards[i].Processes[j]; {
			case p.background(proc):
			case proc.Job != "" && proc.Job == job.Number:
				pids[proc.PID] = true
			case a.follows(proc.Job), proc.Owner.Certain() && a.followsOther(job, proc.Owner.Login):
			default:
				pids[proc.PID] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(pids))
}

func (a *Activity) follows(number string) bool {
	for _, job := range a.Jobs {
		if number != "" && job.Number == number {
			return true
		}
	}
	return false
}

// followsOther reports whether another person has a job here under a login. A
// login with no job may be this job's owner by another name, as in a container.
func (a *Activity) followsOther(job *JobActivity, login string) bool {
	for _, other := range a.Jobs {
		if other.Login == login && login != job.Login {
			return true
		}
	}
	return false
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
		if job := a.Jobs[key]; job != nil && !slices.ContainsFunc(uses, func(u ProcessUse) bool { return u.Key == key }) {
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
