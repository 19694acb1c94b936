package history

import (
	"bytes"
	"context"
	"database/sql"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/record"
)

func TestOnlyObservedTimeOnWorkingGPUsIsCounted(t *testing.T) {
	l := inMemory(t, noon)
	l.see("a", noon, time.Hour, t4(fleet.Free), t4(fleet.Held), t4(fleet.Busy, "alice"), t4(fleet.Idle, "bob"), t4(fleet.Down, "carol"), t4(fleet.Unknown))
	l.see("a", noon.Add(3*time.Hour), 0, t4(fleet.Busy, "alice"))
	probed := &fleet.Host{Info: fleet.Info{Name: "vm"}, Source: fleet.Source{Kind: fleet.SSH}, GPUs: []fleet.GPU{t4(fleet.Busy, "alice")}}
	l.Observe(probed, fleet.Sample{At: noon, Span: time.Hour}) // the cloud's report, not the probe's

	r := l.report("today", noon.Add(4*time.Hour))
	same(t, "total", r.Total, Hours{4, 2, 1, 0})
	same(t, "people", r.People, []Person{{"alice", 1, 0, 0}, {"bob", 1, 1, 0}})
}

func TestASharedCardIsSplitEvenlyAndAGuessIsNobody(t *testing.T) {
	guess, desktop := t4(fleet.Busy, "carol", "dave"), t4(fleet.Busy, "carol", "gdm")
	guess.Uses[1].Owner.Guess, desktop.Uses[1].Background = true, true
	l := inMemory(t, noon)
	l.see("a", noon, 6*time.Hour, t4(fleet.Idle, "alice", "alice", "bob", "carol"), guess, desktop, t4(fleet.Busy))
	same(t, "people", l.report("today", noon).People, []Person{{"carol", 2 + 3 + 6, 2, 0}, {"", 3 + 6, 0, 0}, {"alice", 2, 2, 0}, {"bob", 2, 2, 0}})
}

func TestAScheduledHostCountsAllocationsAndTakesIdlenessFromItsCards(t *testing.T) {
	job := func(login string) fleet.GPU {
		g := t4(fleet.Busy)
		g.Job = &fleet.Job{Login: login}
		return g
	}
	card := loaded(t4(fleet.Idle, "bob"), 1)
	card.Key = "GPU-card"
	unallocated := t4(fleet.Busy)
	unallocated.Unallocated = true
	l := inMemory(t, noon)
	l.Observe(&fleet.Host{
		Info: fleet.Info{Name: "node"}, Node: &fleet.Node{Full: "no free CPU", Pools: []fleet.Pool{{Total: 4, Used: 3}}},
		GPUs:  []fleet.GPU{job("alice"), job("bob"), job("bob"), unallocated},
		Cards: []fleet.GPU{card, t4(fleet.Idle, "stray"), t4(fleet.Busy, "alice")},
	}, fleet.Sample{At: noon, Span: time.Hour})

	r := l.report("today", noon)
	same(t, "total", r.Total, Hours{4, 3, 1, 0})
	same(t, "people", r.People, []Person{{"bob", 2, 1, 0}, {"alice", 1, 0, 0}})
	same(t, "the card's load", l.Sparkline("node", "GPU-card", noon)[DayHours-2].Load, fleet.Some(1.0))
}

func TestTimeIsCountedOnceAcrossSourcesAndRestarts(t *testing.T) {
	l := newLab(t, noon)
	l.see("a", noon, 6*time.Minute, t4(fleet.Free))
	l.see("a", noon.Add(-time.Minute), 3*time.Minute, t4(fleet.Free)) // a slower poll that began earlier
	l.see("a", noon.Add(3*time.Minute), 6*time.Minute, t4(fleet.Free))
	l.restart(noon.Add(4 * time.Minute))
	l.see("a", noon.Add(6*time.Minute), 6*time.Minute, t4(fleet.Free))
	same(t, "total", l.report("today", noon.Add(time.Hour)).Total, Hours{Available: 0.2})
}

func TestRecordingGoesOnAfterTheClockIsSetBack(t *testing.T) {
	l := inMemory(t, noon)
	l.see("a", noon.Add(400*day), time.Hour, t4(fleet.Free))
	l.see("a", noon, time.Hour, t4(fleet.Free))
	same(t, "total", l.report("today", noon).Total, Hours{Available: 1})
	same(t, "graph", l.Sparkline("a", "GPU-0", noon)[DayHours-2], Point{Available: time.Hour})
}

