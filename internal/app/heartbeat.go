package app

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"gpubot/bot/platform"
	"gpubot/internal/fleet"
)

// maxUndelivered is how long a message may go undelivered before delivery counts as broken.
const maxUndelivered = 2 * time.Minute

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
	if err != nil {
		return errors.Unwrap(err) // without the URL, which is a secret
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
	case health.Oldest > maxUndelivered || a.stoppedChats.Load() > 0:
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
