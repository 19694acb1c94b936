package line

import (
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/rules"
)

const (
	// teardown is how long after a run's end the driver may still show its memory.
	teardown = 5 * time.Second
	// teardownPoll is how often the host is asked meanwhile.
	teardownPoll = time.Second
)

type gpuOnHost struct{ host, key string }

// Vacated hears that a run's command has ended on some GPUs, given by their keys. That is a real
// end, and no pause between two jobs, so the next run may have them once a poll has seen them free.
func (l *Line) Vacated(tx *rules.Tx, host string, keys []string) {
	for _, key := range keys {
		l.vacatedAt[gpuOnHost{host, key}] = tx.Now
	}
	tx.PollNow(host)
}

// leftByRun returns when a run left a GPU, if nothing has been seen on it since.
func (l *Line) leftByRun(tx *rules.Tx, g *fleet.GPU) (at time.Time, left bool) {
	at, left = l.vacatedAt[gpuOnHost{g.Host, g.Key}]
	clockSetBack := at.After(tx.Now)
	return at, left && !clockSetBack && g.BusyAt.Before(at.Add(teardown))
}

// readyAt is when a poll could confirm that a grant's GPUs have all freed; zero once one has.
func (l *Line) readyAt(tx *rules.Tx, h *fleet.Host, due grant) (last time.Time) {
	for _, g := range due.gpus {
		at := settlesAt(tx, h, g)
		if end, left := l.leftByRun(tx, g); left && due.request.Unattended {
			at = h.SettlesAt(end, 0)
		}
		if at.After(last) {
			last = at
		}
	}
	return last
}

// followTeardown asks for another poll of a host that still shows a run that has just ended.
func (l *Line) followTeardown(tx *rules.Tx, h *fleet.Host) {
	for i := range h.GPUs {
		g := &h.GPUs[i]
		end, left := l.leftByRun(tx, g)
		lingers := left && g.InUse() && h.At.Before(end.Add(teardown))
		if lingers && tx.Holds(h.Name).Against(g, offerHold(tx, "")) == nil {
			tx.PollAt(h.Name, h.At.Add(teardownPoll))
		}
	}
}
