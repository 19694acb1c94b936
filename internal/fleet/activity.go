package fleet

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"time"
)

// Sample is one look at a machine. Idle rules and usage history read the same samples.
type Sample struct {
	At time.Time
	// Span is the time up to At that the sample stands for. Whatever lies between
	// that and the sample before it was not observed.
	Span    time.Duration
	Machine *Machine
}

// Activity is what a host's samples add up to. Its JSON form is stored.
type Activity struct {
	At    time.Time                `json:"at"`
	Boot  string                   `json:"boot,omitempty"`
	Procs map[int]*ProcessActivity `json:"processes,omitempty"`
	Cards map[string]*CardActivity `json:"cards,omitempty"`
	// Jobs are by ProcessUse.Key.
	Jobs map[string]*JobActivity `json:"jobs,omitempty"`
}

// ProcessActivity follows one process, over all the cards it is on.
type ProcessActivity struct {
	// Key is unique among all processes on all hosts, for all time.
	Key   string   `json:"key"`
	Start uint64   `json:"start"`
	Idle  IdleSpan `json:"quiet"`
	// CPU is the CPU time at the last sample, and Resting the cores that it uses
	// when nothing is happening, as a notebook's kernel does for its heartbeat.
	CPU     Maybe[float64] `json:"cpu"`
	Resting float64        `json:"resting,omitempty"`
	// CPUJitter is how far, on average, its rate falls short of Resting. That is high
	// for a process whose housekeeping comes in bursts, which then gets more slack.
	CPUJitter float64 `json:"wander,omitempty"`
	// Server names the model server that it belongs to. CPU is then that of the job around the server.
	Server string `json:"server,omitempty"`
	// Holdings are keyed by GPU.Key.
	Holdings map[string]*Holding `json:"holdings"`
	// WorkElsewhereAt is when its job was last seen at work on another host.
	WorkElsewhereAt time.Time `json:"-"`

	// excess is the CPU time that recent samples have shown beyond any rest. Between
	// quick polls, light work would otherwise hide in each sample's slack.
	excess float64
	// launchers are its last known.
	launchers []Launcher
	// cores is its recent use of the CPU.
	cores average
	// What the sample being observed has shown so far.
	listed, active, unreadable bool
}

// Holding is a process's memory on one card.
type Holding struct {
	// Since is when it was first seen there.
	Since time.Time `json:"since"`
	// MiB is the amount after its last real change.
	MiB Maybe[int] `json:"mib"`
	// MostSince is when it came to hold most of the card; zero if it doesn't.
	MostSince time.Time `json:"most_since,omitzero"`

	listed bool
	// load is the card's recent load while the process has been on it.
	load average
}

// CardActivity follows one card.
type CardActivity struct {
	Idle IdleSpan `json:"quiet"`
	Load Load     `json:"load"`
	// BusyAt is when it was last seen in use. LastOwner is the latest person
	// seen at work on it since it was last vacant.
	BusyAt    time.Time `json:"busy_at,omitzero"`
	LastOwner string    `json:"last_owner,omitempty"`
	// Spin is how long it has been seen to wait in a loop, without a break.
	Spin time.Duration `json:"spin,omitempty"`
}

const (
	// restingLoad is the percentage that an empty card can show.
	restingLoad = 2
	// memoryJitterMiB is the change that the driver's own accounting can cause.
	memoryJitterMiB = 8
	// maxResting is the most CPU, in cores, that can count as a process's rest.
	maxResting = 0.03
	// A sample may show some seconds of CPU beyond the resting rate. For a process
	// that rests evenly that is minSlack, a few clock ticks, so that one small
	// request shows. It grows with CPUJitter up to maxSlack, well under a notebook's short cell.
	minSlack, maxSlack, slackPerJitter = 0.04, 0.3, 8
)

// load is the highest of a card's engines' loads. A card without a video engine
// reports none for it, so only the main figure has to be known.
func (c *Card) load() Maybe[int] {
	if !c.Util.Known || c.Fault != "" || c.UnreliableReason != "" {
		return Maybe[int]{}
	}
	return Some(max(c.Util.Value, c.Encoder.Value, c.Decoder.Value))
}

// key identifies a card on its host.
func (c *Card) key() string { return cmp.Or(c.UUID, c.Label()) }

// observe adds a sample. It reports whether a process woke from a long pause,
// which must not be forgotten in a crash.
func (a *Activity) observe(host string, s Sample, p *Policy) (woke bool) {
	clockSetBack := s.At.Before(a.At)
	if a.Boot != s.Machine.Boot || clockSetBack || a.Procs == nil {
		a.Boot, a.Procs = s.Machine.Boot, map[int]*ProcessActivity{}
		for _, card := range a.Cards {
			card.LastOwner = ""
		}
	}
	if a.Cards == nil || clockSetBack {
		a.Cards = map[string]*CardActivity{}
	}
	elapsed := s.At.Sub(a.At)
	a.At = s.At
	servers := p.serversByFamily(s.Machine)
	for i := range s.Machine.Cards {
		card := &s.Machine.Cards[i]
		a.observeCard(card, s, p)
		for j := range card.Processes {
			proc := &card.Processes[j]
			activity := a.process(host, proc, s.At)
			if !activity.listed {
				activity.listed = true
				activity.observeCPU(activity.recognise(proc, servers[proc.Family], p), elapsed.Seconds())
			}
			activity.observe(card, proc, s.At, p)
		}
	}
	a.shareInFamilies(s.Machine, p)
	for pid, proc := range a.Procs {
		if !proc.listed {
			delete(a.Procs, pid)
			continue
		}
		woke = proc.conclude(s, p) || woke
	}
	if len(a.Cards) > len(s.Machine.Cards) {
		maps.DeleteFunc(a.Cards, func(_ string, card *CardActivity) bool { return !card.Idle.Until.Equal(s.At) })
	}
	return woke
}

