package engine_test

import (
	"testing"
	"time"

	"gpubot/internal/fleet"
)

func TestHostsAgeBetweenTwoReadsWithNoTick(t *testing.T) {
	l := newLab(t, []string{"a", "b"})
	l.probe("b", vacant)
	l.probe("a", vacant)
	fresh := l.Engine.Hosts()[1]
	for _, step := range []struct {
		at      time.Time
		overdue bool
		state   fleet.State
	}{
		{fresh.OverdueAt, false, fleet.Free},
		{fresh.OverdueAt.Add(1), true, fleet.Free},
		{fresh.Expires, true, fleet.Free},
		{fresh.Expires.Add(1), false, fleet.Unknown},
		{fresh.OverdueAt, false, fleet.Free}, // the clock is set back
	} {
		l.Advance(step.at.Sub(l.Engine.Now()))
		if h := l.Engine.Hosts()[1]; h.Overdue != step.overdue || h.GPUs[0].State != step.state {
			t.Errorf("after %v it is %s, and overdue is %v", step.at.Sub(fresh.At), h.GPUs[0].State, h.Overdue)
		}
	}
}
