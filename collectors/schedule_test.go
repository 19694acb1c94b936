package collectors

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"gpubot/internal/fleet"
)

const every, timeout = 15 * time.Second, 45 * time.Second

type collectorFunc func(context.Context) ([]fleet.Report, error)

func (f collectorFunc) Collect(ctx context.Context) ([]fleet.Report, error) { return f(ctx) }

func taking(d time.Duration) collectorFunc {
	return func(ctx context.Context) ([]fleet.Report, error) {
		select {
		case <-time.After(d):
			return []fleet.Report{{}}, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

type rig struct {
	*Schedule
	t *testing.T
	// jump is how far the clock has been set.
	jump atomic.Int64

	mu    sync.Mutex
	polls map[string][]*fleet.Poll
}

func withSchedule(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, polls: map[string][]*fleet.Poll{}}
		clock := Clock{Speed: 1, Now: func() time.Time { return time.Now().Add(time.Duration(r.jump.Load())) }}
		var err error
		if r.Schedule, err = NewSchedule(clock, func(p *fleet.Poll) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.polls[p.Source.Name] = append(r.polls[p.Source.Name], p)
		}); err != nil {
			t.Fatal(err)
		}
		defer r.Close()
		test(t, r)
	})
}

func source(name string) fleet.Source { return fleet.Source{Kind: fleet.SSH, Name: name} }

func (r *rig) set(name string, c collectorFunc) {
	if err := r.Set(Target{Source: source(name), Collector: c, Every: every, Timeout: timeout}); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) of(name string) []*fleet.Poll {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.polls[name])
}

// wantGaps checks the time between the starts of polls, from the second poll on.
func (r *rig) wantGaps(name string, want time.Duration) {
	r.t.Helper()
	polls := r.of(name)
	if len(polls) < 3 {
		r.t.Fatalf("%s was polled %d times", name, len(polls))
	}
	for i := 2; i < len(polls); i++ {
		if gap := polls[i].At.Sub(polls[i-1].At); gap != want || polls[i].Gap() != want {
			r.t.Fatalf("%s was polled after %v, and said %v; want %v", name, gap, polls[i].Gap(), want)
		}
	}
}

type backOff struct{ error }

func (backOff) Backoff() time.Duration { return 5 * time.Minute }

func TestEachSourceKeepsItsOwnPaceAndRestsAfterASlowPoll(t *testing.T) {
	withSchedule(t, func(t *testing.T, r *rig) {
		for i := range 50 {
			r.set(fmt.Sprint("hung", i), taking(time.Hour))
		}
		r.set("good", taking(time.Second))
		r.set("slow", taking(10*time.Second))
		r.set("refusing", func(context.Context) ([]fleet.Report, error) { return nil, backOff{context.Canceled} })
		r.set("buggy", func(context.Context) ([]fleet.Report, error) { panic("oops") })
		time.Sleep(20 * time.Minute)
		for name, gap := range map[string]time.Duration{
			"good": every, "slow": 10*time.Second + every, "hung0": timeout + every, "refusing": 5 * time.Minute, "buggy": every,
		} {
			r.wantGaps(name, gap)
		}
		if p := r.of("buggy")[0].Problem; p == nil || !strings.Contains(p.Cause, "oops") {
			t.Errorf("a panic gave the problem %v", p)
		}
	})
}

func TestPollsStartAtOnceAndThenSpreadOverTheInterval(t *testing.T) {
	withSchedule(t, func(t *testing.T, r *rig) {
		const hosts = 600
		began := time.Now()
		for i := range hosts {
			r.set(fmt.Sprintf("node%04d", i), taking(time.Second))
		}
		time.Sleep(time.Minute)
		perSecond := map[int64]int{}
		for i := range hosts {
			polls := r.of(fmt.Sprintf("node%04d", i))
			if !polls[0].At.Equal(began) {
				t.Fatalf("the first poll came after %v", polls[0].At.Sub(began))
			}
			second := polls[2].At.Unix() % 15
			if perSecond[second]++; perSecond[second] > 2*hosts/15 {
				t.Fatalf("the polls bunch up: %v", perSecond)
			}
		}
	})
}

