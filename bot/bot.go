// Package bot carries out commands, for any front end. Words or a pressed button
// become an intent.Command, and running that gives an outcome and a message.
package bot

import (
	"context"
	"crypto/rand"
	"log/slog"
	"time"

	"gpubot/bot/intent"
	"gpubot/bot/platform"
	"gpubot/internal/engine"
	"gpubot/internal/history"
	"gpubot/internal/message"
	"gpubot/internal/rules"
)

// maxCommand is the longest command, in bytes.
const maxCommand = 4000

// Options are what a bot works with.
type Options struct {
	Engine  *engine.Engine
	History *history.Recorder
	// Adapters are by platform. The bot uses them to find users and to send charts.
	Adapters map[string]platform.Adapter
	Log      *slog.Logger
	// Offline is set for a bot that serves no page and no API.
	Offline bool
}

// Bot implements platform.Handler.
type Bot struct {
	Options
	flood floodGate
	tasks platform.Tasks
}

// New returns a bot.
func New(o Options) *Bot { return &Bot{Options: o} }

// Wait returns once the work that replies have started, such as uploads, is over.
func (b *Bot) Wait() { b.tasks.Wait() }

// FirstUse implements platform.Handler.
func (b *Bot) FirstUse(key string, until time.Time) bool {
	return b.Engine.FirstUse("request "+key, until)
}

// ValidToken implements platform.Handler.
func (b *Bot) ValidToken(token string) bool {
	_, ok := b.Engine.Signer().Open(token)
	return ok
}

// Handle implements platform.Handler.
func (b *Bot) Handle(ctx context.Context, r platform.Request) platform.Reply {
	result := b.Run(ctx, r)
	private := b.Engine.Signer().Seal(result.Message, r.From.Address, rand.Text()[:12], b.Engine.Now())
	return platform.Reply{Private: private, Public: result.Public}
}

// Result is what came of a request.
type Result struct {
	rules.Reply
	// Public, if set, is what the channel is to see as well.
	Public *message.Message
}

// Run is the one way in: it reads a request, and carries it out as its sender.
func (b *Bot) Run(ctx context.Context, r platform.Request) Result {
	c := &call{Bot: b, ctx: ctx, request: r}
	typed, refusal := c.admit()
	if refusal != nil {
		return Result{Reply: rules.Refused.With(*refusal)}
	}
	return c.run(intent.Parse(typed, c.context))
}
