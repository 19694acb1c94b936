package watch

import (
	"fmt"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/rules"
	"gpubot/internal/rules/answer"
	"gpubot/internal/selector"
	"gpubot/internal/text"
)

// JobWatch follows a scheduler's job until it ends. Its JSON form is stored.
type JobWatch struct {
	ID      int64     `json:"id"`
	Person  string    `json:"person"`
	Cluster string    `json:"cluster"`
	Job     string    `json:"job"`
	Running bool      `json:"running,omitempty"`
	Made    time.Time `json:"made"`
	// Always is set if the job came here through a Standing, and Started is then when it began.
	Always  bool      `json:"always,omitempty"`
	Started time.Time `json:"started,omitzero"`
}

// jobLife ends a watch on a cluster that is never heard from again.
const jobLife = 60 * 24 * time.Hour

func (j *JobWatch) ref() string { return rules.Ref("job", j.ID) }

// StartJob watches a job. The selector picks the cluster, where several have that id.
func (w *Watches) StartJob(tx *rules.Tx, p *people.Person, id string, s selector.Selector) rules.Reply {
	var found []*JobWatch
	seen := map[string]bool{}
	for _, h := range tx.Hosts() {
		if h.Node == nil || h.Problem != nil || seen[h.Node.Cluster.Name] || !s.Covers(h) {
			continue
		}
		seen[h.Node.Cluster.Name] = true
		if job, ok := h.Node.Cluster.Job(id); ok {
			found = append(found, &JobWatch{Person: p.ID, Cluster: h.Node.Cluster.Name, Job: id, Running: job.Running, Made: tx.Now})
		}
	}
	switch {
	case len(seen) == 0:
		return rules.Refused.Sayf("I can't see a cluster that job %s could be on. To watch a run on a host, use `/gpus watch HOST`.", id)
	case len(found) == 0:
		return rules.Refused.Sayf("I see no job %s, queued or running. If you've just submitted it, try again in a minute.", id)
	case len(found) > 1:
		m := rules.Question.Sayf("Job %s on which cluster?", id)
		for _, j := range found {
			m.Button(j.Cluster, "watch "+id+" "+j.Cluster, "")
		}
		return m
	}
	j := found[0]
	w.jobs.DeleteFunc(func(o *JobWatch) bool { return o.Person == j.Person && o.Cluster == j.Cluster && o.Job == j.Job })
	j.ID = tx.NextID()
	w.jobs.Put(j.ID, j)
	m := rules.Done.Sayf("Job %s is queued on %s. I'll message you when it starts, and when it ends.", id, j.Cluster)
	if j.Running {
		m = rules.Done.Sayf("Job %s is running on %s. I'll message you when it ends.", id, j.Cluster)
	}
	m.Button("Stop watching", fmt.Sprintf("cancel #%d", j.ID), j.ref())
	return m
}

// adoptJobs starts to follow the jobs on a node that a Standing covers.
func (w *Watches) adoptJobs(tx *rules.Tx, h *fleet.Host) {
	if h.Node == nil {
		return
	}
	cluster := h.Node.Cluster
	for _, job := range h.Node.Jobs {
		if job.Start.IsZero() || h.At.Sub(job.Start) < shortRun {
			continue
		}
		for _, p := range w.watchersOf(tx, job.Login) {
			followed := w.jobs.Any(func(o *JobWatch) bool { return o.Person == p.ID && o.Cluster == cluster.Name && o.Job == job.ID })
			if listed, _ := cluster.Job(job.ID); listed.Running && !followed {
				j := &JobWatch{ID: tx.NextID(), Person: p.ID, Cluster: cluster.Name, Job: job.ID, Running: true, Made: tx.Now, Always: true, Started: job.Start}
				w.jobs.Put(j.ID, j)
			}
		}
	}
}

func (w *Watches) followJobs(tx *rules.Tx, h *fleet.Host) {
	if h.Node == nil || h.Problem != nil || !h.Node.Cluster.Listed {
		return
	}
	for j := range w.jobs.All() {
		if j.Cluster != h.Node.Cluster.Name {
			continue
		}
		p := tx.People.Person(j.Person)
		switch job, ok := h.Node.Cluster.Job(j.Job); {
		case j.Always && !ok:
			w.jobs.Delete(j.ID)
			name := "job " + j.Job
			w.noteEnding(j.Person, w.ending(h, answer.Subject{Key: name, Name: name, Where: j.Cluster}, j.Started))
		case j.Always: // only its end is news
		case !ok:
			w.endJob(tx, j)
			tx.Tell(p, message.Item{Reason: "job ended", Message: message.Newf("Job %s on %s has ended (seen at %s).", j.Job, j.Cluster, tx.Clock(p, h.At))})
		case job.Running != j.Running:
			j.Running = job.Running
			w.jobs.Put(j.ID, j)
			if j.Running {
				tx.Tell(p, message.Item{Reason: "job started", Message: message.Newf("Job %s on %s has started (seen at %s).", j.Job, j.Cluster, tx.Clock(p, h.At))})
			}
		}
	}
}

func (w *Watches) endJob(tx *rules.Tx, j *JobWatch) {
	w.jobs.Delete(j.ID)
	tx.RetireButtons(j.ref(), "I've already stopped watching that job.")
}

func (w *Watches) expireJobs(tx *rules.Tx) {
	for j := range w.jobs.All() {
		if tx.Now.Sub(j.Made) < jobLife {
			continue
		}
		w.endJob(tx, j)
		if !j.Always {
			tx.Tell(tx.People.Person(j.Person), message.Item{Reason: "watch ended", HoldInQuietHours: true,
				Message: message.Newf("I've stopped watching job %s on %s after %s.", j.Job, j.Cluster, text.Duration(jobLife))})
		}
	}
}

func (w *Watches) cancellableJobs(tx *rules.Tx, p *people.Person) []rules.Cancellable {
	var found []rules.Cancellable
	for _, j := range w.jobs.Where(func(o *JobWatch) bool { return o.Person == p.ID && !o.Always }) {
		found = append(found, rules.Cancellable{
			ID: j.ID, Ref: j.ref(), What: "watch on job " + j.Job,
			Selector: selector.Selector{Places: []selector.Place{{Name: j.Cluster}}},
			Cancel: func() message.Text {
				w.endJob(tx, j)
				return message.Textf("I've stopped watching job %s.", j.Job)
			},
		})
	}
	return found
}
