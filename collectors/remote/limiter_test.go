package remote

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/crypto/ssh"

	"gpubot/test/testbed"
	"gpubot/test/testbed/sshd"
)

func TestHungHostsHoldALimiterForOneLeaseAndNeverAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newLoginLimiter(4, time.Second)
		enter := func(host string) (waited time.Duration, leave func(bool)) {
			start := time.Now()
			leave, err := g.acquire(t.Context(), route{{Host: host}})
			must(t, err)
			return time.Since(start), leave
		}
		for round, want := range []time.Duration{time.Second, 0, 0} {
			var hung sync.WaitGroup
			for i := range 4 {
				hung.Go(func() { _, leave := enter(fmt.Sprint("hung", i)); time.Sleep(time.Minute); leave(false) })
			}
			synctest.Wait()
			waited, leave := enter("well")
			if leave(true); waited != want {
				t.Errorf("round %d: a healthy host waited %v, want %v", round, waited, want)
			}
			hung.Wait()
		}
		_, leave := enter("hung0")
		leave(true)
		enter("hung1")
		enter("hung2")
		if waited, _ := enter("hung0"); waited != 0 {
			t.Errorf("a host that has recovered waited %v", waited)
		}
	})
}

func TestAJumpHostThatIsDownIsTriedOnceASecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := link{holdsRefusals: true}
		var attempts atomic.Int32
		var hosts sync.WaitGroup
		for range 1000 {
			hosts.Go(func() {
				_, _, err := l.get(t.Context(), func(context.Context, func(step)) (*conn, error) {
					attempts.Add(1)
					return nil, &Error{Cause: "down"}
				})
				if err == nil {
					t.Error("got a connection")
				}
			})
			time.Sleep(10 * time.Millisecond)
		}
		if hosts.Wait(); attempts.Load() > 11 {
			t.Errorf("%d attempts in ten seconds", attempts.Load())
		}
	})
}

func TestLoginsToOneServerStayWithinItsMaxStartups(t *testing.T) {
	onBothTransports(t, func(t *testing.T, openSSH bool) {
		// Past the limit, this server drops every login and not just some.
		bastion, _, c := behindBastion(t, sshd.Options{Config: []string{"MaxStartups 10"}})
		p := poolFor(t, c, openSSH)
		hops, err := p.resolver.route(patient(t), address{host: "gpu"})
		must(t, err)
		p.hostLimiter(hops).lease, p.hostLimiter(hops[:1]).lease = time.Hour, time.Hour
		runAll(t, p, 16, "gpu%s")
		if want := map[bool]int{false: 1, true: 16}[openSSH]; bastion.Connections() != want {
			t.Errorf("the bastion had %d connections, want %d", bastion.Connections(), want)
		}
	})
}

func TestHungHostsBehindABastionDelayNoOther(t *testing.T) {
	t.Parallel()
	_, gpu, c := behindBastion(t, sshd.Options{})
	prepend(t, c.Config, "Host 127.0.0.1\nProxyJump bastion")
	p := poolFor(t, c, false)
	p.logins.lease = time.Hour // so that a host that had to wait would never get in
	var open atomic.Int32
	ctx, cancel := context.WithCancel(t.Context())
	var hung sync.WaitGroup
	for range 50 {
		address := listen(t, func(c net.Conn) { open.Add(1); _, _ = io.Copy(io.Discard, c); open.Add(-1) })
		hung.Go(func() { _, _ = p.Runner(address).Run(ctx, "true") })
	}
	testbed.Eventually(t, "the logins to hang", func() bool { return open.Load() == 50 })
	works(t, p.Runner(gpu.Address()))
	cancel()
	hung.Wait()
	testbed.Eventually(t, "the tunnels to close", func() bool { return open.Load() == 0 })
}

// crowd stands in for more hosts than one machine can run sshd for. Every
// command succeeds and prints nothing.
type crowd struct {
	addresses []string
	// known is a known_hosts line for the alias "crowd".
	known string

	mu                      sync.Mutex
	logins, loggingIn, peak int
	conns                   []net.Conn
}

func startCrowd(t testing.TB, n int) *crowd {
	key, err := ssh.NewSignerFromKey(ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize)))
	must(t, err)
	hosts := &crowd{known: "crowd " + string(ssh.MarshalAuthorizedKey(key.PublicKey()))}
	for range n {
		hosts.addresses = append(hosts.addresses, listen(t, func(c net.Conn) { hosts.serve(c, key) }))
	}
	return hosts
}

// firstRead is a connection that calls began when the client first speaks.
type firstRead struct {
	net.Conn
	began func()
}

func (c firstRead) Read(p []byte) (int, error) { defer c.began(); return c.Conn.Read(p) }

func (h *crowd) serve(c net.Conn, key ssh.Signer) {
	once := func(change func()) func() {
		return sync.OnceFunc(func() { h.mu.Lock(); defer h.mu.Unlock(); change() })
	}
	began := once(func() { h.loggingIn++; h.peak = max(h.peak, h.loggingIn) })
	ended := once(func() { h.loggingIn--; h.logins++; h.conns = append(h.conns, c) })
	config := &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, offered ssh.PublicKey) (*ssh.Permissions, error) {
		if ended(); string(ssh.MarshalAuthorizedKey(offered)) != sshd.PublicKey()+"\n" {
			return nil, errors.New("unknown key")
		}
		return nil, nil
	}}
	config.AddHostKey(key)
	_, channels, requests, err := ssh.NewServerConn(firstRead{c, began}, config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offer := range channels {
		session, requests, err := offer.Accept()
		if err != nil {
			return
		}
		if exec := <-requests; exec != nil {
			_ = exec.Reply(true, nil)
			_, _ = io.Copy(io.Discard, session)
			_, _ = session.SendRequest("exit-status", false, make([]byte, 4))
		}
		session.Close()
	}
}

func TestAThousandHostsReturnAtOnceInBoundedNumbers(t *testing.T) {
	for _, way := range []string{"none", "bastion"} {
		t.Run("ProxyJump "+way, func(t *testing.T) {
			bastion, hosts := sshd.Start(t, sshd.Options{}), startCrowd(t, 1000)
			c := sshd.WriteClient(t, servers{"bastion": bastion}, "Host 127.0.0.1", "HostKeyAlias crowd", "ProxyJump "+way)
			prepend(t, c.KnownHosts, hosts.known)
			p := poolFor(t, c, false)
			p.logins.lease = time.Hour
			poll := func(i int) error { _, err := p.Runner(hosts.addresses[i]).Run(patient(t), "true"); return err }
			sweep(t, 1000, poll)
			if way == "bastion" {
				bastion.Restart()
			} else {
				hosts.mu.Lock()
				for _, c := range hosts.conns {
					c.Close()
				}
				hosts.mu.Unlock()
			}
			sweep(t, 1000, poll)
			sweep(t, 1000, poll)
			hosts.mu.Lock()
			defer hosts.mu.Unlock()
			if hosts.logins != 2000 || hosts.peak > poolLogins {
				t.Errorf("%d logins, %d at once; want 2000, at most %d at once", hosts.logins, hosts.peak, poolLogins)
			}
			if want := 2 * 1000 / maxTunnels; way == "bastion" && bastion.Connections() != want {
				t.Errorf("the bastion had %d connections, want %d", bastion.Connections(), want)
			}
		})
	}
}
