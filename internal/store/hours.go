package store

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
)

// HostHour is what a host's GPUs did in one hour.
type HostHour struct {
	Host string
	// Start is in Unix seconds. Until is the end of the latest sample, in Unix milliseconds.
	Start, Until int64
	GPUs         []GPUHour
}

// GPUHour is one GPU's part of a HostHour, in milliseconds. Its JSON form is stored.
type GPUHour struct {
	Key       string `json:"k"`
	Available uint32 `json:"a"`
	Used      uint32 `json:"u,omitempty"`
	Idle      uint32 `json:"i,omitempty"`
	// Measured is the time for which its load is known, and Load that time weighted by percent.
	Measured uint32 `json:"m,omitempty"`
	Load     uint32 `json:"l,omitempty"`
}

// PutHostHours stores all the hours, in place of any earlier versions, or none.
func (s *Store) PutHostHours(hours []HostHour) error {
	const put = "INSERT INTO host_hours VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET until = excluded.until, gpus = excluded.gpus"
	return writeEach(s, put, hours, func(h HostHour) []any {
		gpus, _ := json.Marshal(h.GPUs) // strings and integers can't fail
		return []any{h.Host, h.Start, h.Until, string(gpus)}
	})
}

// HostHours passes got the hours that start at from or later, oldest first:
// those of one host, or with no host those of all.
func (r *Reader) HostHours(ctx context.Context, host string, from int64, got func(HostHour)) error {
	where, args := "start >= ?", []any{from}
	if host != "" {
		where, args = where+" AND host = ?", append(args, host)
	}
	return r.read(ctx, func(v snapshot) error {
		var h HostHour
		var gpus []byte
		var damage error
		query := "SELECT host, start, until, gpus FROM host_hours WHERE " + where + " ORDER BY start"
		err := v.each(query, args, []any{&h.Host, &h.Start, &h.Until, &gpus}, func() {
			h.GPUs = nil
			if err := json.Unmarshal(gpus, &h.GPUs); err != nil {
				damage = fmt.Errorf("%w: %w", errUnreadable, err)
				return
			}
			got(h)
		})
		return cmp.Or(damage, err)
	})
}

// Expire deletes hourly usage and host hours that start before the given Unix
// times. It works in small transactions, and leaves a large backlog for later calls.
func (s *Store) Expire(usageBefore, hostHoursBefore int64) error {
	for _, counted := range kinds {
		// The part goes before the whole, so that a report never has more of it.
		for _, kind := range []Kind{counted.servers(), counted} {
			err := s.deleteSome(`DELETE FROM usage WHERE kind = ?1 AND grain = ?2 AND (start, name) IN
				(SELECT start, name FROM usage WHERE kind = ?1 AND grain = ?2 AND start < ?3 LIMIT ?4)`, kind, Hour, usageBefore, Batch)
			if err != nil {
				return err
			}
		}
	}
	return s.deleteSome("DELETE FROM host_hours WHERE rowid IN (SELECT rowid FROM host_hours WHERE start < ? LIMIT ?)", hostHoursBefore, Batch)
}

// deleteSome repeats a statement that deletes up to Batch rows.
func (s *Store) deleteSome(statement string, args ...any) error {
	const maxRounds = 200
	deleted := int64(Batch)
	for round := 0; round < maxRounds && deleted == Batch; round++ {
		err := s.write(func(tx *sql.Tx) error {
			result, err := tx.Exec(statement, args...)
			if err == nil {
				deleted, err = result.RowsAffected()
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
