package demo

import (
	"context"
	"io"
	"strings"
	"sync/atomic"
	"time"

	"gpubot/bot/terminal"
	"gpubot/internal/app"
	"gpubot/internal/cli/waiting"
	"gpubot/internal/fleet"
	"gpubot/internal/selector"
)

// tour types the first commands, unless the newcomer does.
type tour struct {
	lab  *lab
	chat *terminal.Adapter
	// lines counts all lines spoken, and typed those that were the tour's own.
	lines atomic.Int32
	typed int32
	over  chan struct{}
}

func newTour(l *lab) *tour { return &tour{lab: l, over: make(chan struct{})} }

func (t *tour) intercept(name, line string) (reply string, handled bool) {
	t.lines.Add(1)
	if strings.HasPrefix(line, "ssh ") {
		return t.lab.shell(name, line), true
	}
	return "", false
}

// input makes an empty input last until the tour is over.
func (t *tour) input(o terminal.Options) io.Reader {
	if o.JSON || terminal.IsTerminal(o.In) {
		return o.In
	}
	return &lingering{Reader: o.In, until: t.over}
}

type lingering struct {
	io.Reader
	until <-chan struct{}
	used  bool
}

func (l *lingering) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	l.used = l.used || n > 0
	if err != nil && !l.used {
		<-l.until
	}
	return n, err
}

// play stops typing as soon as somebody else does. The lab's story goes on regardless.
func (t *tour) play(ctx context.Context, bot *app.App) {
	defer close(t.over)
	if t.chat.JSON {
		return
	}
	t.chat.Note("This is the real gpubot on a simulated lab, at 20 times normal speed. Its page is at http://" + bot.Addr() + "\n" +
		"Write to it in plain words, or just watch. \"bob: what am I running?\" speaks as bob. Ctrl-D leaves.\n")
	wait := func(d time.Duration) bool { return waiting.Sleep(ctx, d) == nil && t.lines.Load() == t.typed }
	say := func(after time.Duration, line string) bool {
		if !wait(after) {
			return false
		}
		t.typed++
		t.chat.Note(Newcomer + ": " + line)
		_, err := t.chat.Say(ctx, bot.Bot, Newcomer, line)
		return err == nil
	}
	idle := func() bool {
		gpus, _ := selector.Parse("thunderlane:2", bot.Engine.Hosts())
		return len(gpus.Find(bot.Engine.Hosts(), func(g *fleet.GPU) bool { return g.State == fleet.Busy })) == 0
	}
	if !say(1500*time.Millisecond, "any free gpus?") || !say(3*time.Second, "tell me when rarity is free") {
		return
	}
	t.chat.Note("alice's job on rarity is about to end, and bob has forgotten a notebook.\n")
	for !idle() {
		if !wait(250 * time.Millisecond) {
			return
		}
	}
	if wait(3 * time.Second) {
		t.chat.Note("Your turn. Try:\n  who is on wildfire?\n  ask erin, my deadline is tonight\n" +
			"  erin: done in two hours\n  bob: ssh thunderlane kill 34931\n")
	}
}
