package replay

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/rules/nudge"
	"gpubot/test/testbed/stage"
)

// assumption fills in what a trace doesn't have.
type assumption struct {
	// cpu says which processes spin a core while their card is still. All do while it is active.
	cpu cpuHabit
	// waiting is set if someone is in line for each card that is in use.
	waiting bool
}

type cpuHabit string

const (
	allRest     cpuHabit = "all rest"
	serversSpin cpuHabit = "servers spin"
	allSpin     cpuHabit = "all spin"
)

// result is what the bot did. A process counts once for each nudge that names it.
type result struct {
	freeReadings, falseFrees int
	nudges                   map[nudge.Kind]int
	kills, serverKills       int
	// earlyKills are for processes that worked again within a day.
	earlyKills int
	// asked has the runs that a nudge named.
	asked map[string]bool
	// askable has those that were quiet at a time when the limits on nudges let their owner be written to.
	askable map[string]bool
	// quiet counts the samples of quiet cards, and seen those that the bot called idle.
	quiet, seen int
}

// run is a process, as the replay keeps it between samples.
type run struct {
	process
	pid         int
	first, last time.Time
	cpuSeconds  float64
}

type player struct {
	*stage.Stage
	assumption
	trace  *trace
	truth  *truth
	result result
	runs   map[string]*run
	byPID  map[int]*run
	// waiters has the cards that someone is in line for, with when they joined.
	waiters map[place]time.Time
	// nudged is when each login was last nudged.
	nudged map[string]time.Time
}

// play polls the bot once for each host and moment in a trace. Nobody answers a nudge.
func play(t *testing.T, trace *trace, truth *truth, a assumption) result {
	p := &player{
		Stage: stage.New(t), assumption: a, trace: trace, truth: truth,
		result: result{nudges: map[nudge.Kind]int{}, asked: map[string]bool{}, askable: map[string]bool{}},
		runs:   map[string]*run{}, byPID: map[int]*run{}, waiters: map[place]time.Time{}, nudged: map[string]time.Time{},
	}
	hosts := map[string]bool{}
	for _, c := range trace.cards {
		hosts[c.host] = true
	}
	p.Hosts = stage.Named(slices.Sorted(maps.Keys(hosts))...)
	p.Fast, p.Platforms, p.Config.Poll = true, []string{message.Slack}, trace.interval()
	p.SetNow(trace.samples[0].at)
	p.Boot()
	for start := 0; start < len(trace.samples); {
		end := start + 1
		for end < len(trace.samples) && trace.samples[end].at.Equal(trace.samples[start].at) {
			end++
		}
		p.moment(start, end)
		start = end
	}
	return p.result
}

// moment plays the samples from one index up to another, which all have one time.
func (p *player) moment(start, end int) {
	p.SetNow(p.trace.samples[start].at)
	for _, h := range p.Hosts {
		latest := map[int]int{} // a row can repeat
		for i := start; i < end; i++ {
			if s := p.trace.samples[i]; s.host == h.Name {
				latest[s.index] = i
			}
		}
		if len(latest) > 0 {
			p.poll(h.Name, slices.Sorted(maps.Values(latest)))
		}
	}
	p.Search()
	p.Engine.Tick()
	p.Receive(p.hear)
}

func (p *player) poll(host string, samples []int) {
	machine := &fleet.Machine{Boot: "1"}
	for _, i := range samples {
		if p.trace.samples[i].unreachable {
			p.Probe(host, nil)
			return
		}
		machine.Cards = append(machine.Cards, p.card(i))
	}
	p.Probe(host, machine)
	verdict := p.Engine.Hosts()[slices.IndexFunc(p.Engine.Hosts(), func(h *fleet.Host) bool { return h.Name == host })]
	for n, i := range samples {
		gpu := verdict.GPU(machine.Cards[n].UUID)
		p.score(i, gpu)
		if p.waiting {
			p.wait(p.trace.samples[i].place, gpu)
		}
	}
}

