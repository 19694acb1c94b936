package record

import (
	"bytes"
	"slices"
	"testing"
)

func TestAuditFindsAChangeWithoutPutHoweverTheValueWasReached(t *testing.T) {
	for name, reach := range map[string]func(Table[int64, note]) *note{
		"Get":   func(notes Table[int64, note]) *note { return notes.Get(1) },
		"Where": func(notes Table[int64, note]) *note { return notes.Where(func(*note) bool { return true })[0] },
		"DeleteFunc": func(notes Table[int64, note]) (found *note) {
			notes.DeleteFunc(func(n *note) bool { found = n; return false })
			return found
		},
		"an earlier Put": func(notes Table[int64, note]) *note {
			n := &note{ID: 1, Marks: []int{2}}
			notes.Put(1, n)
			notes.(*table[int64, note]).set.Keep()
			return n
		},
	} {
		t.Run(name, func(t *testing.T) {
			// The same value in other bytes, as another version may have written it, is no change.
			set := NewSet([]Row{{"note", "1", []byte(`{"marks": [2], "id": 1}`)}})
			notes := Open[int64, note](set, "note")
			notes.Get(1)
			if got := changed(set); got != nil {
				t.Fatal(got)
			}
			n := reach(notes)
			n.Marks[0] = 3
			if got := changed(set); !slices.Equal(got, []string{"note 1"}) {
				t.Errorf("without Put, got %v", got)
			}
			notes.Put(1, n)
			if got := changed(set); got != nil {
				t.Errorf("with Put, got %v", got)
			}
		})
	}
}

func changed(set *Set) (names []string) {
	for _, v := range set.Audit(false) {
		if !bytes.Equal(v.Body, v.Kept) {
			names = append(names, v.Kind+" "+v.Key)
		}
	}
	return names
}
