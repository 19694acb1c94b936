package history

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"gpubot/internal/store"
	"gpubot/internal/wait"
)

// How long things are kept. Days, months and waits are stored for good.
const (
	keepHourly   = 14 * day
	keepGraphs   = 8 * day
	keepInMemory = (DayHours + 1) * time.Hour
	// keepUnsaved bounds memory while the store refuses every write.
	keepUnsaved = 366 * day
)

// backlog is what Flush has taken from the live state and not yet stored.
type backlog struct {
	tally
	hours map[hourKey]store.HostHour
}

func newBacklog() backlog { return backlog{newTally(), map[hourKey]store.HostHour{}} }

type hourKey struct {
	host  string
	start int64
}

// Flush stores what was observed, and deletes hourly rows past their time. It
// writes in small transactions, between which others can commit. What it fails
// to store is kept for the next call.
func (r *Recorder) Flush(now time.Time) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	r.collect(now)
	hourlyFrom, graphsFrom := now.Add(-keepHourly).Unix(), now.Add(-keepGraphs).Unix()
	// Expiring comes first because it makes room on a full disk.
	expired := r.db.Expire(hourlyFrom, graphsFrom)
	r.unsaved.age(hourlyFrom, graphsFrom, now.Add(-keepUnsaved))
	return cmp.Or(r.unsaved.save(r.db), expired)
}

// collect moves what is new to the backlog, and drops graph hours and waits that are too old to keep in memory.
func (r *Recorder) collect(now time.Time) {
	oldest := now.Add(-keepInMemory).Unix()
	r.mu.Lock()
	for name, seen := range r.hosts {
		for _, h := range seen.hours {
			if h.changed {
				row := h.HostHour
				row.GPUs, h.changed = slices.Clone(row.GPUs), false
				r.unsaved.hours[hourKey{name, h.Start}] = row
			}
		}
		seen.hours = slices.DeleteFunc(seen.hours, func(h *hour) bool { return h.Start < oldest })
		if len(seen.hours) == 0 {
			delete(r.hosts, name)
		}
	}
	r.recent.deleteFunc(outdated(now))
	r.mu.Unlock()
	r.collectTally()
}

func (r *Recorder) collectTally() {
	r.mu.Lock()
	fresh := r.fresh
	r.fresh = newTally()
	r.mu.Unlock()
	for key, a := range fresh.usage {
		r.unsaved.add(key, a)
	}
	r.unsaved.waits = append(r.unsaved.waits, fresh.waits...)
}

// wholeDay is the usageKey.hour of usage that is too old to be kept by the hour.
const wholeDay = -1

// age drops from the backlog the detail that the store would have expired by now.
func (b *backlog) age(hourlyFrom, graphsFrom int64, oldest time.Time) {
	oldestDate := dateOf(oldest)
	for key, a := range b.usage {
		switch {
		case key.date < oldestDate:
			delete(b.usage, key)
		case key.hour != wholeDay && key.hour < hourlyFrom:
			delete(b.usage, key)
			key.hour = wholeDay
			b.add(key, a)
		}
	}
	maps.DeleteFunc(b.hours, func(key hourKey, _ store.HostHour) bool { return key.start < graphsFrom })
	b.waits = slices.DeleteFunc(b.waits, func(w wait.Record) bool { return w.Ended.Before(oldest) })
}

func (b *backlog) save(db *store.Store) error {
	// An amount's hour, day and month are written in one transaction.
	err := drain(b.usage, usageKey.compare, store.Batch/3, func(keys []usageKey) error {
		rows := make([]store.Usage, 0, 3*len(keys))
		for _, key := range keys {
			add := func(grain store.Grain, start int64) {
				rows = append(rows, store.Usage{Kind: key.kind, Grain: grain, Start: start, Name: key.name, Amount: b.usage[key]})
			}
			if key.hour != wholeDay {
				add(store.Hour, key.hour)
			}
			add(store.Day, int64(key.date))
			add(store.Month, int64(key.date.month(0)))
		}
		return db.AddUsage(rows)
	})
	if err != nil {
		return err
	}
	for waits := range slices.Chunk(b.waits, store.Batch) {
		if err := db.AddWaits(waits); err != nil {
			return err
		}
		b.waits = b.waits[len(waits):]
	}
	err = drain(b.hours, hourKey.compare, store.Batch, func(keys []hourKey) error {
		rows := make([]store.HostHour, len(keys))
		for i, key := range keys {
			rows[i] = b.hours[key]
		}
		return db.PutHostHours(rows)
	})
	if err == nil {
		*b = newBacklog() // a map never shrinks
	}
	return err
}

// drain passes m's keys to write in order, n at a time, and deletes those that
// it accepts. Rows that are neighbours in the file share its pages.
func drain[K comparable, V any](m map[K]V, order func(K, K) int, n int, write func([]K) error) error {
	for keys := range slices.Chunk(slices.SortedFunc(maps.Keys(m), order), n) {
		if err := write(keys); err != nil {
			return err
		}
		for _, key := range keys {
			delete(m, key)
		}
	}
	return nil
}

func (k usageKey) compare(o usageKey) int {
	return cmp.Or(cmp.Compare(k.date, o.date), cmp.Compare(k.hour, o.hour), cmp.Compare(k.kind, o.kind), cmp.Compare(k.name, o.name))
}

func (k hourKey) compare(o hourKey) int {
	return cmp.Or(cmp.Compare(k.start, o.start), cmp.Compare(k.host, o.host))
}

// Forget erases a person from history: their waits and their logins' hours stay
// in the totals, as nobody's. It writes to the store; after an error, call it again.
func (r *Recorder) Forget(person string, logins []string) error {
	return store.AwaitDone(func() error { return r.forget(person, logins) })
}

func (r *Recorder) forget(person string, logins []string) error {
	r.writing.Lock()
	defer r.writing.Unlock()
	r.collectTally()
	for key, a := range r.unsaved.usage {
		if key.kind == store.Login && key.name != "" && slices.Contains(logins, key.name) {
			delete(r.unsaved.usage, key)
			key.name = ""
			r.unsaved.add(key, a)
		}
	}
	r.forgetWaits(person)
	return r.db.Forget(person, logins)
}