// card is what the probe would have said of a sample.
func (p *player) card(i int) fleet.Card {
	s := p.trace.samples[i]
	spec := p.trace.cards[slices.IndexFunc(p.trace.cards, func(c card) bool { return c.place == s.place })]
	c := fleet.Card{
		Index: s.index, UUID: "GPU-" + s.host + "-" + strconv.Itoa(s.index), Model: spec.model,
		TotalMiB: fleet.Some(spec.totalMiB), UsedMiB: s.usedMiB, Util: s.util, Listed: !s.unlisted,
	}
	for _, process := range s.processes {
		r := p.run(process)
		spins := p.cpu == allSpin || (p.cpu == serversSpin && r.isServer())
		if spins || p.truth.active[i] {
			r.cpuSeconds += s.at.Sub(r.last).Seconds()
		}
		r.last = s.at
		command := cmp.Or(serverCommands[r.class], r.class)
		program, _, _ := strings.Cut(command, " ")
		c.Processes = append(c.Processes, fleet.Process{
			PID: r.pid, Start: 1, Type: "C", Program: program, Name: command, MemoryMiB: process.mib,
			CPUSeconds: fleet.Some(r.cpuSeconds), Age: s.at.Sub(r.first), Owner: owner(r.user),
		})
	}
	return c
}

func (p *player) run(process process) *run {
	if p.runs[process.run] == nil {
		r := &run{process: process, pid: 1000 + len(p.runs), first: p.Now(), last: p.Now()}
		p.runs[r.run], p.byPID[r.pid] = r, r
		if r.isPersons() {
			p.Join(r.user, "")
		}
	}
	return p.runs[process.run]
}

func owner(user string) fleet.Owner {
	switch user {
	case "sys":
		return fleet.Owner{Login: "root", System: true}
	case "?":
		return fleet.Owner{}
	}
	return fleet.Owner{Login: user}
}

func (p *player) score(i int, gpu *fleet.GPU) {
	s := p.trace.samples[i]
	if gpu.Vacant() {
		p.result.freeReadings++
		if s.usedMiB.Value > 1024 || slices.ContainsFunc(s.processes, process.isPersons) {
			p.result.falseFrees++
		}
	}
	if p.truth.quiet[i] {
		p.result.quiet++
		if gpu.State == fleet.Idle {
			p.result.seen++
		}
		awake := s.at.Hour() >= 8 && s.at.Hour() < 22
		for _, process := range s.processes {
			if awake && s.at.Sub(p.nudged[process.user]) >= 24*time.Hour && p.truth.quietFor[i] > time.Hour {
				p.result.askable[process.run] = true
			}
		}
	}
}

// wait keeps someone in line for a card for as long as it is in use.
func (p *player) wait(at place, gpu *fleet.GPU) {
	waiter := fmt.Sprintf("waiter-%s-%d", at.host, at.index)
	since, waits := p.waiters[at]
	// A place in line lasts only a few days, so it is renewed daily.
	if waits && (gpu.Vacant() || p.Now().Sub(since) > 24*time.Hour) {
		p.Say(waiter, "cancel all")
		delete(p.waiters, at)
		waits = false
	}
	if !waits && gpu.InUse() {
		p.Say(waiter, "notify "+gpu.ID())
		p.waiters[at] = p.Now()
	}
}

var killLine = regexp.MustCompile(`(?m)\bkill (\d[\d ]*)`)

// hear counts what a new message to an owner says.
func (p *player) hear(e message.Envelope, _ message.Ref) {
	if e.Replaces != "" || strings.HasPrefix(e.To.ID, "waiter-") {
		return
	}
	for _, line := range killLine.FindAllStringSubmatch(e.Message.Plain(), -1) {
		for _, word := range strings.Fields(line[1]) {
			pid, _ := strconv.Atoi(word)
			p.countKill(p.byPID[pid])
		}
	}
	for _, c := range p.justSent(e.To.ID).Cases {
		for _, subject := range c.Subjects {
			p.result.nudges[c.Kind]++
			p.nudged[e.To.ID] = p.Now()
			p.result.asked[p.byPID[subject.PID].run] = true
		}
	}
}

func (p *player) countKill(r *run) {
	p.result.kills++
	if r.isServer() {
		p.result.serverKills++
	}
	if p.truth.worksWithin(r.run, p.Now(), 24*time.Hour) {
		p.result.earlyKills++
	}
}

// justSent finds the record of the nudge that a login has just got, since a message doesn't name its kinds.
func (p *player) justSent(login string) nudge.Nudge {
	for _, row := range p.Stored() {
		var n nudge.Nudge
		if row.Kind == "nudge" {
			p.Must(json.Unmarshal(row.Body, &n))
		}
		if n.Sent.Equal(p.Now()) && slices.Contains(n.Logins, login) {
			return n
		}
	}
	return nudge.Nudge{}
}
