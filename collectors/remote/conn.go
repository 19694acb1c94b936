package remote

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/semaphore"
)

var errSilent = errors.New("the connection fell silent")

// conn is a logged-in connection. x/crypto/ssh takes no contexts, so the one way
// to end a stuck call is to close it; counting its users lets that wait until
// the other scripts on it are done.
type conn struct {
	client   *ssh.Client
	target   *target
	wire     *watchedWire
	checking atomic.Bool

	mu      sync.Mutex
	users   int
	retired bool
}

// keep registers a connection, so that Close finds it.
func (p *Pool) keep(client *ssh.Client, wire *watchedWire, t *target) *conn {
	c := &conn{client: client, wire: wire, target: t}
	p.mu.Lock()
	closed := p.conns == nil
	if !closed {
		p.conns[c] = struct{}{}
	}
	p.mu.Unlock()
	if closed {
		c.close()
	}
	go func() {
		_ = client.Wait()
		c.close()
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(p.conns, c)
	}()
	return c
}

func (c *conn) close() {
	c.mu.Lock()
	c.retired = true
	c.mu.Unlock()
	c.client.Close()
}

// acquire adds a user, unless the connection is retired.
func (c *conn) acquire() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.retired {
		c.users++
	}
	return !c.retired
}

func (c *conn) release() { c.update(func() { c.users-- }) }

// retire has the connection closed when its last user leaves.
func (c *conn) retire() { c.update(func() { c.retired = true }) }

func (c *conn) update(change func()) {
	c.mu.Lock()
	change()
	finished := c.retired && c.users <= 0
	c.mu.Unlock()
	if finished {
		c.close()
	}
}

// check closes the connection, in the background, unless its peer answers a keepalive in time.
func (c *conn) check(patience time.Duration) {
	if c.checking.Swap(true) {
		return
	}
	go func() {
		defer c.checking.Store(false)
		defer time.AfterFunc(patience, c.close).Stop()
		_, _, _ = c.client.SendRequest("keepalive@openssh.com", true, nil)
	}()
}

// runNative runs a script on the kept connection, or on a new one if that turns
// out to be dead before the script is sent. No script is run twice.
func (r runner) runNative(ctx context.Context, script string, captured *capture) (Output, error) {
	l := entry(r.pool, r.pool.hosts, r, func() *link { return &link{sessions: semaphore.NewWeighted(maxSessions)} })
	if err := l.sessions.Acquire(ctx, 1); err != nil {
		return Output{}, classify(failure{err: err, doing: queueing})
	}
	defer l.sessions.Release(1)
	for redialled := false; ; redialled = true {
		c, kept, err := l.get(ctx, r.dial)
		if err != nil {
			return Output{}, err
		}
		mayRedial := kept && !redialled
		var patience time.Duration
		if mayRedial {
			patience = r.pool.patience
			if deadline, ok := ctx.Deadline(); ok {
				patience = min(patience, time.Until(deadline)/2)
			}
		}
		out, doing, err := c.run(ctx, script, captured, patience)
		if err != nil {
			c.retire()
		}
		if hang, ok := errors.AsType[*hangError](err); ok {
			go c.watch(hang, r.pool.patience)
			return Output{}, classify(failure{err: err, doing: doing, target: c.target})
		}
		c.release()
		if err == nil {
			return out, nil
		}
		if ctx.Err() != nil {
			err = ctx.Err()
		} else if mayRedial && doing == starting {
			continue
		}
		return Output{}, classify(failure{err: err, doing: doing, target: c.target})
	}
}

// watch releases the connection once a hung script on it has ended, or the host has gone.
// sshd doesn't confirm that a session is closed until its process ends.
func (c *conn) watch(hang *hangError, patience time.Duration) {
	defer c.release()
	for {
		c.check(patience)
		select {
		case <-hang.ended:
			return
		case <-time.After(patience):
		}
	}
}

// run runs a script in one session, giving up if none opens within a non-zero
// patience. After an error, the caller must retire the connection.
func (c *conn) run(ctx context.Context, script string, captured *capture, patience time.Duration) (Output, step, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var silence <-chan time.Time
	if patience > 0 {
		silence = time.After(patience)
	}
	opened := make(chan struct{})
	watch, endWatch := context.WithCancel(context.Background())
	var sessionErr error
	done := make(chan struct{})
	go func() {
		defer endWatch()
		defer close(done)
		sessionErr = c.session(ctx, script, captured, opened)
	}()
	select {
	case opened <- struct{}{}:
	case <-done:
		return Output{}, starting, sessionErr
	case <-silence:
		return Output{}, starting, errSilent
	case <-ctx.Done():
		return Output{}, starting, ctx.Err()
	}
	exitCode := 0
	ended, err := captured.await(ctx, done)
	if ended {
		exitCode, err = c.exitCode(sessionErr)
	}
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return Output{}, running, &hangError{ended: watch.Done(), hangUp: endWatch}
	case err != nil:
		return Output{}, running, err
	}
	out, err := captured.result(exitCode)
	return out, running, err
}

// exitCode reads how a session ended.
func (c *conn) exitCode(sessionErr error) (int, error) {
	exit, exited := errors.AsType[*ssh.ExitError](sessionErr)
	switch {
	case exited && exit.Signal() != "":
		return 0, errKilled
	case !exited && sessionErr != nil:
		return 0, sessionErr
	case c.wire.broken.Load(): // sshd may send the exit status ahead of the last output.
		return 0, io.ErrUnexpectedEOF
	case exited:
		return exit.ExitStatus(), nil
	}
	return 0, nil
}

// session opens a session and, if it is then told to go on, runs the script.
func (c *conn) session(ctx context.Context, script string, captured *capture, goOn <-chan struct{}) error {
	session, err := c.client.NewSession()
	if err != nil {
		return err
	}
	context.AfterFunc(ctx, func() { session.Close() })
	select {
	case <-goOn:
	case <-ctx.Done():
		return ctx.Err()
	}
	session.Stdout, session.Stderr = c.wire.takenBy(captured.stdout()), c.wire.takenBy(captured.stderr())
	stdin, err := session.StdinPipe()
	if err != nil {
		return err
	}
	if err := session.Start(shellCommand); err != nil {
		return err
	}
	go feed(stdin, script)
	return session.Wait()
}
