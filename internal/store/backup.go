package store

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// Backup copies the state file from, as it is at one instant, to a new file
// that only its owner can read. A bot may be using it, and it may be in any of
// gpubot's formats. If Backup fails, it leaves nothing behind.
func Backup(ctx context.Context, from, to string) error {
	r, _, err := openAnyFormat(ctx, from)
	if err != nil {
		return err
	}
	defer r.Close()
	to, err = filepath.Abs(to)
	if err != nil {
		return err
	}
	err = r.copyTo(ctx, to)
	fix := "Check both disks"
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("%s already exists, and a backup never overwrites. Give the name of a new file", to)
	case errors.Is(err, fs.ErrNotExist):
		fix = "Create the backup's folder"
	case full(err):
		fix = "Free some space there, or choose another disk"
	case damaged(err):
		fix = "The state file is damaged: keep your earlier backups, and restore one"
	case forbidden(err):
		fix = "Choose a folder that this account can write to"
	}
	return fmt.Errorf("can't back up %s to %s: %w. %s", r.path, to, err, fix)
}

// copyTo gives the copy its name only once all of it is on the disk.
func (r *Reader) copyTo(ctx context.Context, to string) error {
	if _, err := os.Lstat(to); err == nil {
		return fs.ErrExist
	}
	partial, err := os.CreateTemp(filepath.Dir(to), ".gpubot-backup-*")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	defer partial.Close()
	if _, err := r.pool.ExecContext(ctx, "VACUUM INTO ?", partial.Name()); err != nil {
		return err
	}
	if err := partial.Sync(); err != nil {
		return err
	}
	// Renaming would replace a file made meanwhile, so take the name first.
	name, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	name.Close()
	if err := os.Rename(partial.Name(), to); err != nil {
		os.Remove(to)
		return err
	}
	if dir, err := os.Open(filepath.Dir(to)); err == nil {
		_ = dir.Sync() // not every file system can
		dir.Close()
	}
	return nil
}