func TestPastDaysSurviveAChangeOfTimeZone(t *testing.T) {
	l := inMemory(t, noon)
	l.see("a", noon.Add(11*time.Hour), time.Hour, t4(fleet.Free))
	tokyo := zone("Asia/Tokyo")
	l.SetZone(tokyo)
	l.see("a", noon.Add(12*time.Hour), time.Hour, t4(fleet.Busy))
	now := noon.Add(day).In(tokyo)
	same(t, "before", l.report("2026-11-18", now).Total, Hours{1, 0, 0, 0})
	same(t, "after", l.report("2026-11-19", now).Total, Hours{1, 1, 0, 0})
}

func TestGraphsShowGapsAndOutliveARestart(t *testing.T) {
	now := noon.Add(30 * time.Minute)
	l := newLab(t, now)
	l.see("a", noon.Add(-3*day), time.Hour, loaded(t4(fleet.Busy), 50))
	l.see("a", noon.Add(-45*time.Minute), 15*time.Minute, loaded(t4(fleet.Busy), 100))
	l.see("a", noon.Add(15*time.Minute), time.Hour, loaded(t4(fleet.Idle), 0))
	l.restart(now)
	l.see("a", now, 15*time.Minute, t4(fleet.Free))

	var want [WeekHours]Point
	want[WeekHours-2-72] = Point{time.Hour, time.Hour, 0, fleet.Some(50.0)}
	want[WeekHours-2] = Point{time.Hour, time.Hour, 45 * time.Minute, fleet.Some(25.0)}
	want[WeekHours-1] = Point{30 * time.Minute, 15 * time.Minute, 15 * time.Minute, fleet.Some(0.0)}
	same(t, "week", must(l.Week(t.Context(), "a", now)), Week{noon.Add(-167 * time.Hour), map[string][]Point{"GPU-0": want[:]}})
	same(t, "another host's week", must(l.Week(t.Context(), "b", now)).GPUs, nil)

	check(t, l.db.Close()) // a sparkline needs no SQL
	same(t, "day", l.Sparkline("a", "GPU-0", now), [DayHours]Point(want[WeekHours-DayHours:]))
	same(t, "a day later", l.Sparkline("a", "GPU-0", now.Add(day)), [DayHours]Point{})
}

// exec runs SQL on the lab's file, as another program.
func (l *lab) exec(statement string, into ...any) {
	db := must(sql.Open("sqlite", l.path))
	defer db.Close()
	if len(into) > 0 {
		check(l.t, db.QueryRow(statement).Scan(into...))
	} else {
		must(db.Exec(statement))
	}
}

// refuse makes the file reject some new rows, until the returned function is called.
func (l *lab) refuse(table, when string) (mend func()) {
	l.exec("CREATE TRIGGER refuse BEFORE INSERT ON " + table + " WHEN " + when + " BEGIN SELECT raise(FAIL, 'refused'); END")
	return func() { l.exec("DROP TRIGGER refuse") }
}

func TestHoursAreKeptForTwoWeeksAndDaysForGood(t *testing.T) {
	l := newLab(t, noon)
	for i := range 200 {
		l.see(fmt.Sprint("host", i), noon, time.Hour, t4(fleet.Busy, "alice"))
	}
	same(t, "by the hour", l.report("336h", noon.Add(334*time.Hour)).Total.Used, 200)
	same(t, "by the day", l.report("2026-11-18", noon.Add(15*day)).Total.Used, 200)
	var hourly int
	l.exec("SELECT (SELECT count(*) FROM usage WHERE grain = 'hour') + (SELECT count(*) FROM host_hours)", &hourly)
	same(t, "hourly rows", hourly, 0)
	same(t, "hosts in memory", len(l.hosts), 0)
}

func TestAFlushThatFailsPartOfTheWayLosesAndRepeatsNothing(t *testing.T) {
	for table, when := range map[string]string{
		"usage": "new.name = 'host9' AND new.grain = 'month'", "waits": "new.ms = 199000", "host_hours": "new.host = 'host9'",
	} {
		t.Run(table, func(t *testing.T) {
			l := newLab(t, noon)
			mend := l.refuse(table, when)
			for _, now := range []time.Time{noon.Add(-30 * time.Minute), noon} {
				for i := range 200 {
					l.see(fmt.Sprint("host", i), now, 30*time.Minute, t4(fleet.Busy, "alice"))
					l.Waited(offered("u1", now, time.Duration(i)*time.Second))
				}
				if l.Flush(now) == nil {
					t.Fatal("the flush hid its failure")
				}
			}
			mend()
			l.restart(noon)
			same(t, "graph", l.Sparkline("host9", "GPU-0", noon)[DayHours-2].Used, time.Hour)
			verify := func(period string, now time.Time) {
				r := l.report(period, now)
				same(t, period, []float64{r.Total.Used, sumRows(r.Hosts).Used, r.People[0].Used, float64(r.Waits.Count)}, []float64{200, 200, 200, 400})
			}
			verify("3h", noon)
			verify("today", noon)
			verify("november", noon.Add(20*day))
		})
	}
}

