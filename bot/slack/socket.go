package slack

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

	"gpubot/bot/platform"
	"gpubot/internal/bug"
)

// listen serves Socket Mode until ctx ends or an attempt to connect fails. The
// library would try again itself, but with pauses of up to 5 min.
func (a *Adapter) listen(ctx context.Context, h platform.Handler) error {
	var running sync.WaitGroup
	defer running.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	client := socketmode.New(a.api)
	ended := make(chan error, 1)
	running.Go(func() { ended <- bug.AsError(func() error { return client.RunContext(ctx) }) })
	for {
		select {
		case err := <-ended:
			return appTokenError(err)
		case e := <-client.Events:
			if failure, ok := e.Data.(*slack.ConnectionErrorEvent); ok {
				return appTokenError(failure.ErrorObj)
			}
			switch {
			case e.Type == socketmode.EventTypeHello:
				h.NoteWorking(a.credentials)
				a.log.Info("connected", "sockets", e.Request.NumConnections)
			case e.Type == socketmode.EventTypeErrorBadMessage:
				a.log.Warn("ignored an envelope that can't be read")
			case e.Request != nil && e.Request.EnvelopeID != "":
				if err := a.onEnvelope(ctx, client, h, *e.Request, &running); err != nil {
					a.log.Warn("can't answer an envelope", "type", e.Request.Type, "error", err)
				}
			}
		}
	}
}

// onEnvelope takes presses and events in the order that they came, and commands side by side.
func (a *Adapter) onEnvelope(ctx context.Context, client *socketmode.Client, h platform.Handler, r socketmode.Request, running *sync.WaitGroup) error {
	// The library refuses an answer that is too big for the socket.
	ack := func(answer *response) bool {
		canCarry := answer != nil && r.AcceptsResponsePayload && ctx.Err() == nil
		if canCarry && client.AckCtx(ctx, r.EnvelopeID, answer) == nil {
			return true
		}
		_ = client.AckCtx(ctx, r.EnvelopeID, nil) // fails only once the socket has gone
		return false
	}
	firstDelivery := func() bool { return h.FirstUse("slack:envelope:"+r.EnvelopeID, time.Now().Add(redeliveryWindow)) }

	var (
		c    command
		p    press
		e    event
		err  error
		busy bool
	)
	switch r.Type {
	case socketmode.RequestTypeSlashCommands:
		err = json.Unmarshal(r.Payload, &c)
		if err == nil {
			answer := func() {
				if firstDelivery() {
					a.onCommand(h, c, ack)
				} else {
					ack(nil)
				}
			}
			running.Go(func() {
				if err := bug.Catch(answer); err != nil {
					a.log.Error("can't answer a command", "error", err)
				}
			})
			return nil
		}
	case socketmode.RequestTypeInteractive:
		err = json.Unmarshal(r.Payload, &p)
		busy = err == nil && firstDelivery() && !a.onPress(h, p)
	case socketmode.RequestTypeEventsAPI:
		err = json.Unmarshal(r.Payload, &e)
		busy = err == nil && !a.onEvent(h, e)
	}
	if busy {
		return errors.New("too many replies are in progress") // with no ack, Slack retries or tells the user
	}
	ack(nil)
	return err
}
