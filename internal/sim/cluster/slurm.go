// Package cluster simulates a small Slurm cluster on an injected clock, for the
// demo. It answers the real collector's script, so no Slurm is needed.
package cluster

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"
)

// Job is a request for GPUs on one node.
type Job struct {
	Login, Name, Account, Partition string
	GPUs                            int
	// Limit is its time limit. It ends then, or after Takes if that is set and shorter.
	Limit, Takes time.Duration
	// Again, if set, is how long after it ends its owner submits it again.
	Again time.Duration
}

type job struct {
	Job
	id                 int
	submitted, started time.Time
	// node is nil while the job waits.
	node *node
}

func (j *job) end() time.Time { return j.started.Add(min(cmp.Or(j.Takes, j.Limit), j.Limit)) }

type node struct {
	name, partition, model string
	gpus                   int
	// drained is the reason why it takes no jobs, if there is one.
	drained string
}

// Slurm is a cluster that starts each partition's jobs in order of submission.
// It implements remote.Runner, and is safe for concurrent use.
type Slurm struct {
	now   func() time.Time
	nodes []*node

	mu     sync.Mutex
	at     time.Time // how far the simulation has run
	jobs   []*job
	lastID int
}

// NewSlurm returns a busy cluster. Partition gpu has three nodes with two P100s
// each, of which one node is drained and one GPU is free. Partition gpu_v100 has
// a node with four V100s, all taken, and a job that waits for two. That job starts
// in 40 minutes, and a V100 frees 25 minutes later. The jobs come back in time.
func NewSlurm(now func() time.Time) *Slurm {
	s := &Slurm{now: now, at: now().Add(-time.Hour), lastID: 48210, nodes: []*node{
		{name: "hawk01", partition: "gpu", model: "p100", gpus: 2},
		{name: "hawk02", partition: "gpu", model: "p100", gpus: 2},
		{name: "hawk03", partition: "gpu", model: "p100", gpus: 2, drained: "fan replacement"},
		{name: "hawk04", partition: "gpu_v100", model: "v100", gpus: 4},
	}}
	for _, j := range []Job{
		{Login: "erin", Name: "md-run", Account: "chem", Partition: "gpu", GPUs: 2, Limit: 12 * time.Hour},
		{Login: "alice", Name: "decode", Account: "speech", Partition: "gpu", GPUs: 1, Limit: 8 * time.Hour},
		{Login: "frank", Name: "resnet", Account: "vision", Partition: "gpu_v100", GPUs: 2, Limit: 2 * time.Hour, Takes: 100 * time.Minute},
		{Login: "bob", Name: "finetune", Account: "speech", Partition: "gpu_v100", GPUs: 1, Limit: 125 * time.Minute},
		{Login: "erin", Name: "fold", Account: "chem", Partition: "gpu_v100", GPUs: 1, Limit: 24 * time.Hour},
		{Login: "frank", Name: "sweep", Account: "vision", Partition: "gpu_v100", GPUs: 2, Limit: 6 * time.Hour},
	} {
		j.Again = 2 * time.Hour
		s.queue(j, s.at)
	}
	return s
}

// Submit queues a job and returns its id. Like sbatch, it refuses one that no node could run.
func (s *Slurm) Submit(j Job) (string, error) {
	if j.GPUs < 1 || j.Limit <= 0 || j.Takes < 0 || j.Again < 0 {
		return "", fmt.Errorf("job %q needs a GPU and a time limit", j.Name)
	}
	if !slices.ContainsFunc(s.nodes, func(n *node) bool { return n.partition == j.Partition && n.gpus >= j.GPUs }) {
		return "", fmt.Errorf("no node in partition %q has %d GPUs", j.Partition, j.GPUs)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.advance()
	return strconv.Itoa(s.queue(j, s.at)), nil
}

// Cancel ends a job for good, and reports whether it was there.
func (s *Slurm) Cancel(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.advance()
	before := len(s.jobs)
	s.jobs = slices.DeleteFunc(s.jobs, func(j *job) bool { return strconv.Itoa(j.id) == id && !j.submitted.After(s.at) })
	return len(s.jobs) < before
}

func (s *Slurm) queue(j Job, at time.Time) (id int) {
	s.lastID++
	s.jobs = append(s.jobs, &job{Job: j, id: s.lastID, submitted: at})
	slices.SortStableFunc(s.jobs, func(a, b *job) int { return a.submitted.Compare(b.submitted) })
	return s.lastID
}

// advance plays every end and submission up to now, so that what happens doesn't
// depend on how often the cluster is asked.
func (s *Slurm) advance() {
	now := s.now()
	for s.schedule(); s.at.Before(now); s.schedule() {
		next := now
		for _, j := range s.jobs {
			event := j.submitted
			if j.node != nil {
				event = j.end()
			}
			if event.After(s.at) && event.Before(next) {
				next = event
			}
		}
		s.at = next
	}
}

func (s *Slurm) schedule() {
	ended := func(j *job) bool { return j.node != nil && !j.end().After(s.at) }
	for _, j := range slices.Clone(s.jobs) {
		if ended(j) && j.Again > 0 {
			s.queue(j.Job, s.at.Add(j.Again))
		}
	}
	s.jobs = slices.DeleteFunc(s.jobs, ended)
	blocked := map[string]bool{}
	for _, j := range s.jobs {
		if j.node != nil || j.submitted.After(s.at) || blocked[j.Partition] {
			continue
		}
		i := slices.IndexFunc(s.nodes, func(n *node) bool {
			return n.partition == j.Partition && n.drained == "" && n.gpus-s.used(n) >= j.GPUs
		})
		blocked[j.Partition] = i < 0
		if i >= 0 {
			j.node, j.started = s.nodes[i], s.at
		}
	}
}

func (s *Slurm) used(n *node) (gpus int) {
	for _, j := range s.jobs {
		if j.node == n {
			gpus += j.GPUs
		}
	}
	return gpus
}
