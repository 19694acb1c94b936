package e2e

import (
	"bytes"
	"fmt"
	"image/png"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"gpubot/internal/app"
	"gpubot/internal/sim"
	"gpubot/test/testbed"
	"gpubot/test/testbed/chat"
	"gpubot/test/testbed/simlab"
)

// probes waits until a host has been probed some more times.
func probes(t *testing.T, h *simlab.Host, n int) {
	from := h.Probes()
	testbed.Eventually(t, "more polls", func() bool { return h.Probes() >= from+n })
}

func TestTheBoardIsEditedOnlyWhenItChangesAndComesBackIfDeleted(t *testing.T) {
	eachMode(t, func(t *testing.T, s *site) {
		l := simlab.FirstSite(time.Now)
		s.Invite(s.Lab)
		s.serve(simulated(t, l), fmt.Sprintf("board: {%s: %s}", s.Mode.Platform(), s.Lab.ID), "idle: {after: 1s}", "dry_run: true")
		pinned := func(text string) chat.Message {
			testbed.Eventually(t, "a pinned board", func() bool { return s.WaitPost(s.Lab, text).Pinned })
			return s.WaitPost(s.Lab, text)
		}
		pinned("15 free")
		l.Host("rarity").Start(sim.Proc{Login: "bob", Command: "python notebook.py", GPUs: []int{0}, MemoryMiB: 9000})
		board := pinned("14 free, 1 busy")

		// Nobody is called idle in public, so that changes nothing. Nor does a restart.
		s.await(s.alice, "status rarity", "1 idle")
		s.restart(syscall.SIGTERM)
		probes(t, l.Host("rarity"), 4)
		if posts := s.Posts(s.Lab); len(posts) != 1 || posts[0].Edits != board.Edits {
			t.Errorf("after %d edits the channel came to hold %+v", board.Edits, posts)
		}
		s.Delete(board)
		if again := pinned("14 free, 1 busy"); again.ID == board.ID {
			t.Error("the board wasn't deleted")
		}
	})
}

func TestUsageComesWithAChartAndBookingsAsACalendar(t *testing.T) {
	eachMode(t, func(t *testing.T, s *site) {
		l := simlab.FirstSite(time.Now)
		l.Host("rarity").Start(training("bob", 0))
		s.serve(simulated(t, l))
		if m := s.await(s.alice, "usage", "I'm sending you a chart"); strings.Contains(m.Text, "bob") {
			t.Errorf("Alice sees Bob's figures:\n%s", m.Text)
		}
		testbed.Eventually(t, "the chart", func() bool { return len(s.DMs(s.alice)) > 0 })
		if _, err := png.Decode(bytes.NewReader(s.DMs(s.alice)[0].File.Data)); err != nil {
			t.Error(err)
		}

		s.expect(s.bob, "book snips in 5h for 1h demo", "You've booked snips:0")
		s.expect(s.bob, "bookings calendar", "I'm sending you")
		testbed.Eventually(t, "the calendar", func() bool { return len(s.DMs(s.bob)) > 0 })
		file := s.DMs(s.bob)[0].File
		if file.Name != "bookings.ics" || !bytes.Contains(file.Data, []byte("\r\nSUMMARY:demo\r\n")) {
			t.Errorf("Bob gets %q:\n%s", file.Name, file.Data)
		}
	})
}

func TestTheDigestComesOnceOnMondayMorning(t *testing.T) {
	t.Parallel()
	l, s := simlab.FirstSite(time.Now), newSite(t, chat.MattermostSocket)
	l.Host("rarity").Start(training("bob", 0))
	s.Invite(s.Lab)
	sunday := time.Date(2026, 3, 1, 20, 0, 0, 0, time.UTC)
	skip := s.inProcess(app.Overrides{}, sunday, s.config(simulated(t, l), "time_zone: UTC", "digest: {mattermost: "+s.Lab.ID+"}"))
	for _, step := range []struct {
		skip  time.Duration
		posts int
	}{{0, 0}, {12 * time.Hour, 0}, {2 * time.Hour, 1}, {time.Hour, 1}} {
		skip(step.skip)
		probes(t, l.Host("rarity"), 6)
		testbed.Eventually(t, fmt.Sprint(step.posts, " posts"), func() bool { return len(s.Posts(s.Lab)) == step.posts })
	}
	if digest := holds(t, s.Posts(s.Lab)[0], "GPU-hours"); strings.Contains(digest.Text, "bob") {
		t.Errorf("the digest names Bob:\n%s", digest.Text)
	}
}

func TestASlackAppFromTheFirstManifestStartsAndKeepsItsHeartbeat(t *testing.T) {
	t.Parallel()
	var beats atomic.Int32
	monitor := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { beats.Add(1) }))
	defer monitor.Close()
	l, s := simlab.NewLab(time.Now), newSite(t, chat.SlackSocket)
	l.Add(sim.HostSpec{Name: "fancypants"})
	s.Set(chat.FirstManifest)
	s.serve(simulated(t, l), "heartbeat: "+monitor.URL)
	testbed.Eventually(t, "a heartbeat", func() bool { return beats.Load() > 0 })
	holds(t, s.Direct(s.alice, "gpus status"), "32 CPUs")
	if log := s.bot.Log(); strings.Contains(log, "scope") {
		t.Errorf("the log complains:\n%s", log)
	}
}

func TestTheHeartbeatNeedsPollingAndDelivery(t *testing.T) {
	t.Parallel()
	var beats atomic.Int32
	monitor := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { beats.Add(1) }))
	defer monitor.Close()
	l, s := simlab.NewLab(time.Now), newSite(t, chat.MattermostSocket)
	host := l.Add(sim.HostSpec{Name: "fancypants"})
	s.serve(simulated(t, l), "heartbeat: "+monitor.URL)
	beating := func() {
		from := beats.Load()
		testbed.Eventually(t, "a heartbeat", func() bool { return beats.Load() > from })
	}
	for i, set := range []func(broken bool){
		s.SetDown,
		func(broken bool) { _ = host.SetFault(map[bool]simlab.Fault{true: simlab.Streams}[broken]) },
	} {
		beating()
		set(true)
		testbed.Eventually(t, "the heartbeat to stop", func() bool { return strings.Count(s.bot.Log(), "held back") > i })
		from := beats.Load()
		if probes(t, host, 2); beats.Load() != from {
			t.Errorf("fault %d didn't stop the heartbeat", i)
		}
		set(false)
	}
	beating()
}
