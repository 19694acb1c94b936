// Package record holds state in memory as tables that remember what changed, so
// that a transaction's changes can be stored together or undone together. It does no I/O.
package record

import (
	"errors"
)

// Row is one stored value. A nil Body deletes it.
type Row struct {
	Kind, Key string
	Body      []byte
}

// Set is the tables that change together. It is not safe for concurrent use.
type Set struct {
	stored     map[string][]Row
	unreadable []Unreadable
	tables     []auditor
	// inHand is the entry that the innermost walk of a table has reached, or nil.
	inHand Entry
	// changed are the entries touched since the last Keep or Undo.
	changed []change
	// unsaved are kept changes that the store doesn't have yet.
	unsaved map[[2]string][]byte
}

type change interface {
	row() Row
	keep(body []byte)
	undo()
	// redo returns a function that makes the change again, once it has been undone.
	redo() func()
}

// NewSet returns a set whose tables will start from rows. Rows of a kind that
// no table claims are left alone.
func NewSet(rows []Row) *Set {
	s := &Set{stored: map[string][]Row{}, unsaved: map[[2]string][]byte{}}
	for _, r := range rows {
		s.stored[r.Kind] = append(s.stored[r.Kind], r)
	}
	return s
}

// Changed reports whether anything was touched since the last Keep or Undo.
func (s *Set) Changed() bool { return len(s.changed) > 0 }

// Keep accepts the changes without storing them. The next Commit stores them.
func (s *Set) Keep() {
	for i, r := range s.changedRows() {
		s.changed[i].keep(r.Body)
		s.unsaved[[2]string{r.Kind, r.Key}] = r.Body
	}
	s.changed = nil
}

// changedRows panics if a value has no JSON form, so it is called before anything is accepted.
func (s *Set) changedRows() []Row {
	rows := make([]Row, len(s.changed))
	for i, c := range s.changed {
		rows[i] = c.row()
	}
	return rows
}

// Undo returns every touched value to its state at the last Keep or Commit.
// Pointers to those values must not be used again.
func (s *Set) Undo() {
	for _, c := range s.changed {
		c.undo()
	}
	s.changed = nil
}

// ErrInDoubt is the error of a save that was given up on, and may yet store its rows.
var ErrInDoubt = errors.New("a write hasn't finished")

// Commit passes all that isn't stored yet to save, which must store all of it
// or none. If save fails, the changes are undone; those kept earlier stay. After
// ErrInDoubt, the next Commit writes over whatever the save may have stored.
//
// While save runs the tables are as they were before the changes, so save may let
// others read them.
func (s *Set) Commit(save func([]Row) error) error {
	if len(s.changed) == 0 && len(s.unsaved) == 0 {
		return nil
	}
	changes := s.changedRows()
	rows := make([]Row, 0, len(s.unsaved)+len(changes))
	for key, body := range s.unsaved {
		rows = append(rows, Row{key[0], key[1], body})
	}
	changed := s.changed
	redos := make([]func(), len(changed))
	for i, c := range changed {
		redos[i] = c.redo()
	}
	s.Undo()
	err := save(append(rows, changes...))
	if errors.Is(err, ErrInDoubt) {
		for _, c := range changed {
			r := c.row()
			s.unsaved[[2]string{r.Kind, r.Key}] = r.Body
		}
	}
	if err != nil {
		return err
	}
	for i, redo := range redos {
		redo()
		s.changed[i].keep(changes[i].Body)
	}
	s.changed = nil
	clear(s.unsaved)
	return nil
}
