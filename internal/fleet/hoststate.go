package fleet

import (
	"cmp"
	"slices"
	"time"
)

// HostState is everything known about one host, from all its sources. It is
// mutable and has one owner; Judge makes the snapshots that others read.
// Its JSON form is stored: what the host has, but not what state it was in.
type HostState struct {
	Name     string     `json:"name"`
	Readings []*Reading `json:"readings"`
	Activity Activity   `json:"activity"`
	// Missing are cards that were listed earlier in this boot, and aren't now.
	Missing []Card `json:"missing,omitempty"`

	// vacant is when each card's current run of empty samples began.
	vacant map[string]time.Time
}

// Reading is one source's latest word on a host. Machine, Node and VM are from
// its last good poll.
type Reading struct {
	Source  Source    `json:"source"`
	Machine *Machine  `json:"machine,omitempty"`
	Node    *Node     `json:"node,omitempty"`
	VM      *VM       `json:"vm,omitempty"`
	GoodAt  time.Time `json:"good_at,omitzero"`

	polled  bool
	problem *Problem
	every   time.Duration
	expires time.Time
}

// NewHostState starts to follow a host.
func NewHostState(name string) *HostState { return &HostState{Name: name} }

// Expect notes that source will report on the host, and returns its reading.
func (t *HostState) Expect(source Source) *Reading {
	for _, r := range t.Readings {
		if r.Source == source {
			return r
		}
	}
	t.Readings = append(t.Readings, &Reading{Source: source})
	return t.Readings[len(t.Readings)-1]
}

// Drop forgets what source said, and reports whether any other source remains.
func (t *HostState) Drop(source Source) bool {
	if r := t.reading(SSH, Prometheus); r != nil && r.Source == source {
		t.Activity, t.Missing, t.vacant = Activity{}, nil, nil
	}
	if source.Schedules() {
		t.Activity.Jobs = nil
	}
	t.Readings = slices.DeleteFunc(t.Readings, func(r *Reading) bool { return r.Source == source })
	return len(t.Readings) > 0
}

// Change is what applying a report did.
type Change struct {
	// Sample has no Machine unless the report added to the host's activity.
	Sample Sample
	// Urgent is set when losing the change in a crash could mislead the bot.
	Urgent bool
}

// Apply takes in one report of a poll; for a failed poll, pass a report that
// holds its problem.
func (t *HostState) Apply(poll *Poll, report Report, p *Policy) Change {
	r := t.Expect(poll.Source)
	unbroken, every := r.fresh(poll.At) && !poll.At.Before(r.GoodAt), r.every
	if r.problem != nil {
		every = 0 // A back-off after a failure is not time observed.
	}
	r.polled, r.problem, r.every = true, report.Problem, poll.Every
	r.expires = poll.At.Add(3*poll.Every + poll.Timeout)
	feeds := r == t.reading(SSH, Prometheus)
	if feeds && (!unbroken || report.Problem != nil) {
		t.vacant = nil
	}
	if report.Problem != nil {
		return Change{}
	}
	change := Change{Urgent: r.GoodAt.IsZero()}
	if feeds && report.Machine != nil {
		change.Sample = Sample{At: poll.At, Span: Span(poll.At.Sub(r.GoodAt), max(every, poll.Every)), Machine: report.Machine}
		if r.GoodAt.IsZero() {
			change.Sample.Span = 0
		}
		t.noteMissing(r.Machine, report.Machine)
		change.Urgent = t.Activity.observe(t.Name, change.Sample, p) || change.Urgent
		t.noteVacancies(report.Machine, poll.At, p)
		if scheduler := t.reading(Slurm, GridEngine); scheduler != nil && scheduler.Node != nil {
			change.Urgent = t.Activity.observeJobs(scheduler.Node, change.Sample, p) || change.Urgent
		}
	}
	if report.Node != nil && t.reading(SSH) != nil {
		t.Activity.listJobs(report.Node)
	}
	r.Machine, r.Node, r.VM, r.GoodAt = report.Machine, report.Node, report.VM, poll.At
	return change
}

// Span is how much of the time since the last sample a new one stands for: all
// of it, unless a poll was missed.
func Span(elapsed, every time.Duration) time.Duration {
	if elapsed > every*7/4 {
		return every
	}
	return max(elapsed, 0)
}

func (r *Reading) fresh(now time.Time) bool {
	return r != nil && r.polled && r.problem == nil && !now.After(r.expires)
}

// reading returns the reading from the first of the kinds that the host has.
func (t *HostState) reading(kinds ...SourceKind) *Reading {
	for _, kind := range kinds {
		for _, r := range t.Readings {
			if r.Source.Kind == kind {
				return r
			}
		}
	}
	return nil
}

// noteMissing remembers cards that drop out of the list, as a card off the bus
// does on some drivers. A reboot or a new card clears the memory: the old one
// may have been removed.
func (t *HostState) noteMissing(before, now *Machine) {
	added := func(c Card) bool { return c.UUID != "" && !holds(before.Cards, &c) && !holds(t.Missing, &c) }
	if before == nil || before.Boot != now.Boot || slices.ContainsFunc(now.Cards, added) {
		t.Missing = nil
		return
	}
	var missing []Card
	for _, cards := range [][]Card{t.Missing, before.Cards} {
		for i := range cards {
			c := &cards[i]
			if c.UUID == "" || holds(now.Cards, c) || holds(missing, c) {
				continue
			}
			gone := Card{Index: c.Index, UUID: c.board(), Model: c.Model, Architecture: c.Architecture}
			if c.Slice == nil {
				gone.TotalMiB = c.TotalMiB
			}
			missing = append(missing, gone)
		}
	}
	t.Missing = missing
}

// board is the UUID of the physical card.
func (c *Card) board() string {
	if c.Slice != nil {
		return c.Slice.Parent
	}
	return c.UUID
}

// holds reports whether cards has the same physical card as c, or a card in its
// place that is too broken to give its UUID.
func holds(cards []Card, c *Card) bool {
	for i := range cards {
		if o := &cards[i]; o.board() == c.board() || o.UUID == "" && (o.Index == c.Index || o.Index == NoIndex) {
			return true
		}
	}
	return false
}

func (t *HostState) noteVacancies(m *Machine, at time.Time, p *Policy) {
	before := t.vacant
	t.vacant = make(map[string]time.Time, len(before))
	for i := range m.Cards {
		card := &m.Cards[i]
		key := card.key()
		activity := t.Activity.Cards[key]
		switch state, _ := occupancy(card, p); state {
		case Free:
			t.vacant[key], activity.LastOwner = cmp.Or(before[key], at), ""
		case Busy:
			activity.BusyAt = at
			for j := range card.Processes {
				if proc := &card.Processes[j]; proc.Owner.Certain() && !p.background(proc) {
					activity.LastOwner = proc.Owner.Login
				}
			}
		}
	}
}
