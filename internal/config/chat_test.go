package config

import (
	"testing"

	"gpubot/internal/message"
)

func TestEveryChatPlatformHasASectionAndChannels(t *testing.T) {
	for _, name := range message.ChatNames() {
		section := fieldByKey(&Config{}, name)
		if !section.IsValid() || !fieldByKey(&Channels{}, name).IsValid() {
			t.Fatalf("Config or Channels has no field for %s", name)
		}
		if _, ok := section.Interface().(Chat); !ok {
			t.Errorf("the section for %s doesn't implement Chat", name)
		}
	}
}

func TestEveryFormOfChatUserIsAccepted(t *testing.T) {
	for _, user := range []string{"U012AB3CD", "U_AB", "abcdefghijklmnopqrstuvwxyz", "slack:u.1", "mattermost:x", "terminal:alice"} {
		got := mustLoad(t, "people: {map: {a: '"+user+"'}, admins: ['"+user+"']}").People
		equal(t, got, People{Map: map[string]string{"a": user}, Admins: []string{user}})
	}
}

func TestOnlyWhatIsOpenedAtTheStartNeedsARestart(t *testing.T) {
	const slack = "slack: {bot_token: xoxb-1, app_token: xapp-1}\n"
	first := mustLoad(t, slack)
	for typed, want := range map[string]string{
		slack + "poll: 1m\nboard: {slack: C01}":                     "",
		slack + "listen: ':1'":                                      "listen",
		slack + "state: other.db":                                   "state",
		slack + "public_url: https://example.org":                   "public_url",
		slack + "mattermost: {url: 'http://example.org', token: t}": "mattermost",
		slack + "email: {smtp: 'a:25', from: a@example.org}":        "email",
		"slack: {bot_token: xoxb-2, app_token: xapp-1}":             "slack",
	} {
		equal(t, first.NeedsRestart(new(mustLoad(t, typed))), want)
	}
}
