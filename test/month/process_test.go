package month

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"gpubot/internal/fleet"
)

// dice are seeded random numbers.
type dice struct{ *rand.Rand }

func newDice(seed, stream uint64) dice { return dice{rand.New(rand.NewPCG(seed, stream))} }

func (d dice) chance(p float64) bool         { return d.Float64() < p }
func (d dice) within(lo, hi float64) float64 { return lo + d.Float64()*(hi-lo) }

func (d dice) between(lo, hi time.Duration) time.Duration {
	return lo + time.Duration(d.Int64N(int64(hi-lo)))
}

// around is exponentially distributed.
func (d dice) around(mean time.Duration) time.Duration {
	return time.Duration(d.ExpFloat64() * float64(mean))
}

// phase is a stretch in which a process does one thing.
type phase struct {
	length time.Duration
	// gpu and encoder are loads in percent, and cpu is in cores.
	gpu, encoder, cpu float64
}

// script makes a process's endless run of phases.
type script func(dice) func() phase

// process plays a workload on some cards.
type process struct {
	*workload
	pid   int
	login string
	cards []*card
	dice  dice
	since time.Time
	// left is when its work ends; from then on it is abandoned. It is zero for never.
	left time.Time

	next       func() phase
	now        phase
	at, ends   time.Time
	cpuSeconds float64
	// gpu and encoder are the loads in the last second before at.
	gpu, encoder float64
}

func (w *workload) start(pid int, login string, cards []*card, d dice, now time.Time) *process {
	p := &process{workload: w, pid: pid, login: login, cards: cards, dice: d, since: now, next: w.work(d), at: now, ends: now}
	for _, c := range cards {
		c.processes = append(c.processes, p)
	}
	return p
}

func (p *process) abandoned(now time.Time) bool { return !p.left.IsZero() && !now.Before(p.left) }

// advance plays the process up to a time. CPU time adds up, but of the load
// only the last second is left, as with nvidia-smi.
func (p *process) advance(to time.Time) {
	if !to.After(p.at) {
		return
	}
	p.gpu, p.encoder = 0, 0
	for p.at.Before(to) {
		if p.at.Equal(p.ends) {
			if p.at.Equal(p.left) {
				p.next = p.after(p.dice)
			}
			p.now = p.next()
			if p.ends = p.at.Add(p.now.length); p.at.Before(p.left) && p.ends.After(p.left) {
				p.ends = p.left
			}
		}
		rest := to.Sub(p.at)
		part := min(rest, p.ends.Sub(p.at))
		sampled := max(min(rest, time.Second)-(rest-part), 0).Seconds()
		p.gpu, p.encoder = p.gpu+sampled*p.now.gpu, p.encoder+sampled*p.now.encoder
		p.cpuSeconds, p.at = p.cpuSeconds+part.Seconds()*p.now.cpu, p.at.Add(part)
	}
}

const cardMiB = 16000

// card is a GPU as it really is.
type card struct {
	host      *host
	id, uuid  string
	processes []*process
	// vacated is when its last process ended, and seenBusy when a poll last found one.
	vacated, seenBusy time.Time
}

type host struct {
	name, model string
	cards       []*card
	// mig hides the load, as a MIG slice does.
	mig bool
	// It doesn't answer from lost until back.
	lost, back time.Time
}

func newHost(name, model string, cards int) *host {
	h := &host{name: name, model: model}
	for i := range cards {
		h.cards = append(h.cards, &card{host: h, id: fmt.Sprint(name, ":", i), uuid: fmt.Sprint("GPU-", name, i)})
	}
	return h
}

func (h *host) reachable(now time.Time) bool { return now.Before(h.lost) || !now.Before(h.back) }

// sample is what the probe would report, or nil if the host doesn't answer.
func (h *host) sample(now time.Time) *fleet.Machine {
	if !h.reachable(now) {
		return nil
	}
	m := &fleet.Machine{Boot: "1", Cards: make([]fleet.Card, len(h.cards))}
	for i, c := range h.cards {
		seen := &m.Cards[i]
		*seen = fleet.Card{Index: i, UUID: c.uuid, Model: h.model, TotalMiB: fleet.Some(cardMiB), UsedMiB: fleet.Some(4), Listed: true}
		var gpu, encoder float64
		for _, p := range c.processes {
			p.advance(now)
			if !p.firstCardOnly || c == p.cards[0] {
				gpu, encoder = gpu+p.gpu, encoder+p.encoder
			}
			mib := cardMiB * p.memoryPercent / 100
			seen.UsedMiB.Value, c.seenBusy = seen.UsedMiB.Value+mib, now
			seen.Processes = append(seen.Processes, fleet.Process{
				PID: p.pid, Start: 1, Type: "C", Program: "python", Name: cmp.Or(p.title, "python run.py"), Owner: fleet.Owner{Login: p.login},
				MemoryMiB: fleet.Some(mib), CPUSeconds: fleet.Some(math.Floor(p.cpuSeconds*100) / 100),
			})
		}
		if h.mig {
			seen.Slice = &fleet.Slice{Parent: "GPU-parent-" + h.name}
		} else {
			seen.Util, seen.Encoder = fleet.Some(min(int(gpu), 100)), fleet.Some(min(int(encoder), 100))
		}
	}
	return m
}
