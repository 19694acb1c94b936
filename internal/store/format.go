package store

import (
	"context"
	"database/sql"
	"embed"
	"io/fs"

	"github.com/pressly/goose/v3"
)

//go:embed migrations/*.sql
var migrations embed.FS

// migrate brings a database's format up to date.
func migrate(ctx context.Context, db *sql.DB) error {
	dir, _ := fs.Sub(migrations, "migrations") // fails only for a malformed path
	provider, err := goose.NewProvider(goose.DialectSQLite3, db, dir)
	if err == nil {
		_, err = provider.Up(ctx)
	}
	return err
}

// latest is the format that this build writes: the number of its last migration.
func latest() int64 {
	files, _ := migrations.ReadDir("migrations")
	version, _ := goose.NumericComponent(files[len(files)-1].Name())
	return version
}

// format is the number of the last migration applied, or 0 for an empty file.
// Unlike goose's own look-up, it writes nothing.
func format(ctx context.Context, db *sql.DB) (version int64, err error) {
	var others, versions, records int
	err = db.QueryRowContext(ctx, `SELECT
		count(*) FILTER (WHERE name NOT IN ('goose_db_version', 'sqlite_sequence')),
		count(*) FILTER (WHERE name = 'goose_db_version'),
		count(*) FILTER (WHERE name = 'records')
		FROM sqlite_schema WHERE type = 'table'`).Scan(&others, &versions, &records)
	switch {
	case err != nil || others == 0:
		return 0, err
	case versions == 0 || records == 0:
		return 0, errForeign
	}
	err = db.QueryRowContext(ctx, "SELECT coalesce(max(version_id), 0) FROM goose_db_version").Scan(&version)
	return version, err
}
