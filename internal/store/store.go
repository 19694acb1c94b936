// Package store keeps the bot's state in one SQLite file.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
	codes "modernc.org/sqlite/lib"

	"gpubot/internal/record"
)

// Store is an open state file, which no other bot can open meanwhile. It is
// safe for concurrent use.
type Store struct {
	*Reader
	db   *sql.DB // the only writer
	lock *flock.Flock
	// file stays open until SQLite is done, since closing it drops SQLite's locks.
	file *os.File

	writing sync.Mutex
	// lockedOut is set while another program holds the write lock.
	lockedOut bool
	stamps    stamps
	// replaced is set, for good, once another database has been copied over the file.
	replaced bool
}

// Open opens the file at path, creating it or bringing its format up to date.
func Open(ctx context.Context, path string) (_ *Store, err error) {
	path, err = filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if err := CheckLog(path); err != nil {
		return nil, err
	}
	// The file holds the key that signs buttons, so only its owner may read it.
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, explain(path, err)
	}
	s := &Store{Reader: &Reader{}, file: f}
	defer func() {
		if err != nil {
			s.Close()
		}
	}()
	path, err = filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	s.path = path
	err = s.lockOthersOut()
	if errors.Is(err, errInUse) {
		return nil, fmt.Errorf("another gpubot is using %s. Stop it, or give this one its own `state`", path)
	}
	if err == nil {
		err = s.refuseForeignLog()
	}
	if err != nil {
		return nil, explain(path, err)
	}
	// With synchronous=FULL a commit has reached the disk before anyone is told of it.
	err = s.connect(ctx, dsn(path, "_txlock=immediate&_pragma=synchronous(FULL)&_pragma=secure_delete(ON)&_pragma=journal_size_limit(16777216)"))
	if err == nil {
		err = s.firstStamp(ctx)
	}
	if err == nil {
		s.pool, err = readers(path)
	}
	if err != nil {
		return nil, explain(path, err)
	}
	return s, nil
}

// OpenMemory returns an empty store with no file, which lasts until it is closed.
func OpenMemory(ctx context.Context) (*Store, error) {
	s := &Store{Reader: &Reader{path: ":memory:", shared: true}}
	if err := s.connect(context.WithoutCancel(ctx), s.path); err != nil {
		s.Close()
		return nil, explain(s.path, err)
	}
	s.pool = s.db
	return s, nil
}

// busyMillis is how long to wait for another program's lock.
const busyMillis = "1000"

func dsn(path, options string) string {
	return (&url.URL{Scheme: "file", Path: path, RawQuery: "_pragma=busy_timeout(" + busyMillis + ")&" + options}).String()
}

// connect opens the writer and brings the format up to date. It changes nothing
// in a file that it refuses.
func (s *Store) connect(ctx context.Context, dsn string) (err error) {
	s.db, err = sql.Open("sqlite", dsn)
	if err != nil {
		return err
	}
	s.db.SetMaxOpenConns(1)
	current, err := format(ctx, s.db)
	if err != nil {
		return err
	}
	if current > latest() {
		return errNewer
	}
	if _, err := s.db.ExecContext(ctx, "PRAGMA journal_mode = WAL"); err != nil {
		return err
	}
	return migrate(ctx, s.db)
}

// Close releases the file.
func (s *Store) Close() error {
	var errs []error
	// The writer closes last, and so folds the write-ahead log into the file.
	open := []*sql.DB{s.pool, s.db}
	if s.overwritten() {
		// Closing would fold the log into whatever is there now, so SQLite is left open.
		open = nil
	}
	for _, db := range open {
		if db != nil {
			errs = append(errs, db.Close())
		}
	}
	if s.file != nil {
		_ = s.file.Close() // nothing was written through it
	}
	if s.lock != nil {
		errs = append(errs, s.lock.Unlock())
	}
	return errors.Join(errs...)
}

// Load returns every record.
func (s *Store) Load(ctx context.Context) (all []record.Row, err error) {
	err = s.read(ctx, func(v snapshot) error {
		var r record.Row
		return v.each("SELECT kind, key, body FROM records", nil, []any{&r.Kind, &r.Key, &r.Body}, func() { all = append(all, r) })
	})
	return all, err
}

// Save stores all the rows, in order, or none.
func (s *Store) Save(rows []record.Row) error {
	return s.write(func(tx *sql.Tx) error {
		for _, r := range rows {
			var err error
			if r.Body == nil {
				_, err = tx.Exec("DELETE FROM records WHERE kind = ? AND key = ?", r.Kind, r.Key)
			} else {
				_, err = tx.Exec(`INSERT INTO records (kind, key, body) VALUES (?, ?, ?)
					ON CONFLICT DO UPDATE SET body = excluded.body`, r.Kind, r.Key, string(r.Body))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// write runs one transaction. It takes no context: a commit that has begun
// should finish, even at shutdown.
func (s *Store) write(change func(*sql.Tx) error) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	err := s.transact(change)
	// Only the first commit waits for another program: every command would queue behind the rest.
	busy := hasCode(err, codes.SQLITE_BUSY)
	if busy != s.lockedOut {
		wait := busyMillis
		if busy {
			wait = "0"
		}
		if _, err := s.db.Exec("PRAGMA busy_timeout = " + wait); err == nil {
			s.lockedOut = busy
		}
	}
	return explain(s.path, err)
}

func (s *Store) transact(change func(*sql.Tx) error) error {
	if err := s.intact(); err != nil {
		return err
	}
	tx, err := s.db.Begin()
	if err != nil {
		return err
	}
	err = change(tx)
	if err == nil && s.file != nil {
		s.stamps.latest++
		_, err = tx.Exec(setStamp(s.stamps.latest))
	}
	if err != nil {
		_ = tx.Rollback() // SQLite has often rolled back already
		return err
	}
	return tx.Commit()
}

// writeEach runs a statement with the arguments of each row, in one transaction.
func writeEach[T any](s *Store, statement string, rows []T, args func(T) []any) error {
	return s.write(func(tx *sql.Tx) error { return execEach(tx, statement, rows, args) })
}

func execEach[T any](tx *sql.Tx, statement string, rows []T, args func(T) []any) error {
	stmt, err := tx.Prepare(statement)
	if err != nil {
		return err
	}
	defer stmt.Close()
	for _, row := range rows {
		if _, err := stmt.Exec(args(row)...); err != nil {
			return err
		}
	}
	return nil
}
