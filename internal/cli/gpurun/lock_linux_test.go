package gpurun

import (
	"crypto/rand"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

func cards(n int) (keys []string) {
	for range n {
		keys = append(keys, "GPU-"+rand.Text())
	}
	return keys
}

func take(t *testing.T, keys []string, n int) *lock {
	t.Helper()
	l, err := takeLock(keys, n)
	if err != nil {
		t.Error(err)
	}
	return l
}

func TestTakeIsAllOrNothing(t *testing.T) {
	keys := append(cards(2), "MIG-GPU-"+strings.Repeat(rand.Text(), 9)+"/1/0")
	first := take(t, keys[1:], 1)
	defer first.release()
	if take(t, keys, 3) != nil {
		t.Fatal("a locked GPU was taken again")
	}
	rest := take(t, keys, 2)
	if rest == nil || !slices.Equal(rest.keys, []string{keys[0], keys[2]}) {
		t.Fatalf("got %+v", rest)
	}
	if !newPlace(time.Now()).others(time.Now()).locked(keys[2]) {
		t.Error("the line doesn't show a lock")
	}
	rest.release()
	if newPlace(time.Now()).others(time.Now()).locked(keys[2]) {
		t.Error("the line shows a lock that has gone")
	}
}

func TestRacingRunsNeverShare(t *testing.T) {
	keys := cards(4)
	var users sync.Map
	var wg sync.WaitGroup
	for i := range 8 {
		wg.Go(func() {
			for got := 0; got < 50 && !t.Failed(); {
				l := take(t, keys, 1+i%3)
				if l == nil {
					time.Sleep(100 * time.Microsecond)
					continue
				}
				for _, key := range l.keys {
					if other, shared := users.LoadOrStore(key, i); shared {
						t.Errorf("%d and %d share a GPU", i, other)
					}
				}
				time.Sleep(100 * time.Microsecond)
				for _, key := range l.keys {
					users.Delete(key)
				}
				l.release()
				got++
			}
		})
	}
	wg.Wait()
}

func TestAnEarlierPlaceCountsWhileItIsRenewed(t *testing.T) {
	keys, now := cards(2), time.Now()
	early := newPlace(time.Now())
	time.Sleep(time.Millisecond)
	late := newPlace(time.Now())
	defer late.leave()
	want := func(p *place, keys []string, at time.Time) {
		t.Helper()
		if err := p.want(keys, at); err != nil {
			t.Fatal(err)
		}
	}
	check := func(when string, p *place, at time.Time, wanted ...bool) {
		t.Helper()
		o := p.others(at)
		if got := []bool{o.wanting(keys[0]) > 0, o.wanting(keys[1]) > 0}; !slices.Equal(got, wanted) {
			t.Errorf("%s: wanted is %v, not %v", when, got, wanted)
		}
	}
	want(late, keys, now)
	want(early, keys, now)
	want(early, keys[:1], now)
	check("behind", late, now, true, false)
	check("in front", early, now, false, false)
	later := now.Add(2 * lease)
	check("suspended", late, later, false, false)
	want(early, keys[:1], later)
	check("resumed", late, later, true, false)
	early.leave()
	check("left", late, later, false, false)
}
