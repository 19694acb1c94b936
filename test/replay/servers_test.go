package replay

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"gpubot/internal/fleet"
)

// shape is what is known of a real lab whose trace can't be had. docs/simulation.md gives the source.
type shape struct {
	name         string
	gpus, people int
	// median and longTail are the 50th and 90th percentile of a quiet spell's length.
	median, longTail time.Duration
	// worksAgain is the share of quiet spells after which the process works again.
	worksAgain float64
	// servers is the share of runs that are model servers, and forgotten that of the others which
	// go quiet. They are chosen to give the lab's quiet share, and the servers' part in it.
	servers, forgotten float64
}

var shapes = []shape{
	{"Like lab A", 20, 5, 19 * time.Hour, 71 * time.Hour, 186.0 / 278, 0.42, 0.2},
	{"Like lab C", 12, 10, 6 * time.Hour, 22 * time.Hour, 16.0 / 36, 0.17, 0.04},
}

const (
	madeUpDays     = 14
	madeUpInterval = 5 * time.Minute
	cardsPerHost   = 4
)

// makeUp returns a trace of that shape.
func (s shape) makeUp(seed uint64) *trace {
	t := &trace{}
	for i := range s.gpus {
		at := place{fmt.Sprint("host", i/cardsPerHost), i % cardsPerHost}
		t.cards = append(t.cards, card{at, "NVIDIA A100-SXM4-80GB", 81920})
		c := cardLife{shape: s, trace: t, place: at, rand: rand.New(rand.NewPCG(seed, uint64(i)))}
		c.live()
	}
	slices.SortStableFunc(t.samples, func(a, b sample) int { return a.at.Compare(b.at) })
	return t
}

// cardLife writes one card's samples.
type cardLife struct {
	shape
	place
	trace   *trace
	rand    *rand.Rand
	elapsed time.Duration
}

func (c *cardLife) live() {
	for n := 0; c.elapsed < madeUpDays*24*time.Hour; n++ {
		c.spend(c.about(3*time.Hour), 0, nil)
		p := process{fmt.Sprint(c.host, "-", c.index, "-", n), fmt.Sprint("user", c.rand.IntN(c.people)), "python", fleet.Some(30000)}
		if c.rand.Float64() < c.servers {
			p.class, p.mib = "vllm", fleet.Some(73000)
			for again := true; again; again = c.rand.Float64() < c.worksAgain {
				c.spend(c.about(2*time.Hour), 60, &p)
				c.spend(c.quietSpell(), 0, &p)
			}
			continue
		}
		c.spend(c.about(9*time.Hour), 95, &p)
		if c.rand.Float64() < c.forgotten {
			c.spend(c.quietSpell(), 0, &p)
		}
	}
}

func (c *cardLife) about(mean time.Duration) time.Duration {
	return madeUpInterval + time.Duration(c.rand.ExpFloat64()*float64(mean))
}

// quietSpell draws from the log-normal distribution with the lab's two percentiles.
func (c *cardLife) quietSpell() time.Duration {
	const ninetieth = 1.2816 // of the standard normal distribution
	spread := math.Log(float64(c.longTail)/float64(c.median)) / ninetieth
	length := time.Duration(float64(c.median) * math.Exp(spread*c.rand.NormFloat64()))
	return max(length, quietAfter+2*madeUpInterval)
}

// spend adds the samples of some time at one load. The card is empty if the process is nil.
func (c *cardLife) spend(d time.Duration, util int, p *process) {
	start := time.Date(2026, 1, 5, 0, 0, 0, 0, time.UTC)
	for end := min(c.elapsed+d, madeUpDays*24*time.Hour); c.elapsed < end; c.elapsed += madeUpInterval {
		s := sample{at: start.Add(c.elapsed), place: c.place, util: fleet.Some(util), usedMiB: fleet.Some(0)}
		if p != nil {
			s.processes, s.usedMiB = []process{*p}, p.mib
		}
		c.trace.samples = append(c.trace.samples, s)
	}
}
