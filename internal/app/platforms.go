package app

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"gpubot/bot/mattermost"
	"gpubot/bot/platform"
	"gpubot/bot/slack"
	"gpubot/internal/config"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/notify/mail"
)

// Platforms are the ways to reach people.
type Platforms struct {
	Chats map[string]platform.Adapter
	// Mail is nil without an `email` section.
	Mail *mail.Sender
}

// NewPlatforms returns those that a config names. It connects to nothing.
func NewPlatforms(cfg *config.Config, log *slog.Logger) (Platforms, error) {
	p := Platforms{Chats: map[string]platform.Adapter{}}
	for _, name := range slices.Sorted(maps.Keys(cfg.Chats())) {
		chat, err := newAdapter(name, cfg, log)
		if err != nil {
			return p, fmt.Errorf("%s: %w", name, err)
		}
		p.Chats[name] = chat
	}
	if c := cfg.Email; c != nil {
		sender, err := mail.New(*c)
		if err != nil {
			return p, fmt.Errorf("email: %w", err)
		}
		p.Mail = sender
	}
	return p, nil
}

// newAdapter builds the adapter for one of message.ChatPlatforms.
func newAdapter(name string, cfg *config.Config, log *slog.Logger) (platform.Adapter, error) {
	switch name {
	case message.Slack:
		return slack.New(cfg, log)
	case message.Mattermost:
		return mattermost.New(cfg, log)
	}
	return nil, errors.New("gpubot has no adapter for it")
}

// Senders returns a sender for each platform, mail included.
func (p Platforms) Senders() map[string]message.Sender {
	senders := map[string]message.Sender{}
	for name, chat := range p.Chats {
		senders[name] = chat
	}
	if p.Mail != nil {
		senders[message.Mail] = p.Mail
	}
	return senders
}

// Names lists the platforms, mail included.
func (p Platforms) Names() []string { return slices.Sorted(maps.Keys(p.Senders())) }

// Finders returns a way to find users on each chat platform.
func (p Platforms) Finders() map[string]people.Finder {
	finders := map[string]people.Finder{}
	for name, chat := range p.Chats {
		finders[name] = chat
	}
	return finders
}
