package fleet

import (
	"slices"
	"time"
)

// Rendezvous is how long ranks that are started one by one wait for each other.
const Rendezvous = 10 * time.Minute

// Spread follows jobs that span hosts with no scheduler to show it. Nothing on one host
// names a rank on another, so they are known by having been started together, by one
// login, with one command. A wrong guess errs towards silence. The zero value is ready to use.
type Spread struct {
	working map[launch][]workingRank
	swept   time.Time
}

type launch struct{ login, command string }

// workingRank stands for a job's processes on one host, with the last time that they did something themselves.
type workingRank struct {
	host        string
	started, at time.Time
}

// Share takes in the sample that was just applied to a host, and gives its processes the activity
// of their ranks elsewhere. It reports whether that ended a long pause.
func (s *Spread) Share(host *HostState, sample Sample, p *Policy) (woke bool) {
	if sample.Machine == nil {
		return false
	}
	s.sweep(sample.At, p.LongPause())
	var waiting []*ProcessActivity
	for i := range sample.Machine.Cards {
		for j := range sample.Machine.Cards[i].Processes {
			proc := &sample.Machine.Cards[i].Processes[j]
			if proc.Command == "" || proc.Age == 0 || proc.Job != "" || proc.Owner.Login == "" || p.background(proc) {
				continue
			}
			key, activity := launch{proc.Owner.Login, proc.Command}, host.Activity.Procs[proc.PID]
			rank := workingRank{host: host.Name, started: sample.At.Add(-proc.Age), at: sample.At}
			if activity.Idle.Since.Equal(sample.At) {
				s.note(key, rank)
			}
			if at := s.lastWorkElsewhere(key, rank); at.After(activity.WorkElsewhereAt) {
				activity.WorkElsewhereAt, waiting = at, append(waiting, activity)
			}
		}
	}
	// This comes last, or a process on two cards would pass on as its own what it has just been given.
	for _, activity := range waiting {
		woke = activity.Idle.observe(sample, true, false, p) || woke
	}
	return woke
}

func (s *Spread) note(key launch, rank workingRank) {
	if s.working == nil {
		s.working = map[launch][]workingRank{}
	}
	same := func(other workingRank) bool {
		return other.host == rank.host && other.started.Sub(rank.started).Abs() < time.Minute
	}
	s.working[key] = append(slices.DeleteFunc(s.working[key], same), rank)
}

func (s *Spread) lastWorkElsewhere(key launch, rank workingRank) (at time.Time) {
	for _, other := range s.working[key] {
		startedTogether := other.started.Sub(rank.started).Abs() <= Rendezvous
		if other.host != rank.host && startedTogether && other.at.After(at) {
			at = other.at
		}
	}
	return at
}

// sweep forgets, now and then, the ranks that have ended or stopped working.
func (s *Spread) sweep(now time.Time, keep time.Duration) {
	if now.Sub(s.swept).Abs() < keep {
		return
	}
	s.swept = now
	for key, ranks := range s.working {
		s.working[key] = slices.DeleteFunc(ranks, func(r workingRank) bool { return now.Sub(r.at).Abs() > keep })
		if len(s.working[key]) == 0 {
			delete(s.working, key)
		}
	}
}
