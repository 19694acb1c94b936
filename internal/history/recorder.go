// Package history counts what GPUs did, and reports it: hours available, used
// and idle by host, model and login, waiting times, and the page's graphs.
//
// It follows the verdict. A GPU is available while it is free, held, busy or
// idle; used while it is busy or idle; and idle while it is idle. Time that no
// sample stands for is not counted as anything.
package history

import (
	"context"
	"sync"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/store"
	"gpubot/internal/wait"
)

// Recorder gathers samples in memory until Flush stores them. It is safe for
// concurrent use.
type Recorder struct {
	db *store.Store

	// mu is never held during I/O.
	mu     sync.RWMutex
	zone   *time.Location
	hosts  map[string]*host
	fresh  tally
	recent recentWaits

	// writing guards unsaved, and lets one Flush or Forget run at a time.
	writing sync.Mutex
	unsaved backlog
}

// tally is usage and waits that the store doesn't have yet.
type tally struct {
	usage map[usageKey]store.Amount
	waits []wait.Record
}

type usageKey struct {
	kind store.Kind
	name string
	// hour starts at a Unix time, and is part of date.
	hour int64
	date date
}

func newTally() tally { return tally{usage: map[usageKey]store.Amount{}} }

func (t *tally) add(key usageKey, a store.Amount) { t.usage[key] = t.usage[key].Plus(a) }

// Open returns a recorder that stores into db and counts days in zone. It reads
// the last day's graphs and the recent waits back.
func Open(ctx context.Context, db *store.Store, zone *time.Location, now time.Time) (*Recorder, error) {
	r := &Recorder{db: db, zone: zone, hosts: map[string]*host{}, fresh: newTally(), recent: recentWaits{}, unsaved: newBacklog()}
	err := db.HostHours(ctx, "", now.Add(-keepInMemory).Unix(), func(h store.HostHour) { r.host(h.Host).restore(h) })
	if err != nil {
		return nil, err
	}
	if err := db.Waits(ctx, now.Add(-keepRecent), r.recent.add); err != nil {
		return nil, err
	}
	return r, nil
}

// SetZone counts days in another time zone from now on. Past days stay as they are.
func (r *Recorder) SetZone(zone *time.Location) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.zone = zone
}

// clockStep is how far a sample must lie behind the latest one to show that the
// clock was set back, rather than that two sources' polls crossed.
const clockStep = 10 * time.Minute

// Observe counts the time that s stands for as spent in the states that h has
// after it. Time that another of the host's samples covered is not counted
// again. It does no I/O, and keeps no reference to h.
func (r *Recorder) Observe(h *fleet.Host, s fleet.Sample) {
	// A cloud's word that a VM runs says nothing about what its GPUs did.
	cloudOnly := s.Machine == nil && h.Source.Kind == fleet.SSH
	if s.Span <= 0 || h.Problem != nil || cloudOnly {
		return
	}
	counted, cards := readings(h)

	r.mu.Lock()
	defer r.mu.Unlock()
	seen := r.host(h.Name)
	from, to := s.At.Add(-s.Span).UnixMilli(), s.At.UnixMilli()
	if seen.until-to < clockStep.Milliseconds() {
		from = max(from, seen.until)
	}
	for from < to {
		at := time.UnixMilli(from).In(r.zone)
		start, end := hourOf(at)
		// Graphs go by the hours of UTC, which some zones' hours straddle.
		slot := at.Truncate(time.Hour)
		until := min(to, end.UnixMilli(), slot.Add(time.Hour).UnixMilli())
		r.fresh.count(h.Name, counted, usageKey{hour: start.Unix(), date: dateOf(at)}, until-from)
		graph := seen.hour(slot.Unix())
		graph.add(counted, until-from, until)
		graph.add(cards, until-from, until)
		from, seen.until = until, until
	}
}

// count adds ms of each GPU's state to the hour that when names.
func (t *tally) count(host string, gpus []reading, when usageKey, ms int64) {
	add := func(kind store.Kind, name string, a store.Amount) {
		when.kind, when.name = kind, name
		t.add(when, a)
	}
	for i := range gpus {
		g := &gpus[i]
		a := g.amount(ms)
		add(store.Host, host, a)
		add(store.Model, g.model, a)
		for _, login := range g.owners {
			n := int64(len(g.owners))
			add(store.Login, login, store.Amount{Used: a.Used / n, Idle: a.Idle / n, ServerIdle: a.ServerIdle / n})
		}
	}
}
