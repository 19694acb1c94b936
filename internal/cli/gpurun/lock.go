// Package gpurun shares out the GPUs of this machine among the `gpubot run`s of
// all its accounts, and runs a command on them.
//
// A lock is a name among Linux's abstract Unix sockets. The kernel gives a name
// to one socket at a time, and takes it back when the last process that has the
// socket ends. With no file involved, no umask, owner, TMPDIR or cleaner of /tmp
// can get in the way. Nothing listens on these sockets.
package gpurun

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"strings"
	"syscall"
)

// Every version of gpubot on a machine must agree on these names.
const (
	lockPrefix = "@gpubot/gpu/"
	linePrefix = "@gpubot/line/"
)

var plainKey = regexp.MustCompile(`^[\w-]{1,48}$`)

// cardName is a GPU's key as one short word, since a socket's name has 107 bytes.
func cardName(key string) string {
	if plainKey.MatchString(key) {
		return key
	}
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(key)))
}

// sockets hold names for as long as they are open.
type sockets []int

// bind fails with EADDRINUSE if the name is taken.
func (s *sockets) bind(name string) error {
	if runtime.GOOS != "linux" {
		return errors.New("GPUs can be locked only on Linux. Run the command on the GPU host")
	}
	syscall.ForkLock.RLock()
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(fd)
	}
	syscall.ForkLock.RUnlock()
	if err == nil {
		if err = syscall.Bind(fd, &syscall.SockaddrUnix{Name: name}); err == nil {
			*s = append(*s, fd)
			return nil
		}
		_ = syscall.Close(fd)
	}
	return fmt.Errorf("can't lock a GPU: making the Unix socket %s: %w", name, err)
}

func (s *sockets) close() {
	for _, fd := range *s {
		_ = syscall.Close(fd)
	}
	*s = nil
}

// Lock is some GPUs that no other run can take.
type Lock struct {
	// Keys are those of its GPUs.
	Keys []string
	held sockets
}

// Take locks the first n of the GPUs that aren't locked. If there are fewer it
// locks none and returns nil, so two runs never each hold half of what they need.
func Take(keys []string, n int) (*Lock, error) {
	l := &Lock{}
	for _, key := range keys {
		switch err := l.held.bind(lockPrefix + cardName(key)); {
		case errors.Is(err, syscall.EADDRINUSE):
		case err != nil:
			l.Release()
			return nil, err
		default:
			if l.Keys = append(l.Keys, key); len(l.Keys) == n {
				return l, nil
			}
		}
	}
	l.Release()
	return nil, nil
}

// Release ends this process's part in the lock. It may be called again.
func (l *Lock) Release() { l.held.close() }

// bound lists gpubot's names. The list serves only for fairness, and so may be
// missing or inexact: Take alone decides who has a GPU.
func bound() (names []string) {
	table, _ := os.ReadFile("/proc/net/unix")
	for row := range strings.Lines(string(table)) {
		if i := strings.Index(row, " @gpubot/"); i >= 0 {
			names = append(names, strings.TrimSpace(row[i:]))
		}
	}
	return names
}
