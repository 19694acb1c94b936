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
	// SameAs is set on a second name for a machine, to the name that the machine is shown under.
	SameAs string `json:"same_as,omitempty"`
	// Left is when the name stopped being one of the bot's hosts.
	Left time.Time `json:"left,omitzero"`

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
	// gap is the time until the next poll begins.
	gap                time.Duration
	overdueAt, expires time.Time
}

// NewHostState starts to follow a host.
func NewHostState(name string) *HostState { return &HostState{Name: name} }

// Expect notes that source will report on the host, and returns its reading.
func (s *HostState) Expect(source Source) *Reading {
	for _, r := range s.Readings {
		if r.Source == source {
			return r
		}
	}
	s.Readings = append(s.Readings, &Reading{Source: source})
	return s.Readings[len(s.Readings)-1]
}

// Drop forgets what source said, and reports whether any other source remains.
func (s *HostState) Drop(source Source) bool {
	if r := s.probe(); r != nil && r.Source == source {
		s.Activity, s.Missing, s.vacant = Activity{}, nil, nil
	}
	if source.Schedules() {
		s.Activity.Jobs = nil
	}
	s.Readings = slices.DeleteFunc(s.Readings, func(r *Reading) bool { return r.Source == source })
	return len(s.Readings) > 0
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
func (s *HostState) Apply(poll *Poll, report Report, p *Policy) Change {
	r := s.Expect(poll.Source)
	unbroken := r.fresh(poll.At) && !poll.At.Before(r.GoodAt)
	gap := r.gap
	if r.problem != nil {
		gap = 0 // A back-off after a failure is not time observed.
	}
	r.polled, r.problem, r.gap = true, report.Problem, poll.Gap()
	r.overdueAt, r.expires = poll.overdueAt(), poll.expires()
	isProbe := r == s.probe()
	if isProbe && (!unbroken || report.Problem != nil) {
		s.vacant = nil
	}
	if report.Problem != nil {
		return Change{}
	}
	change := Change{Urgent: r.GoodAt.IsZero()}
	if isProbe && report.Machine != nil {
		change.Sample = Sample{At: poll.At, Span: Span(poll.At.Sub(r.GoodAt), max(gap, poll.Gap())), Machine: report.Machine}
		if r.GoodAt.IsZero() {
			change.Sample.Span = 0
		}
		s.noteMissing(r.Machine, report.Machine)
		change.Urgent = s.Activity.observe(s.Name, change.Sample, p) || change.Urgent
		s.noteVacancies(report.Machine, poll.At, p)
		if scheduler := s.reading(Slurm, GridEngine); scheduler != nil && scheduler.Node != nil {
			change.Urgent = s.Activity.observeJobs(scheduler.Node, change.Sample, p) || change.Urgent
		}
	}
	if report.Node != nil && s.reading(SSH) != nil {
		s.Activity.listJobs(report.Node)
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

// probe is the reading that activity is taken from.
func (s *HostState) probe() *Reading { return s.reading(SSH, Prometheus) }

// reading returns the reading from the first of the kinds that the host has.
func (s *HostState) reading(kinds ...SourceKind) *Reading {
	for _, kind := range kinds {
		for _, r := range s.Readings {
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
func (s *HostState) noteMissing(before, now *Machine) {
	added := func(c Card) bool { return c.UUID != "" && !hasCard(before.Cards, &c) && !hasCard(s.Missing, &c) }
	if before == nil || before.Boot != now.Boot || slices.ContainsFunc(now.Cards, added) {
		s.Missing = nil
		return
	}
	var missing []Card
	for _, c := range slices.Concat(s.Missing, before.Cards) {
		if c.UUID == "" || hasCard(now.Cards, &c) || hasCard(missing, &c) {
			continue
		}
		gone := Card{Index: c.Index, UUID: c.board(), Vendor: c.Vendor, Model: c.Model, Architecture: c.Architecture}
		if c.Slice == nil {
			gone.TotalMiB = c.TotalMiB
		}
		missing = append(missing, gone)
	}
	s.Missing = missing
}

// board is the UUID of the physical card.
func (c *Card) board() string {
	if c.Slice != nil {
		return c.Slice.Parent
	}
	return c.UUID
}

// hasCard reports whether cards has the same physical card as c, or a card in its
// place that is too broken to give its UUID.
func hasCard(cards []Card, c *Card) bool {
	return slices.ContainsFunc(cards, func(o Card) bool {
		inItsPlace := o.UUID == "" && (o.Index == c.Index || o.Index == NoIndex)
		return inItsPlace || o.board() == c.board()
	})
}

func (s *HostState) noteVacancies(m *Machine, at time.Time, p *Policy) {
	before := s.vacant
	s.vacant = make(map[string]time.Time, len(before))
	for i := range m.Cards {
		card := &m.Cards[i]
		key := card.key()
		activity := s.Activity.Cards[key]
		switch state, _ := occupancy(card, p); state {
		case Free:
			s.vacant[key], activity.LastOwner = cmp.Or(before[key], at), ""
		case Busy:
			activity.BusyAt = at
			for _, proc := range card.Processes {
				if proc.Owner.Certain() && !p.background(&proc) {
					activity.LastOwner = proc.Owner.Login
				}
			}
		}
	}
}
