package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gpubot/internal/cli/gpurun"
	"gpubot/internal/fleet"
	"gpubot/internal/paste"
	"gpubot/internal/selector"
	"gpubot/internal/text"
)

const (
	// glance is how often a waiting run looks at the locks, which costs next to nothing.
	glance = 150 * time.Millisecond
	// nextUpPoll is how often it runs nvidia-smi while no other run is in its way.
	nextUpPoll = time.Second
	// teardown is how long after a run's end the driver may still show its memory.
	teardown = 3 * time.Second
)

// queuer is a run in the line of this machine.
type queuer struct {
	*runner
	machine *machine
	wanted  selector.Selector
	place   *gpurun.Place
	others  gpurun.Others
	settler *settler
	// lockedAt is when each GPU was last seen locked.
	lockedAt map[string]time.Time
}

// inLocalLine waits for GPUs with no bot, behind the earlier runs of this machine.
func (r *runner) inLocalLine(ctx context.Context) (turn, error) {
	start, place := time.Now(), gpurun.NewPlace()
	defer place.Leave()
	m, err := r.thisMachine(ctx, r.timing)
	if err != nil {
		return turn{}, err
	}
	defer m.Close()
	q := &queuer{runner: r, machine: m, place: place, settler: newSettler(m.cfg.Notify.Settle), lockedAt: map[string]time.Time{}}
	before := place.Others(start)
	if err := m.firstPoll(ctx); err != nil {
		return turn{}, err
	}
	if err := q.understand(); err != nil {
		return turn{}, err
	}
	r.say("claims", "without --server I can't see claims or the bot's line, only processes and other runs on this machine")
	for _, g := range m.host.GPUs {
		if before.Locked(g.Key) { // perhaps by a run that ended during the poll
			q.lockedAt[g.Key] = start
		}
	}
	ctx, cancel := r.timing.limit(ctx, start)
	defer cancel()
	for took := time.Since(start); ; {
		if got, err := q.try(); err != nil || got.lock != nil {
			return got, err
		}
		if r.timing.expired(start) {
			return turn{}, r.timedOut(q.wanted.String())
		}
		q.report()
		err := q.rest(ctx, 3*took)
		if began := time.Now(); err == nil {
			err, took = m.poll(ctx), time.Since(began)
		}
		if err != nil && r.timing.expired(start) {
			return turn{}, r.timedOut(q.wanted.String())
		} else if err != nil {
			return turn{}, err
		}
	}
}

// understand reads the selector, and refuses what could only wait for ever.
func (q *queuer) understand() (err error) {
	h := q.machine.host
	if q.wanted, err = selector.Parse(q.selector, []*fleet.Host{h}); err != nil {
		return fmt.Errorf("%w\n`gpubot run` uses only the GPUs of this machine, %s", err, h.Name)
	}
	if q.wanted.Pick(h, selector.AnyState) == nil {
		all := new(selector.Selector).Pick(h, selector.AnyState)
		return fmt.Errorf("you asked for %s, which %s can never give: it has %d × %s. `gpubot status -H localhost` shows more", q.wanted, h.Name, len(all), fleet.Titles(all))
	}
	if q.wanted.Pick(h, allotted) == nil {
		return fmt.Errorf("you asked for %s, and this Slurm job wasn't given that. Ask Slurm for GPUs with --gres", q.wanted)
	}
	if len(q.fitting()) < q.wanted.Need() {
		down := h.GPUs[slices.IndexFunc(h.GPUs, func(g fleet.GPU) bool { return g.State == fleet.Down && q.wanted.Fits(h, &g) })]
		return fmt.Errorf("you asked for %s, but %s is down: %s. Ask for less, or tell an admin", q.wanted, down.ID(), down.Reason)
	}
	q.setup = q.machine.setupLine(&q.wanted)
	_, err = q.command()
	return err
}

// fitting returns the working GPUs of the kind wanted, best first, however few.
func (q *queuer) fitting() []*fleet.GPU {
	one := q.wanted
	one.Count = 0
	return one.Pick(q.machine.host, func(g *fleet.GPU) bool { return g.State != fleet.Down && allotted(g) })
}

// ours reports whether a run has the GPU, or had it just now.
func (q *queuer) ours(g *fleet.GPU) bool {
	return q.others.Locked(g.Key) || q.machine.host.At.Sub(q.lockedAt[g.Key]) < teardown
}

