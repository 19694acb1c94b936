// Package bot turns a command or a button press into a reply, for any platform.
package bot

import (
	"context"
	"crypto/rand"
	"log/slog"
	"time"

	"gpubot/bot/platform"
	"gpubot/internal/engine"
	"gpubot/internal/history"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/rules"
)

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

// call is one command being answered.
type call struct {
	*Bot
	ctx     context.Context
	request platform.Request
	args    words
	// press is set when a button stands for the command.
	press *message.Press
	// here is set when the command ended in "here".
	here bool
	// mention is the account that the command names, if it was looked up and found.
	mention *people.Account

	// tx and person are set during the turn.
	tx     *rules.Tx
	person *people.Person
	// public is what the channel sees too.
	public *message.Message
	// then, if a command sets it, finishes the reply outside the engine's lock.
	then func() message.Message
}

// Handle implements platform.Handler.
func (b *Bot) Handle(ctx context.Context, r platform.Request) platform.Reply {
	c := &call{Bot: b, ctx: ctx, request: r}
	private := c.answer()
	if c.public != nil {
		c.public.Buttons = nil
	}
	return platform.Reply{Private: b.Engine.Signer().Seal(private, r.From.Address, rand.Text()[:12], b.Engine.Now()), Public: c.public}
}

func (c *call) answer() message.Message {
	from, text := c.request.From, c.request.Text
	if from.Address.Platform != message.Terminal && !c.flood.allow(from.Address, time.Now()) {
		return message.Newf("That's more commands than I can take from one person. Please wait a few seconds.")
	}
	if c.request.Token != "" {
		press, ok := c.Engine.Signer().Open(c.request.Token)
		switch {
		case !ok:
			return message.Newf("I don't recognise that button. `/gpus help` shows what you can type instead.")
		case press.To != from.Address.String():
			return message.Newf("That button was meant for someone else, so I've done nothing.")
		case c.Engine.Now().After(press.Expires):
			return message.Newf("That button is too old, so I've done nothing. `/gpus mine` shows how things stand.")
		}
		c.press, text = &press, press.Command
	}
	if len(text) > maxCommand {
		return message.Newf("That's %d characters, and a command may have %d. Please shorten it.", len(text), maxCommand)
	}
	var refused bool
	c.Engine.UpdateDeferred(func(tx *rules.Tx) {
		if refused = from.Guest && !tx.Config.People.AllowGuests; !refused {
			tx.People.Upsert(from)
		}
	})
	if refused {
		return message.Newf("Sorry, I only answer full members of this workspace. An admin can change that with `people.allow_guests`.")
	}
	return c.run(c.find(split(text)))
}

// run carries a command out in one turn.
func (c *call) run(cmd command) (reply message.Message) {
	if cmd.prepare != nil {
		cmd.prepare(c)
	}
	reply = message.Newf("Something went wrong on my side, and I've done nothing. The log has the details.")
	turn := func(tx *rules.Tx) {
		if c.tx, c.person = tx, tx.People.At(c.request.From.Address); c.person == nil {
			c.person = tx.People.Upsert(c.request.From)
		}
		if stale := c.stale(); stale != nil {
			reply = *stale
			return
		}
		reply = cmd.run(c)
		// A press that changed nothing may be tried again.
		if c.press != nil && c.Engine.Changed() {
			c.Engine.Use("button "+c.press.Nonce, c.press.Expires)
		}
	}
	if cmd.reads {
		c.Engine.UpdateDeferred(turn)
	} else if err := c.Engine.Update(turn); err != nil && c.Engine.Health().Fault != nil {
		c.public = nil
		return message.Newf("I can't save anything at the moment, so I haven't done that. `/gpus free` still works. Please tell whoever runs me; my log has the cause.")
	} else if err != nil {
		c.public = nil
		return reply
	}
	if c.then != nil {
		return c.then()
	}
	return reply
}

// stale says why a pressed button does nothing any more, or returns nil.
func (c *call) stale() *message.Message {
	if c.press == nil {
		return nil
	}
	var m message.Message
	if why := c.Engine.Closed(c.press.Ref); c.Engine.Used("button " + c.press.Nonce) {
		m.Sayf("You've already pressed that, so I've done nothing more.")
	} else if why != "" {
		m.Sayf("That button is out of date, so I've done nothing. %s", why)
	} else {
		return nil
	}
	return &m
}
