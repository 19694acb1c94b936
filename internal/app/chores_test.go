package app

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"gpubot/collectors"
	"gpubot/internal/config"
	"gpubot/internal/message"
)

func TestAFailingChoreIsPutOffAndLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		a := &App{Poller: &Poller{clock: collectors.RealClock, log: slog.New(slog.NewTextHandler(&log, nil))}}
		a.cfg.Store(&config.Config{Poll: 5 * time.Second})
		down := errors.New("down")
		outcomes := []error{nil, down, down, down, &message.RetryAfterError{Wait: time.Minute}, nil, nil}
		var waited []int
		last := time.Now()
		task := a.whenDue(t.Context(), chore{"sweeping", 1, func(context.Context) error {
			waited, last = append(waited, int(time.Since(last).Seconds())), time.Now()
			return outcomes[len(waited)-1]
		}})
		for len(waited) < len(outcomes) {
			time.Sleep(tick)
			task()
		}
		if want := []int{5, 5, 10, 20, 30, 60, 5}; !slices.Equal(waited, want) {
			t.Errorf("waited %v s, want %v", waited, want)
		}
		if strings.Count(log.String(), "sweeping has failed") != 1 {
			t.Errorf("the log is:\n%s", &log)
		}
	})
}

func TestEveryChatPlatformHasAnAdapter(t *testing.T) {
	cfg := &config.Config{
		Slack:      &config.Slack{BotToken: "xoxb-1", AppToken: "xapp-1"},
		Mattermost: &config.Mattermost{URL: "https://chat.example.org", Token: "t"},
	}
	p, err := NewPlatforms(cfg, slog.New(slog.DiscardHandler))
	if want := slices.Sorted(slices.Values(message.ChatNames())); err != nil || !slices.Equal(p.Names(), want) {
		t.Errorf("got %v, %v; want %v", p.Names(), err, want)
	}
}

func TestAChoreThatPanicsIsLoggedAsAFailure(t *testing.T) {
	var log strings.Builder
	a := &App{Poller: &Poller{clock: collectors.RealClock, log: slog.New(slog.NewTextHandler(&log, nil))}}
	a.cfg.Store(&config.Config{})
	a.whenDue(t.Context(), chore{"sweeping", 0, func(context.Context) error { panic("a bad broom") }})()
	if !strings.Contains(log.String(), "a bad broom") {
		t.Errorf("the log is:\n%s", &log)
	}
}
