// Package notify delivers the outbox. The rules that fill it are in internal/rules.
//
// Delivery is at least once. A failing message, recipient or platform holds up no other.
package notify

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/cenkalti/backoff/v5"

	"gpubot/internal/bug"
	"gpubot/internal/message"
)

// Queue is the outbox.
type Queue interface {
	// Next hands out the oldest message that is due, is still true, and that ready
	// accepts. It isn't handed out again before Done.
	Next(ready func(id int64, to message.Address) bool) (id int64, e message.Envelope, ok bool)
	// Done reports one attempt. After an error that message.Sender calls
	// temporary, the message stays in the queue.
	Done(id int64, ref message.Ref, err error)
	// Wake signals that Next may have something new.
	Wake() <-chan struct{}
}

const (
	// perPlatform is how many sends one platform may have in progress.
	perPlatform = 4
	sendTimeout = 30 * time.Second
	// maxDelay keeps delivery prompt once an outage ends.
	maxDelay = 15 * time.Second
	// downAfter is how many failures in a row mean that the platform is down.
	downAfter = 2 * perPlatform
)

// retry spaces out the attempts at a message that has failed.
type retry struct {
	backoff *backoff.ExponentialBackOff
	after   time.Time
}

// load is how busy and how healthy one platform is.
type load struct {
	// sending counts the sends in progress, and retrying those of them that have failed before.
	sending, retrying int
	failures          int // in a row
	pausedUntil       time.Time
}

type result struct {
	id      int64
	to      message.Address
	isRetry bool
	err     error
}

type courier struct {
	queue   Queue
	senders map[string]message.Sender
	log     *slog.Logger

	results   chan result
	busy      map[message.Address]bool
	retries   map[int64]*retry
	platforms map[string]*load
}

// Deliver sends what the queue hands out, through the sender for each platform,
// until ctx ends. It then lets the sends in progress finish, so that a restart
// repeats none of them. Messages for a platform with no sender stay in the queue.
func Deliver(ctx context.Context, q Queue, senders map[string]message.Sender, log *slog.Logger) {
	c := &courier{
		queue: q, senders: senders, log: log, results: make(chan result),
		busy: map[message.Address]bool{}, retries: map[int64]*retry{}, platforms: map[string]*load{},
	}
	for name := range senders {
		c.platforms[name] = &load{}
	}
	recheck := time.NewTicker(250 * time.Millisecond)
	defer recheck.Stop()
	for ctx.Err() == nil {
		c.dispatch(ctx)
		select {
		case r := <-c.results:
			c.finish(r)
		case <-q.Wake():
		case <-recheck.C:
		case <-ctx.Done():
		}
	}
	for len(c.busy) > 0 {
		c.finish(<-c.results)
	}
}

func (c *courier) dispatch(ctx context.Context) {
	now := time.Now()
	for id, r := range c.retries {
		// The queue has dropped it, or would have handed it out by now.
		if now.Sub(r.after) > time.Hour {
			delete(c.retries, id)
		}
	}
	ready := func(id int64, to message.Address) bool {
		p, r := c.platforms[to.Platform], c.retries[id]
		hasRoom := p != nil && p.sending < perPlatform && !now.Before(p.pausedUntil)
		if !hasRoom || c.busy[to] {
			return false
		}
		// Messages that have failed before leave room for one that hasn't.
		return r == nil || (!now.Before(r.after) && p.retrying < perPlatform-1)
	}
	for {
		id, e, ok := c.queue.Next(ready)
		if !ok {
			return
		}
		c.busy[e.To] = true
		p, isRetry := c.platforms[e.To.Platform], c.retries[id] != nil
		p.sending++
		if isRetry {
			p.retrying++
		}
		go func() {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sendTimeout)
			defer cancel()
			ref, err := c.send(ctx, e, isRetry)
			c.queue.Done(id, ref, err)
			c.results <- result{id, e.To, isRetry, err}
		}()
	}
}

// send makes one attempt. If the sender panics over a message, it is given the plain words.
// A second panic is a failure like any other: the message waits its turn again, until it expires.
func (c *courier) send(ctx context.Context, e message.Envelope, isRetry bool) (ref message.Ref, err error) {
	sender := c.senders[e.To.Platform]
	panicked := bug.Catch(func() { ref, err = sender.Send(ctx, e) })
	if panicked == nil {
		return ref, err
	}
	if !isRetry {
		c.log.Error("a message can't be sent as it is, so it goes as plain text", "to", e.To, "error", panicked)
	}
	err = bug.AsError(func() (err error) {
		e.Message = e.Message.Simplified()
		ref, err = sender.Send(ctx, e)
		return err
	})
	return ref, err
}

// finish takes in the result of one send.
func (c *courier) finish(r result) {
	now, p := time.Now(), c.platforms[r.to.Platform]
	delete(c.busy, r.to)
	p.sending--
	if r.isRetry {
		p.retrying--
	}
	if limit, ok := errors.AsType[*message.RetryAfterError](r.err); ok {
		c.log.Warn("a platform asks for a pause", "platform", r.to.Platform, "wait", limit.Wait)
		p.pausedUntil = now.Add(max(limit.Wait, time.Second, p.pausedUntil.Sub(now)))
		return
	}
	if r.err == nil || errors.Is(r.err, message.ErrUnreachable) || errors.Is(r.err, message.ErrGone) {
		delete(c.retries, r.id)
		p.failures = 0
		return
	}
	next := c.retries[r.id]
	if next == nil {
		next = &retry{backoff: backoff.NewExponentialBackOff()}
		next.backoff.MaxInterval = maxDelay
		c.retries[r.id] = next
		c.log.Warn("a message wasn't delivered, and will be tried again", "to", r.to, "error", r.err)
	}
	next.after = now.Add(next.backoff.NextBackOff())
	p.failures++
	// The pause is short, since a few bad messages can look like an outage.
	if p.failures >= downAfter && !now.Before(p.pausedUntil) {
		p.pausedUntil = now.Add(time.Second)
	}
}
