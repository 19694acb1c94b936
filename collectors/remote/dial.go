package remote

import (
	"cmp"
	"context"
	"errors"
	"net"
	"slices"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

// loginTimeout ends an attempt that would otherwise last as long as new callers keep joining it.
const loginTimeout = 2 * time.Minute

func (r runner) dial(ctx context.Context, report func(step)) (*conn, error) {
	hops, err := r.route(ctx)
	if err != nil {
		return nil, err
	}
	return r.pool.dial(ctx, hops, report, handshake{speak: r.pool.login, watched: true})
}

// handshake is what to do on a new wire.
type handshake struct {
	// speak speaks SSH. Closing the wire interrupts it.
	speak func(ctx context.Context, wire net.Conn, t *target) (*conn, *failure)
	// watched is set for a login that has no limit of its own once the host has answered.
	// If it hangs, a process on the host does, and the caller wants to see when that ends.
	watched bool
}

// dial connects to the last host of a route.
func (p *Pool) dial(ctx context.Context, hops route, report func(step), h handshake) (*conn, error) {
	for retried := false; ; retried = true {
		var jump *conn
		var kept bool
		if before := hops.before(); len(before) > 0 {
			report(step("reaching its jump host " + before.last().Given.host))
			var err error
			jump, kept, err = p.jumpLink(hops).get(ctx, func(ctx context.Context, report func(step)) (*conn, error) {
				return p.dial(ctx, before, report, handshake{speak: p.login})
			})
			if err != nil {
				p.resolver.forget(hops)
				return nil, atJumpHost(before.last(), err)
			}
		}
		c, f := p.dialLast(ctx, hops, jump, report, h)
		if jump != nil {
			jump.release() // A jump host is never retired while it works.
		}
		if f == nil {
			return c, nil
		}
		if kept && !retried && errors.Is(f.err, errJumpLost) {
			continue
		}
		p.resolver.forget(hops[len(hops)-1:])
		f.target = hops.last()
		return nil, classify(*f)
	}
}

func (p *Pool) dialLast(ctx context.Context, hops route, jump *conn, report func(step), h handshake) (*conn, *failure) {
	t := hops.last()
	report(connecting)
	// A TCP connection costs little, so it counts against the pool's limit only once it is
	// open, and a dead host delays nobody. A tunnel or a process counts from the start.
	early, late := []*loginLimiter{p.hostLimiter(hops), p.logins}, []*loginLimiter(nil)
	if jump == nil && t.Proxy == "" {
		early, late = early[:1], early[1:]
	}
	permit := permit{hops: hops}
	defer permit.release(false)
	if err := permit.acquire(ctx, early...); err != nil {
		return nil, &failure{err: err, doing: connecting}
	}
	// ConnectTimeout is for the connection and again for the login, not for the queue.
	connectCtx, cancel := context.WithTimeout(ctx, cmp.Or(t.ConnectTimeout, loginTimeout))
	defer cancel()

	var wire net.Conn
	var err error
	proxySaid := func() string { return "" }
	switch {
	case jump != nil:
		wire, err = jump.tunnel(connectCtx, t, p.patience)
	case t.Proxy != "":
		wire, proxySaid, err = startProxy(t.Proxy)
	default:
		dialer := net.Dialer{}
		if ip := net.ParseIP(t.BindAddress); ip != nil {
			dialer.LocalAddr = &net.TCPAddr{IP: ip}
		}
		wire, err = dialer.DialContext(connectCtx, t.Network, t.hostPort())
	}
	if err != nil {
		return nil, &failure{err: cmp.Or(connectCtx.Err(), err), doing: connecting}
	}
	if err := permit.acquire(ctx, late...); err != nil {
		wire.Close()
		return nil, &failure{err: err, doing: connecting}
	}
	report(loggingIn)
	ctx, endLogin := context.WithCancelCause(ctx)
	defer endLogin(nil)
	limit := time.AfterFunc(cmp.Or(t.ConnectTimeout, loginTimeout), func() { endLogin(context.DeadlineExceeded) })
	defer limit.Stop()
	if h.watched {
		wire = greetedWire{wire, sync.OnceFunc(func() { limit.Stop(); report(authenticating) })}
	}
	stop := context.AfterFunc(ctx, func() { wire.Close() })
	c, f := h.speak(ctx, wire, t)
	if !stop() {
		f = &failure{err: context.Cause(ctx)}
	}
	if f != nil {
		wire.Close()
		f.doing, f.said = loggingIn, proxySaid()
		return nil, f
	}
	permit.release(true)
	return c, nil
}

// login leaves the choice of algorithms to x/crypto/ssh, whose first choices
// (ML-KEM or Curve25519, and AES-GCM) are also the fastest.
func (p *Pool) login(ctx context.Context, wire net.Conn, t *target) (*conn, *failure) {
	config, err := p.checkingHostKey(t)
	if err != nil {
		return nil, &failure{err: err}
	}
	keys := p.keyring(ctx, t)
	defer keys.close()
	f := &failure{keys: keys}
	config.Auth = []ssh.AuthMethod{ssh.PublicKeys(keys.signers...)}
	config.BannerCallback = func(banner string) error {
		f.banner = tail(f.banner + banner)
		return nil
	}
	config.AuthCallback = func(auth *ssh.ClientAuthContext) (ssh.AuthMethod, error) {
		f.wantsMore = len(auth.AllowedMethods) > 0 && !slices.Contains(auth.AllowedMethods, "publickey")
		return nil, nil
	}
	watched := watchWire(wire)
	c, channels, requests, err := ssh.NewClientConn(watched, t.hostPort(), config)
	if err != nil {
		f.err = err
		return nil, f
	}
	return p.keep(ssh.NewClient(c, channels, requests), watched, t), nil
}
