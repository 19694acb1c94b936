package remote

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// maxSessions is under half of the ten that sshd allows on a connection by
	// default, since it goes on counting a session for a moment after it closes.
	maxSessions = 4
	// jumpPause is the least time between failed attempts to reach a jump host.
	jumpPause = time.Second
)

// link holds one kept connection. Callers that find it empty share one
// attempt to connect, which goes on while any of them waits.
type link struct {
	sessions *semaphore.Weighted
	// holdsRefusals is set for a jump host: the many hosts behind it must not
	// each repeat a login that it has refused, nor each retry while it is down.
	holdsRefusals bool

	mu        sync.Mutex
	conn      *conn
	attempt   *attempt
	refusal   *Error
	refusedAt time.Time
	abandoned bool
}

type attempt struct {
	cancel  context.CancelFunc
	waiters int
	doing   atomic.Value // a step
	done    chan struct{}
	conn    *conn
	err     error
}

// dialFunc connects, and reports each step so that a timeout can name it.
type dialFunc func(ctx context.Context, report func(step)) (*conn, error)

// get returns a connection, which the caller must release, and whether it was
// kept from before.
func (l *link) get(ctx context.Context, dial dialFunc) (c *conn, kept bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn != nil && l.conn.acquire() {
		return l.conn, true, nil
	}
	if l.refusal != nil && time.Since(l.refusedAt) < l.refusal.Wait {
		return nil, false, l.refusal
	}
	if l.attempt == nil {
		l.attempt = l.begin(dial)
	}
	a := l.attempt
	a.waiters++
	l.mu.Unlock()
	select {
	case <-a.done:
	case <-ctx.Done():
	}
	l.mu.Lock()
	a.waiters--
	switch {
	case l.attempt == a:
		f := failure{err: ctx.Err(), doing: a.doing.Load().(step)}
		if a.waiters == 0 {
			l.attempt = nil
			if f.doing == authenticating && errors.Is(f.err, context.DeadlineExceeded) {
				f.err = &hangError{ended: a.done, hangUp: a.cancel}
			} else {
				a.cancel()
			}
		}
		return nil, false, classify(f)
	case a.err != nil:
		return nil, false, a.err
	}
	return a.conn, false, nil
}

func (l *link) begin(dial dialFunc) *attempt {
	ctx, cancel := context.WithCancel(context.Background())
	a := &attempt{cancel: cancel, done: make(chan struct{})}
	a.doing.Store(resolving)
	var pause time.Duration
	if l.refusal != nil {
		pause = jumpPause - time.Since(l.refusedAt)
		a.doing.Store(connecting)
	}
	go func() {
		defer cancel()
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
		c, err := dial(ctx, func(s step) { a.doing.Store(s) })
		l.mu.Lock()
		wanted := l.attempt == a
		if wanted {
			l.attempt, l.conn, a.conn, a.err = nil, c, c, err
			if err == nil {
				for range a.waiters {
					c.acquire()
				}
			} else if l.holdsRefusals && errors.As(err, &l.refusal) {
				l.refusedAt = time.Now()
			}
		}
		unwanted := !wanted || l.abandoned
		close(a.done)
		l.mu.Unlock()
		if err == nil && unwanted {
			c.retire()
		}
	}()
	return a
}

func (l *link) clearBackoff() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.refusal = nil
}

// abandon retires the connection, and any that an attempt in progress makes.
func (l *link) abandon() {
	l.mu.Lock()
	c := l.conn
	l.abandoned = true
	l.mu.Unlock()
	if c != nil {
		c.retire()
	}
}
