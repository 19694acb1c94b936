package collectors

import (
	"context"
	"hash/fnv"
	"sync"
	"time"

	"github.com/go-co-op/gocron/v2"
	"github.com/google/uuid"
	"github.com/jonboulle/clockwork"

	"gpubot/internal/fleet"
)

// Schedule polls each of its targets at a fixed, hashed phase of its interval. A
// target has one poll at a time, and no target waits for another.
type Schedule struct {
	clock  Clock
	steady steadyClock
	sink   func(*fleet.Poll)
	cron   gocron.Scheduler
	ctx    context.Context
	stop   context.CancelFunc
	wg     sync.WaitGroup

	mu sync.Mutex
	// pollers keeps a removed one until it has ended, for its successor to wait for.
	pollers map[fleet.Source]*poller
}

// steadyClock doesn't follow changes to the wall clock. gocron works from wall
// time, so setting the clock back would otherwise stop all polls for as long.
type steadyClock struct {
	clockwork.Clock
	start time.Time
}

func (c steadyClock) Now() time.Time { return c.start.Round(0).Add(time.Since(c.start)) }

func (c steadyClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }
func (c steadyClock) Until(t time.Time) time.Duration { return t.Sub(c.Now()) }

// NewSchedule returns a running schedule with no targets. Polls of different
// sources reach sink concurrently.
func NewSchedule(clock Clock, sink func(*fleet.Poll)) (*Schedule, error) {
	steady := steadyClock{clockwork.NewRealClock(), time.Now()}
	cron, err := gocron.NewScheduler(gocron.WithClock(steady), gocron.WithLocation(time.UTC))
	if err != nil {
		return nil, err
	}
	s := &Schedule{clock: clock, steady: steady, sink: sink, cron: cron, pollers: map[fleet.Source]*poller{}}
	s.ctx, s.stop = context.WithCancel(context.Background())
	cron.Start()
	return s, nil
}

// Set starts to poll a target at once, in place of any with its source.
func (s *Schedule) Set(t Target) error {
	ctx, cancel := context.WithCancel(s.ctx)
	p := &poller{Target: t, cancel: cancel, due: make(chan struct{}, 1), done: make(chan struct{})}
	p.asked, p.hurried = make(chan struct{}, 1), make(chan struct{}, 1)
	every := s.clock.real(t.Every)
	hash := fnv.New64a()
	hash.Write([]byte(t.Source.String()))
	// The first tick comes between a half and one and a half intervals from now.
	first := s.steady.Now().Add(every/2 + time.Duration(hash.Sum64()%uint64(every)))
	job, err := s.cron.NewJob(gocron.DurationJob(every), gocron.NewTask(func() { poke(p.due) }),
		gocron.WithStartAt(gocron.WithStartDateTimePast(first)))
	if err != nil {
		cancel()
		return err
	}
	p.job = job.ID()
	s.mu.Lock()
	old := s.pollers[t.Source]
	s.pollers[t.Source] = p
	s.mu.Unlock()
	s.end(old)
	s.wg.Go(func() {
		defer close(p.done)
		if old != nil {
			<-old.done
		}
		p.run(ctx, s.clock, s.sink)
		s.mu.Lock()
		defer s.mu.Unlock()
		if s.pollers[t.Source] == p {
			delete(s.pollers, t.Source)
		}
	})
	return nil
}

// Remove stops polling a source. A poll in progress is abandoned.
func (s *Schedule) Remove(source fleet.Source) { s.end(s.poller(source)) }

func (s *Schedule) poller(source fleet.Source) *poller {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.pollers[source]
}

func (s *Schedule) end(p *poller) {
	if p != nil {
		p.cancel()
		_ = s.cron.RemoveJob(p.job) // fails only if it has gone already
	}
}

// PollAt asks for a poll of a source that begins at or soon after a time. It doesn't block.
func (s *Schedule) PollAt(source fleet.Source, at time.Time) {
	if p := s.poller(source); p != nil {
		p.ask(at)
	}
}

// PollNow asks for a poll that GPUs stand empty for. Unlike PollAt, it cuts
// short the rest of a source whose last answer was good and quick. It doesn't block.
func (s *Schedule) PollNow(source fleet.Source) {
	if p := s.poller(source); p != nil {
		p.ask(s.clock.Now())
		poke(p.hurried)
	}
}

// quickPoll is the longest that a poll of a host that isn't struggling takes.
const quickPoll = 3 * time.Second

// Tick runs a task at a real interval, never twice at once.
func (s *Schedule) Tick(every time.Duration, task func()) error {
	_, err := s.cron.NewJob(gocron.DurationJob(every), gocron.NewTask(task), gocron.WithSingletonMode(gocron.LimitModeReschedule))
	return err
}

// Close stops everything, and waits for it.
func (s *Schedule) Close() error {
	s.stop()
	err := s.cron.Shutdown()
	s.wg.Wait()
	return err
}

// poller is one target's goroutine, and what wakes it.
type poller struct {
	Target
	job                       uuid.UUID
	cancel                    context.CancelFunc
	due, asked, hurried, done chan struct{}

	mu sync.Mutex
	// extra is the earliest poll that was asked for and hasn't begun.
	extra time.Time
}

func poke(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func (p *poller) ask(at time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.extra.IsZero() || at.Before(p.extra) {
		p.extra = at
		poke(p.asked)
	}
}

// wanted returns the time of the extra poll, or zero if the poll that began then has served for it.
func (p *poller) wanted(began time.Time) time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !began.Before(p.extra) {
		p.extra = time.Time{}
	}
	return p.extra
}

func (p *poller) run(ctx context.Context, clock Clock, sink func(*fleet.Poll)) {
	for ctx.Err() == nil {
		select {
		case <-p.hurried: // this poll is the one
		default:
		}
		poll, rest := p.Poll(ctx, clock)
		if ctx.Err() != nil {
			return
		}
		select {
		case <-p.due: // this poll stands for a tick that came while it ran
		default:
		}
		p.wanted(poll.At)
		sink(poll)
		hurried := p.hurried
		if poll.Problem != nil || poll.Took > quickPoll {
			hurried = nil
		}
		select {
		case <-hurried:
		case <-time.After(rest):
			p.await(ctx, clock, poll.At, poll.Took+rest)
		case <-ctx.Done():
		}
	}
}

// await returns when the next poll is due. It skips a tick whose poll and rest,
// which take about cycle, would make an extra poll late.
func (p *poller) await(ctx context.Context, clock Clock, last time.Time, cycle time.Duration) {
	for {
		var extra <-chan time.Time
		at := p.wanted(last)
		left := func() time.Duration { return clock.real(at.Sub(clock.Now())) }
		if !at.IsZero() {
			if left() <= 0 {
				return
			}
			extra = time.After(left())
		}
		select {
		case <-p.due:
			if at.IsZero() || left() > min(cycle, clock.real(p.Every)/2) {
				return
			}
		case <-extra:
		case <-p.asked:
		case <-ctx.Done():
			return
		}
	}
}
