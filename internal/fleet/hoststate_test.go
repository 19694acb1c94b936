package fleet_test

import (
	"slices"
	"testing"
	"time"

	"gpubot/internal/fleet"
)

func TestAnAnswerLastsThreeIntervalsPlusTheTimeout(t *testing.T) {
	r := newRig(t, t4(0), t4(0, python(7, "ada", 900)))
	snapshot := r.host()
	r.now = r.now.Add(3*pollEvery + pollTimeout)
	r.want("0:free 1:busy")
	r.now = r.now.Add(time.Nanosecond)
	r.want("0:unknown 1:unknown")
	wantVerdicts(t, snapshot.AsOf(r.now), "0:unknown 1:unknown")
	wantVerdicts(t, snapshot, "0:free 1:busy")
}

func TestAFailedPollKeepsWhatTheCardsAreAndNothingElse(t *testing.T) {
	r := newRig(t, t4(0, python(7, "ada", 900)))
	r.fail(pollEvery)
	g := r.gpu()
	if g.State != fleet.Unknown || g.Reason != "it refused" || g.Title() != "T4 16 GB" || g.UsedMiB.Known || g.Util.Known || len(g.Uses) > 0 {
		t.Errorf("GPU: %+v", g)
	}
	r.poll()
	r.want("0:busy")
}

func TestAStoredHostStateKnowsItsCardsButCallsNoneFree(t *testing.T) {
	r := newRig(t, t4(0))
	r.restart()
	r.want("0:unknown")
	if h := r.host(); !h.Pending || h.GPUs[0].Title() != "T4 16 GB" || h.GPUs[0].Key != "GPU-0" {
		t.Errorf("host: %+v", h)
	}
}

func TestAnyDoubtStartsTheTimeAGPUHasBeenFreeOver(t *testing.T) {
	once := func(edit func(*fleet.Card)) func(*rig) {
		return func(r *rig) {
			was := r.machine.Cards[0]
			edit(&r.machine.Cards[0])
			r.poll()
			r.machine.Cards[0] = was
		}
	}
	for name, doubt := range map[string]func(*rig){
		"a failed poll":    func(r *rig) { r.fail(pollEvery) },
		"a long silence":   func(r *rig) { r.now = r.now.Add(time.Hour) },
		"a clock set back": func(r *rig) { r.now = r.now.Add(-time.Hour) },
		"a restart":        (*rig).restart,
		"a busy sample":    once(func(c *fleet.Card) { c.UsedMiB = fleet.Some(900) }),
		"a blind sample":   once(func(c *fleet.Card) { c.UnreliableReason = "x" }),
		"a spell as MIG":   once(func(c *fleet.Card) { c.UUID, c.Slice = "MIG-a", &fleet.Slice{Parent: c.UUID} }),
	} {
		r := newRig(t, t4(0))
		r.run(time.Minute)
		if got := r.now.Sub(r.gpu().FreeSince); got != time.Minute {
			t.Fatalf("free for %v", got)
		}
		doubt(r)
		r.poll()
		if got := r.now.Sub(r.gpu().FreeSince); got != 0 {
			t.Errorf("after %s it has been free for %v", name, got)
		}
	}
}

func TestACardThatLeavesTheListIsDownUntilItIsExplained(t *testing.T) {
	for want, explain := range map[string]func(m *fleet.Machine, lost fleet.Card){
		"0:free 1:free": func(m *fleet.Machine, lost fleet.Card) { m.Cards = append(m.Cards, lost) },
		"0:free":        func(m *fleet.Machine, _ fleet.Card) { m.Boot = "second" },
		"0:free 1:busy": func(m *fleet.Machine, replacement fleet.Card) {
			replacement.UUID, replacement.UsedMiB = "GPU-new", fleet.Some(900)
			m.Cards = append(m.Cards, replacement)
		},
	} {
		r := newRig(t, t4(0), t4(0))
		lost := r.machine.Cards[1]
		r.machine.Cards = r.machine.Cards[:1]
		r.poll()
		r.restart()
		r.poll()
		r.want("0:free 1:down")
		explain(&r.machine, lost)
		r.poll()
		r.want(want)
	}
}

func TestACardKeepsItsKeyWhenItsIndexShifts(t *testing.T) {
	r := newRig(t, t4(0), t4(900))
	r.machine.Cards = slices.Delete(r.machine.Cards, 0, 1)
	r.machine.Cards[0].Index = 0
	r.poll()
	h := r.host()
	if moved, lost := h.GPU("GPU-1"), h.GPU("GPU-0"); moved.ID() != "host:0" || moved.State != fleet.Busy || lost.State != fleet.Down || lost.Label == "0" {
		t.Errorf("GPUs: %+v", h.GPUs)
	}
}

func TestMetricsAnswerForAFailedProbeAndInheritNothing(t *testing.T) {
	r := newRig(t, t4(0), t4(0))
	metrics := fleet.Report{Machine: &fleet.Machine{Cards: []fleet.Card{edited(t4(900), func(c *fleet.Card) { c.UUID = "GPU-0" })}}}
	r.machine.Cards = r.machine.Cards[:1]
	r.poll()
	r.report(fleet.Prometheus, pollEvery, metrics)
	r.want("0:free 1:down")
	r.fail(pollEvery)
	r.want("0:busy")

	if !r.state.Drop(fleet.Source{Kind: fleet.SSH}) {
		t.Fatal("no source is left")
	}
	r.report(fleet.Prometheus, pollEvery, metrics)
	r.want("0:busy")
	if r.state.Drop(fleet.Source{Kind: fleet.Prometheus}) {
		t.Error("a source is left")
	}
}

func TestASampleNeverStandsForTimeThatNobodyWatched(t *testing.T) {
	for name, c := range map[string]struct {
		before func(*rig)
		want   time.Duration
	}{
		"on time":       {func(*rig) {}, pollEvery},
		"a little late": {func(r *rig) { r.now = r.now.Add(time.Second) }, pollEvery + time.Second},
		"one failed":    {func(r *rig) { r.fail(pollEvery) }, pollEvery},
		"backed off":    {func(r *rig) { r.fail(10 * time.Minute); r.now = r.now.Add(10 * time.Minute) }, pollEvery},
		"a clock jump":  {func(r *rig) { r.now = r.now.Add(time.Hour) }, pollEvery},
		"a clock back":  {func(r *rig) { r.now = r.now.Add(-time.Hour) }, 0},
	} {
		r := newRig(t, t4(0))
		c.before(r)
		if got := r.poll().Sample.Span; got != c.want {
			t.Errorf("%s: the sample stands for %v, want %v", name, got, c.want)
		}
	}
}
