package remote

import (
	"context"
	"slices"
	"time"
)

// hangError is the timeout of a login or script that is still there on its host. Hanging up
// wouldn't end it, and would lose sight of it, so its transport watches it until it ends.
type hangError struct {
	ended <-chan struct{}
	// hangUp stops the watch.
	hangUp func()
	// began and timedOut are those of its run.
	began, timedOut time.Time
}

func (h *hangError) Error() string { return context.DeadlineExceeded.Error() }
func (h *hangError) Unwrap() error { return context.DeadlineExceeded }

func (h *hangError) hasEnded() bool {
	select {
	case <-h.ended:
		return true
	default:
		return false
	}
}

// hangs are a runner's runs that have hung since one last worked, oldest first.
type hangs []*hangError

// allow reports whether another run may start. One may as soon as the latest hang ends. In
// case it never does, one is also tried after as long again as the trouble had lasted when
// that hang began. The waits double, so a day of trouble leaves about ten, and a year twenty.
func (hs hangs) allow(now time.Time) bool {
	if len(hs) == 0 {
		return true
	}
	oldest, latest := hs[0], hs[len(hs)-1]
	return latest.hasEnded() || now.Sub(latest.timedOut) >= latest.began.Sub(oldest.began)
}

func (hs hangs) hangUp() {
	for _, h := range hs {
		h.hangUp()
	}
}

var errStillHanging = &Error{
	Cause: "an earlier login is still hanging on it, so no other was started",
	Fix: "Look for a dead file system, such as an NFS home, or a start-up file or command that hangs. " +
		"gpubot tries again when that login ends, and at once if it is reloaded.",
}

func (p *Pool) mayStart(r *trackedRunner) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.hangs[r].allow(time.Now())
}

func (p *Pool) addHang(r *trackedRunner, h *hangError) {
	p.mu.Lock()
	closed := p.ctx.Err() != nil
	if !closed {
		p.hangs[r] = append(slices.DeleteFunc(p.hangs[r], (*hangError).hasEnded), h)
	}
	p.mu.Unlock()
	if closed {
		h.hangUp()
	}
}

// dropHangs stops watching the hangs of the runners that match.
func (p *Pool) dropHangs(matches func(*trackedRunner) bool) {
	var dropped hangs
	p.mu.Lock()
	for r, hs := range p.hangs {
		if matches(r) {
			dropped = append(dropped, hs...)
			delete(p.hangs, r)
		}
	}
	p.mu.Unlock()
	dropped.hangUp()
}
