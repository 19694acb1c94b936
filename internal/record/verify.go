package record

import (
	"bytes"
	"fmt"
)

// table is a Table of any type.
type table interface {
	verify() error
	rows() []Row
}

// Verify reports a value that was changed without Put, and so would be neither
// stored nor undone. It is for tests. To be cheap enough to follow every
// transaction, it skips the tables that nobody has used since the last call.
func (s *Set) Verify() error {
	for _, t := range s.tables {
		if err := t.verify(); err != nil {
			return err
		}
	}
	return nil
}

// Rows encodes every value of every open table afresh.
func (s *Set) Rows() []Row {
	var rows []Row
	for _, t := range s.tables {
		rows = append(rows, t.rows()...)
	}
	return rows
}

func (t *Table[K, V]) rows() []Row {
	var rows []Row
	for _, e := range t.entries {
		if e.value != nil {
			rows = append(rows, e.row())
		}
	}
	return rows
}

func (t *Table[K, V]) verify() error {
	if !t.used {
		return nil
	}
	t.used = false
	for _, e := range t.entries {
		if e.touched {
			continue
		}
		now := e.encode(e.value)
		// Another version may have written the same value in other bytes.
		if !bytes.Equal(now, e.body) && !bytes.Equal(now, e.encode(e.decode())) {
			return fmt.Errorf("the %s %v was changed without Put: it is %s in memory, and stored as %s", t.kind, e.key, now, e.body)
		}
	}
	return nil
}