func TestAnExtraPollComesOnTimeAndOnce(t *testing.T) {
	withSchedule(t, func(t *testing.T, r *rig) {
		r.set("a", taking(time.Second))
		// Whatever its place between two ticks.
		for wait := 20 * time.Second; wait < 35*time.Second; wait += 700 * time.Millisecond {
			before, at := len(r.of("a")), time.Now().Add(wait)
			for range 100 {
				r.PollAt(source("a"), at)
			}
			time.Sleep(time.Minute)
			polls := r.of("a")[before:]
			if !slices.ContainsFunc(polls, func(p *fleet.Poll) bool { return p.At.Equal(at) }) || len(polls) > 6 {
				t.Fatalf("none of %d polls came after %v", len(polls), wait)
			}
		}
	})
}

func TestExtraPollsDoNotCutTheRestShort(t *testing.T) {
	withSchedule(t, func(t *testing.T, r *rig) {
		r.set("a", taking(time.Second))
		for range 400 {
			r.PollAt(source("a"), time.Now())
			time.Sleep(100 * time.Millisecond)
		}
		if n := len(r.of("a")); n != 10 {
			t.Errorf("%d polls of 1 s in 40 s", n)
		}
	})
}

func TestPollNowCutsShortOnlyTheRestAfterAQuickGoodPoll(t *testing.T) {
	withSchedule(t, func(t *testing.T, r *rig) {
		r.set("quick", taking(time.Second))
		r.set("slow", taking(4*time.Second))
		r.set("refusing", func(context.Context) ([]fleet.Report, error) { return nil, backOff{context.Canceled} })
		time.Sleep(500 * time.Millisecond)
		for name := range strings.FieldsSeq("quick slow refusing") {
			r.PollNow(source(name))
		}
		time.Sleep(10 * time.Second)
		quick, others := r.of("quick"), len(r.of("slow"))+len(r.of("refusing"))
		if len(quick) < 2 || quick[1].At.Sub(quick[0].At) != time.Second || others != 2 {
			t.Errorf("the quick source had %d polls, and the others %d", len(quick), others)
		}
	})
}

func TestSettingTheClockStopsNoPolls(t *testing.T) {
	withSchedule(t, func(t *testing.T, r *rig) {
		r.set("a", taking(time.Second))
		for _, jump := range []time.Duration{24 * time.Hour, -24 * time.Hour} {
			r.PollAt(source("a"), r.clock.Now().Add(time.Second))
			r.jump.Store(int64(jump))
			before := len(r.of("a"))
			time.Sleep(10 * every)
			if n := len(r.of("a")) - before; n < 9 || n > 11 {
				t.Errorf("%d polls in 10 intervals, after a jump to %v", n, jump)
			}
		}
	})
}

func TestASourceThatIsReplacedOrRemovedHasNoTwoPollsAtOnce(t *testing.T) {
	for name, remove := range map[string]bool{"replaced": false, "removed and added": true} {
		t.Run(name, func(t *testing.T) {
			withSchedule(t, func(t *testing.T, r *rig) {
				var running atomic.Int32
				stubborn := func(context.Context) ([]fleet.Report, error) {
					defer running.Add(-1)
					if running.Add(1) > 1 {
						t.Error("two polls overlap")
					}
					time.Sleep(5 * time.Second)
					return []fleet.Report{{}}, nil
				}
				for range 3 {
					if remove {
						r.Remove(source("a"))
					}
					r.set("a", stubborn)
					time.Sleep(time.Second)
				}
				time.Sleep(8 * time.Second)
				r.Remove(source("a"))
				time.Sleep(time.Hour)
				if n := len(r.of("a")); n != 1 {
					t.Errorf("%d polls were reported, and only the last source's should be", n)
				}
			})
		})
	}
}
