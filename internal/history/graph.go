package history

import (
	"context"
	"slices"
	"time"
	"unique"

	"gpubot/internal/fleet"
	"gpubot/internal/store"
)

// The number of hourly points in each graph. The last is the hour now running.
const (
	DayHours  = 24
	WeekHours = 7 * 24
)

// Point is one GPU in one hour. The zero Point is a gap: the GPU was not
// observed, or was down.
type Point struct {
	// Available is how much of the hour it was seen to be available. Used is part
	// of that, and Idle part of Used. Don't show Idle in public.
	Available, Used, Idle time.Duration
	// Load is the mean utilisation in percent. A scheduler's count has none.
	Load fleet.Maybe[float64]
}

// Week is one host's last seven days.
type Week struct {
	// Start begins the first hour.
	Start time.Time
	// GPUs has WeekHours points for each GPU.Key that has any history.
	GPUs map[string][]Point
}

// Sparkline returns the last day of the GPU or card with the given Key, oldest
// hour first. It does no I/O and allocates nothing.
func (r *Recorder) Sparkline(host, key string, now time.Time) (points [DayHours]Point) {
	first := firstHour(now, DayHours).Unix()
	r.mu.RLock()
	defer r.mu.RUnlock()
	if seen := r.hosts[host]; seen != nil {
		for _, h := range seen.hours {
			i, g := (h.Start-first)/hourSeconds, h.gpu(key)
			if g != nil && i >= 0 && i < DayHours {
				points[i] = point(g)
			}
		}
	}
	return points
}

// Week returns a host's last seven days, by the hour.
func (r *Recorder) Week(ctx context.Context, host string, now time.Time) (Week, error) {
	week := Week{Start: firstHour(now, WeekHours), GPUs: map[string][]Point{}}
	if host == "" {
		return week, nil
	}
	draw := func(h store.HostHour) {
		i := (h.Start - week.Start.Unix()) / hourSeconds
		if i < 0 || i >= WeekHours {
			return
		}
		for _, g := range h.GPUs {
			if week.GPUs[g.Key] == nil {
				week.GPUs[g.Key] = make([]Point, WeekHours)
			}
			week.GPUs[g.Key][i] = point(&g)
		}
	}
	if err := r.db.HostHours(ctx, host, week.Start.Unix(), draw); err != nil {
		return Week{}, err
	}
	r.mu.RLock()
	defer r.mu.RUnlock()
	if seen := r.hosts[host]; seen != nil {
		for _, h := range seen.hours {
			draw(h.HostHour)
		}
	}
	return week, nil
}

func firstHour(now time.Time, hours int) time.Time {
	return now.Truncate(time.Hour).Add(-time.Duration(hours-1) * time.Hour)
}

func point(g *store.GPUHour) Point {
	ms := func(n uint32) time.Duration { return time.Duration(n) * time.Millisecond }
	p := Point{Available: ms(g.Available), Used: ms(g.Used), Idle: ms(g.Idle)}
	if g.Measured > 0 {
		p.Load = fleet.Some(float64(g.Load) / float64(g.Measured))
	}
	return p
}

// host is what stays in memory about one host.
type host struct {
	name string
	// until is the end of the time counted so far, in Unix milliseconds.
	until int64
	hours []*hour
}

type hour struct {
	store.HostHour
	// changed is set until Flush takes a copy.
	changed bool
}

func (r *Recorder) host(name string) *host {
	h := r.hosts[name]
	if h == nil {
		h = &host{name: intern(name)}
		r.hosts[h.name] = h
	}
	return h
}

// intern shares one copy of a name, and lets go of any report that it was cut from.
func intern(s string) string { return unique.Make(s).Value() }

func (h *host) restore(stored store.HostHour) {
	stored.Host = h.name
	for i := range stored.GPUs {
		stored.GPUs[i].Key = intern(stored.GPUs[i].Key)
	}
	h.hours, h.until = append(h.hours, &hour{HostHour: stored}), stored.Until
}

func (h *host) hour(start int64) *hour {
	for _, existing := range slices.Backward(h.hours) {
		if existing.Start == start {
			return existing
		}
	}
	added := &hour{HostHour: store.HostHour{Host: h.name, Start: start}}
	h.hours = append(h.hours, added)
	return added
}

func (h *hour) gpu(key string) *store.GPUHour {
	for i := range h.GPUs {
		if h.GPUs[i].Key == key {
			return &h.GPUs[i]
		}
	}
	return nil
}

// add counts the ms that end at until.
func (h *hour) add(gpus []reading, ms, until int64) {
	h.Until, h.changed = until, true
	for i := range gpus {
		r := &gpus[i]
		g := h.gpu(r.key)
		if g == nil {
			h.GPUs = append(h.GPUs, store.GPUHour{Key: intern(r.key)})
			g = &h.GPUs[len(h.GPUs)-1]
		}
		a := r.amount(ms)
		g.Available += uint32(a.Available)
		g.Used += uint32(a.Used)
		g.Idle += uint32(a.Idle)
		if r.load.Known {
			g.Measured += uint32(ms)
			g.Load += uint32(ms) * uint32(min(max(r.load.Value, 0), 100))
		}
	}
}
