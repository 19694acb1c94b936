package bench

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"gpubot/test/testbed/chat"
	"gpubot/test/testbed/simlab"
)

// BenchmarkSoak runs 1,000 hosts for 20 minutes under load and churn, and
// compares the last quarter of that time with the second.
func BenchmarkSoak(b *testing.B) {
	length := 20 * time.Minute
	if testing.Short() {
		length = 4 * time.Minute
	}
	lines := []string{"poll: 5s", "notify: {settle: 2s, hold: 20s, reoffer: 1m}", "claim: {default: 1m}", "idle: {after: 1m, repeat: 2m}"}
	c := newCampus(b, 1000, "soak", lines...)
	hosts, names := c.Lab.Hosts(), c.Hosts
	var work sync.WaitGroup
	every := func(d time.Duration, do func(i int)) {
		work.Go(func() { pace(int(length/d), length, func(i int, _ time.Time) { do(i) }) })
	}

	var answered atomic.Int64
	commands := []string{
		"free", "free", "free 2", "free a100 80gb", "status %s", "mine", "queue", "", "help", "free 8gb shared", "status",
		"notify %s", "notify 4", "cancel all", "claim", "release all", "pass", "ask %s:1", "keep 1m", "watch %s",
	}
	every(50*time.Millisecond, func(int) {
		command := strings.ReplaceAll(commands[rand.N(len(commands))], "%s", names[rand.N(len(names))])
		// One that meets a dropped socket is lost, as it is on Slack.
		if _, err := c.Chat.Server.Command(c.people[rand.N(len(c.people))], command); err == nil {
			answered.Add(1)
		}
	})
	every(200*time.Millisecond, func(i int) {
		g := c.GPU(rand.N(len(hosts) * 8))
		g.Vacate()
		time.Sleep(rand.N(20 * time.Second))
		g.Occupy(c.people[rand.N(len(c.people))].Name)
		if procs := g.Host.Procs(); i%50 == 0 && len(procs) > 0 {
			g.Host.SetLoad(procs[0].PID, 0, 0)
		}
	})
	faults := []simlab.Fault{simlab.Refuses, simlab.HangsHandshake, simlab.HangsOutput, simlab.Vanishes, simlab.DriverMismatch, simlab.Refuses, simlab.Streams}
	every(3*time.Second, func(i int) {
		h := hosts[i*7%len(hosts)]
		for _, fault := range []simlab.Fault{faults[i%len(faults)], simlab.NoFault} {
			if err := h.SetFault(fault); err != nil {
				b.Log(err) // its port was taken, so it stays down
			}
			time.Sleep(10 * time.Second)
		}
	})
	every(time.Minute, func(i int) {
		c.Hosts = names[:len(names)-i%2*10]
		c.Configure(append(lines, "people: {email_domain: example.org}")...)
		c.Bot.Signal(syscall.SIGHUP)
		c.Chat.DropSockets()
		c.Status()
	})

	const sampleEvery = 10 * time.Second
	samples := make([]map[string]float64, length/sampleEvery)
	every(sampleEvery, func(i int) { samples[i] = c.Metrics() })
	work.Wait()

	for _, m := range []struct {
		what, metric string
		unit, goal   float64
	}{
		{"resident memory, MB", "process_resident_memory_bytes", 1e6, 1.1},
		{"the collector's target for the heap, MB", "go_memstats_next_gc_bytes", 1e6, 1.1},
		{"goroutines", "go_goroutines", 1, 1.03},
		{"file descriptors", "process_open_fds", 1, 1.03},
	} {
		var medians []float64
		for quarter := range slices.Chunk(samples, len(samples)/4) {
			var values []float64
			for _, sample := range quarter {
				values = append(values, sample[m.metric]/m.unit)
			}
			medians = append(medians, quantile(values, 0.5))
		}
		atMost(b, fmt.Sprintf("%s %.0f", m.what, medians), medians[3]/medians[1], m.goal)
	}
	show("peak resident memory, MB", peakMB(b, c.Site))
	show("polls", c.Metrics()["gpubot_poll_duration_seconds_count"])
	show("messages sent or edited", float64(c.Chat.Calls(chat.Posting)))
	atLeast(b, "commands answered", float64(answered.Load()), 0.98*20*length.Seconds())
	atMost(b, "errors in the log", float64(strings.Count(c.Bot.Log(), "level=ERROR")), 0)
	stop(b, c.Site)
}
