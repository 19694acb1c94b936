package watch

import (
	"slices"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/rules"
	"gpubot/internal/rules/answer"
	"gpubot/internal/text"
)

// Standing is a person's wish to hear about all their runs. Its JSON form is stored.
// The runs themselves are followed by a Watch or a JobWatch that has Always set.
type Standing struct {
	Person string `json:"person"`
	// Ended are the latest runs whose end is still to be told, and Earlier counts those before them.
	Ended   []Ending `json:"ended,omitempty"`
	Earlier int      `json:"earlier,omitempty"`
	// ToldAt is when ends were last told, and Gap how long the next must wait after that.
	ToldAt time.Time     `json:"told_at,omitzero"`
	Gap    time.Duration `json:"gap,omitempty"`
	// WarnedAt is when they last heard of a run that was stalled, stuck or out of sight.
	WarnedAt time.Time `json:"warned_at,omitzero"`
}

// Ending is a run that was found gone.
type Ending struct {
	answer.Subject
	At  time.Time     `json:"at"`
	Ran time.Duration `json:"ran"`
	// Unseen is set if the bot hadn't looked for a while, so that it may have ended well before At.
	Unseen bool `json:"unseen,omitempty"`
}

const (
	// shortRun is how long a run must last to be followed. Its owner is still at the keyboard until then.
	shortRun = 5 * time.Minute
	// While runs keep ending, the gap between messages doubles from the first to the longest.
	firstGap, longestGap = 30 * time.Minute, 4 * time.Hour
	// sweepOver is long enough after a run's end for its successor, if there is one, to be followed.
	sweepOver = 2 * shortRun
	// warningGap is the least time between two warnings.
	warningGap = time.Hour
	mostListed = 8
)

// Always starts to watch all of a person's runs, now and to come.
func (w *Watches) Always(tx *rules.Tx, p *people.Person) rules.Reply {
	if len(tx.People.Logins(p)) == 0 {
		return noLogin
	}
	if !w.WatchesAlways(p) {
		w.standing.Put(p.ID, &Standing{Person: p.ID})
	}
	for _, h := range tx.Hosts() {
		w.adopt(tx, h)
	}
	m := rules.Done.Sayf("From now on I'll message you when a run of yours ends or stalls, unless it lasted under %s. A sweep's runs come several to a message.",
		text.Duration(shortRun))
	m.Button("Stop watching", "watch off", "")
	return m
}

// WatchesAlways reports whether a person has asked to hear about all their runs.
func (w *Watches) WatchesAlways(p *people.Person) bool { return w.standing.Get(p.ID) != nil }

// Off ends all of a person's watches.
func (w *Watches) Off(tx *rules.Tx, p *people.Person) rules.Reply {
	named := w.Cancellable(tx, p)
	if len(named) == 0 && !w.WatchesAlways(p) {
		return rules.Refused.Sayf("I'm not watching any run of yours, so there's nothing to stop.")
	}
	for _, watch := range named {
		watch.Cancel()
	}
	reply := rules.Done.Sayf("I've stopped watching your runs.")
	if s := w.standing.Get(p.ID); s != nil && len(s.Ended) > 0 {
		reply.Blocks = append(reply.Blocks, s.news(tx, p).Blocks...)
	}
	w.Forget(tx, p)
	return reply
}

// adopt starts to follow the runs on a host that a Standing covers.
func (w *Watches) adopt(tx *rules.Tx, h *fleet.Host) {
	if w.standing.Len() == 0 || h.Problem != nil || h.FromFallback {
		return
	}
	if h.Scheduled() {
		w.adoptJobs(tx, h)
		return
	}
	for i := range h.GPUs {
		for _, use := range h.GPUs[i].Work() {
			if use.Key == "" || use.Owner.Guess {
				continue
			}
			for _, p := range w.watchersOf(tx, use.Owner.Login) {
				w.adoptRun(tx, p, h, &use)
			}
		}
	}
}

// watchersOf returns those who own a login and have a Standing.
func (w *Watches) watchersOf(tx *rules.Tx, login string) (watchers []*people.Person) {
	for s := range w.standing.All() {
		if p := tx.People.Person(s.Person); tx.People.Owns(p, login) {
			watchers = append(watchers, p)
		}
	}
	return watchers
}

func (w *Watches) adoptRun(tx *rules.Tx, p *people.Person, h *fleet.Host, use *fleet.ProcessUse) {
	started := startOf(tx, h, use)
	if h.At.Sub(started) < shortRun {
		return
	}
	run := Run{Subject: answer.Subject{Key: use.Key, Login: use.Owner.Login}, Family: use.Family}
	keys, gpus := membersOf(h, run)
	isMember := func(r Run) bool { return slices.Contains(keys, r.Key) }
	followed := w.watches.Any(func(o *Watch) bool {
		return o.Person == p.ID && o.Host == h.Name && slices.ContainsFunc(o.Runs, isMember)
	})
	if followed {
		return
	}
	run.Subject, run.Started = answer.SubjectOf(use, gpus), started
	run.Queued = slices.ContainsFunc(gpus, func(g *fleet.GPU) bool { return w.isQueuedRun(g.Hold) && g.Hold.Person == p.ID })
	watch := w.on(tx, p, h.Name, true)
	watch.Runs = append(watch.Runs, run)
	w.watches.Put(watch.ID, watch)
}

