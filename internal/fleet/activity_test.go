package fleet_test

import (
	"math"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gpubot/internal/fleet"
)

const idleAfter = 2 * time.Hour

func notebook(t *testing.T) *rig { return newRig(t, t4(0, python(7, "ada", 12000))) }

// wantIdleIn checks that the first GPU turns idle after exactly d more.
func (r *rig) wantIdleIn(d time.Duration) {
	r.t.Helper()
	r.run(d - pollEvery)
	before := r.gpu().State
	r.poll()
	if after := r.gpu().State; before != fleet.Busy || after != fleet.Idle {
		r.t.Fatalf("it was %s, and then %s", before, after)
	}
}

func TestEachSignOfLifeStartsTheIdleTimeOver(t *testing.T) {
	for name, act := range map[string]func(*fleet.Card, *fleet.Process){
		"GPU load":         func(c *fleet.Card, _ *fleet.Process) { c.Util = fleet.Some(3) },
		"encoder load":     func(c *fleet.Card, _ *fleet.Process) { c.Encoder = fleet.Some(3) },
		"decoder load":     func(c *fleet.Card, _ *fleet.Process) { c.Decoder = fleet.Some(3) },
		"more memory":      func(_ *fleet.Card, p *fleet.Process) { p.MemoryMiB.Value += 20 },
		"less memory":      func(_ *fleet.Card, p *fleet.Process) { p.MemoryMiB.Value -= 20 },
		"a short cell":     func(_ *fleet.Card, p *fleet.Process) { p.CPUSeconds.Value += 2 },
		"a worker leaving": func(_ *fleet.Card, p *fleet.Process) { p.CPUSeconds.Value -= 50 },
	} {
		t.Run(name, func(t *testing.T) {
			r := notebook(t)
			r.wantIdleIn(idleAfter)
			card := &r.machine.Cards[0]
			act(card, r.process())
			if !r.poll().Urgent {
				t.Error("a crash could forget that it woke")
			}
			card.Util, card.Encoder, card.Decoder = fleet.Some(0), fleet.Some(0), fleet.Some(0)
			r.wantIdleIn(idleAfter)
		})
	}
}

func TestNoiseIsNotActivity(t *testing.T) {
	r := notebook(t)
	r.machine.Cards[0].Util = fleet.Some(2)
	heartbeat := func(n int) {
		r.process().MemoryMiB.Value += 4 - n%2*8
		r.process().CPUSeconds.Value += 0.4
	}
	r.run(idleAfter+5*time.Minute, heartbeat)
	r.want("0:idle")
	r.process().CPUSeconds.Value += 2
	r.run(pollEvery, heartbeat)
	r.want("0:busy")
}

func TestRegularChoresAreNotActivity(t *testing.T) {
	r := notebook(t)
	r.run(idleAfter+10*time.Minute, func(n int) { r.process().CPUSeconds.Value += float64(n%4/3) * 0.15 })
	r.want("0:idle")
}

func TestSlowWorkIsNeverIdle(t *testing.T) {
	for name, work := range map[string]func(p *fleet.Process, n int){
		"on the CPU alone":                  func(p *fleet.Process, _ int) { p.CPUSeconds.Value += 15 },
		"a twentieth of a CPU":              func(p *fleet.Process, _ int) { p.CPUSeconds.Value += 0.75 },
		"a cell an hour":                    func(p *fleet.Process, n int) { p.CPUSeconds.Value += float64(n % 240 / 239 * 2) },
		"a small request every ten minutes": func(p *fleet.Process, n int) { p.CPUSeconds.Value += 0.02 + float64(n%40/39)*0.08 },
		"creeping memory":                   func(p *fleet.Process, _ int) { p.MemoryMiB.Value++ },
	} {
		r := notebook(t)
		r.run(3*idleAfter, func(n int) {
			if r.gpu().State != fleet.Busy {
				t.Fatalf("%s: idle at poll %d", name, n)
			}
			work(r.process(), n)
		})
	}
}

func TestAnUnknownValueIsNeverZero(t *testing.T) {
	for name, hide := range map[string]func(*fleet.Card){
		"load":     func(c *fleet.Card) { c.Util = fleet.Maybe[int]{} },
		"CPU time": func(c *fleet.Card) { c.Processes[0].CPUSeconds = fleet.Maybe[float64]{} },
		"memory":   func(c *fleet.Card) { c.Processes[0].MemoryMiB = fleet.Maybe[int]{} },
	} {
		r := notebook(t)
		hide(&r.machine.Cards[0])
		r.run(2 * idleAfter)
		if g := r.gpu(); g.State != fleet.Busy || g.IdleFor() != 0 {
			t.Errorf("without its %s it is %s, and quiet for %v", name, g.State, g.IdleFor())
		}
	}
}

func TestAWindowNeedsFourFifthsOfItsSamples(t *testing.T) {
	for _, c := range []struct {
		missed, of int
		want       string
	}{{1, 10, "0:idle"}, {1, 6, "0:idle"}, {1, 4, "0:busy"}, {96, 480, "0:idle"}, {97, 480, "0:busy"}} {
		r := notebook(t)
		for n := range 3 * 480 {
			if n%c.of < c.missed {
				r.fail(pollEvery)
			} else {
				r.poll()
			}
		}
		r.want(c.want)
		if gaps := len(r.state.Activity.Procs[7].Idle.Gaps); gaps > 64 {
			t.Errorf("%d gaps are kept", gaps)
		}
	}
}

