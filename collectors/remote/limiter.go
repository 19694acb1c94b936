package remote

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
)

const (
	// hostLogins is for one sshd, which by default drops logins beyond ten at once.
	hostLogins = 6
	hostLease  = 3 * time.Second
	// poolLogins is for all hosts together.
	poolLogins = 64
	poolLease  = time.Second
)

// loginLimiter bounds the logins in progress, without letting hung hosts use up the
// limit. A login stops counting after the lease. Its host then counts as stalled, and
// waits under a second limit, half as large, until it next logs in.
type loginLimiter struct {
	usual, slow *semaphore.Weighted
	lease       time.Duration
	stalled     sync.Map // of route.id
}

func newLoginLimiter(limit int64, lease time.Duration) *loginLimiter {
	return &loginLimiter{usual: semaphore.NewWeighted(limit), slow: semaphore.NewWeighted(limit / 2), lease: lease}
}

// acquire waits until the last host of a route may log in. release may be called twice.
func (l *loginLimiter) acquire(ctx context.Context, hops route) (release func(loggedIn bool), err error) {
	id, limit := hops.id(), l.usual
	if _, stalled := l.stalled.Load(id); stalled {
		limit = l.slow
	}
	if err := limit.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	stopCounting := sync.OnceFunc(func() { limit.Release(1) })
	lease := time.AfterFunc(l.lease, func() {
		l.stalled.Store(id, true)
		stopCounting()
	})
	return func(loggedIn bool) {
		lease.Stop()
		stopCounting()
		if loggedIn {
			l.stalled.Delete(id)
		}
	}, nil
}

// permit is what one login holds of one or more limiters.
type permit struct {
	hops     route
	releases []func(loggedIn bool)
}

func (p *permit) acquire(ctx context.Context, limiters ...*loginLimiter) error {
	for _, l := range limiters {
		release, err := l.acquire(ctx, p.hops)
		if err != nil {
			return err
		}
		p.releases = append(p.releases, release)
	}
	return nil
}

func (p *permit) release(loggedIn bool) {
	for _, release := range p.releases {
		release(loggedIn)
	}
}

// hostLimiter returns the limiter of the sshd, or the ProxyCommand, that a route ends at.
func (p *Pool) hostLimiter(hops route) *loginLimiter {
	name := hops.last().hostPort()
	if len(hops) == 1 && hops[0].ProxyTemplate != "" {
		name = hops[0].ProxyTemplate
	}
	return entry(p, p.hostLimiters, hops.before().id()+name, func() *loginLimiter { return newLoginLimiter(hostLogins, hostLease) })
}
