package fleet

import "time"

// A kernel that waits in a loop, as a hung collective's does, shows as full load
// while it touches no memory and draws little power.
const (
	spinLoad       = 95
	spinMemoryUtil = 1
	spinPowerShare = 0.5
)

// spins reports whether a card shows that pattern. It is false if any reading is missing.
func (c *Card) spins() bool {
	measured := c.load().Known && c.MemoryUtil.Known && c.PowerW.Known && c.PowerLimitW.Known
	lowPower := c.PowerW.Value < spinPowerShare*c.PowerLimitW.Value
	return measured && c.Util.Value >= spinLoad && c.MemoryUtil.Value <= spinMemoryUtil && lowPower
}

// observeSpin adds a sample to the time that the card has been seen to spin without a break.
func (a *CardActivity) observeSpin(card *Card, span time.Duration) {
	if card.spins() {
		a.Spin += span
	} else {
		a.Spin = 0
	}
}

// stuckFor is how long the card has spun, or 0 if that is no longer than a rank
// may wait for another's checkpoint or evaluation.
func (a *CardActivity) stuckFor(p *Policy) time.Duration {
	if a.Spin < p.LongPause() {
		return 0
	}
	return a.Spin
}

// An average means something after a few samples, and follows about the latest so many.
const leastSamples, recentSamples = 3, 8

// average is a moving average of a reading.
type average struct {
	value   float64
	samples int
}

func (a *average) add(value float64) {
	a.samples = min(a.samples+1, recentSamples)
	a.value += (value - a.value) / float64(a.samples)
}

func (a *average) get() Maybe[float64] {
	if a.samples < leastSamples {
		return Maybe[float64]{}
	}
	return Some(a.value)
}

// Pace is how hard a process has worked in the latest samples.
type Pace struct {
	// Cores is the CPU that it uses, and Load its card's, in percent, since it came there.
	Cores, Load Maybe[float64]
}

func (a *ProcessActivity) paceOn(card *Card) Pace {
	pace := Pace{Cores: a.cores.get()}
	if h := a.Holdings[card.key()]; h != nil {
		pace.Load = h.load.get()
	}
	return pace
}
