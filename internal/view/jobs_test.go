package view

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/selector"
)

// trainer has one job on all its cards.
func trainer(mark string, cards, load int, age time.Duration) *fleet.Host {
	h := &fleet.Host{Info: fleet.Info{Name: "wildfire"}}
	for i := range cards {
		rank := &fleet.Process{PID: 100 + i, Name: "python train.py", Family: "a", Age: age, Owner: fleet.Owner{Login: "bob"}}
		h.GPUs = append(h.GPUs, fleet.GPU{
			Card: fleet.Card{Index: i, Util: fleet.Some(load)}, Host: h.Name, Label: mark + strconv.Itoa(i),
			State: fleet.Busy, Uses: []fleet.ProcessUse{{Process: rank}},
		})
	}
	return h
}

func TestEveryShortNameSelectsJustItsGPUs(t *testing.T) {
	const cards = 8
	for _, mark := range []string{"", "#"} {
		hosts := []*fleet.Host{trainer(mark, cards, 90, 0)}
		for set := 1; set < 1<<cards; set++ {
			var gpus []*fleet.GPU
			for i := range cards {
				if set&(1<<i) != 0 {
					gpus = append(gpus, &hosts[0].GPUs[i])
				}
			}
			name := shortName(gpus)
			s, err := selector.Parse(name, hosts)
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			if got := s.List(hosts)[0].GPUs; !slices.Equal(got, gpus) || s.Need() != len(gpus) {
				t.Errorf("%s selects %d of %s", name, s.Need(), fleet.Name(got))
			}
		}
	}
}

func TestScriptsGetARowForEveryGPUWithTheLoadLast(t *testing.T) {
	q := Query{Hosts: []*fleet.Host{trainer("", 6, 90, time.Hour)}}
	lines := strings.Split(strings.TrimSpace(q.StatusForScripts().Plain()), "\n")
	want := "wildfire:5  GPU  busy  bob: python train.py (PID 105), up 1 h  90% load"
	if len(lines) != 7 || strings.TrimSpace(lines[6]) != want {
		t.Errorf("the status is %q", lines)
	}
	if rows := q.Listing().Rows; len(rows) != 1 || rows[0].ID != "wildfire:0–5" {
		t.Errorf("people get %+v", rows)
	}
}

func TestLoadAndAgeAreNoChangeOfStatus(t *testing.T) {
	steady := func(h *fleet.Host) string { return Query{Hosts: []*fleet.Host{h}}.Steady().StatusForScripts().Plain() }
	before, after := trainer("", 2, 90, time.Hour), trainer("", 2, 40, 2*time.Hour)
	if steady(before) != steady(after) {
		t.Errorf("%q became %q", steady(before), steady(after))
	}
	if !before.GPUs[0].Util.Known {
		t.Error("the host itself was changed")
	}
	after.GPUs[1].Uses[0].PID++
	if steady(before) == steady(after) {
		t.Error("a new process is no change")
	}
}
