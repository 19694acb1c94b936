package engine

import (
	"slices"

	"gpubot/internal/fleet"
	"gpubot/internal/rules"
)

// Apply takes in a poll. One from a source that is no longer configured is ignored.
func (e *Engine) Apply(poll *fleet.Poll) {
	for _, step := range e.route(poll) {
		e.withHostLock(func() {
			if e.fleet.hosts[step.host.state.Name] == step.host && e.expects(step.host, poll.Source) {
				e.observe(step.host, poll, step.report)
			}
		})
	}
}

// withHostLock does one host's work under the lock. However many hosts have news at
// once, each with a commit to wait for, a command waits for only one of them.
func (e *Engine) withHostLock(work func()) {
	e.observing.Lock()
	defer e.observing.Unlock()
	e.mu.Lock()
	defer e.mu.Unlock()
	e.survive(work)
}

type step struct {
	host   *host
	report fleet.Report
}

// route finds the host that each report is about, adds the new ones, and drops
// those that the source has stopped listing.
func (e *Engine) route(poll *fleet.Poll) []step {
	e.mu.Lock()
	defer e.mu.Unlock()
	failure := fleet.Report{Problem: poll.Problem}
	if poll.Source.Kind == fleet.SSH {
		h := e.fleet.hosts[poll.Source.Name]
		switch {
		case h == nil:
			return nil
		case poll.Problem != nil:
			return []step{{h, failure}}
		}
		return []step{{h, poll.Reports[0]}}
	}
	if !e.fleet.sources[poll.Source] {
		return nil
	}
	e.fleet.changedAt = e.Now()
	known, before := e.hostsOf(poll.Source), len(e.fleet.hosts)
	var steps []step
	if poll.Problem != nil {
		if len(known) == 0 {
			known = append(known, e.addPlaceholder(poll.Source))
		}
		for _, h := range known {
			steps = append(steps, step{h, failure})
		}
	}
	listed := map[*host]bool{}
	for _, report := range poll.Reports {
		h := e.hostFor(poll.Source, report.Host)
		h.state.Expect(poll.Source)
		listed[h], steps = true, append(steps, step{h, report})
	}
	changed := len(e.fleet.hosts) != before
	for _, h := range known {
		if poll.Problem == nil && !listed[h] {
			e.unlist(h, poll.Source)
			changed = true
		}
	}
	firstAnswer := poll.Problem == nil && slices.Contains(e.fleet.silent, poll.Source)
	if firstAnswer {
		e.fleet.silent = slices.DeleteFunc(e.fleet.silent, func(s fleet.Source) bool { return s == poll.Source })
		e.fleet.anySilent.Store(len(e.fleet.silent) > 0)
	}
	if changed || firstAnswer {
		e.judgeAll(func(h *host) bool { return h.judged == nil || firstAnswer })
	}
	return steps
}

// hostFor finds or adds the host that a source calls by a name. A node that is
// also probed, with or without its domain, is one host; the node01 of two
// clusters are two.
func (e *Engine) hostFor(source fleet.Source, name string) *host {
	own := func(s fleet.Source) bool { return s == source }
	rival := func(s fleet.Source) bool {
		return s != source && (s.Kind == source.Kind || (s.Schedules() && source.Schedules()))
	}
	qualified := name + "." + source.Name
	if h := e.fleet.hosts[qualified]; h != nil && h.has(own) {
		return h
	}
	if h := e.fleet.hosts[name]; h != nil {
		if h.has(rival) {
			return e.host(qualified)
		}
		return h
	}
	alike := slices.DeleteFunc(slices.Clone(e.fleet.short[shortName(name)]), func(h *host) bool {
		same := fleet.SameHost(h.state.Name, name) || fleet.SameHost(h.info.Alias, name)
		onlyOwn := !h.has(func(s fleet.Source) bool { return !own(s) })
		return !same || h.has(rival) || onlyOwn
	})
	if len(alike) == 1 {
		return alike[0]
	}
	return e.host(name)
}

// observe applies one report, and shows the result to the rules.
func (e *Engine) observe(h *host, poll *fleet.Poll, report fleet.Report) {
	if report.Machine != nil && h.state.Machine() == nil {
		e.recognise(h, report.Machine)
	}
	before, machine := h.judged, h.state.Machine()
	change := h.state.Apply(poll, report, &e.policy)
	if !h.isDuplicate() && e.fleet.spread.Share(h.state, change.Sample, &e.policy) {
		change.Urgent = true
	}
	e.judge(h, e.Now())
	e.logChange(before, h.judged)
	if report.Problem == nil {
		e.followCards(h, machine, before)
	}
	if h.isDuplicate() {
		return
	}
	e.show(h)
	if report.Problem != nil {
		return
	}
	// History counts a host's time once: by the source that has the last word on it.
	if history := e.options.History; history != nil && h.judged.Source == poll.Source && h.judged.Problem == nil {
		sample := change.Sample
		if sample.Machine == nil && before.Problem == nil {
			sample = fleet.Sample{At: poll.At, Span: fleet.Span(poll.At.Sub(before.At), poll.Gap())}
		}
		if sample.Span > 0 {
			history.Observe(h.marked.Load(), sample)
		}
	}
	h.unsaved++
	if change.Urgent {
		h.unsaved += saveEvery
	}
}

// show marks a newly judged host, and runs the rules on it.
func (e *Engine) show(h *host) {
	if h.isDuplicate() {
		return
	}
	steps := []func(*rules.Tx){func(tx *rules.Tx) { e.mark(tx, h) }}
	for _, r := range e.all {
		steps = append(steps, func(tx *rules.Tx) { r.Observe(tx, tx.Host(h.state.Name)) })
	}
	e.backgroundSteps(append(steps, func(tx *rules.Tx) {
		seen := tx.Host(h.state.Name)
		for i := range seen.GPUs {
			for _, use := range seen.GPUs[i].Uses {
				if use.Owner.Certain() {
					tx.People.QueueLookup(use.Owner.Login)
				}
			}
		}
	}))
}

// noticeStale shows the rules each host whose poll has become overdue, or whose last answer
// has grown too old, or that has been away for too long.
func (e *Engine) noticeStale() {
	e.withHostLock(e.reviewFormer)
	now := e.Now()
	stale := func(h *host) bool { return e.fleet.hosts[h.state.Name] == h && h.judged.AsOf(now) != h.judged }
	for _, h := range *e.published.Load() {
		if marked := h.marked.Load(); marked.AsOf(now) == marked {
			continue
		}
		e.withHostLock(func() {
			if stale(h) {
				before := h.judged
				e.judge(h, now)
				e.logChange(before, h.judged)
				e.show(h)
			}
		})
	}
}

func (e *Engine) logChange(before, now *fleet.Host) {
	switch was := before.Problem; {
	case now.Pending:
	case now.Problem != nil && (was == nil || *was != *now.Problem):
		e.options.Log.Warn("can't see a host", "host", now.Name, "cause", now.Problem.Cause, "fix", now.Problem.Fix)
	case now.Problem == nil && was != nil && !before.Pending:
		e.options.Log.Info("a host answers again", "host", now.Name)
	}
}

// Unprobe forgets the probe of a VM that can no longer be probed.
func (e *Engine) Unprobe(name string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	source := fleet.Source{Kind: fleet.SSH, Name: name}
	if h := e.fleet.hosts[name]; h != nil && !e.fleet.sources[source] && h.has(func(s fleet.Source) bool { return s == source }) {
		h.state.Drop(source)
		e.judge(h, e.Now())
		e.show(h)
	}
}
