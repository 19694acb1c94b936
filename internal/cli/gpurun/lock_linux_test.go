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

func take(t *testing.T, keys []string, n int) *Lock {
	t.Helper()
	l, err := Take(keys, n)
	if err != nil {
		t.Error(err)
	}
	return l
}

func TestTakeIsAllOrNothing(t *testing.T) {
	keys := append(cards(2), "MIG-GPU-"+strings.Repeat(rand.Text(), 9)+"/1/0")
	first := take(t, keys[1:], 1)
	defer first.Release()
	if take(t, keys, 3) != nil {
		t.Fatal("a locked GPU was taken again")
	}
	rest := take(t, keys, 2)
	if rest == nil || !slices.Equal(rest.Keys, []string{keys[0], keys[2]}) {
		t.Fatalf("got %+v", rest)
	}
	if !NewPlace().Others(time.Now()).Locked(keys[2]) {
		t.Error("the line doesn't show a lock")
	}
	rest.Release()
	if NewPlace().Others(time.Now()).Locked(keys[2]) {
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
				for _, key := range l.Keys {
					if other, shared := users.LoadOrStore(key, i); shared {
						t.Errorf("%d and %d share a GPU", i, other)
					}
				}
				time.Sleep(100 * time.Microsecond)
				for _, key := range l.Keys {
					users.Delete(key)
				}
				l.Release()
				got++
			}
		})
	}
	wg.Wait()
}

func TestAnEarlierPlaceCountsWhileItIsRenewed(t *testing.T) {
	keys, now := cards(2), time.Now()
	early := NewPlace()
	time.Sleep(time.Millisecond)
	late := NewPlace()
	defer late.Leave()
	want := func(p *Place, keys []string, at time.Time) {
		t.Helper()
		if err := p.Want(keys, at); err != nil {
			t.Fatal(err)
		}
	}
	check := func(when string, p *Place, at time.Time, wanted ...bool) {
		t.Helper()
		o := p.Others(at)
		if got := []bool{o.Wanted(keys[0]), o.Wanted(keys[1])}; !slices.Equal(got, wanted) {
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
	early.Leave()
	check("left", late, later, false, false)
}
