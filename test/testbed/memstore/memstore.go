// Package memstore keeps records in a map, for tests that commit too often for SQLite.
package memstore

import (
	"context"
	"maps"
	"slices"
	"sync"

	"gpubot/internal/record"
)

// Store lasts as long as the process. Its zero value is empty.
type Store struct {
	mu   sync.Mutex
	rows map[[2]string]record.Row
}

// Load returns every record.
func (m *Store) Load(context.Context) ([]record.Row, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.rows)), nil
}

// Save stores the rows, in order.
func (m *Store) Save(rows []record.Row) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.rows == nil {
		m.rows = map[[2]string]record.Row{}
	}
	for _, r := range rows {
		key := [2]string{r.Kind, r.Key}
		if r.Body == nil {
			delete(m.rows, key)
		} else {
			m.rows[key] = r
		}
	}
	return nil
}
