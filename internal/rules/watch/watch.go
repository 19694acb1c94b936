// Package watch tells people, at their own request, when a run ends or stalls.
package watch

import (
	"fmt"
	"slices"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/record"
	"gpubot/internal/rules"
	"gpubot/internal/rules/answer"
	"gpubot/internal/selector"
	"gpubot/internal/text"
)

// Watch follows some processes of one host for one person. Its JSON form is stored.
type Watch struct {
	ID     int64  `json:"id"`
	Person string `json:"person"`
	Host   string `json:"host"`
	Runs   []Run  `json:"runs"`
	// Always is set if the runs came here through a Standing, and not by name.
	Always bool `json:"always,omitempty"`
	// Blind is when the host was lost from sight, and BlindTold whether they know.
	Blind     time.Time `json:"blind,omitzero"`
	BlindTold bool      `json:"blind_told,omitempty"`
}

// Run is one watched process. With a Family, it stands for all of that job's.
type Run struct {
	answer.Subject
	// Stalled is set from the news of a stall until the run works again.
	Stalled bool `json:"stalled,omitempty"`
	// HasStalled and HasHung are set for good once they have been told of either.
	HasStalled bool   `json:"has_stalled,omitempty"`
	HasHung    bool   `json:"has_hung,omitempty"`
	Family     string `json:"family,omitempty"`
	// Queued is set if `gpubot run` started it, and will tell of its end.
	Queued bool `json:"queued,omitempty"`
	// Started is zero if it isn't known.
	Started time.Time `json:"started,omitzero"`
}

// Watches is the rule.
type Watches struct {
	rules.NoHolds
	rules.NoMarks

	watches  record.Table[int64, Watch]
	jobs     record.Table[int64, JobWatch]
	standing record.Table[string, Standing]
	// seen is when each host's runs were last listed. It isn't stored, since a restart is time unseen.
	seen map[string]time.Time
	// isQueuedRun reports whether a hold is that of a `gpubot run`, whose own rule tells of its end.
	isQueuedRun func(*fleet.Hold) bool
}

// New opens the rule's tables.
func New(set *record.Set, isQueuedRun func(*fleet.Hold) bool) *Watches {
	return &Watches{
		isQueuedRun: isQueuedRun,
		watches:     record.Open[int64, Watch](set, "watch"),
		jobs:        record.Open[int64, JobWatch](set, "job_watch"),
		standing:    record.Open[string, Standing](set, "standing_watch"),
		seen:        map[string]time.Time{},
	}
}

const stallKind, stuckKind = "stall", "stuck"

var noLogin = rules.Refused.Sayf("I don't know your Unix login yet, so I can't tell which runs are yours. `/gpus iam LOGIN` tells me.")

// Start watches the person's processes in a place, or with none everywhere.
func (w *Watches) Start(tx *rules.Tx, p *people.Person, s selector.Selector) rules.Reply {
	subjects := slices.DeleteFunc(answer.Running(tx, p), func(run answer.Subject) bool {
		h := tx.Host(run.Host)
		_, gpus, _ := rules.Process(h, run.Key)
		return h.Scheduled() || !slices.ContainsFunc(gpus, func(g *fleet.GPU) bool { return s.Fits(h, g) })
	})
	if len(subjects) == 0 {
		return nothingToWatch(tx, p, s)
	}
	m := rules.Reply{Outcome: rules.Done}
	for len(subjects) > 0 {
		watch := w.on(tx, p, subjects[0].Host, false)
		subjects = slices.DeleteFunc(subjects, func(run answer.Subject) bool {
			if run.Host == watch.Host && !slices.ContainsFunc(watch.Runs, func(r Run) bool { return r.Key == run.Key }) {
				watch.Runs = append(watch.Runs, w.takeOver(tx, p, run))
			}
			return run.Host == watch.Host
		})
		w.watches.Put(watch.ID, watch)
		m.Say(message.Textf("I'm watching your ").Add(describe(watch.Runs)).Addf("."))
		m.Button("Stop watching "+watch.Host, fmt.Sprintf("cancel #%d", watch.ID), rules.Ref("watch", watch.ID))
	}
	m.Sayf("I'll message you when a run ends, or shows no activity for %s.", text.Duration(tx.Policy.LongPause()))
	return m
}

// on returns a person's watch of one kind on a host, which is new if they have none.
func (w *Watches) on(tx *rules.Tx, p *people.Person, host string, always bool) *Watch {
	if found := w.watches.Find(func(o *Watch) bool { return o.Person == p.ID && o.Host == host && o.Always == always }); found != nil {
		return found
	}
	return &Watch{ID: tx.NextID(), Person: p.ID, Host: host, Always: always}
}

// takeOver makes a run to watch by name. A standing watch lets go of it, so that nothing is said twice.
func (w *Watches) takeOver(tx *rules.Tx, p *people.Person, subject answer.Subject) Run {
	run, h := Run{Subject: subject}, tx.Host(subject.Host)
	if use, _, _ := rules.Process(h, subject.Key); use.Age > 0 {
		run.Started = h.At.Add(-use.Age)
	}
	for _, watch := range w.watches.Where(func(o *Watch) bool { return o.Person == p.ID && o.Host == h.Name && o.Always }) {
		watch.Runs = slices.DeleteFunc(watch.Runs, func(r Run) bool {
			members, _ := membersOf(h, r)
			return slices.Contains(members, subject.Key)
		})
		w.watches.Put(watch.ID, watch)
	}
	return run
}

