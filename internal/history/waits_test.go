package history

import (
	"bytes"
	"os"
	"testing"
	"time"

	"gpubot/internal/wait"
)

func offered(person string, at time.Time, lasted time.Duration) wait.Record {
	return wait.Record{Person: person, Outcome: wait.Offered, Ended: at, Lasted: lasted}
}

func (l *lab) waitedFor(kind wait.Kind, person string, outcome wait.Outcome, lasted time.Duration) {
	l.Waited(wait.Record{Kind: kind, Person: person, Position: 2, Outcome: outcome, Ended: noon, Lasted: lasted})
}

func (l *lab) recentMinutes(kind wait.Kind, now time.Time) (minutes []float64) {
	for _, w := range l.RecentWaits(kind, now) {
		minutes = append(minutes, w.Lasted.Minutes())
	}
	return minutes
}

func TestTheLastTenWaitsOfAKindSurviveARestartForAFortnight(t *testing.T) {
	l, a100 := newLab(t, noon), wait.Kind{Selector: "a100"}
	for minutes := 11; minutes > 0; minutes-- {
		l.waitedFor(a100, "u1", wait.Offered, time.Duration(minutes)*time.Minute)
	}
	l.waitedFor(a100, "u1", wait.Expired, 99*time.Minute)
	l.waitedFor(a100, "u1", wait.Offered, time.Second)
	l.waitedFor(a100, "u1", wait.Dropped, time.Hour)
	l.waitedFor(wait.Kind{Selector: "a100", Unattended: true}, "u1", wait.Offered, time.Hour)

	want := []float64{9, 8, 7, 6, 5, 4, 3, 2, 1, 99}
	same(t, "at first", l.recentMinutes(a100, noon), want)
	l.restart(noon.Add(13 * day))
	same(t, "after a restart", l.recentMinutes(a100, noon.Add(13*day)), want)
	same(t, "after 15 days", l.recentMinutes(a100, noon.Add(15*day)), nil)
	same(t, "waits that ended in an offer", l.report("year", noon.Add(15*day)).Waits.Count, 13)
	same(t, "kinds left in memory", len(l.recent), 0)
}

func TestForgettingAPersonErasesWhatTheyWaitedFor(t *testing.T) {
	l, desktop := newLab(t, noon), wait.Kind{Selector: "zeldas-desktop"}
	l.waitedFor(desktop, "u1", wait.Cancelled, time.Hour)
	check(t, l.Flush(noon))
	l.waitedFor(desktop, "u1", wait.Offered, time.Hour) // not stored yet
	check(t, l.Forget("u1", nil))

	same(t, "recent waits", l.RecentWaits(desktop, noon), nil)
	same(t, "waits in the totals", l.report("year", noon).Waits.Count, 1)
	check(t, l.db.Close())
	if bytes.Contains(must(os.ReadFile(l.path)), []byte("zelda")) {
		t.Error("the file still holds the selector")
	}
}
