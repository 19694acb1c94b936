package history

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gpubot/internal/fleet"
	"gpubot/internal/store"
)

// noon is on a Wednesday.
var noon = time.Date(2026, 11, 18, 12, 0, 0, 0, time.UTC)

// must returns v, for calls that only a broken test can make fail.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateApprox(0, 1e-9), cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func zone(name string) *time.Location { return must(time.LoadLocation(name)) }

// lab is a recorder on a real state file.
type lab struct {
	*Recorder
	t    testing.TB
	path string
}

func newLab(t testing.TB, now time.Time) *lab {
	l := &lab{t: t, path: filepath.Join(t.TempDir(), "gpubot.db")}
	l.start(now)
	t.Cleanup(func() { l.db.Close() })
	return l
}

func (l *lab) start(now time.Time) {
	l.Recorder = must(Open(l.t.Context(), must(store.Open(l.t.Context(), l.path)), now.Location(), now))
}

func (l *lab) restart(now time.Time) {
	check(l.t, l.Flush(now))
	check(l.t, l.db.Close())
	l.start(now)
}

func inMemory(t testing.TB, now time.Time) *lab {
	db := must(store.OpenMemory(t.Context()))
	t.Cleanup(func() { db.Close() })
	return &lab{Recorder: must(Open(t.Context(), db, now.Location(), now)), t: t}
}

// see observes a host's GPUs for the span that ends at the given time.
func (l *lab) see(name string, at time.Time, span time.Duration, gpus ...fleet.GPU) {
	for i := range gpus {
		gpus[i].Key = fmt.Sprint("GPU-", i)
	}
	l.Observe(&fleet.Host{Info: fleet.Info{Name: name}, GPUs: gpus}, fleet.Sample{At: at, Span: span})
}

// report flushes first.
func (l *lab) report(period string, now time.Time) *Report {
	l.t.Helper()
	check(l.t, l.Flush(now))
	return must(l.Report(l.t.Context(), must(ParsePeriod(period, now))))
}

func t4(state fleet.State, logins ...string) fleet.GPU {
	g := fleet.GPU{Card: fleet.Card{Model: "Tesla T4", TotalMiB: fleet.Some(15109)}, State: state}
	for _, login := range logins {
		g.Uses = append(g.Uses, fleet.ProcessUse{Process: &fleet.Process{Owner: fleet.Owner{Login: login}}})
	}
	return g
}

func loaded(g fleet.GPU, percent int) fleet.GPU {
	g.Util = fleet.Some(percent)
	return g
}