// shareInFamilies gives each process what the sample has shown of its whole job,
// since a rank that waits for another is working.
func (a *Activity) shareInFamilies(m *Machine, p *Policy) {
	families := map[string][]*ProcessActivity{}
	for i := range m.Cards {
		for j := range m.Cards[i].Processes {
			proc := &m.Cards[i].Processes[j]
			if proc.Family != "" && !p.background(proc) {
				families[proc.Family] = append(families[proc.Family], a.Procs[proc.PID])
			}
		}
	}
	for _, members := range families {
		var active, unreadable bool
		for _, member := range members {
			active, unreadable = active || member.active, unreadable || member.unreadable
		}
		for _, member := range members {
			member.active, member.unreadable = active, unreadable
		}
	}
}

func (a *Activity) observeCard(card *Card, s Sample, p *Policy) {
	c, load := a.Cards[card.key()], card.load()
	if c == nil {
		c = &CardActivity{Idle: idleFrom(s.At)}
		a.Cards[card.key()] = c
	}
	c.Idle.observe(s, load.Value > restingLoad, !load.Known, p)
	c.observeSpin(card, s.Span)
	if load.Known {
		c.Load.add(s.At, s.Span, load.Value, p.HogAfter)
	}
}

func (a *Activity) process(host string, p *Process, at time.Time) *ProcessActivity {
	proc := a.Procs[p.PID]
	if proc == nil || proc.Start != p.Start {
		proc = &ProcessActivity{
			Key:   fmt.Sprintf("%s/%s/%d/%d", host, a.Boot, p.PID, p.Start),
			Start: p.Start, Idle: idleFrom(at), CPU: p.CPUSeconds, Holdings: map[string]*Holding{},
		}
		a.Procs[p.PID] = proc
	}
	return proc
}

// observe takes in the process's entry on one card.
func (a *ProcessActivity) observe(card *Card, proc *Process, at time.Time, p *Policy) {
	load := card.load()
	a.unreadable = a.unreadable || !load.Known || !proc.MemoryMiB.Known
	a.active = a.active || load.Value > restingLoad

	h := a.Holdings[card.key()]
	if h == nil {
		h = &Holding{Since: at, MiB: proc.MemoryMiB}
		a.Holdings[card.key()], a.active = h, true
	}
	h.listed = true
	if load.Known {
		h.load.add(float64(load.Value))
	}
	mem := proc.MemoryMiB
	if mem.Known && max(mem.Value-h.MiB.Value, h.MiB.Value-mem.Value) > memoryJitterMiB {
		h.MiB, a.active = mem, true
	}
	holdsMost := card.TotalMiB.Known && mem.Value*100 >= card.TotalMiB.Value*p.HogMemoryPercent
	switch {
	case !holdsMost:
		h.MostSince = time.Time{}
	case h.MostSince.IsZero():
		h.MostSince = at
	}
}

func (a *ProcessActivity) observeCPU(cpu Maybe[float64], elapsed float64) {
	before := a.CPU
	a.CPU = cpu
	if !cpu.Known || !before.Known {
		a.unreadable = true
		return
	}
	// The total falls when a worker leaves the family, which is activity too.
	used := math.Abs(cpu.Value - before.Value)
	if elapsed > 0 && cpu.Value >= before.Value {
		a.cores.add(used / elapsed)
	}
	rest := a.Resting * elapsed
	slack := min(minSlack+slackPerJitter*a.CPUJitter*elapsed, maxSlack, elapsed/10)
	if used > rest+max(rest/4, slack) {
		a.active = true
	}
	a.excess = max(a.excess+used-maxResting*elapsed, 0)
	if a.excess > max(minSlack, maxResting*elapsed) {
		a.active, a.excess = true, 0
	}
	if elapsed > 0 && used/elapsed <= maxResting {
		// Between slow polls a burst of work can pass for rest, so one sample teaches only so much.
		rate := min(used, 2*rest+maxSlack) / elapsed
		a.CPUJitter += (max(a.Resting-rate, 0) - a.CPUJitter) / 16
		a.Resting += (rate - a.Resting) / 8
	}
}

// conclude closes the sample for a process that was in it.
func (a *ProcessActivity) conclude(s Sample, p *Policy) (woke bool) {
	for key, h := range a.Holdings {
		if !h.listed {
			delete(a.Holdings, key)
			a.active = true
		}
		h.listed = false
	}
	woke = a.Idle.observe(s, a.active, a.unreadable, p)
	a.listed, a.active, a.unreadable = false, false, false
	return woke
}
