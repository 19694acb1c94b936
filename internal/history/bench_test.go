package history

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"testing"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/record"
)

// campus is 1,000 hosts of 8 GPUs, whose owners change at every sample.
type campus struct {
	*lab
	rand  *rand.Rand
	hosts []*fleet.Host
	uses  [][]fleet.ProcessUse
}

func newCampus(b *testing.B, now time.Time) *campus {
	c := &campus{lab: newLab(b, now), rand: rand.New(rand.NewPCG(1, 2))}
	for i := range 500 {
		c.uses = append(c.uses, t4(fleet.Busy, fmt.Sprintf("student%03d", i)).Uses)
	}
	for i := range 1000 {
		h := &fleet.Host{Info: fleet.Info{Name: fmt.Sprintf("compute-%04d", i)}}
		for j := range 8 {
			card := fleet.Card{Model: []string{"NVIDIA A100", "NVIDIA H100", "Tesla V100", "NVIDIA L40S", "Tesla T4"}[i%5], TotalMiB: fleet.Some(40960)}
			h.GPUs = append(h.GPUs, fleet.GPU{Card: card, Key: fmt.Sprintf("GPU-%08x-0000-4000-8000-%012x", i, j)})
		}
		c.hosts = append(c.hosts, h)
	}
	return c
}

func (c *campus) sweep(at time.Time, span time.Duration) {
	for _, h := range c.hosts {
		for i := range h.GPUs {
			g := &h.GPUs[i]
			g.State = []fleet.State{fleet.Free, fleet.Idle, fleet.Busy, fleet.Busy, fleet.Busy}[c.rand.IntN(5)]
			g.Uses, g.Util = c.uses[c.rand.IntN(len(c.uses))], fleet.Some(c.rand.IntN(101))
		}
		c.Observe(h, fleet.Sample{At: at, Span: span})
	}
}

// year leaves the rows that a year of polls would. Days whose hours have expired
// get one sample each, which saves time and no space.
func (c *campus) year(end time.Time) {
	for at := end.Add(-365 * day); !at.After(end); at = at.Add(time.Hour) {
		for range 42 { // two waits a day for each person
			c.Waited(offered(fmt.Sprintf("slack:U%010d", c.rand.IntN(500)), at, time.Duration(c.rand.Int64N(int64(5*time.Hour)))))
		}
		switch daily := at.Hour() == 12; {
		case end.Sub(at) <= keepHourly+day:
			c.sweep(at, time.Hour)
			check(c.t, c.Flush(at))
		case daily:
			c.sweep(at, time.Hour)
			check(c.t, c.Flush(at.Add(keepHourly)))
		}
	}
}

// BenchmarkCampusYear measures the file's size and each operation after a year.
func BenchmarkCampusYear(b *testing.B) {
	now := noon
	c := newCampus(b, now)
	c.year(now)
	c.restart(now)

	for _, period := range []string{"year", "month", "336h", "week"} {
		b.Run("usage "+period, func(b *testing.B) {
			p := must(ParsePeriod(period, now))
			for b.Loop() {
				r := must(c.Report(b.Context(), p))
				r.Message()
				same(b, "hosts and people", []int{len(r.Hosts), len(r.People)}, []int{1000, 500})
			}
			b.ReportMetric(float64(must(os.Stat(c.path)).Size())/1e6, "file-MB")
		})
	}
	b.Run("chart", func(b *testing.B) {
		r := c.report("year", now)
		for b.Loop() {
			must(r.PNG())
		}
	})
	b.Run("start", func(b *testing.B) {
		before := heap()
		var r *Recorder
		for b.Loop() {
			r = must(Open(b.Context(), c.db, time.UTC, now))
		}
		b.ReportMetric(heap()-before, "heap-MB")
		runtime.KeepAlive(r)
	})
	b.Run("all sparklines", func(b *testing.B) {
		for b.Loop() {
			for _, h := range c.hosts {
				for i := range h.GPUs {
					c.Sparkline(h.Name, h.GPUs[i].Key, now)
				}
			}
		}
	})
	b.Run("one host's week", func(b *testing.B) {
		for b.Loop() {
			must(c.Week(b.Context(), "compute-0500", now))
		}
	})
	b.Run("observe all", func(b *testing.B) {
		for b.Loop() {
			now = now.Add(time.Second)
			c.sweep(now, time.Second)
		}
	})
	minute := func() {
		now = now.Add(time.Minute)
		c.sweep(now, time.Minute)
		check(b, c.Flush(now))
	}
	b.Run("flush", func(b *testing.B) {
		for b.Loop() {
			minute()
		}
	})
	b.Run("commits during an hour of flushes", func(b *testing.B) {
		var took []time.Duration
		for b.Loop() {
			done := make(chan struct{})
			go func() {
				defer close(done)
				for range 60 {
					minute()
				}
			}()
			took = append(took, c.commitUntil(done)...)
		}
		slices.Sort(took)
		b.ReportMetric(took[len(took)*99/100].Seconds()*1000, "p99-ms")
		b.ReportMetric(took[len(took)-1].Seconds()*1000, "max-ms")
	})
}

// commitUntil times commits of the kind that a chat command makes.
func (c *campus) commitUntil(done <-chan struct{}) (took []time.Duration) {
	for tick := time.Tick(10 * time.Millisecond); ; {
		select {
		case <-done:
			return took
		case <-tick:
			start := time.Now()
			check(c.t, c.db.Save([]record.Row{{Kind: "request", Key: "1", Body: fmt.Append(nil, len(took))}}))
			took = append(took, time.Since(start))
		}
	}
}

func heap() float64 {
	var m runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&m)
	return float64(m.HeapAlloc) / 1e6
}
