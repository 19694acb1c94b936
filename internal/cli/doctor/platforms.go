package doctor

import (
	"context"
	"maps"
	"slices"

	"gpubot/bot/platform"
	"gpubot/internal/app"
	"gpubot/internal/config"
	"gpubot/internal/message"
)

func checkPlatforms(ctx context.Context, p app.Platforms) (findings []Finding) {
	try := func(check Check, name string, c platform.Checker, fine string) {
		if err := c.Check(ctx); err != nil {
			findings = append(findings, check.faults(name, err)...)
		} else {
			findings = append(findings, check.ok(name, fine))
		}
	}
	if len(p.Chats) == 0 {
		findings = append(findings, Chat.warn("", "there is no slack or mattermost section, so nobody can type /gpus", "Add one, or run gpubot init."))
	}
	for _, name := range slices.Sorted(maps.Keys(p.Chats)) {
		if c, ok := p.Chats[name].(platform.Checker); ok {
			try(Chat, name, c, "the bot can sign in, and has the rights that it needs")
		}
	}
	if p.Mail != nil {
		try(Email, "", p.Mail, "the server accepts mail from the bot")
	}
	return findings
}

// checkChannels can only post: the bot has no right to read about channels.
func checkChannels(ctx context.Context, cfg *config.Config, p app.Platforms, post bool) (findings []Finding) {
	for _, c := range []struct{ use, platform, id string }{
		{"board", message.Slack, cfg.Board.Slack}, {"board", message.Mattermost, cfg.Board.Mattermost},
		{"digest", message.Slack, cfg.Digest.Slack}, {"digest", message.Mattermost, cfg.Digest.Mattermost},
	} {
		key := c.use + "." + c.platform
		switch {
		case c.id == "":
		case !post:
			findings = append(findings, Channels.ok(key, "the id is well formed; --test-channels posts a message there"))
		default:
			to := message.Address{Platform: c.platform, ID: c.id, Channel: true}
			if _, err := p.Chats[c.platform].Send(ctx, message.Envelope{To: to, Message: message.Newf("This is a test: gpubot can post its %s here.", c.use)}); err != nil {
				findings = append(findings, Channels.fail(key, err.Error(), "Check the id, and add the bot to the channel if it is private."))
			} else {
				findings = append(findings, Channels.ok(key, "a test message was posted"))
			}
		}
	}
	if post && len(findings) == 0 {
		return []Finding{Channels.warn("", "the config names no channel to test", "Set board or digest.")}
	}
	return findings
}
