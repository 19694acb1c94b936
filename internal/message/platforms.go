package message

import (
	"regexp"
	"strings"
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
	UserID, ChannelID *regexp.Regexp
	// ChannelIDHint says where an admin finds a channel's id.
	ChannelIDHint string
}

// ChatPlatforms is every chat service that a config can connect to.
var ChatPlatforms = []ChatPlatform{
	{
		Name:          Slack,
		UserID:        regexp.MustCompile(`^[UW][A-Z\d]+$`),
		ChannelID:     regexp.MustCompile(`^[CG][A-Z\d_]+$`),
		ChannelIDHint: "the channel's details, like C0123ABCD",
	},
	{
		Name:          Mattermost,
		UserID:        regexp.MustCompile(`^[a-z\d]{26}$`),
		ChannelID:     regexp.MustCompile(`^[a-z\d]{26}$`),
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

var anyID = regexp.MustCompile(`^[\w.-]+$`)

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
