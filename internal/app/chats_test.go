package app

import (
	"context"
	"errors"
	"strings"
	"testing"

	"gpubot/bot/platform"
	"gpubot/internal/message"
)

// brokenChat panics when it is run, and fails to send.
type brokenChat struct {
	platform.Adapter
	sendErr error
}

func (brokenChat) Run(context.Context, platform.Handler) error { panic("a bad socket") }

func (c brokenChat) Send(context.Context, message.Envelope) (message.Ref, error) {
	return "", c.sendErr
}

func TestTheLastPlatformToPanicStopsTheBotInGoodOrder(t *testing.T) {
	a := &App{platforms: Platforms{Chats: map[string]platform.Adapter{"slack": brokenChat{}}}}
	var cause error
	a.runChat(t.Context(), "slack", brokenChat{}, func(err error) { cause = err })
	if cause == nil || !strings.Contains(cause.Error(), "a bad socket") {
		t.Errorf("it stopped with %v", cause)
	}
}

func TestOnlyARefusedSendCountsAgainstTheToken(t *testing.T) {
	for sendErr, want := range map[error]bool{platform.SetupError("revoked"): true, errors.New("down"): false, nil: false} {
		noted := false
		_, err := watchedSender{brokenChat{sendErr: sendErr}, func() { noted = true }}.Send(t.Context(), message.Envelope{})
		if noted != want || !errors.Is(err, sendErr) {
			t.Errorf("with %v it gave %v, and noted a refusal: %v", sendErr, err, noted)
		}
	}
}
