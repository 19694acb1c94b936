package waiting

import (
	"time"

	"gpubot/internal/fleet"
)

// Settler tells a GPU that has freed from one that is only between two runs of a
// sweep. It counts for itself, since a scheduler's GPUs and those that are shared
// have no FreeSince, and one that was never seen in use needn't wait at all.
type Settler struct {
	settle time.Duration
	// since has each GPU that was seen in use: when it became usable, or zero if it isn't.
	since map[gpuKey]time.Time
}

type gpuKey struct{ host, key string }

// NewSettler returns a Settler that wants a GPU to stay usable for settle.
func NewSettler(settle time.Duration) *Settler { return &Settler{settle, map[gpuKey]time.Time{}} }

// Observe takes in the latest poll of a GPU. Its host's At is the clock, so that
// an old answer never counts as time spent free.
func (s *Settler) Observe(h *fleet.Host, g *fleet.GPU, usable bool) {
	key := gpuKey{g.Host, g.Key}
	since, seenInUse := s.since[key]
	usedMeanwhile := !g.InUse() && g.BusyAt.After(since)
	switch {
	case !usable && (seenInUse || g.InUse()):
		s.since[key] = time.Time{}
	case seenInUse && (since.IsZero() || usedMeanwhile):
		s.since[key] = h.At
	}
}

// Restart starts every count over, after a time in which nothing could be seen.
func (s *Settler) Restart() {
	for key := range s.since {
		s.since[key] = time.Time{}
	}
}

// Forget treats a GPU as never seen in use.
func (s *Settler) Forget(g *fleet.GPU) { delete(s.since, gpuKey{g.Host, g.Key}) }

// Due is when a poll could confirm that a usable GPU has freed; zero if none is needed.
func (s *Settler) Due(h *fleet.Host, g *fleet.GPU) time.Time {
	if since, seenInUse := s.since[gpuKey{g.Host, g.Key}]; seenInUse {
		return h.SettlesAt(since, s.settle)
	}
	return time.Time{}
}