// open reports whether no other run has the GPU or a better right to it. An
// earlier run that waits for a GPU in use has no right to the room that is left.
func (q *queuer) open(g *fleet.GPU) bool {
	return !q.others.Locked(g.Key) && (!q.others.Wanted(g.Key) || q.wanted.Shared && g.InUse())
}

func (q *queuer) count(test func(*fleet.GPU) bool) (n int) {
	for _, g := range q.fitting() {
		if test(g) {
			n++
		}
	}
	return n
}

// keepPlace looks at the line, and keeps GPUs from later runs. While it is
// something other than runs that stands in the way, that would only leave GPUs
// empty, so smaller requests may pass.
func (q *queuer) keepPlace() error {
	now, fitting := time.Now(), q.fitting()
	q.others = q.place.Others(now)
	for _, g := range fitting {
		if q.others.Locked(g.Key) {
			q.lockedAt[g.Key] = now
		}
	}
	if q.wanted.Need() > 1 && q.count(func(g *fleet.GPU) bool { return q.wanted.Usable(g) || q.ours(g) }) < q.wanted.Need() ||
		q.machine.host.Problem != nil {
		fitting = nil
	}
	return q.place.Want(fleet.Keys(fitting), now)
}

// try takes GPUs on the strength of the poll just made. The turn has no lock if it can't.
func (q *queuer) try() (turn, error) {
	if err := q.keepPlace(); err != nil {
		return turn{}, err
	}
	h := q.machine.host
	var ready []*fleet.GPU
	for _, g := range q.fitting() {
		usable := q.wanted.Usable(g)
		// A run's end is a real end, and needs no time to settle.
		if q.settler.observe(h, g, usable); q.ours(g) {
			q.settler.forget(g)
		}
		if usable && q.open(g) && q.settler.due(h, g).IsZero() {
			ready = append(ready, g)
		}
	}
	if len(ready) < q.wanted.Need() {
		return turn{}, nil
	}
	lock, err := gpurun.Take(fleet.Keys(ready), q.wanted.Need())
	if lock == nil {
		return turn{}, err
	}
	ready = slices.DeleteFunc(ready, func(g *fleet.GPU) bool { return !slices.Contains(lock.Keys, g.Key) })
	return turn{lock: lock, name: fleet.Name(ready), devices: paste.Devices(h, ready)}, nil
}

// rest returns when a poll is due: soon for a run that is next up, and seldom for
// the many that may be behind it.
func (q *queuer) rest(ctx context.Context, least time.Duration) error {
	for began := time.Now(); ; {
		if err := sleep(ctx, glance); err != nil {
			return err
		}
		if err := q.keepPlace(); err != nil {
			return err
		}
		every := q.machine.cfg.Poll
		if q.count(q.open) >= q.wanted.Need() {
			every = min(every, nextUpPoll)
		}
		if time.Since(began) >= max(every, least) {
			return nil
		}
	}
}

func (q *queuer) report() {
	h := q.machine.host
	if h.Problem != nil {
		q.say("waiting", "still waiting, but I can't read the GPUs just now: %s", h.Problem.Cause)
		return
	}
	var why []string
	note := func(what string, test func(*fleet.GPU) bool) {
		if n := q.count(test); n > 0 {
			why = append(why, fmt.Sprint(n, " ", what))
		}
	}
	free := func(g *fleet.GPU) bool { return q.wanted.Usable(g) && !q.others.Locked(g.Key) }
	note("taken by other runs", func(g *fleet.GPU) bool { return q.others.Locked(g.Key) })
	note("busy", func(g *fleet.GPU) bool { return !q.wanted.Usable(g) && !q.others.Locked(g.Key) })
	note("kept for an earlier run", func(g *fleet.GPU) bool { return free(g) && !q.open(g) })
	note("only just freed", func(g *fleet.GPU) bool { return free(g) && q.open(g) && !q.settler.due(h, g).IsZero() })
	note("free", func(g *fleet.GPU) bool { return free(g) && q.open(g) && q.settler.due(h, g).IsZero() })
	q.say("waiting", "waiting for %s: %s", q.wanted, text.List(why, "and", len(why)))
}
