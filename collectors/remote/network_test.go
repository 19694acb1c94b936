package remote

import (
	"context"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"gpubot/test/testbed/sshd"
)

// listen serves a loopback port until the test ends, and returns its address.
func listen(t testing.TB, serve func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var all sync.WaitGroup
	t.Cleanup(func() { listener.Close(); all.Wait() })
	all.Go(func() {
		for {
			c, err := listener.Accept()
			if err != nil {
				return
			}
			all.Go(func() {
				defer c.Close()
				defer context.AfterFunc(t.Context(), func() { c.Close() })()
				serve(c)
			})
		}
	})
	return listener.Addr().String()
}

// relay is the network in front of a server.
type relay struct {
	port string
	// open counts connections that the client has not closed.
	open atomic.Int32
	// silentUpTo is the number of the last connection that carries nothing.
	accepted, silentUpTo atomic.Int32
	rebooted             atomic.Bool
}

// vanish silences the present connections without closing them.
func (r *relay) vanish() { r.silentUpTo.Store(r.accepted.Load()) }

// hang silences future connections too.
func (r *relay) hang() { r.silentUpTo.Store(1 << 30) }

// reboot is vanish, but what the client sends next is answered with a reset.
func (r *relay) reboot() { r.rebooted.Store(true); r.vanish() }

// config sends an alias for s through the relay.
func (r *relay) config(alias string, s *sshd.Server) string {
	return fmt.Sprintf("Host %s\nPort %s\nHostKeyAlias [127.0.0.1]:%d", alias, r.port, s.Port)
}

func startRelay(t testing.TB, s *sshd.Server) *relay {
	r := &relay{}
	_, r.port, _ = net.SplitHostPort(listen(t, func(client net.Conn) { r.carry(client, s.Port) }))
	return r
}

// relayedHost starts a server that the returned client reaches as "gpu", by a relay.
func relayedHost(t testing.TB) (*sshd.Server, *relay, sshd.Client) {
	s, c := oneHost(t, sshd.Options{})
	network := startRelay(t, s)
	prepend(t, c.Config, network.config("gpu", s))
	return s, network, c
}

func (r *relay) carry(client net.Conn, port int) {
	r.open.Add(1)
	defer r.open.Add(-1)
	number := r.accepted.Add(1)
	silent := func() bool { return number <= r.silentUpTo.Load() }
	if silent() {
		_, _ = io.Copy(io.Discard, client)
		return
	}
	server, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", port))
	if err != nil {
		return
	}
	defer server.Close()
	forward := func(to, from net.Conn) {
		_, _ = io.Copy(writerFunc(func(p []byte) (int, error) {
			switch {
			case !silent():
				return to.Write(p)
			case from == client && r.rebooted.Load():
				_ = client.(*net.TCPConn).SetLinger(0)
				return 0, client.Close()
			}
			return len(p), nil
		}), from)
	}
	go forward(client, server)
	forward(server, client)
}
