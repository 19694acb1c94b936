package record

import "fmt"

// Unreadable is a stored row that Open left out of its table.
type Unreadable struct {
	Row
	Err error
}

// Unreadable lists the stored rows that Open couldn't read. They stay in the store until Discard.
func (s *Set) Unreadable() []Unreadable { return s.unreadable }

// Discard has the next Commit delete an unreadable row.
func (s *Set) Discard(u Unreadable) { s.unsaved[[2]string{u.Kind, u.Key}] = nil }

// Entry is a value in a table of any type.
type Entry interface {
	// Kept is the value as it was at the last Keep or Commit. Its Body is nil if it didn't exist then.
	Kept() Row
	// Delete removes the value from its table.
	Delete()
}

func (t *table[K, V]) Entry(key K) Entry {
	if t.Get(key) == nil {
		return nil
	}
	return t.entries[key]
}

// Interrupted returns the entry that a walk of a table had reached when a panic ended it,
// or nil. Call it after recovering.
func (s *Set) Interrupted() Entry {
	e := s.inHand
	s.inHand = nil
	return e
}

func (e *entry[K, V]) Kept() Row { return Row{e.table.kind, fmt.Sprint(e.key), e.body} }

func (e *entry[K, V]) Delete() { e.table.Delete(e.key) }
