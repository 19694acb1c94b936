package store

import (
	"errors"
	"io"
	"os"
)

const magic = "SQLite format 3\x00"

// intact checks that a restart would find what is committed now. SQLite itself
// goes on committing to its log after the file has gone.
func (s *Store) intact() error {
	if s.file == nil {
		return nil
	}
	opened, err := s.file.Stat()
	if err != nil {
		return err
	}
	if named, err := os.Stat(s.path); err != nil || !os.SameFile(opened, named) {
		return errMoved
	}
	if _, err := os.Stat(s.path + "-wal"); err != nil {
		return errMoved
	}
	var head [len(magic)]byte
	if _, err := s.file.ReadAt(head[:], 0); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	if string(head[:]) != magic {
		return errOverwritten
	}
	return nil
}
