package history

import (
	"fmt"
	"testing"
	"time"

	"gpubot/internal/config"
	"gpubot/internal/fleet"
	"gpubot/internal/store"
)

// script plays a week of polls, a tenth of an hour apart, through the real verdict.
//
//	thunderlane:0  alice works Mon 9–17, then leaves it quiet until Tue 9
//	thunderlane:1  alice and bob share it Wed 10–20; it is down Fri 0–12
//	rarity:0       unreachable Tue 12–15; bob works Sat 22 – Sun 6, while the clocks change
//	node1          4 GPUs under Slurm; carol's job has two Thu 6–12
//	the bot        is stopped Thu 8–10
type script struct {
	monday time.Time
	states map[string]*fleet.HostState
}

const (
	mon, tue, wed, thu, fri, sat, sun = 0, 1, 2, 3, 4, 5, 6
	pollEvery                         = 6 * time.Minute
)

func (s *script) at(weekday, hour int) time.Time {
	year, month, d := s.monday.Date()
	return time.Date(year, month, d+weekday, hour, 0, 0, 0, s.monday.Location())
}

func (s *script) reports(now time.Time) []fleet.Report {
	during := func(fromDay, fromHour, toDay, toHour int) bool {
		return now.After(s.at(fromDay, fromHour)) && !now.After(s.at(toDay, toHour))
	}
	card := func(index int, model string, mib int) fleet.Card {
		return fleet.Card{
			Index: index, UUID: fmt.Sprint("GPU-", index), Model: model,
			TotalMiB: fleet.Some(mib), UsedMiB: fleet.Some(0), Util: fleet.Some(0), Listed: true,
		}
	}
	run := func(c *fleet.Card, pid int, login string, load int) {
		c.Util, c.UsedMiB = fleet.Some(load), fleet.Some(c.UsedMiB.Value+4000)
		c.Processes = append(c.Processes, fleet.Process{
			PID: pid, Type: "C", MemoryMiB: fleet.Some(4000), CPUSeconds: fleet.Some(1.0), Owner: fleet.Owner{Login: login},
		})
	}
	t0, t1, v100 := card(0, "Tesla T4", 15109), card(1, "Tesla T4", 15109), card(0, "Tesla V100-PCIE-16GB", 16160)
	node := &fleet.Node{Pools: []fleet.Pool{{Type: "p100", Total: 4}}}
	switch {
	case during(mon, 9, mon, 17):
		run(&t0, 1, "alice", 90)
	case during(mon, 17, tue, 9):
		run(&t0, 1, "alice", 0)
	case during(wed, 10, wed, 20):
		run(&t1, 2, "alice", 70)
		run(&t1, 3, "bob", 70)
	case during(thu, 6, thu, 12):
		node.Pools[0].Used, node.Jobs = 2, []fleet.Job{{ID: "7", Login: "carol", GPUs: 2}}
	case during(fri, 0, fri, 12):
		t1.Fault = "fell off the bus"
	case during(sat, 22, sun, 6):
		run(&v100, 4, "bob", 100)
	}
	rarity := fleet.Report{Host: "rarity", Machine: &fleet.Machine{Cards: []fleet.Card{v100}}}
	if during(tue, 12, tue, 15) {
		rarity = fleet.Report{Host: "rarity", Problem: &fleet.Problem{Cause: "the connection was refused"}}
	}
	return []fleet.Report{{Host: "thunderlane", Machine: &fleet.Machine{Cards: []fleet.Card{t0, t1}}}, rarity, {Host: "node1", Node: node}}
}

// play polls from one time to another, as a bot that has just started.
func (s *script) play(l *lab, from, to time.Time) {
	policy := config.Default().Policy()
	s.states = map[string]*fleet.HostState{
		"thunderlane": fleet.NewHostState("thunderlane"), "rarity": fleet.NewHostState("rarity"), "node1": fleet.NewHostState("node1"),
	}
	for now := from; !now.After(to); now = now.Add(pollEvery) {
		for _, report := range s.reports(now) {
			poll := &fleet.Poll{Source: fleet.Source{Kind: fleet.SSH, Name: report.Host}, At: now, Every: pollEvery}
			if report.Node != nil {
				poll.Source.Kind = fleet.Slurm
			}
			state := s.states[report.Host]
			sample := state.Apply(poll, report, &policy).Sample
			if report.Node != nil {
				sample = fleet.Sample{At: now, Span: min(pollEvery, now.Sub(from))}
			}
			if report.Problem == nil {
				l.Observe(state.Judge(fleet.Info{}, now, &policy), sample)
			}
		}
		if now.Sub(from)%(55*pollEvery) == 0 {
			check(l.t, l.Flush(now))
		}
	}
}

