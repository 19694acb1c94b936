package platform

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"gpubot/internal/bug"
)

const (
	// maxTasks and maxQueued bound what a flood can cost, in all and from one sender.
	maxTasks  = 2000
	maxQueued = 50
	taskLimit = 45 * time.Second
)

// Tasks runs the replies in progress. They outlive the request that started
// them, and the adapter's own context. The zero value is ready to use.
type Tasks struct {
	// Log hears of a task that panics, which ends no other. Nil means the default log.
	Log *slog.Logger

	mu      sync.Mutex
	running int
	idle    chan struct{} // closed when running falls to zero
	queues  map[string]*queue
}

type queue struct {
	length int
	last   chan struct{} // closed when the newest task has ended
}

// Go starts task, after the earlier ones with the same key unless key is empty.
// It reports false, and does nothing, if too many are waiting.
func (t *Tasks) Go(key string, task func(context.Context)) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	q := t.queues[key]
	if q == nil {
		q = &queue{}
	}
	if t.running >= maxTasks || q.length >= maxQueued {
		return false
	}
	t.running++
	if t.running == 1 {
		t.idle, t.queues = make(chan struct{}), map[string]*queue{}
	}
	if key != "" {
		t.queues[key] = q
	}
	before, done := q.last, make(chan struct{})
	q.length, q.last = q.length+1, done
	ctx, cancel := context.WithTimeout(context.Background(), taskLimit)
	go func() {
		defer cancel()
		if before != nil {
			<-before
		}
		if err := bug.Catch(func() { task(ctx) }); err != nil {
			cmp.Or(t.Log, slog.Default()).Error("a background task has failed", "error", err)
		}
		close(done)
		t.mu.Lock()
		defer t.mu.Unlock()
		q.length--
		if q.length == 0 {
			delete(t.queues, key)
		}
		t.running--
		if t.running == 0 {
			close(t.idle)
		}
	}()
	return true
}

// Wait returns once no task is running.
func (t *Tasks) Wait() {
	t.mu.Lock()
	idle := t.idle
	t.mu.Unlock()
	if idle != nil {
		<-idle
	}
}