func nothingToWatch(tx *rules.Tx, p *people.Person, s selector.Selector) rules.Reply {
	if len(tx.People.Logins(p)) == 0 {
		return noLogin
	}
	if len(s.Places) == 0 {
		return rules.Refused.Sayf("I see no process of yours on any GPU. If you've just started it, try again in a moment.")
	}
	for _, h := range tx.Hosts() {
		if h.Problem != nil && s.Covers(h) {
			return rules.Refused.Sayf("I can't see %s at the moment: %s. Try again once it answers.", h.Name, h.Problem.Cause)
		} else if h.Scheduled() && s.Covers(h) {
			return rules.Refused.Sayf("%s belongs to a scheduler, so name the job: `/gpus watch JOBID`.", h.Name)
		}
	}
	return rules.Refused.Sayf("I see no process of yours on %s. If you've just started it, try again in a moment; to hear when it's free, use `/gpus notify %s`.",
		s.Places[0], s.Typed())
}

func describe(runs []Run) message.Text {
	text := message.Textf("`%s` (PID %d) on %s", runs[0].Name, runs[0].PID, runs[0].Where)
	if len(runs) > 1 {
		text = text.Addf(" and %d more there", len(runs)-1)
	}
	return text
}

// news begins a sentence about some runs: "Your train.py (PID 7) on rarity:0 has".
func news(runs []Run) message.Text {
	verb := "has"
	if len(runs) > 1 {
		verb = "have"
	}
	return message.Textf("Your ").Add(describe(runs)).Addf(" %s", verb)
}

// Observe implements rules.Rule.
func (w *Watches) Observe(tx *rules.Tx, h *fleet.Host) {
	for watch := range w.watches.All() {
		if watch.Host == h.Name {
			w.follow(tx, watch, h)
		}
	}
	w.followJobs(tx, h)
	w.adopt(tx, h)
	if h.Problem == nil && !h.FromFallback {
		w.seen[h.Name] = h.At
	}
}

func (w *Watches) end(tx *rules.Tx, watch *Watch) {
	w.watches.Delete(watch.ID)
	tx.RetireButtons(rules.Ref("watch", watch.ID), "I've already stopped watching that.")
}

// Tick implements rules.Rule.
func (w *Watches) Tick(tx *rules.Tx) {
	for watch := range w.watches.All() {
		if tx.Host(watch.Host) != nil {
			continue
		}
		w.end(tx, watch)
		if !watch.Always {
			tx.Tell(tx.People.Person(watch.Person), message.Item{Reason: "watch ended", HoldInQuietHours: true,
				Message: message.Newf("%s is no longer one of my hosts, so I've stopped watching your run there.", watch.Host)})
		}
	}
	w.expireJobs(tx)
	w.tellEndings(tx)
}

// Guards implements rules.Rule.
func (w *Watches) Guards() rules.Guards {
	return rules.Guards{stallKind: {StillTrue: w.stillStalled}, stuckKind: {StillTrue: w.stillStuck}}
}

func (w *Watches) stillStuck(tx *rules.Tx, id int64) rules.SendDecision {
	watch := w.watches.Get(id)
	if watch == nil || tx.Host(watch.Host) == nil {
		return rules.Drop
	}
	h := tx.Host(watch.Host)
	if h.Problem != nil {
		return rules.Wait
	}
	return rules.SendIf(slices.ContainsFunc(watch.Runs, func(r Run) bool { return mayBeStuck(h, r) }))
}

func (w *Watches) stillStalled(_ *rules.Tx, id int64) rules.SendDecision {
	watch := w.watches.Get(id)
	return rules.SendIf(watch != nil && slices.ContainsFunc(watch.Runs, func(r Run) bool { return r.Stalled }))
}

// Cancellable implements rules.Rule.
func (w *Watches) Cancellable(tx *rules.Tx, p *people.Person) []rules.Cancellable {
	var found []rules.Cancellable
	for _, watch := range w.watches.Where(func(o *Watch) bool { return o.Person == p.ID && !o.Always }) {
		found = append(found, rules.Cancellable{
			ID: watch.ID, Ref: rules.Ref("watch", watch.ID), What: "watch on " + watch.Host,
			Selector: selector.Selector{Places: []selector.Place{{Name: watch.Host}}},
			Cancel: func() message.Text {
				w.end(tx, watch)
				return message.Textf("I've stopped watching your run on %s.", watch.Host)
			},
		})
	}
	return append(found, w.cancellableJobs(tx, p)...)
}

// Renamed implements rules.Rule.
func (w *Watches) Renamed(_ *rules.Tx, r fleet.Rename) {
	for s := range w.standing.All() {
		for i := range s.Ended {
			if s.Ended[i].Rename(r) {
				w.standing.Put(s.Person, s)
			}
		}
	}
	for _, watch := range w.watches.Where(func(o *Watch) bool { return o.Host == r.From }) {
		watch.Host = r.To
		for i := range watch.Runs {
			watch.Runs[i].Rename(r)
		}
		w.watches.Put(watch.ID, watch)
	}
}

// Forget implements rules.Rule.
func (w *Watches) Forget(_ *rules.Tx, p *people.Person) {
	w.standing.Delete(p.ID)
	w.watches.DeleteFunc(func(o *Watch) bool { return o.Person == p.ID })
	w.jobs.DeleteFunc(func(o *JobWatch) bool { return o.Person == p.ID })
}
