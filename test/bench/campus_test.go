package bench

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"gpubot/internal/config"
	"gpubot/internal/sim"
	"gpubot/test/testbed/chat"
	"gpubot/test/testbed/simlab"
	"gpubot/test/testbed/site"
)

// campus is a running bot, with one person in line for every two hosts.
type campus struct {
	*site.Site
	people []chat.User
	// turns are the people who wait for a host of their own, by a GPU on it.
	turns []turn
}

type turn struct {
	user chat.User
	gpu  site.GPU
}

func newCampus(b *testing.B, hosts int, name string, lines ...string) *campus {
	c := &campus{Site: site.New(b, simlab.Campus(time.Now, hosts, ""), chat.SlackSocket)}
	for _, h := range c.Lab.Hosts() {
		h.SetDelay(probeTime)
	}
	for i := range 500 {
		c.people = append(c.people, c.Person(fmt.Sprintf("user%03d", i)))
	}
	profile(b, c.Site, name)
	c.Configure(append(lines, "people: {email_domain: example.org}")...)
	c.Start()
	c.WaitAnswering(hosts)
	// No host has two free GPUs, and only every tenth has one.
	wishes := []string{"2", "2x a100", "4 80gb", "8", "2 cuda12.4"}
	for i, u := range c.people[:hosts/2] {
		wish := wishes[i/2%len(wishes)]
		if i%2 == 0 {
			t := turn{u, c.GPU(i * 2 * 8)}
			c.turns, wish = append(c.turns, t), t.gpu.Host.Name()
		}
		c.Expect(u, "notify "+wish, "in line for")
	}
	return c
}

// churn replaces each GPU's job about every two hours, between two polls.
func (c *campus) churn(over time.Duration) {
	gpus := len(c.Hosts) * 8
	pace(int(time.Duration(gpus)*over/(2*time.Hour)), over, func(int, time.Time) {
		// The first GPU of a host is for turns, and the last may be meant to be free.
		if n := rand.N(gpus); n%8 != 0 && n%8 != 7 {
			g := c.GPU(n)
			g.Host.Start(sim.Proc{Login: "user000", Command: "python", GPUs: []int{g.Index}, MemoryMiB: 30000, Util: 90, CPU: 1})
			for _, p := range g.Host.Procs() {
				if p.GPUs[0] == g.Index {
					g.Host.Kill(p.PID)
					break
				}
			}
		}
	})
}

// timeOffers frees a GPU for a fifth of those with a host of their own, and times each DM.
func (c *campus) timeOffers(b *testing.B, over time.Duration) (seconds []float64) {
	seconds = make([]float64, len(c.turns)/5)
	pace(len(seconds), over, func(i int, _ time.Time) {
		t, freed := c.turns[i], time.Now()
		t.gpu.Vacate()
		time.Sleep(config.Default().Notify.Settle)
		dm, err := c.Chat.Server.WaitDM(t.user, "I'm holding it for you")
		if err != nil {
			b.Error(err)
		}
		seconds[i] = dm.At.Sub(freed).Seconds()
	})
	return seconds
}

// timeFree asks `/gpus free` 100 times a second, and times each from when it was due.
func (c *campus) timeFree(b *testing.B, over time.Duration) (millis []float64) {
	millis = make([]float64, int(100*over.Seconds()))
	pace(len(millis), over, func(i int, due time.Time) {
		m, err := c.Chat.Server.Command(c.people[i%len(c.people)], "free")
		millis[i] = time.Since(due).Seconds() * 1000
		if err != nil || !strings.Contains(m.Text, "GPUs are free") {
			b.Errorf("free gave %q, %v", m.Text, err)
		}
	})
	return millis
}

// BenchmarkCampus runs 100 and 1,000 hosts side by side, with the default config.
func BenchmarkCampus(b *testing.B) {
	// The window holds every periodic job, of which storing the timers is the rarest.
	window, cfg := 5*time.Minute, config.Default()
	if testing.Short() {
		window = time.Minute
	}
	small, large := newCampus(b, 100, "campus100"), newCampus(b, 1000, "campus1000")
	time.Sleep(2 * cfg.Poll) // for the polls to find their phases

	polls := func() float64 { return large.Metrics()["gpubot_poll_duration_seconds_count"] }
	pollsBefore, smallCores, largeCores := polls(), meter(small.Site), meter(large.Site)
	var offers []float64
	var work sync.WaitGroup
	work.Go(func() { small.churn(window) })
	work.Go(func() { large.churn(window) })
	work.Go(func() { small.timeOffers(b, window-3*cfg.Poll) })
	work.Go(func() { offers = large.timeOffers(b, window-3*cfg.Poll) })
	work.Wait()
	smallCost, largeCost := smallCores(), largeCores()
	atLeast(b, "polls of each host per interval", (polls()-pollsBefore)/1000/float64(window/cfg.Poll), 0.98)
	stop(b, small.Site)
	show("100 hosts: share of one core", smallCost)
	atMost(b, "1,000 hosts: share of one core", largeCost, 0.25)
	atMost(b, "CPU per host at 1,000, over that at 100", largeCost/10/smallCost, 1.2)
	show("from a GPU freeing to its DM, median s", quantile(offers, 0.5))
	atMost(b, fmt.Sprintf("the same, longest of %d", len(offers)), quantile(offers, 1), (cfg.Poll + cfg.Notify.Settle + 2*probeTime + time.Second).Seconds())

	largeCores = meter(large.Site)
	work.Go(func() { large.churn(time.Minute) })
	free := large.timeFree(b, time.Minute)
	work.Wait()
	show("at 100 commands a second: share of one core", largeCores())
	show("/gpus free, median ms", quantile(free, 0.5))
	atMost(b, "/gpus free, p99 ms", quantile(free, 0.99), 30)
	show("/gpus free, longest ms", quantile(free, 1))
	atMost(b, "peak resident memory since the start, MB", peakMB(b, large.Site), 300)
	metrics := large.Metrics()
	atLeast(b, "people in line", metrics["gpubot_line_requests"], 500)
	atMost(b, "failed polls", metrics["gpubot_poll_errors_total"], 0)
	stop(b, large.Site)
}
