package remote

import (
	"io"
	"net"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// endlessConn always has more to read.
type endlessConn struct{ net.Conn }

func (endlessConn) Read(p []byte) (int, error) { return len(p), nil }

func TestAJumpHostIsReadOnlySoFarAheadOfItsTunnels(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const step = maxTunnelled + pieceSize
		wire := watchWire(endlessConn{})
		host, tunnel := io.Pipe()
		go func() { _, _ = wire.tunnelledTo(tunnel).Write([]byte("unread")) }()
		synctest.Wait()
		var total atomic.Int64
		go func() {
			for piece := make([]byte, pieceSize); total.Load() < 5*step; {
				n, _ := wire.Read(piece)
				total.Add(int64(n))
			}
		}()
		wantRead := func(when string, want int64) {
			synctest.Wait()
			if got := total.Load(); got != want {
				t.Errorf("%s, %d bytes were read, want %d", when, got, want)
			}
		}
		wantRead("with a busy tunnel", step)
		time.Sleep(sessionPatience)
		wantRead("with a stuck tunnel", 2*step)
		must(t, host.Close())
		wantRead("with the tunnel closed", 5*step)
	})
}
