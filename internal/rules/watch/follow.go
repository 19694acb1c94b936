package watch

import (
	"slices"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/rules"
	"gpubot/internal/text"
)

func (w *Watches) follow(tx *rules.Tx, watch *Watch, h *fleet.Host) {
	if w.blind(tx, watch, h) {
		return
	}
	before := slices.Clone(watch.Runs)
	w.dropEnded(tx, watch, h)
	w.warnOfStalls(tx, watch, h)
	w.warnOfHangs(tx, watch, h)
	switch {
	case len(watch.Runs) == 0:
		w.end(tx, watch)
	case !slices.Equal(before, watch.Runs):
		w.watches.Put(watch.ID, watch)
	}
}

// dropEnded takes the runs that have gone out of a watch, and tells their owner.
func (w *Watches) dropEnded(tx *rules.Tx, watch *Watch, h *fleet.Host) {
	p := tx.People.Person(watch.Person)
	var left, ended []Run
	for _, run := range watch.Runs {
		use, _, known := rules.Process(h, run.Key)
		if use != nil && watch.Always {
			run.Family = use.Family // it changes as processes join and leave
		}
		members, _ := membersOf(h, run)
		switch {
		case watch.Always && !tx.People.Owns(p, run.Login): // the login has been unlinked
		case use != nil || !known:
			left = append(left, run)
		case len(members) > 0: // a job lasts as long as any of its processes
			run.Key = members[0]
			left = append(left, run)
		case run.Queued: // its end is told with its exit status
		case watch.Always:
			w.noteEnding(watch.Person, w.ending(h, run.Subject, run.Started))
		default:
			ended = append(ended, run)
		}
	}
	watch.Runs = left
	if len(ended) == 0 {
		return
	}
	var after string
	if first := ended[0]; !first.Started.IsZero() {
		after = " after " + w.ending(h, first.Subject, first.Started).length()
	}
	m := message.Of(news(ended).Addf(" ended%s (seen at %s).", after, tx.Clock(p, h.At)))
	tx.Tell(p, message.Item{Reason: "run ended", Message: m})
}

func (w *Watches) warnOfStalls(tx *rules.Tx, watch *Watch, h *fleet.Host) {
	var fresh []*Run
	measured := "GPU or CPU"
	for i := range watch.Runs {
		run := &watch.Runs[i]
		use, _, _ := rules.Process(h, run.Key)
		if use == nil {
			continue
		}
		// A standing watch also covers servers and notebooks, whose pauses are no news.
		pausesByDesign := use.Server != "" || use.Keep != nil || run.HasStalled
		switch {
		case use.IdleFor < tx.Policy.LongPause():
			run.Stalled = false
		case !run.Stalled && (!watch.Always || !pausesByDesign):
			fresh = append(fresh, run)
			if use.Server != "" { // it may spin a core, so only its GPU counts
				measured = "GPU"
			}
		}
	}
	if len(fresh) == 0 || !w.mayWarn(tx, watch) {
		return
	}
	var stalled []Run
	for _, run := range fresh {
		run.Stalled, run.HasStalled = true, true
		stalled = append(stalled, *run)
	}
	m := message.Of(news(stalled).Addf(" shown no %s activity for %s, and may have stalled.", measured, text.Duration(tx.Policy.LongPause())))
	tx.Tell(tx.People.Person(watch.Person), message.Item{Reason: "run stalled", Message: m, Condition: message.Condition{Kind: stallKind, ID: watch.ID}})
}

// warnOfHangs says once of a run that it may be stuck. That is only a guess, so it comes with no line to end it.
func (w *Watches) warnOfHangs(tx *rules.Tx, watch *Watch, h *fleet.Host) {
	isNews := func(run Run) bool { return !run.HasHung && mayBeStuck(h, run) }
	if !slices.ContainsFunc(watch.Runs, isNews) || !w.mayWarn(tx, watch) {
		return
	}
	var stuck []Run
	for i, run := range watch.Runs {
		if isNews(run) {
			watch.Runs[i].HasHung = true
			stuck = append(stuck, run)
		}
	}
	m := message.Of(news(stuck).Addf(" shown full load with no memory traffic and low power for %s, and may be stuck. See whether the log still moves.",
		text.Duration(tx.Policy.LongPause())))
	tx.Tell(tx.People.Person(watch.Person), message.Item{Reason: "run stuck", Message: m, Condition: message.Condition{Kind: stuckKind, ID: watch.ID}})
}

func mayBeStuck(h *fleet.Host, run Run) bool {
	_, gpus := membersOf(h, run)
	return slices.ContainsFunc(gpus, func(g *fleet.GPU) bool { return g.StuckFor > 0 })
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
	case !watch.BlindTold && tx.Now.Sub(watch.Blind) >= tx.Policy.LongPause() && w.mayWarn(tx, watch):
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
