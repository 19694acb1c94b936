package engine

import (
	"errors"
	"sync"
	"time"
)

const (
	// refusalGrace outlasts most of the outages in which a server refuses a good token.
	refusalGrace = 10 * time.Minute
	// refusalGap is longer than any pause between attempts, so one without a refusal means that they have ended.
	refusalGap = time.Minute
)

// ErrTokenRefused is what the health check says while TokenRefused.
var ErrTokenRefused = errors.New("a chat platform has been refusing the bot's token for over 10 minutes")

// refusals is the latest unbroken series of refusals. It has its own lock, so that the health check waits for nothing.
type refusals struct {
	mu          sync.Mutex
	first, last time.Time
}

func (r *refusals) goOnAt(now time.Time) bool { return now.Sub(r.last).Abs() <= refusalGap }

// NoteRefused records that a chat platform has just refused the bot's token.
func (e *Engine) NoteRefused() {
	r, now := &e.refusals, e.Now()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.goOnAt(now) {
		r.first = now
	}
	r.last = now
}

// TokenRefused reports whether the refusals have gone on for too long to be a passing outage.
func (e *Engine) TokenRefused() bool {
	r := &e.refusals
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.goOnAt(e.Now()) && r.last.Sub(r.first) > refusalGrace
}
