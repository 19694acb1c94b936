package config

import (
	"reflect"
	"strings"

	"gpubot/internal/message"
)

// Slack connects to one Slack workspace.
type Slack struct {
	BotToken      Secret `yaml:"bot_token"`
	AppToken      Secret `yaml:"app_token"`
	SigningSecret Secret `yaml:"signing_secret"`
	APIURL        string `yaml:"api_url" as:"url"`
}

// Mattermost connects to one Mattermost server.
type Mattermost struct {
	URL   string `yaml:"url" as:"url"`
	Token Secret `yaml:"token"`
	// CommandToken is one token, or a list with one for each team.
	CommandToken []Secret `yaml:"command_token"`
}

// Channels holds a channel's id for each platform: where the pinned board is kept, or the weekly digest goes.
type Channels struct {
	Slack      string `yaml:"slack"`
	Mattermost string `yaml:"mattermost"`
}

// Chat is a chat platform's section.
type Chat interface {
	// HasSlashCommand is false where people can only talk to the bot by DM.
	HasSlashCommand() bool
}

// HasSlashCommand implements Chat.
func (*Slack) HasSlashCommand() bool { return true }

// HasSlashCommand implements Chat.
func (c *Mattermost) HasSlashCommand() bool { return len(c.CommandToken) > 0 }

// Chats returns the sections of the chat platforms that are set up, by name.
func (c *Config) Chats() map[string]Chat {
	chats := map[string]Chat{}
	for _, name := range message.ChatNames() {
		if section := fieldByKey(c, name); !section.IsNil() {
			chats[name] = section.Interface().(Chat)
		}
	}
	return chats
}

// On returns the channel on a platform, and whether there is one.
func (c Channels) On(platform string) (message.Address, bool) {
	channel := message.Address{Platform: platform, Channel: true}
	if id := fieldByKey(&c, platform); id.IsValid() {
		channel.ID = id.String()
	}
	return channel, channel.ID != ""
}

// fieldByKey returns the field of a section that has a YAML key, or the zero Value.
func fieldByKey[T any](section *T, key string) reflect.Value {
	for _, f := range fieldsOf(reflect.TypeFor[T]()) {
		if f.key == key {
			return reflect.ValueOf(section).Elem().Field(f.index)
		}
	}
	return reflect.Value{}
}

func (c *Slack) check(s section) {
	s.need("the bot's OAuth token (xoxb-…)", "bot_token")
	s.need("for Socket Mode or for signed HTTP", "app_token", "signing_secret")
	if strings.HasPrefix(string(c.BotToken), "xapp-") {
		s.badf("bot_token", "this is an app-level token, which goes in app_token; the bot's starts with xoxb-")
	}
	if strings.HasPrefix(string(c.AppToken), "xoxb-") {
		s.badf("app_token", "this is the bot's token, which goes in bot_token; an app-level token starts with xapp-")
	}
	checkTokens(s, "bot_token", c.BotToken)
	checkTokens(s, "app_token", c.AppToken)
	checkTokens(s, "signing_secret", c.SigningSecret)
}

func (c *Mattermost) check(s section) {
	s.need("the server's address", "url")
	s.need("the bot account's access token", "token")
	c.URL = strings.TrimRight(c.URL, "/")
	checkTokens(s, "token", c.Token)
	checkTokens(s, "command_token", c.CommandToken...)
}

func (c *Channels) check(s section) {
	for _, platform := range message.ChatPlatforms {
		channel, given := c.On(platform.Name)
		malformed := given && !platform.ChannelID.MatchString(channel.ID)
		// "slack: #gpus" has no value, since the name is a comment.
		p, written := s.set[platform.Name]
		if malformed || (written && p.value.kind == empty) {
			s.badf(platform.Name, "needs the channel's id, not its name; find it under %s", platform.ChannelIDHint)
		}
	}
}

// needPlatforms reports each channel on a platform that isn't set up. s is the top level.
func (c Channels) needPlatforms(s section, key string) {
	for _, platform := range message.ChatNames() {
		if _, given := c.On(platform); given && !s.has(platform) && !s.misspelt {
			s.badEntryf(key, platform, "names a channel on %[1]s, but there is no %[1]s section; add one, or remove the channel", platform)
		}
	}
}
