package bot_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"gpubot/bot/platform"
	"gpubot/internal/message"
	"gpubot/internal/rules"
	"gpubot/test/testbed/stage"
)

func TestNotifyMeWorksForARangeTooLongToSpellOut(t *testing.T) {
	const hosts = 150
	s := stage.New(t)
	for i := range hosts + 1 {
		s.Hosts = append(s.Hosts, stage.Plain(fmt.Sprintf("node%04d", i+1), 1, "Tesla T4", 15109).Work("bob", "python train.py", 0))
	}
	s.Unaudited = true
	s.Boot()
	s.Poll()
	b := s.Bot()
	for i, typed := range []string{"free node[0001-0150]", "claim node[0001-0150]", "free not node[0001-0150]"} {
		from := s.Join(fmt.Sprint("person", i), "")
		reply := b.Handle(t.Context(), platform.Request{From: from, Text: typed}).Private
		at := slices.IndexFunc(reply.Buttons, func(b message.Button) bool { return b.Label == "Notify me" })
		if at < 0 {
			t.Errorf("%q has no button to join the line", typed)
			continue
		}
		pressed := b.Run(t.Context(), platform.Request{From: from, Token: reply.Buttons[at].Token})
		if pressed.Outcome != rules.Done {
			t.Fatalf("the button of %q is %s: %s", typed, pressed.Outcome, pressed.Plain())
		}
		_, selector, _ := strings.Cut(typed, " ")
		again := b.Run(t.Context(), platform.Request{From: from, Text: "notify " + selector})
		if !strings.HasPrefix(again.Plain(), "You're still") {
			t.Errorf("the button of %q joined another line: %s", typed, again.Plain())
		}
	}
}
