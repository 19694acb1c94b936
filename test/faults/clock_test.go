package faults

import (
	"context"
	"log/slog"
	"sync/atomic"
	"testing"
	"time"

	"gpubot/collectors"
	"gpubot/internal/app"
	"gpubot/internal/config"
	"gpubot/internal/sim"
	"gpubot/test/testbed/chat"
	"gpubot/test/testbed/site"
)

// runWithClock runs the bot in this process, since the machine's clock isn't ours to set.
func runWithClock(t *testing.T, s *site.Site) (jump func(time.Duration)) {
	var offset atomic.Int64
	cfg, err := config.Load(s.Bot.Config)
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	bot, err := app.New(ctx, app.Options{
		Config: cfg, Log: slog.New(slog.NewTextHandler(t.Output(), nil)),
		Clock: collectors.Clock{Speed: 1, Now: func() time.Time { return time.Now().Round(0).Add(time.Duration(offset.Load())) }},
	})
	must(t, err)
	ended := make(chan error)
	go func() { ended <- bot.Run(ctx) }()
	t.Cleanup(func() {
		stop()
		must(t, <-ended)
		must(t, bot.Close())
	})
	s.Chat.WaitConnected()
	s.WaitAnswering(len(s.Hosts))
	return func(d time.Duration) { offset.Add(int64(d)) }
}

func TestAJumpOfTheClockNagsNobodyAndStopsNothing(t *testing.T) {
	t.Parallel()
	const day = 24 * time.Hour
	for name, jumps := range map[string][]time.Duration{"forward": {day}, "back": {-day}, "forward and back": {day, -day}} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, chat.SlackSocket, 2, "")
			s.Configure(fastPoll, "notify: {settle: 200ms}", "people: {email_domain: example.org}")
			resting := s.GPU(7)
			resting.Vacate()
			resting.Host.Start(sim.Proc{Login: "owner", Command: "python notebook.py", GPUs: []int{resting.Index}, MemoryMiB: 70000})
			owner := s.Person("owner")
			jump := runWithClock(t, s)
			alice := waiter(s, "alice", s.GPU(0))

			for _, d := range jumps {
				jump(d)
				polls := resting.Host.Probes()
				s.Wait("more polls", func() bool { return resting.Host.Probes() > polls+3 })
			}
			s.GPU(0).Vacate()
			s.Chat.WaitDM(alice, offered)
			s.WaitState(resting, "busy")
			waitSent(s)
			if dms := s.Chat.DMs(owner); len(dms) > 0 {
				t.Errorf("time that never passed counted as idle: %s", dms[0].Text)
			}
		})
	}
}
