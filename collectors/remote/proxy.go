package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

var errJumpLost = errors.New("lost the jump host")

// maxTunnels keeps each of a jump host's sshd processes well below the usual
// limit of 1,024 open files.
const maxTunnels = 250

// jumpHost holds the connections to one jump host. Pool.mu guards it.
type jumpHost struct {
	links []*link
	// carries gives the link of each host behind it, by route.id.
	carries map[string]*link
}

// jumpLink returns the link to the jump host just before the end of a route.
func (p *Pool) jumpLink(hops route) *link {
	jump := entry(p, p.jumps, hops.before().id(), func() *jumpHost { return &jumpHost{carries: map[string]*link{}} })
	return entry(p, jump.carries, hops.id(), func() *link {
		if len(jump.carries)%maxTunnels == 0 {
			jump.links = append(jump.links, &link{holdsRefusals: true})
		}
		return jump.links[len(jump.links)-1]
	})
}

// tunnel opens a connection to t from this jump host.
func (c *conn) tunnel(ctx context.Context, t *target, patience time.Duration) (net.Conn, error) {
	// A slow answer means that either t or the jump host is gone.
	defer time.AfterFunc(min(time.Second, patience), func() { c.check(patience) }).Stop()
	channel, err := c.client.DialContext(ctx, "tcp", t.hostPort())
	var refusal *ssh.OpenChannelError
	switch {
	case err == nil:
		return splice(channel, channel, c.wire.tunnelledTo, func() {
			c.check(patience) // Only the jump host's reply, or its end, frees the channel.
			go channel.Close()
		}), nil
	case ctx.Err() != nil:
		c.check(patience)
		return nil, err
	case errors.As(err, &refusal):
		return nil, err
	}
	c.close()
	return nil, fmt.Errorf("%w: %w", errJumpLost, err)
}

// splice returns a connection that closes at once, whatever r and w are stuck
// on. It then calls end, which must unblock them sooner or later. What comes
// from r is written through the writer that watch returns.
func splice(r io.Reader, w io.Writer, watch func(io.Writer) io.Writer, end func()) net.Conn {
	near, far := net.Pipe()
	pump := func(w io.Writer, r io.Reader) {
		// The wrappers keep io.CopyBuffer from making a larger buffer of its own.
		_, _ = io.CopyBuffer(struct{ io.Writer }{w}, struct{ io.Reader }{r}, make([]byte, 8<<10))
		far.Close()
	}
	go pump(watch(far), r)
	go pump(w, far)
	return splicedConn{near, sync.OnceFunc(func() { near.Close(); end() })}
}

type splicedConn struct {
	net.Conn
	close func()
}

func (c splicedConn) Close() error { c.close(); return nil }

// startProxy runs a ProxyCommand. Once the wire is closed, said returns the end
// of what the command wrote to standard error.
func startProxy(command string) (wire net.Conn, said func() string, err error) {
	var saidSoFar string // read only after finish, which waits for the last write
	stderr, finish, err := pipeTo(writerFunc(func(p []byte) (int, error) {
		saidSoFar = tail(saidSoFar + string(p))
		return len(p), nil
	}))
	if err != nil {
		return nil, nil, err
	}
	cmd := exec.Command(proxyShell(), "-c", "exec "+command)
	cmd.Stderr = stderr
	var stdout io.ReadCloser
	var kill func()
	stdin, err := cmd.StdinPipe()
	if err == nil {
		stdout, err = cmd.StdoutPipe()
	}
	if err == nil {
		kill, err = startAlone(cmd)
	}
	if err != nil {
		finish()
		return nil, nil, err
	}
	unwatched := func(w io.Writer) io.Writer { return w } // a pipe holds its writer back
	wire = splice(stdout, stdin, unwatched, func() {
		kill()
		finish()
		stdin.Close()
		stdout.Close()
		go cmd.Wait() //nolint:errcheck // It was killed.
	})
	return wire, func() string { return saidSoFar }, nil
}

// proxyShell is $SHELL, as for ssh, unless that is a service account's non-shell.
func proxyShell() string {
	shell := os.Getenv("SHELL")
	if name := filepath.Base(shell); shell == "" || name == "nologin" || name == "false" {
		return "/bin/sh"
	}
	return shell
}