func TestAJumpOfTheClockIsNotIdleTime(t *testing.T) {
	for jump, wait := range map[time.Duration]time.Duration{24 * time.Hour: idleAfter * 4 / 5, -24 * time.Hour: idleAfter + pollEvery} {
		r := notebook(t)
		r.run(time.Hour)
		r.now = r.now.Add(jump)
		r.wantIdleIn(wait)
	}
}

func TestAProcessIsItsBootPIDAndStartTime(t *testing.T) {
	for name, change := range map[string]func(*rig){
		"a reused PID": func(r *rig) { r.process().Start++ },
		"a reboot":     func(r *rig) { r.machine.Boot = "second" },
	} {
		t.Run(name, func(t *testing.T) {
			r := notebook(t)
			r.run(idleAfter)
			key := r.gpu().Uses[0].Key
			change(r)
			r.poll()
			if r.gpu().Uses[0].Key == key {
				t.Error("the key is the old one")
			}
			r.wantIdleIn(idleAfter)
		})
	}
}

func TestAGPUIsIdleOnlyIfAllItsWorkIsIdleEverywhere(t *testing.T) {
	spread, alone, worker := python(7, "ada", 900), python(8, "bo", 900), python(9, "cy", 900)
	r := newRig(t, t4(0, spread), t4(0, spread), t4(0, alone), t4(0, worker, alone), t4(5000, alone))
	r.machine.Cards[1].Util = fleet.Some(90)
	r.run(idleAfter, func(int) { r.machine.Cards[3].Processes[0].CPUSeconds.Value += 15 })
	r.want("0:busy 1:busy 2:idle 3:busy 4:busy") // Something unlisted is on the last.
}

func TestTimersSurviveARestart(t *testing.T) {
	r := notebook(t)
	r.run(time.Hour, func(n int) {
		if n%50 == 49 {
			r.now = r.now.Add(pollEvery)
		}
	})
	before := r.state.Activity
	r.restart()
	// The averages of the latest samples are no timers, and start again.
	averages := cmp.Options{cmpopts.IgnoreFields(fleet.ProcessActivity{}, "cores"), cmpopts.IgnoreFields(fleet.Holding{}, "load")}
	if diff := cmp.Diff(before, r.state.Activity, averages, cmp.AllowUnexported(fleet.ProcessActivity{}, fleet.Holding{})); diff != "" {
		t.Fatal(diff)
	}
	r.wantIdleIn(time.Hour - 4*pollEvery)

	r.restart()
	r.now = r.now.Add(5 * time.Minute)
	r.process().CPUSeconds.Value += 2 // A cell ran while the bot was away.
	r.poll()
	r.want("0:busy")
}

func TestAHogsEvidenceIsItsShareAndTheMeanLoad(t *testing.T) {
	const window = 6 * time.Hour
	r := notebook(t)
	start, card := r.now, &r.machine.Cards[0]
	load := &r.state.Activity.Cards["GPU-0"].Load
	r.run(window / 2)
	if mean := load.Mean(r.now, window); mean.Known {
		t.Errorf("half a window gave %v", mean)
	}
	card.Util = fleet.Some(100)
	r.run(window / 2)
	if mean := load.Mean(r.now, window); math.Abs(mean.Value-50) > 0.01 {
		t.Errorf("the mean is %v", mean)
	}
	card.Util = fleet.Maybe[int]{}
	r.run(window / 4)
	card.Util = fleet.Some(0)
	r.poll()
	if mean := load.Mean(r.now, window); mean.Known {
		t.Errorf("three quarters of a window gave %v", mean)
	}
	if line, _ := load.Sparkline(); line != "▁▁▁██████···▁" {
		t.Errorf("the sparkline is %s", line)
	}

	holding := r.state.Activity.Procs[7].Holdings["GPU-0"]
	if !holding.MostSince.Equal(start) {
		t.Errorf("it has held most of the card since %v", holding.MostSince)
	}
	r.process().MemoryMiB.Value = 15109 * 3 / 4
	if r.poll(); !holding.MostSince.IsZero() {
		t.Error("under three quarters counts as most")
	}
}

func TestLightWorkShowsBetweenQuickPolls(t *testing.T) {
	const every = 500 * time.Millisecond
	for cores, want := range map[float64]fleet.State{0.02: fleet.Idle, 0.05: fleet.Busy} {
		r := notebook(t)
		r.policy.IdleAfter = time.Minute
		for range 2 * time.Minute / every {
			r.now = r.now.Add(every)
			r.process().CPUSeconds.Value += cores * every.Seconds()
			r.report(fleet.SSH, every, fleet.Report{Machine: new(r.machine)})
		}
		if got := r.gpu().State; got != want {
			t.Errorf("at %v of a core it is %s", cores, got)
		}
	}
}
