package remote

import (
	"io"
	"net"
	"sync/atomic"
	"time"
)

const (
	// maxAhead is how far a wire is read ahead of its sessions.
	maxAhead = 128 << 10
	// maxTunnelled is how much of a jump host's wire is read before its tunnels must catch up.
	maxTunnelled = 4 << 20
	// overhead is more than SSH's own headers and messages add to a session, which never takes those.
	overhead = 2 << 10
	// sessionPatience is how long a wire waits for a session to take anything, before it reads on.
	sessionPatience = time.Second
)

// watchedWire tells a session that ended from one that was cut off, which x/crypto/ssh
// doesn't once it has an exit status. It also keeps x/crypto/ssh from reading far ahead:
// that would buffer 2 MiB for each host that floods, outside the pool's budget.
type watchedWire struct {
	net.Conn
	broken atomic.Bool
	// paced is set once it has had a session. A jump host's has none, and waits for its tunnels instead.
	paced atomic.Bool
	// busyTunnels counts the tunnels that have data which their host's connection hasn't yet read.
	busyTunnels atomic.Int32
	// ahead is how many bytes have been read and not yet taken.
	ahead    atomic.Int64
	progress chan struct{}
}

func watchWire(wire net.Conn) *watchedWire {
	return &watchedWire{Conn: wire, progress: make(chan struct{}, 1)}
}

func (w *watchedWire) Read(p []byte) (int, error) {
	for w.paced.Load() && w.ahead.Load() > maxAhead {
		select {
		case <-w.progress:
		case <-time.After(sessionPatience):
			w.ahead.Store(0)
		}
	}
	if !w.paced.Load() && w.ahead.Load() > maxTunnelled {
		w.awaitTunnels()
		w.ahead.Store(0)
	}
	n, err := w.Conn.Read(p)
	w.ahead.Add(int64(n))
	if err != nil {
		w.broken.Store(true)
	}
	return n, err
}

// awaitTunnels waits until no tunnel is busy, but not for long: one that is stuck must not hold up the others.
func (w *watchedWire) awaitTunnels() {
	giveUp := time.After(sessionPatience)
	for w.busyTunnels.Load() > 0 {
		select {
		case <-w.progress:
		case <-giveUp:
			return
		}
	}
}

// tunnelledTo returns a writer for what comes out of one of a jump host's tunnels.
func (w *watchedWire) tunnelledTo(taker io.Writer) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		w.busyTunnels.Add(1)
		n, err := taker.Write(p)
		if w.busyTunnels.Add(-1) == 0 {
			w.noteProgress()
		}
		return n, err
	})
}

// taken notes that a session has taken a piece of the wire's data.
func (w *watchedWire) taken(n int) {
	if caughtUp := n < pieceSize; caughtUp {
		n += overhead
	}
	if left := w.ahead.Add(-int64(n)); left < 0 {
		w.ahead.CompareAndSwap(left, 0)
	}
	w.noteProgress()
}

func (w *watchedWire) noteProgress() {
	select {
	case w.progress <- struct{}{}:
	default:
	}
}

// takenBy returns a writer for a session's output.
func (w *watchedWire) takenBy(taker io.Writer) io.Writer {
	w.paced.Store(true)
	return writerFunc(func(p []byte) (int, error) {
		defer w.taken(len(p))
		return taker.Write(p)
	})
}

// greetedWire calls a function whenever the host says something.
type greetedWire struct {
	net.Conn
	greeted func()
}

func (w greetedWire) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	if n > 0 {
		w.greeted()
	}
	return n, err
}
