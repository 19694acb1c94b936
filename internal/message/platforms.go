package message

import (
	"strings"

	"gpubot/internal/text"
)

// The platforms that an Address can be on. They are stored.
const (
	Slack      = "slack"
	Mattermost = "mattermost"
	Terminal   = "terminal"
	Mail       = "mail"
)

// ChatPlatform describes a chat service to the code outside its adapter.
type ChatPlatform struct {
	// Name is also its key in the config: at the top level, and under board and digest.
	Name string
	// UserID and ChannelID match its ids. No two platforms' UserID may match the same text.
	UserID, ChannelID *text.Pattern
	// ChannelIDHint says where an admin finds a channel's id.
	ChannelIDHint string
}

// ChatPlatforms is every chat service that a config can connect to.
var ChatPlatforms = []ChatPlatform{
	{
		Name:          Slack,
		UserID:        text.NewPattern(`^[UW][A-Z\d]+$`),
		ChannelID:     text.NewPattern(`^[CG][A-Z\d_]+$`),
		ChannelIDHint: "the channel's details, like C0123ABCD",
	},
	{
		Name:          Mattermost,
		UserID:        text.NewPattern(`^[a-z\d]{26}$`),
		ChannelID:     text.NewPattern(`^[a-z\d]{26}$`),
		ChannelIDHint: "the channel's View Info",
	},
}

// ChatNames lists the names of ChatPlatforms.
func ChatNames() (names []string) {
	for _, p := range ChatPlatforms {
		names = append(names, p.Name)
	}
	return names
}

var anyID = text.NewPattern(`^[\w.-]+$`)

// ParseUserID reads a chat user's id: one in a platform's own form, or any after "PLATFORM:".
func ParseUserID(s string) (Address, bool) {
	for _, p := range ChatPlatforms {
		id, prefixed := strings.CutPrefix(s, p.Name+":")
		if p.UserID.MatchString(s) || (prefixed && anyID.MatchString(id)) {
			return Address{Platform: p.Name, ID: id}, true
		}
	}
	return Address{}, false
}
