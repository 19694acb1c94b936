package gpurun

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"syscall"

	"gpubot/collectors/probe"
)

// A lock is a name among Linux's abstract Unix sockets. The kernel gives a name
// to one socket at a time, and takes it back when the last process that has the
// socket ends. With no file involved, no umask, owner, TMPDIR or cleaner of /tmp
// can get in the way. Nothing listens on these sockets.
//
// Every version of gpubot on a machine must agree on these names, and the probe reads the locks.
const (
	lockPrefix = "@gpubot/gpu/"
	linePrefix = "@gpubot/line/"
)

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
		err = syscall.Bind(fd, &syscall.SockaddrUnix{Name: name})
		if err == nil {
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

// lock is some GPUs that no other run can take.
type lock struct {
	keys []string
	held sockets
}

// takeLock locks the first n of the GPUs that aren't locked. If there are fewer it
// locks none and returns nil, so two runs never each hold half of what they need.
func takeLock(keys []string, n int) (*lock, error) {
	l := &lock{}
	for _, key := range keys {
		err := l.held.bind(lockPrefix + probe.LockName(key))
		if errors.Is(err, syscall.EADDRINUSE) {
			continue
		}
		if err != nil {
			l.release()
			return nil, err
		}
		l.keys = append(l.keys, key)
		if len(l.keys) == n {
			return l, nil
		}
	}
	l.release()
	return nil, nil
}

// release ends this process's part in the lock. It may be called again.
func (l *lock) release() { l.held.close() }

// boundNames lists gpubot's names. The list serves only for fairness, and so may be
// missing or inexact: takeLock alone decides who has a GPU.
func boundNames() (names []string) {
	table, _ := os.ReadFile("/proc/net/unix")
	for row := range strings.Lines(string(table)) {
		if i := strings.Index(row, " @gpubot/"); i >= 0 {
			names = append(names, strings.TrimSpace(row[i:]))
		}
	}
	return names
}
