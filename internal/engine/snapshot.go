package engine

import (
	"slices"
	"time"

	"gpubot/internal/fleet"
)

// snapshot is every host as it stood at one time. Commands share it until a host changes or ages.
type snapshot struct {
	hosts []*fleet.Host
	// changes is the engine's hostChanges, from before the hosts were read.
	changes uint64
	// It holds from taken to until, which is zero if no host can age.
	taken, until time.Time
}

// Hosts returns every host as it stands now, in order. It takes no lock.
func (e *Engine) Hosts() []*fleet.Host { return e.hostsAsOf(e.Now()) }

func (e *Engine) hostsAsOf(now time.Time) []*fleet.Host {
	s := e.snapshot.Load()
	if s == nil || s.changes != e.hostChanges.Load() || !s.holdsAt(now) {
		s = e.takeSnapshot(now)
		e.snapshot.Store(s)
	}
	return slices.Clone(s.hosts)
}

func (s *snapshot) holdsAt(now time.Time) bool {
	aged := !s.until.IsZero() && now.After(s.until)
	return !aged && !now.Before(s.taken)
}

func (e *Engine) takeSnapshot(now time.Time) *snapshot {
	s := &snapshot{changes: e.hostChanges.Load(), taken: now}
	view := *e.published.Load()
	s.hosts = make([]*fleet.Host, len(view))
	for i, h := range view {
		s.hosts[i] = h.marked.Load().AsOf(now)
		ages := s.hosts[i].AgesAt()
		if !ages.IsZero() && (s.until.IsZero() || ages.Before(s.until)) {
			s.until = ages
		}
	}
	return s
}
