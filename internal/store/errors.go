package store

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"syscall"

	"modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"
)

// fault is something wrong with the file itself, which has the same fix for everyone.
type fault struct{ cause, fix string }

func (f *fault) Error() string { return f.cause }

var (
	errNewer       = &fault{"it was written by a newer gpubot", "Upgrade gpubot, or restore a backup made by this version"}
	errOlder       = &fault{"it is in an older format", "Start this version of the bot once to upgrade it"}
	errForeign     = &fault{"it is another program's database", "Set `state` to another path"}
	errMoved       = &fault{"it, or its -wal file, was moved or deleted while the bot was running", "Put it back, or restart the bot"}
	errOverwritten = &fault{"it was overwritten while the bot was running", "Stop the bot, and restore a backup"}
	errReplaced    = &fault{"another database was copied over it while the bot was running", "Restart the bot to use that one"}
	errOnlyLog     = &fault{"it is empty or missing, but its -wal file shows that it has been in use", "Move the -wal and -shm files away, and restore a backup or start afresh"}
	errForeignLog  = &fault{"it is a backup, and the -wal file beside it is another file's", "Move the -wal and -shm files away"}
	errInUse       = &fault{"another gpubot has its .lock file", "Stop one of them"}
	errEmpty       = errors.New("it is empty")
	errUnreadable  = errors.New("a row is damaged")
)

// explain adds the file's name and the fix to an error, which may be nil.
func explain(path string, err error) error {
	return explainWith(path, err, "Create its folder, or set `state` to another path",
		"Let gpubot's account write to the file and its folder, or set `state` to another path")
}

// explainRead is explain for someone who only reads the file.
func explainRead(path string, err error) error {
	return explainWith(path, err, "Start the bot once, or use the config that it runs with",
		"Run this as gpubot's account, which must be able to write to the file's folder")
}

func explainWith(path string, err error, ifMissing, ifForbidden string) error {
	if err == nil {
		return nil
	}
	fix := "Check the disk, and that `state` names the right file"
	known, hasFix := errors.AsType[*fault](err)
	switch {
	case hasFix:
		fix = known.fix
	case full(err):
		fix = "Free some space on its disk"
	case damaged(err):
		fix = "Restore a backup, or move the file away to start afresh"
	case hasCode(err, codes.SQLITE_BUSY):
		fix = "Close the other program that is writing to it"
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, errEmpty):
		fix = ifMissing
	case forbidden(err):
		fix = ifForbidden
	}
	return fmt.Errorf("can't use the state file %s: %w. %s", path, err, fix)
}

// hasCode reports whether err is SQLite's, with one of the primary or extended codes.
func hasCode(err error, wanted ...int) bool {
	e, ok := errors.AsType[*sqlite.Error](err)
	return ok && (slices.Contains(wanted, e.Code()) || slices.Contains(wanted, e.Code()&0xff))
}

func full(err error) bool {
	return hasCode(err, codes.SQLITE_FULL, codes.SQLITE_IOERR_SHMSIZE) || errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}

func damaged(err error) bool {
	return hasCode(err, codes.SQLITE_CORRUPT, codes.SQLITE_NOTADB) || errors.Is(err, errUnreadable)
}

func forbidden(err error) bool {
	return hasCode(err, codes.SQLITE_READONLY, codes.SQLITE_CANTOPEN) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
}
