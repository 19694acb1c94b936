package store

import "github.com/gofrs/flock"

// lockOthersOut keeps a second bot from the file. The .lock file works on every system, and
// is the one that earlier releases know; the lock on the file itself outlasts its removal.
func (s *Store) lockOthersOut() error {
	if err := lockItself(s.file); err != nil {
		return err
	}
	return s.keepLockFile()
}

// keepLockFile takes the .lock file, unless the one that is held is still in place.
func (s *Store) keepLockFile() error {
	if s.lock != nil && isAt(s.lock, s.path+".lock") {
		return nil
	}
	lock := flock.New(s.path + ".lock")
	locked, err := lock.TryLock()
	if err != nil {
		return err
	}
	if !locked {
		return errInUse
	}
	if s.lock != nil {
		_ = s.lock.Unlock() // its file has gone
	}
	s.lock = lock
	return nil
}
