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
	// Blind is when the host was lost from sight, and BlindTold whether they know.
	Blind     time.Time `json:"blind,omitzero"`
	BlindTold bool      `json:"blind_told,omitempty"`
}

// Run is one watched process.
type Run struct {
	answer.Subject
	// Stalled is set from the news of a stall until the run works again.
	Stalled bool `json:"stalled,omitempty"`
}

// Watches is the rule.
type Watches struct {
	rules.NoHolds
	rules.NoMarks

	watches record.Table[int64, Watch]
	jobs    record.Table[int64, JobWatch]
}

// New opens the rule's tables.
func New(set *record.Set) *Watches {
	return &Watches{watches: record.Open[int64, Watch](set, "watch"), jobs: record.Open[int64, JobWatch](set, "job_watch")}
}

const stallKind = "stall"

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
		watch := w.on(tx, p, subjects[0].Host)
		subjects = slices.DeleteFunc(subjects, func(run answer.Subject) bool {
			if run.Host == watch.Host && !slices.ContainsFunc(watch.Runs, func(r Run) bool { return r.Key == run.Key }) {
				watch.Runs = append(watch.Runs, Run{Subject: run})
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

func (w *Watches) on(tx *rules.Tx, p *people.Person, host string) *Watch {
	if found := w.watches.Where(func(o *Watch) bool { return o.Person == p.ID && o.Host == host }); len(found) > 0 {
		return found[0]
	}
	return &Watch{ID: tx.NextID(), Person: p.ID, Host: host}
}

func nothingToWatch(tx *rules.Tx, p *people.Person, s selector.Selector) rules.Reply {
	if len(tx.People.Logins(p)) == 0 {
		return rules.Refused.Sayf("I don't know your Unix login yet, so I can't tell which runs are yours. `/gpus iam LOGIN` tells me.")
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
}

func (w *Watches) follow(tx *rules.Tx, watch *Watch, h *fleet.Host) {
	if w.blind(tx, watch, h) {
		return
	}
	var left, ended, stalled []Run
	for _, run := range watch.Runs {
		use, _, known := rules.Process(h, run.Key)
		if use == nil && known {
			ended = append(ended, run)
			continue
		}
		if use != nil && (use.IdleFor >= tx.Policy.LongPause()) != run.Stalled {
			run.Stalled = !run.Stalled
			if run.Stalled {
				stalled = append(stalled, run)
			}
		}
		left = append(left, run)
	}
	if slices.Equal(left, watch.Runs) {
		return
	}
	watch.Runs = left
	w.watches.Put(watch.ID, watch)
	p := tx.People.Person(watch.Person)
	if len(ended) > 0 {
		m := message.Of(news(ended).Addf(" ended (seen at %s).", tx.Clock(p, h.At)))
		tx.Tell(p, message.Item{Reason: "run ended", Message: m})
	}
	if len(stalled) > 0 {
		m := message.Of(news(stalled).Addf(" shown no GPU or CPU activity for %s, and may have stalled.", text.Duration(tx.Policy.LongPause())))
		tx.Tell(p, message.Item{Reason: "run stalled", Message: m, Condition: message.Condition{Kind: stallKind, ID: watch.ID}})
	}
	if len(left) == 0 {
		w.end(tx, watch)
	}
}

// blind reports whether the host can't be seen, and says so once if that lasts:
// silence would otherwise read as a run that is going well.
func (w *Watches) blind(tx *rules.Tx, watch *Watch, h *fleet.Host) bool {
	before, problem := *watch, h.Problem
	if problem == nil && h.FromFallback {
		problem = &fleet.Problem{Cause: "only Prometheus answers for it"}
	}
	switch {
	case problem == nil:
		watch.Blind, watch.BlindTold = time.Time{}, false
	case watch.Blind.IsZero():
		watch.Blind = tx.Now
	case !watch.BlindTold && tx.Now.Sub(watch.Blind) >= tx.Policy.LongPause():
		watch.BlindTold = true
		p := tx.People.Person(watch.Person)
		tx.Tell(p, message.Item{Reason: "run unseen", Expires: tx.Now.Add(time.Hour), Message: message.Newf(
			"I lost sight of %s at %s (%s), so I can't tell how your run is going. I'll go on watching.", h.Name, tx.Clock(p, watch.Blind), problem.Cause)})
	}
	if !before.Blind.Equal(watch.Blind) || before.BlindTold != watch.BlindTold {
		w.watches.Put(watch.ID, watch)
	}
	return problem != nil
}

func (w *Watches) end(tx *rules.Tx, watch *Watch) {
	w.watches.Delete(watch.ID)
	tx.RetireButtons(rules.Ref("watch", watch.ID), "I've already stopped watching that.")
}

// Tick implements rules.Rule.
func (w *Watches) Tick(tx *rules.Tx) {
	for watch := range w.watches.All() {
		if tx.Host(watch.Host) == nil {
			w.end(tx, watch)
			tx.Tell(tx.People.Person(watch.Person), message.Item{Reason: "watch ended", HoldInQuietHours: true,
				Message: message.Newf("%s is no longer one of my hosts, so I've stopped watching your run there.", watch.Host)})
		}
	}
	w.expireJobs(tx)
}

// Guards implements rules.Rule.
func (w *Watches) Guards() rules.Guards {
	return rules.Guards{stallKind: {StillTrue: w.stillStalled}}
}

func (w *Watches) stillStalled(_ *rules.Tx, id int64) rules.SendDecision {
	watch := w.watches.Get(id)
	return rules.SendIf(watch != nil && slices.ContainsFunc(watch.Runs, func(r Run) bool { return r.Stalled }))
}

// Cancellable implements rules.Rule.
func (w *Watches) Cancellable(tx *rules.Tx, p *people.Person) []rules.Cancellable {
	var found []rules.Cancellable
	for _, watch := range w.watches.Where(func(o *Watch) bool { return o.Person == p.ID }) {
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
	w.watches.DeleteFunc(func(o *Watch) bool { return o.Person == p.ID })
	w.jobs.DeleteFunc(func(o *JobWatch) bool { return o.Person == p.ID })
}
