package sim

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"
)

// server is what the ports of one call of Serve share.
type server struct {
	config  ssh.ServerConfig
	running sync.WaitGroup
}

// accept serves a port until ctx ends.
func (s *server) accept(ctx context.Context, p Port) {
	context.AfterFunc(ctx, func() { p.Listener.Close() })
	for {
		conn, err := p.Listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err != nil:
			time.Sleep(50 * time.Millisecond) // Out of descriptors, for now.
		default:
			s.running.Go(func() { s.converse(ctx, p, conn) })
		}
	}
}

func (s *server) converse(ctx context.Context, p Port, conn net.Conn) {
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_, channels, requests, err := ssh.NewServerConn(conn, &s.config)
	if err != nil {
		return
	}
	s.running.Go(func() { ssh.DiscardRequests(requests) })
	for request := range channels {
		switch kind := request.ChannelType(); {
		case kind == "session":
			s.running.Go(func() { s.session(ctx, p, request) })
		case kind == "direct-tcpip" && p.Jump != nil:
			s.running.Go(func() { p.Jump(request) })
		default:
			_ = request.Reject(ssh.UnknownChannelType, "this simulated host doesn't offer that")
		}
	}
}

// session runs one command. A failed write only means that the client has left.
func (s *server) session(ctx context.Context, p Port, opening ssh.NewChannel) {
	channel, requests, err := opening.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	for request := range requests {
		_ = request.Reply(request.Type == "exec", nil)
		if request.Type == "exec" {
			break
		}
	}
	ctx, left := context.WithCancel(ctx)
	s.running.Go(func() {
		defer left()
		ssh.DiscardRequests(requests)
	})
	status := struct{ Code uint32 }{p.run(ctx, channel)}
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(status))
}

func (p Port) run(ctx context.Context, channel ssh.Channel) (status uint32) {
	script, _ := io.ReadAll(io.LimitReader(channel, 1<<20))
	first, _, _ := strings.Cut(string(script), "\n")
	header := strings.Fields(first) // # gpubot-probe VERSION MARKER PATIENCE
	if len(header) != 5 || header[1] != "gpubot-probe" {
		_, _ = io.WriteString(channel.Stderr(), "This simulated host only answers the gpubot probe.\n")
		return 127
	}
	return p.Probe(ctx, channel, header[3])
}
