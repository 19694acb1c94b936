package collectors

import (
	"context"
	"errors"
	"fmt"
	"time"

	"gpubot/internal/fleet"
)

// Target is a source, and how to poll it.
type Target struct {
	Source    fleet.Source
	Collector Collector
	// Every is in the Clock's time, and Timeout in real time.
	Every, Timeout time.Duration
}

// Clock is the time that rules live in. The demo's runs fast.
type Clock struct {
	Now func() time.Time
	// Speed is how many of its seconds pass in a real one.
	Speed int
}

// RealClock is the machine's.
var RealClock = Clock{Now: time.Now, Speed: 1}

func (c Clock) real(d time.Duration) time.Duration { return d / time.Duration(c.Speed) }

// restFactor is how much longer than a poll took the host is then left alone, to spare
// one that struggles. The rest ends with the poll's Grace at the latest, since the time may
// have gone on a pause of gpubot's own, and the last answer is ageing meanwhile.
const restFactor = 3

// Poll asks the target once, and says how long it must then be left alone.
func (t Target) Poll(ctx context.Context, clock Clock) (poll *fleet.Poll, rest time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, t.Timeout)
	defer cancel()
	speed, began := time.Duration(clock.Speed), time.Now()
	poll = &fleet.Poll{Source: t.Source, At: clock.Now().Round(0), Every: t.Every, Timeout: t.Timeout * speed}
	reports, err := t.collect(ctx)
	poll.Took = time.Since(began)
	poll.Ended = poll.At.Add(poll.Took * speed)
	rest = min(restFactor*poll.Took, clock.real(poll.Grace()))
	if err != nil {
		poll.Problem = fleet.ProblemOf(err)
		var b interface{ Backoff() time.Duration }
		if errors.As(err, &b) {
			rest = max(rest, b.Backoff())
		}
	} else {
		poll.Reports = reports
	}
	poll.Delay = max((poll.Took+rest)*speed-t.Every, 0)
	return poll, rest
}

// collect turns a collector's panic into that one source's failure.
func (t Target) collect(ctx context.Context) (reports []fleet.Report, err error) {
	defer func() {
		if p := recover(); p != nil {
			err = &fleet.Problem{Cause: fmt.Sprintf("gpubot failed to read its answer (%v)", p), Fix: "This is a bug in gpubot. Please report it."}
		}
	}()
	return t.Collector.Collect(ctx)
}
