package app

import (
	"os"
	"testing"

	"gpubot/internal/message"
	"gpubot/internal/paste"
)

func TestOnlyPeopleAtTheTerminalNeedNoLoginForThisMachine(t *testing.T) {
	name, err := os.Hostname()
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		platforms     []string
		address, want string
	}{
		{nil, "localhost", ""},
		{[]string{message.Terminal}, "localhost", ""},
		{[]string{message.Slack}, "localhost", paste.Login(name)},
		{[]string{message.Slack}, "gpubot@rarity", "ssh rarity"},
	} {
		if got := (&plan{platforms: c.platforms}).login(c.address); got != c.want {
			t.Errorf("%s on %v: got %q, want %q", c.address, c.platforms, got, c.want)
		}
	}
}
