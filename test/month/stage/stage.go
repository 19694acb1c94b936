// Package stage runs the real engine, rules and commands on a clock that its
// caller moves, with no network and no goroutine, so that a run can be repeated.
package stage

import (
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"time"

	"gpubot/bot"
	"gpubot/bot/platform"
	"gpubot/internal/config"
	"gpubot/internal/engine"
	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/store"
)

// Stage is one bot and its state.
type Stage struct {
	Now    time.Time
	Config config.Config
	Engine *engine.Engine
	// PollAt, if set, hears the engine's wishes for extra polls.
	PollAt func(host string, at time.Time)

	setup    engine.Setup
	accounts []people.Account
	store    store.Memory
	errors   strings.Builder
	sent     int
}

// New returns a stage with the default config, to be changed before Start.
func New(now time.Time, hosts []string, sources ...fleet.Source) *Stage {
	s := &Stage{Now: now, Config: config.Default()}
	s.Config.TimeZone, s.Config.People.MatchUsername = "UTC", true
	s.setup = engine.Setup{Config: &s.Config, Platforms: []string{message.Slack}, Sources: sources}
	for _, name := range hosts {
		s.setup.Hosts = append(s.setup.Hosts, fleet.Info{Name: name, Login: "ssh " + name})
	}
	return s
}

// Join adds a chat account, whose id and user name are its Unix login.
func (s *Stage) Join(login, zone string) people.Account {
	a := people.Account{Address: message.Address{Platform: message.Slack, ID: login}, Username: login, Name: login, Zone: zone}
	s.accounts = append(s.accounts, a)
	return a
}

// Start starts the bot, or restarts it as after kill -9: only what it stored is left.
func (s *Stage) Start() (err error) {
	s.Engine, err = engine.Open(context.Background(), engine.Options{
		Store: &s.store, Now: func() time.Time { return s.Now },
		Log: slog.New(slog.NewTextHandler(&s.errors, &slog.HandlerOptions{Level: slog.LevelError})),
		PollAt: func(source fleet.Source, at time.Time) {
			if s.PollAt != nil {
				s.PollAt(source.Name, at)
			}
		},
	}, s.setup)
	return err
}

// Err returns what the bot has logged as errors, such as a rule's panic.
func (s *Stage) Err() error {
	if s.errors.Len() == 0 {
		return nil
	}
	return fmt.Errorf("the bot logged: %s", &s.errors)
}

// Probe reports a poll of a host, which failed if the machine is nil.
func (s *Stage) Probe(host string, m *fleet.Machine) {
	poll := &fleet.Poll{Source: fleet.Source{Kind: fleet.SSH, Name: host}, At: s.Now, Every: s.Config.Poll, Timeout: s.Config.SSH.Timeout}
	if m == nil {
		poll.Problem = &fleet.Problem{Cause: "the connection timed out"}
	} else {
		poll.Reports = []fleet.Report{{Host: host, Machine: m}}
	}
	s.Engine.Apply(poll)
}

// Search looks up the chat accounts of the logins that the bot has seen.
func (s *Stage) Search() {
	_ = s.Engine.Search(context.Background(), map[string]people.Finder{message.Slack: finder{s}}) // finder never fails
}

// Say types a command, and returns the reply.
func (s *Stage) Say(from people.Account, text string) message.Message {
	return s.handle(platform.Request{From: from, Text: text})
}

// Press presses a button, and returns the reply.
func (s *Stage) Press(from people.Account, b message.Button) message.Message {
	return s.handle(platform.Request{From: from, Token: b.Token})
}

// handle makes a new Bot each time, since its limit on floods runs on the real clock.
func (s *Stage) handle(r platform.Request) message.Message {
	return bot.New(bot.Options{Engine: s.Engine, Log: slog.New(slog.DiscardHandler)}).Handle(context.Background(), r).Private
}

// Deliver empties the outbox of all that is due. An edit has the ref of the message that it replaces.
func (s *Stage) Deliver(receive func(message.Envelope, message.Ref)) {
	for {
		id, e, ok := s.Engine.Next(func(int64, message.Address) bool { return true })
		if !ok {
			return
		}
		ref := e.Replaces
		if ref == "" {
			s.sent++
			ref = message.Ref(strconv.Itoa(s.sent))
		}
		s.Engine.Done(id, ref, nil)
		receive(e, ref)
	}
}

type finder struct{ *Stage }

func (f finder) ByID(_ context.Context, id string) (people.Account, error) {
	for _, a := range f.accounts {
		if a.Address.ID == id {
			return a, nil
		}
	}
	return people.Account{}, people.ErrNoAccount
}

func (f finder) ByUsername(ctx context.Context, name string) (people.Account, error) {
	return f.ByID(ctx, name)
}

func (finder) ByEmail(context.Context, string) (people.Account, error) {
	return people.Account{}, people.ErrNoAccount
}
