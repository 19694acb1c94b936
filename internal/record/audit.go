package record

import "bytes"

// Audited is a value encoded afresh, beside what was last kept or stored of it.
// They differ if it was changed without Put, and so would be neither stored nor undone.
type Audited struct {
	Row
	Kept []byte
}

// auditor is a Table of any type.
type auditor interface{ audit(all bool) []Audited }

// Audit lists the values that haven't been Put since the last Keep or Commit. It is for tests. To be
// cheap enough to follow every transaction, it can skip the tables that nobody has used since the last call.
func (s *Set) Audit(all bool) (values []Audited) {
	for _, t := range s.tables {
		values = append(values, t.audit(all)...)
	}
	return values
}

func (t *table[K, V]) audit(all bool) (values []Audited) {
	if !t.used && !all {
		return nil
	}
	t.used = false
	for _, e := range t.entries {
		if e.touched {
			continue
		}
		v := Audited{e.row(), e.body}
		if !bytes.Equal(v.Body, v.Kept) {
			// Another version may have written the same value in other bytes.
			if kept, err := e.decode(); err == nil {
				v.Kept = e.encode(kept)
			}
		}
		values = append(values, v)
	}
	return values
}
