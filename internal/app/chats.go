package app

import (
	"context"
	"fmt"
	"time"

	"github.com/cenkalti/backoff/v5"

	"gpubot/bot/platform"
	"gpubot/internal/bug"
	"gpubot/internal/message"
)

// runChat runs a platform until ctx ends. One that refuses the bot is tried again for
// as long as another hasn't. When none is left, it stops the bot with the last one's error.
func (a *App) runChat(ctx context.Context, name string, chat platform.Adapter, stop context.CancelCauseFunc) {
	delay := backoff.ExponentialBackOff{InitialInterval: time.Second, Multiplier: 2, MaxInterval: maxPause}
	for {
		err := bug.AsError(func() error { return chat.Run(ctx, a.Bot) })
		if err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
		noneLeft := int(a.stoppedChats.Add(1)) == len(a.platforms.Chats)
		if noneLeft || err == nil {
			stop(err)
			return
		}
		a.log.Error("a platform has stopped, and will be tried again while the others carry on", "error", err)
		select {
		case <-time.After(delay.NextBackOff()):
			a.stoppedChats.Add(-1)
		case <-ctx.Done():
			return
		}
	}
}

// watchedSenders returns senders that tell the health check of a refused token. A platform
// that needs no socket, or keeps an old one open, refuses nothing but the messages.
func (a *App) watchedSenders() map[string]message.Sender {
	senders := a.platforms.Senders()
	for name, sender := range senders {
		senders[name] = watchedSender{sender, a.Engine.NoteRefused}
	}
	return senders
}

type watchedSender struct {
	message.Sender
	noteRefused func()
}

func (s watchedSender) Send(ctx context.Context, e message.Envelope) (message.Ref, error) {
	ref, err := s.Sender.Send(ctx, e)
	if platform.IsSetupError(err) {
		s.noteRefused()
	}
	return ref, err
}