func TestAScriptedWeekEqualsTheHoursWorkedOutByHand(t *testing.T) {
	for name, c := range map[string]struct {
		monday time.Time
		// extra is what the change of the clocks adds to Sunday.
		extra float64
	}{
		"clocks go back":       {time.Date(2026, 10, 19, 0, 0, 0, 0, zone("Europe/London")), 1},
		"clocks go forward":    {time.Date(2026, 3, 2, 0, 0, 0, 0, zone("America/New_York")), -1},
		"by half an hour":      {time.Date(2026, 3, 30, 0, 0, 0, 0, zone("Australia/Lord_Howe")), 0.5},
		"hours unlike UTC's":   {time.Date(2026, 10, 26, 0, 0, 0, 0, zone("Asia/Kathmandu")), 0},
		"midnight is left out": {time.Date(2026, 8, 31, 0, 0, 0, 0, zone("America/Santiago")), -1},
	} {
		t.Run(name, func(t *testing.T) {
			s := &script{monday: c.monday}
			end := s.at(sun+1, 0)
			l := newLab(t, c.monday)
			s.play(l, c.monday, s.at(thu, 8))
			l.Waited(offered("u1", s.at(tue, 9), 10*time.Minute))
			l.restart(s.at(thu, 10))
			s.play(l, s.at(thu, 10), end)
			l.Waited(offered("u2", s.at(fri, 9), 3*time.Hour))
			l.Waited(offered("u1", end.Add(-time.Second), 30*time.Minute))
			l.Waited(offered("u1", end, 99*time.Hour)) // belongs to the next week

			watched := 168 + c.extra - 2
			// Of alice's 16 quiet hours, the poll after two is the first to find
			// the card idle, and it stands for the tenth of an hour before it.
			const idle = 16 - 2 + 0.1
			thunderlane := Hours{2*watched - 12, 8 + 16 + 10, idle, 0}
			rarity := Hours{watched - 3, 8 + c.extra, 0, 0}
			node := Hours{4 * watched, 2 * (6 - 2), 0, 0}
			verify := func(r *Report) {
				t.Helper()
				same(t, "total", r.Total, Hours{7*watched - 15, 50 + c.extra, idle, 0})
				same(t, "hosts", byName(r.Hosts), map[string]Hours{"thunderlane": thunderlane, "rarity": rarity, "node1": node})
				same(t, "models", byName(r.Models), map[string]Hours{"T4 16 GB": thunderlane, "V100 16 GB": rarity, "P100": node})
				same(t, "people", r.People, []Person{{"alice", 24 + 5, idle, 0}, {"bob", 5 + 8 + c.extra, 0, 0}, {"carol", 8, 0, 0}})
				same(t, "waits", r.Waits, Waits{3, fleet.Some(1800.0), fleet.Some(10800.0)})
				same(t, "days", r.Timeline, []Step{
					{s.at(mon, 0), Hours{7 * 24, 15, 5.1, 0}},
					{s.at(tue, 0), Hours{7*24 - 3, 9, 9, 0}},
					{s.at(wed, 0), Hours{7 * 24, 10, 0, 0}},
					{s.at(thu, 0), Hours{7 * 22, 8, 0, 0}},
					{s.at(fri, 0), Hours{7*24 - 12, 0, 0, 0}},
					{s.at(sat, 0), Hours{7 * 24, 2, 0, 0}},
					{s.at(sat, 0).Add(24 * time.Hour), Hours{7 * (24 + c.extra), 6 + c.extra, 0, 0}},
				})
			}
			verify(l.report("last week", end))
			sunday := l.report("yesterday", end)
			same(t, "Sunday's hours add up", sumSteps(sunday.Timeline), sunday.Total)

			// The same from a second reader, and once the hourly rows have gone.
			check(t, l.Flush(end.Add(30*day)))
			other := must(store.OpenReadOnly(t.Context(), l.path))
			defer other.Close()
			verify(must(Read(t.Context(), other, LastWeek(end))))
		})
	}
}

func byName(rows []Row) map[string]Hours {
	m := map[string]Hours{}
	for _, row := range rows {
		m[row.Name] = row.Hours
	}
	return m
}

func sumSteps(steps []Step) (sum Hours) {
	for _, s := range steps {
		sum = sum.plus(s.Hours)
	}
	return sum
}