func sumRows(rows []Row) (sum Hours) {
	for _, row := range rows {
		sum = sum.plus(row.Hours)
	}
	return sum
}

func TestTheBacklogStopsGrowingWhileFlushesFail(t *testing.T) {
	l := newLab(t, noon)
	mend := l.refuse("usage", "true")
	now, sizes := noon, map[int]int{}
	for n := 1; n <= 500; n++ {
		now = now.Add(day)
		l.see("a", now, 6*time.Hour, t4(fleet.Busy, "alice"))
		l.Waited(offered("u1", now, time.Minute))
		if n%20 == 0 && l.Flush(now) == nil {
			t.Fatal("the flush hid its failure")
		}
		sizes[n] = len(l.unsaved.usage) + len(l.unsaved.hours) + len(l.unsaved.waits)
	}
	same(t, "the backlog's size", sizes[500], sizes[400])
	mend()
	r := l.report("year", now)
	same(t, "a year's hours", r.Total.Used, 365*6)
	same(t, "a year's waits", r.Waits.Count, 365)
}

func TestForgettingAPersonKeepsTheTotals(t *testing.T) {
	l := newLab(t, noon)
	use := func(at time.Time) {
		l.see("a", at, 2*time.Hour, t4(fleet.Idle, "zelda"), t4(fleet.Busy, "zelda2", "bob"), t4(fleet.Busy))
		l.Waited(offered("slack:UZELDA", at, time.Hour))
		l.Waited(offered("slack:UBOB", at, time.Minute))
	}
	use(noon.Add(-100 * day))
	use(noon.Add(-day))
	check(t, l.Flush(noon))
	use(noon) // not stored yet
	check(t, l.Forget("slack:UZELDA", []string{"zelda", "zelda2", "zelda", ""}))

	r := l.report("year", noon)
	same(t, "total", r.Total, Hours{18, 18, 6, 0})
	same(t, "people", r.People, []Person{{"", 15, 6, 0}, {"bob", 3, 0, 0}})
	same(t, "waits", []int{r.Waits.Count, r.WithWaitsOf("slack:UZELDA").OwnWaits.Count, r.WithWaitsOf("slack:UBOB").OwnWaits.Count}, []int{6, 0, 3})
	check(t, l.db.Close())
	if bytes.Contains(bytes.ToLower(must(os.ReadFile(l.path))), []byte("zelda")) {
		t.Error("the file still holds the name")
	}
}

func TestEverythingMayRunAtOnce(t *testing.T) {
	for name, open := range map[string]func(testing.TB, time.Time) *lab{"file": newLab, "memory": inMemory} {
		t.Run(name, func(t *testing.T) {
			l, today := open(t, noon), must(ParsePeriod("today", noon))
			var wg sync.WaitGroup
			for _, step := range []func(i int) error{
				func(i int) error {
					l.see("a", noon.Add(time.Duration(i)*3*time.Minute), 3*time.Minute, t4(fleet.Busy, "alice"))
					l.Waited(offered("u1", noon, time.Minute))
					l.Sparkline("a", "GPU-0", noon)
					return l.db.Save([]record.Row{{Kind: "k", Key: "1", Body: []byte("1")}})
				},
				func(int) error { return l.Flush(noon) },
				func(int) error { return l.Forget("u1", []string{"alice"}) },
				func(int) error { _, err := l.Report(t.Context(), today); return err },
				func(int) error { _, err := l.Week(t.Context(), "a", noon); return err },
				func(int) error { // a reader who gives up must not take the data along
					ctx, cancel := context.WithCancel(t.Context())
					go cancel()
					_, _ = l.Report(ctx, today)
					return nil
				},
			} {
				wg.Go(func() {
					for i := range 20 {
						if err := step(i); err != nil {
							t.Error(err)
						}
					}
				})
			}
			wg.Wait()
			r := l.report("today", noon)
			same(t, "hours and waits", []float64{r.Total.Used, float64(r.Waits.Count)}, []float64{1, 20})
		})
	}
}
