package bot

import (
	"log/slog"
	"testing"

	"gpubot/internal/rules"
)

func TestALookThatPanicsIsAnsweredAsABug(t *testing.T) {
	l := look{call: &call{Bot: New(Options{Log: slog.New(slog.DiscardHandler)})}}
	reply := l.safely(func(look) rules.Reply { panic("a bad table") })
	if got := reply.Plain(); got != bugReply.Plain() {
		t.Errorf("the reply is %q", got)
	}
}