// startOf is when a process began or, if its host doesn't say, when it was first seen on a GPU.
func startOf(tx *rules.Tx, h *fleet.Host, use *fleet.ProcessUse) time.Time {
	started := h.At.Add(-use.Age)
	if activity := tx.Activity(h.Name).Procs[use.PID]; activity != nil && use.Age == 0 {
		for _, holding := range activity.Holdings {
			if holding.Since.Before(started) {
				started = holding.Since
			}
		}
	}
	return started
}

// membersOf finds a run's process and the rest of its family, and the GPUs that they are on.
func membersOf(h *fleet.Host, run Run) (keys []string, gpus []*fleet.GPU) {
	for i := range h.GPUs {
		for _, use := range h.GPUs[i].Work() {
			related := run.Family != "" && use.Family == run.Family && use.Owner.Login == run.Login
			if use.Key == run.Key || related {
				keys, gpus = text.AppendNew(keys, use.Key), text.AppendNew(gpus, &h.GPUs[i])
			}
		}
	}
	return keys, gpus
}

// mayWarn reports whether a warning about a watch may be sent now, and if so counts it as sent.
func (w *Watches) mayWarn(tx *rules.Tx, watch *Watch) bool {
	s := w.standing.Get(watch.Person)
	if !watch.Always || s == nil {
		return true
	}
	if tx.Now.Sub(s.WarnedAt).Abs() < warningGap {
		return false
	}
	s.WarnedAt = tx.Now
	w.standing.Put(s.Person, s)
	return true
}

// noteEnding keeps the end of a run for its owner's next message.
func (w *Watches) noteEnding(person string, e Ending) {
	s := w.standing.Get(person)
	if s == nil {
		return
	}
	s.Ended = append(s.Ended, e)
	if len(s.Ended) > mostListed {
		s.Ended, s.Earlier = s.Ended[1:], s.Earlier+1
	}
	w.standing.Put(person, s)
}

// tellEndings sends the ends that are due: at once after a calm, ever more seldom
// during a sweep, and whatever is left once the sweep is over.
func (w *Watches) tellEndings(tx *rules.Tx) {
	for s := range w.standing.All() {
		if len(s.Ended) == 0 {
			continue
		}
		gapEnds, latest := s.ToldAt.Add(s.Gap), s.Ended[len(s.Ended)-1].At
		over := tx.Now.Sub(latest) >= sweepOver && !w.followsAny(s.Person)
		if tx.Now.Before(gapEnds) && !over {
			continue
		}
		p := tx.People.Person(s.Person)
		tx.Tell(p, message.Item{Reason: "run ended", Message: s.news(tx, p)})
		gap := firstGap
		if hadToWait := s.Ended[0].At.Before(gapEnds); hadToWait && !over {
			gap = min(2*s.Gap, longestGap)
		}
		s.Ended, s.Earlier, s.ToldAt, s.Gap = nil, 0, tx.Now, gap
		w.standing.Put(s.Person, s)
	}
}

func (w *Watches) followsAny(person string) bool {
	return w.watches.Any(func(o *Watch) bool { return o.Person == person && o.Always }) ||
		w.jobs.Any(func(o *JobWatch) bool { return o.Person == person && o.Always })
}

func (s *Standing) news(tx *rules.Tx, p *people.Person) message.Message {
	if e := s.Ended[0]; len(s.Ended) == 1 {
		return message.Of(message.Textf("Your ").Add(e.Title()).Addf(" on %s has ended after %s (seen at %s).", e.Where, e.length(), tx.Clock(p, e.At)))
	}
	m := message.Newf("%d of your runs have ended:", s.Earlier+len(s.Ended))
	var rows [][]string
	if s.Earlier > 0 {
		rows = append(rows, []string{"…", text.Count(s.Earlier, "earlier run")})
	}
	for _, e := range s.Ended {
		rows = append(rows, []string{tx.Clock(p, e.At), e.Name + " on " + e.Where + ", after " + e.length()})
	}
	m.Table(rows)
	return m
}

func (e Ending) length() string {
	if e.Unseen {
		return "at most " + text.Duration(e.Ran)
	}
	return text.Duration(e.Ran)
}

// ending describes a run that the host's latest report no longer has.
func (w *Watches) ending(h *fleet.Host, subject answer.Subject, started time.Time) Ending {
	return Ending{Subject: subject, At: h.At, Ran: h.At.Sub(started), Unseen: h.At.Sub(w.seen[h.Name]) > shortRun}
}
