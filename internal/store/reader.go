package store

import (
	"cmp"
	"context"
	"database/sql"
	"os"
	"path/filepath"
)

// Reader reads a state file without ever delaying its writer. It is safe for
// concurrent use.
type Reader struct {
	path string
	pool *sql.DB
	// shared is set when pool is the one connection of a store in memory.
	shared bool
}

// OpenReadOnly opens the file at path, whether or not a bot is using it. It
// takes no lock, and neither creates nor upgrades the file.
func OpenReadOnly(ctx context.Context, path string) (*Reader, error) {
	r, current, err := openAnyFormat(ctx, path)
	if err != nil {
		return nil, err
	}
	if current == latest() {
		return r, nil
	}
	r.Close()
	if current > latest() {
		return nil, explainRead(r.path, errNewer)
	}
	return nil, explainRead(r.path, errOlder)
}

func openAnyFormat(ctx context.Context, path string) (r *Reader, version int64, err error) {
	path, err = filepath.Abs(path)
	if err != nil {
		return nil, 0, err
	}
	if err := CheckLog(path); err != nil {
		return nil, 0, err
	}
	// Only SQLite may open the file: closing it here would drop the process's locks on it.
	if _, err := os.Stat(path); err != nil {
		return nil, 0, explainRead(path, err)
	}
	pool, err := readers(path)
	if err != nil {
		return nil, 0, explainRead(path, err)
	}
	version, err = format(ctx, pool)
	if err != nil || version == 0 {
		pool.Close()
		return nil, 0, explainRead(path, cmp.Or(err, errEmpty))
	}
	return &Reader{path: path, pool: pool}, version, nil
}

func readers(path string) (*sql.DB, error) {
	db, err := sql.Open("sqlite", dsn(path, "mode=ro"))
	if err == nil {
		db.SetMaxOpenConns(4)
	}
	return db, err
}

// Close releases the file. A Store's Reader is closed with its Store.
func (r *Reader) Close() error { return r.pool.Close() }

// snapshot is the file as it was at one instant.
type snapshot struct {
	ctx context.Context
	tx  *sql.Tx
}

func (r *Reader) read(ctx context.Context, query func(snapshot) error) error {
	if r.shared {
		// An interrupted connection is thrown away, and this one holds all the data.
		ctx = context.WithoutCancel(ctx)
	}
	tx, err := r.pool.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err == nil {
		err = query(snapshot{ctx, tx})
		_ = tx.Rollback() // nothing was written
	}
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return explainRead(r.path, err)
}

// each scans every row of a query into the same variables, calling got after each.
func (v snapshot) each(query string, args, into []any, got func()) error {
	rows, err := v.tx.QueryContext(v.ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(into...); err != nil {
			return err
		}
		got()
	}
	return rows.Err()
}
