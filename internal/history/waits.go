package history

import (
	"slices"
	"time"

	"gpubot/internal/wait"
)

// A wait is recent while it is among the last few of its kind, and for a fortnight at most.
const (
	mostRecent = 10
	keepRecent = 14 * day
)

// recentWaits are kept in memory, oldest first, so that the line can read them under the engine's lock.
type recentWaits map[wait.Kind][]wait.Record

// add leaves out a request that was met or withdrawn at once, which tells nothing to someone who has to wait.
func (r recentWaits) add(w wait.Record) {
	if w.Selector == "" || w.Lasted < time.Minute || w.Outcome == wait.Dropped {
		return
	}
	waits := append(r[w.Kind], w)
	r[w.Kind] = waits[max(len(waits)-mostRecent, 0):]
}

func (r recentWaits) deleteFunc(del func(wait.Record) bool) {
	for kind, waits := range r {
		r[kind] = slices.DeleteFunc(waits, del)
		if len(r[kind]) == 0 {
			delete(r, kind)
		}
	}
}

func outdated(now time.Time) func(wait.Record) bool {
	return func(w wait.Record) bool { return now.Sub(w.Ended) > keepRecent }
}

// Waited notes a wait that has ended. It does no I/O.
func (r *Recorder) Waited(w wait.Record) {
	w.Lasted = max(w.Lasted, 0)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.fresh.waits = append(r.fresh.waits, w)
	r.recent.add(w)
}

// RecentWaits returns the last few waits of a kind, oldest first. It does no I/O.
func (r *Recorder) RecentWaits(kind wait.Kind, now time.Time) []wait.Record {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return slices.DeleteFunc(slices.Clone(r.recent[kind]), outdated(now))
}

// forgetWaits erases from memory who waited, and for what. The caller holds writing.
func (r *Recorder) forgetWaits(person string) {
	for i := range r.unsaved.waits {
		if w := &r.unsaved.waits[i]; w.Person == person {
			w.Person, w.Selector, w.Position = "", "", 0
		}
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recent.deleteFunc(func(w wait.Record) bool { return w.Person == person })
}
