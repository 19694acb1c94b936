package record_test

import (
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"gpubot/internal/record"
)

type labelled struct {
	Key    int64
	Labels []string
}

func TestAnIndexAgreesWithItsTableThroughChangesAndUndos(t *testing.T) {
	set, r := record.NewSet([]record.Row{{Kind: "thing", Key: "3", Body: []byte(`{"Key":3,"Labels":["a"]}`)}}), rand.New(rand.NewPCG(1, 2))
	table := record.Open[int64, labelled](set, "thing")
	index := table.Index(func(v *labelled) []string { return slices.Clone(v.Labels) })
	labels := func() (some []string) {
		for range r.IntN(4) {
			some = append(some, string(rune('a'+r.IntN(4))))
		}
		return some
	}
	watched := map[int64]*labelled{}
	table.Watch(func(key int64, v *labelled) {
		watched[key] = v
		if v == nil {
			delete(watched, key)
		}
	})
	for step := range 5000 {
		key := r.Int64N(20)
		switch v := table.Get(key); r.IntN(8) {
		case 0:
			set.Undo()
		case 1:
			set.Keep()
		case 2:
			_ = set.Commit(func([]record.Row) error { return errors.New("the disk is full") })
		case 3:
			table.Delete(key)
		default:
			if v == nil {
				v = &labelled{Key: key}
			}
			v.Labels = labels()
			table.Put(key, v)
		}
		asked := labels()
		want := table.Where(func(v *labelled) bool {
			return slices.ContainsFunc(v.Labels, func(label string) bool { return slices.Contains(asked, label) })
		})
		if got := slices.Collect(index.All(asked...)); !slices.Equal(got, want) {
			t.Fatalf("at step %d, %q has %v, not %v", step, asked, got, want)
		}
		if !slices.IsSortedFunc(want, func(a, b *labelled) int { return int(a.Key - b.Key) }) {
			t.Fatalf("at step %d the table is out of order", step)
		}
		if len(watched) != table.Len() || table.Any(func(v *labelled) bool { return watched[v.Key] != v }) {
			t.Fatalf("at step %d a watcher has %v", step, watched)
		}
	}
}

func TestALoopOverAnIndexMayChangeItsTable(t *testing.T) {
	table := record.Open[int64, labelled](record.NewSet(nil), "thing")
	index := table.IndexBy(func(*labelled) string { return "all" })
	put := func(key int64) { table.Put(key, &labelled{Key: key}) }
	for _, key := range []int64{10, 20, 30, 40, 50} {
		put(key)
	}
	var seen []int64
	for v := range index.All("all") {
		seen = append(seen, v.Key)
		table.Delete(30)
		put(v.Key + 1)
	}
	if want := []int64{10, 20, 40, 50}; !slices.Equal(seen, want) {
		t.Errorf("the loop saw %v, not %v", seen, want)
	}
}
