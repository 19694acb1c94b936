package store

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
)

// header is the start of an SQLite file.
type header [100]byte

const magic = "SQLite format 3\x00"

func (h *header) isDatabase() bool { return string(h[:len(magic)]) == magic }

// usesLog is false for a backup, until a bot opens it.
func (h *header) usesLog() bool { return h[18] == 2 }

// stamp is SQLite's user_version.
func (h *header) stamp() uint32 { return binary.BigEndian.Uint32(h[60:]) }

func (s *Store) header() (h header, err error) {
	_, err = s.file.ReadAt(h[:], 0)
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return h, err
}

// stamps tell the file from a copy that has taken its place. Each commit writes the next
// stamp to the log, and SQLite folds the log into the file now and then. So the file's
// own stamp only moves forward, and is never ahead of the latest.
type stamps struct{ inFile, latest uint32 }

// allow reports whether the file could have a stamp. The differences are right even when the count wraps.
func (s stamps) allow(stamp uint32) bool { return stamp-s.inFile <= s.latest-s.inFile }

func setStamp(stamp uint32) string { return fmt.Sprint("PRAGMA user_version = ", int32(stamp)) }

// firstStamp starts the count at random, so that no copy from another run or another bot falls within it.
func (s *Store) firstStamp(ctx context.Context) error {
	s.stamps.latest = rand.Uint32()
	if _, err := s.db.ExecContext(ctx, setStamp(s.stamps.latest)+"; PRAGMA wal_checkpoint(PASSIVE)"); err != nil {
		return err
	}
	h, err := s.header()
	s.stamps.inFile = h.stamp()
	return err
}

// Check returns the error that a commit would get because the file has been moved,
// overwritten or replaced. It waits for any commit in progress.
func (s *Store) Check() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return explain(s.path, s.intact())
}

// intact checks that a restart would find what is committed now. SQLite itself
// goes on committing to its log after the file has gone.
func (s *Store) intact() error {
	if s.file == nil {
		return nil
	}
	if s.replaced {
		return errReplaced
	}
	if !isAt(s.file, s.path) {
		return errMoved
	}
	h, err := s.header()
	switch {
	case err != nil:
		return err
	case !h.isDatabase():
		return errOverwritten
	case !h.usesLog() || !s.stamps.allow(h.stamp()):
		s.replaced = true
		// The next start would apply this log to the other database, and damage it.
		return errors.Join(errReplaced, os.Rename(s.path+"-wal", s.path+"-wal.old"), os.Remove(s.path+"-shm"))
	}
	s.stamps.inFile = h.stamp()
	if _, err := os.Stat(s.path + "-wal"); err != nil {
		return errMoved
	}
	return s.keepLockFile()
}

// overwritten reports whether an open store's file now holds something else.
func (s *Store) overwritten() bool {
	if s.pool == nil {
		return false
	}
	err := s.Check()
	return errors.Is(err, errReplaced) || errors.Is(err, errOverwritten)
}

func isAt(f interface{ Stat() (fs.FileInfo, error) }, path string) bool {
	opened, err := f.Stat()
	if err != nil {
		return false
	}
	named, err := os.Stat(path)
	return err == nil && os.SameFile(opened, named)
}

func hasLog(path string) bool {
	log, err := os.Stat(path + "-wal")
	return err == nil && log.Size() > 0
}

// CheckLog refuses a state file that has been emptied or removed from beside its log.
// SQLite would delete the log, and start afresh.
func CheckLog(path string) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	info, err := os.Stat(path)
	empty := errors.Is(err, fs.ErrNotExist) || (err == nil && info.Size() == 0)
	if empty && hasLog(path) {
		return explain(path, errOnlyLog)
	}
	return nil
}

// refuseForeignLog refuses a backup that was put beside the log of the file before it.
func (s *Store) refuseForeignLog() error {
	h, err := s.header()
	if err == nil && h.isDatabase() && !h.usesLog() && hasLog(s.path) {
		return errForeignLog
	}
	return err
}
