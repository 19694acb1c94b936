package stage

import (
	"time"

	"gpubot/internal/fleet"
)

// Pass lets time go by, with polls at the config's interval. It calls the
// functions after each poll.
func (s *Stage) Pass(d time.Duration, meanwhile ...func()) {
	for ; d > 0; d -= s.Config.Poll {
		s.Advance(min(d, s.Config.Poll))
		s.Poll()
		for _, f := range meanwhile {
			f()
		}
	}
}

// Poll reports on each of Hosts, does what is due, and delivers the outbox to DMs.
func (s *Stage) Poll() {
	var sources []fleet.Source
	reports := map[fleet.Source][]fleet.Report{}
	for _, h := range s.Hosts {
		if reports[h.Source] == nil {
			sources = append(sources, h.Source)
		}
		reports[h.Source] = append(reports[h.Source], h.report())
	}
	for _, source := range sources {
		if problem := reports[source][0].Problem; problem != nil && source.Kind == fleet.SSH {
			s.Report(source, problem)
		} else {
			s.Report(source, nil, reports[source]...)
		}
	}
	s.Engine.Tick()
	s.collectDMs()
}

// Report takes in one poll of a source, which found a problem or some hosts.
func (s *Stage) Report(source fleet.Source, problem *fleet.Problem, reports ...fleet.Report) {
	poll := &fleet.Poll{
		Source: source, Problem: problem, Reports: reports,
		At: s.Now(), Every: s.Config.Poll, Timeout: s.Config.SSH.Timeout, Took: 200 * time.Millisecond,
	}
	s.Engine.Apply(poll)
	if s.OnPoll != nil {
		s.OnPoll(poll)
	}
}

// Probe takes in one poll of an SSH host, which failed if the machine is nil.
func (s *Stage) Probe(host string, m *fleet.Machine) {
	source := fleet.Source{Kind: fleet.SSH, Name: host}
	if m == nil {
		s.Report(source, &fleet.Problem{Cause: "the connection timed out"})
		return
	}
	s.Report(source, nil, fleet.Report{Host: host, Machine: m})
}
