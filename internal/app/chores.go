package app

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"gpubot/bot/board"
	"gpubot/bot/platform"
	"gpubot/internal/fleet"
	"gpubot/internal/history"
	"gpubot/internal/message"
	"gpubot/internal/rules"
	"gpubot/internal/rules/vmcost"
)

// startChores starts the tick, and the work that waits for the network or the disk.
func (a *App) startChores(ctx context.Context, workers *sync.WaitGroup) error {
	polls := func(n time.Duration) func() time.Duration {
		return func() time.Duration { return min(n*a.cfg.Load().Poll/time.Duration(a.clock.Speed), time.Minute) }
	}
	chore := func(what string, every func() time.Duration, do func(context.Context) error) {
		workers.Go(func() { a.repeat(ctx, what, every, do) })
	}
	chore("looking up people", func() time.Duration { return 500 * time.Millisecond }, func(ctx context.Context) error {
		return a.Engine.Search(ctx, a.platforms.Finders())
	})
	chore("storing history", polls(4), func(context.Context) error { return a.History.Flush(a.Engine.Now()) })
	chore("the weekly digest", polls(4), a.digest)
	chore("the heartbeat", polls(4), a.heartbeat)
	chore("deallocating", func() time.Duration { return 500 * time.Millisecond }, func(ctx context.Context) error {
		a.deallocateDue(ctx, workers)
		return nil
	})
	for name, chat := range a.platforms.Chats {
		if p, ok := chat.(board.Platform); ok {
			b := &board.Board{Engine: a.Engine, Platform: p}
			chore("the board on "+name, polls(1), func(ctx context.Context) error {
				cfg := a.cfg.Load().Board
				if channel, ok := channelOn(name, cfg.Slack, cfg.Mattermost); ok {
					return b.Update(ctx, channel)
				}
				return nil
			})
		}
	}
	return a.schedule.Load().Tick(500*time.Millisecond, a.Engine.Tick)
}

// repeat does a chore until ctx ends. While it fails it is tried less often, and logged once.
func (a *App) repeat(ctx context.Context, what string, every func() time.Duration, do func(context.Context) error) {
	var failures int
	for wait := every(); ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		err := do(ctx)
		wait = every()
		if err == nil || ctx.Err() != nil {
			failures = 0
			continue
		}
		if failures++; failures == 1 {
			a.log.Warn(what+" has failed, and will be tried again", "error", err)
		}
		wait = max(wait, min(wait<<min(failures, 8), 30*time.Second))
		if limit, ok := errors.AsType[*message.RetryAfterError](err); ok {
			wait = max(wait, limit.Wait)
		}
	}
}

func channelOn(name, slack, mattermost string) (message.Address, bool) {
	id := map[string]string{message.Slack: slack, message.Mattermost: mattermost}[name]
	return message.Address{Platform: name, ID: id, Channel: true}, id != ""
}

func (a *App) deallocateDue(ctx context.Context, workers *sync.WaitGroup) {
	var due []vmcost.Deallocation
	a.Engine.UpdateDeferred(func(*rules.Tx) { due = a.Engine.VMCost.Due() })
	for _, order := range due {
		workers.Go(func() {
			// An order that a shutdown interrupts is taken up again after the restart.
			if err := a.deallocate(ctx, order.VM); ctx.Err() == nil {
				a.Engine.UpdateDeferred(func(tx *rules.Tx) { a.Engine.VMCost.Finished(tx, order.ID, err) })
			}
		})
	}
}

// digest posts last week's totals, once, from Monday at nine until it is old news.
func (a *App) digest(ctx context.Context) error {
	cfg := a.cfg.Load()
	now := a.Engine.Now().In(Zone(cfg))
	week := history.LastWeek(now)
	from, until := week.To.Add(9*time.Hour), week.To.AddDate(0, 0, 3)
	for name := range a.platforms.Chats {
		channel, ok := channelOn(name, cfg.Digest.Slack, cfg.Digest.Mattermost)
		key := "digest " + channel.String() + " " + week.From.Format(time.DateOnly)
		a.Engine.UpdateDeferred(func(*rules.Tx) { ok = ok && !a.Engine.Used(key) })
		if !ok || now.Before(from) || now.After(until) {
			continue
		}
		report, err := a.History.Report(ctx, week)
		if err != nil {
			return err
		}
		if err := a.Engine.Update(func(tx *rules.Tx) {
			if a.Engine.Use(key, until); report.Total.Available > 0 {
				tx.Post(message.Item{Reason: "digest", To: channel, Message: report.Digest(), Expires: until})
			}
		}); err != nil {
			return err
		}
	}
	return nil
}

// stuck is how long a message may go undelivered before delivery counts as broken.
const stuck = 2 * time.Minute

// heartbeat calls the configured URL, if polling, storing and delivery all work.
func (a *App) heartbeat(ctx context.Context) error {
	target := string(a.cfg.Load().Heartbeat)
	if target == "" {
		return nil
	}
	if err := a.healthy(ctx); err != nil {
		return fmt.Errorf("it is held back: %w", err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, nil)
	if err != nil {
		return errors.New("its URL is malformed")
	}
	response, err := (&http.Client{Timeout: platform.Timeout}).Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err // without the URL, which is a secret
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return errors.New("its URL answers " + response.Status)
	}
	return nil
}

func (a *App) healthy(ctx context.Context) error {
	switch health := a.Engine.Health(); {
	case health.Fault != nil:
		return health.Fault
	case health.Oldest > stuck || a.broken.Load() > 0:
		return errors.New("messages aren't being delivered")
	case !slices.ContainsFunc(a.Engine.Hosts(), func(h *fleet.Host) bool { return h.Problem == nil }):
		return errors.New("no host is answering")
	}
	// An empty outbox proves nothing, so each platform is asked too.
	for _, chat := range a.platforms.Chats {
		if checker, ok := chat.(platform.Checker); ok {
			if err := checker.Check(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}
