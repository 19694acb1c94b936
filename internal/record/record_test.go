package record

import (
	"errors"
	"flag"
	"maps"
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

type note struct {
	ID    int64 `json:"id"`
	Marks []int `json:"marks,omitempty"`
}

// state is the notes of each table, as plain values.
type state map[place][]int

type place struct {
	kind string
	id   int64
}

var kinds = []string{"a", "b"}

// machine runs a Set beside a model of what it should hold: now, after an
// undo, and after a restart.
type machine struct {
	set    *Set
	tables map[string]Table[int64, note]
	disk   map[[2]string][]byte

	live, kept, stored state
	touched            bool
}

func (m *machine) restart(t *rapid.T) {
	var rows []Row
	for key, body := range m.disk {
		rows = append(rows, Row{key[0], key[1], body})
	}
	m.set, m.tables = NewSet(rows), map[string]Table[int64, note]{}
	for _, kind := range kinds {
		m.tables[kind] = Open[int64, note](m.set, kind)
	}
	if unreadable := m.set.Unreadable(); unreadable != nil {
		t.Fatal(unreadable)
	}
	m.settle(m.stored)
}

func (m *machine) settle(on state) { m.live, m.kept, m.touched = maps.Clone(on), maps.Clone(on), false }

func (m *machine) removed(p place) {
	_, was := m.live[p]
	m.touched = m.touched || was
	delete(m.live, p)
}

func anyPlace(t *rapid.T) place {
	return place{rapid.SampledFrom(kinds).Draw(t, "kind"), rapid.Int64Range(-1, 3).Draw(t, "id")}
}

func (m *machine) actions() map[string]func(*rapid.T) {
	return map[string]func(*rapid.T){
		"":        m.check,
		"restart": m.restart,
		"change in place": func(t *rapid.T) {
			p, mark := anyPlace(t), rapid.IntRange(0, 9).Draw(t, "mark")
			n := m.tables[p.kind].Get(p.id)
			if n == nil {
				n = &note{ID: p.id}
			}
			n.Marks = append(n.Marks, mark)
			m.tables[p.kind].Put(p.id, n)
			m.live[p], m.touched = append(slices.Clone(m.live[p]), mark), true
		},
		"replace": func(t *rapid.T) {
			p := anyPlace(t)
			m.tables[p.kind].Put(p.id, &note{ID: p.id})
			m.live[p], m.touched = nil, true
		},
		"delete": func(t *rapid.T) {
			p := anyPlace(t)
			m.tables[p.kind].Delete(p.id)
			m.removed(p)
		},
		"delete some": func(t *rapid.T) {
			from := anyPlace(t)
			m.tables[from.kind].DeleteFunc(func(n *note) bool { return n.ID >= from.id })
			for p := range m.live {
				if p.kind == from.kind && p.id >= from.id {
					m.removed(p)
				}
			}
		},
		"keep": func(*rapid.T) { m.set.Keep(); m.settle(m.live) },
		"undo": func(*rapid.T) { m.set.Undo(); m.settle(m.kept) },
		"commit": func(t *rapid.T) {
			if err := m.set.Commit(m.save); err != nil {
				t.Fatal(err)
			}
			m.stored = maps.Clone(m.live)
			m.settle(m.live)
		},
		"fail to commit": func(t *rapid.T) {
			var refusal error
			err := m.set.Commit(func([]Row) error { refusal = errors.New("the disk is full"); return refusal })
			if !errors.Is(err, refusal) || m.touched && err == nil {
				t.Fatalf("got %v from a save that returned %v", err, refusal)
			}
			m.settle(m.kept)
		},
	}
}

func (m *machine) save(rows []Row) error {
	for _, r := range rows {
		if key := [2]string{r.Kind, r.Key}; r.Body == nil {
			delete(m.disk, key)
		} else {
			m.disk[key] = r.Body
		}
	}
	return nil
}

func (m *machine) check(t *rapid.T) {
	for kind, table := range m.tables {
		var want []*note
		for id := int64(-1); id <= 3; id++ {
			var n *note
			if marks, ok := m.live[place{kind, id}]; ok {
				n = &note{id, marks}
				want = append(want, n)
			}
			if diff := cmp.Diff(n, table.Get(id)); diff != "" {
				t.Fatalf("%s %d (-want +got):\n%s", kind, id, diff)
			}
		}
		if diff := cmp.Diff(want, slices.Collect(table.All())); diff != "" || table.Len() != len(want) {
			t.Fatalf("table %s has the length %d, and (-want +got):\n%s", kind, table.Len(), diff)
		}
	}
	if m.set.Changed() != m.touched {
		t.Fatalf("Changed is %v", m.set.Changed())
	}
}

func TestChangesAreStoredTogetherOrUndoneTogether(t *testing.T) {
	if seed := flag.Lookup("rapid.seed").Value; seed.String() == "0" {
		if err := seed.Set("1"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		m := &machine{disk: map[[2]string][]byte{}, stored: state{}}
		m.restart(t)
		t.Repeat(m.actions())
	})
}

func TestATableMayChangeWhileItIsWalked(t *testing.T) {
	set := NewSet(nil)
	table := Open[string, int](set, "n")
	for i := range 4 {
		table.Put(strconv.Itoa(i), &i)
	}
	var seen []int
	for n := range table.All() {
		seen = append(seen, *n)
		table.Delete("2")
		table.Put("9", new(9))
		set.Keep()
	}
	if !slices.Equal(seen, []int{0, 1, 3}) {
		t.Errorf("the walk saw %v", seen)
	}
	if odd := table.Where(func(n *int) bool { return *n%2 == 1 }); !cmp.Equal(odd, []*int{new(1), new(3), new(9)}) {
		t.Errorf("%d values are odd", len(odd))
	}
}

func TestUnreadableRowsAreNamedAndLeftInTheStore(t *testing.T) {
	set := NewSet([]Row{{"note", "1", []byte(`{"id":1}`)}, {"note", "2", []byte(`{"id":`)}, {"note", "x", []byte(`{}`)}, {"unclaimed", "1", []byte(`?`)}})
	table := Open[int64, note](set, "note")
	if bad := set.Unreadable(); table.Len() != 1 || len(bad) != 2 || bad[0].Key != "2" || bad[1].Key != "x" {
		t.Errorf("got %d notes, and can't read %v", table.Len(), bad)
	}
	if err := set.Commit(func([]Row) error { return errors.New("it saved, with nothing changed") }); err != nil {
		t.Error(err)
	}
}
