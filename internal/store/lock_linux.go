package store

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// lockItself locks the file's first byte until it is closed. SQLite locks only bytes from 1 GiB
// on, and its unlocking leaves alone a lock that belongs to an open file rather than to the process.
func lockItself(f *os.File) error {
	err := unix.FcntlFlock(f.Fd(), unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK, Len: 1})
	if errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES) {
		return errInUse
	}
	return nil // a file system with no such locks still has the .lock file
}
