package watch

import (
	"fmt"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/rules"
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
		if tx.Now.Sub(j.Made) >= jobLife {
			w.endJob(tx, j)
			tx.Tell(tx.People.Person(j.Person), message.Item{Reason: "watch ended", HoldInQuietHours: true,
				Message: message.Newf("I've stopped watching job %s on %s after %s.", j.Job, j.Cluster, text.Duration(jobLife))})
		}
	}
}

func (w *Watches) cancellableJobs(tx *rules.Tx, p *people.Person) []rules.Cancellable {
	var found []rules.Cancellable
	for _, j := range w.jobs.Where(func(o *JobWatch) bool { return o.Person == p.ID }) {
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
