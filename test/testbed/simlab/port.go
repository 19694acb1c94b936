package simlab

import (
	"errors"
	"io"
	"net"
	"time"
)

// port is a host's net.Listener, which can refuse, stall and drop connections.
// The host's mutex guards it.
type port struct {
	host *Host
	addr *net.TCPAddr
	// listener is nil while the host refuses connections.
	listener net.Listener
	conns    map[net.Conn]bool
	accepted chan net.Conn
	closed   chan struct{}
}

func (h *Host) open() (*port, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.port != nil {
		return nil, errors.New("it is being served already")
	}
	p := &port{
		host: h, addr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}, conns: map[net.Conn]bool{},
		accepted: make(chan net.Conn), closed: make(chan struct{}),
	}
	if err := p.setListening(true); err != nil {
		return nil, err
	}
	h.port = p
	return p, p.setListening(h.fault != Refuses)
}

func (p *port) Addr() net.Addr { return p.addr }

func (p *port) Accept() (net.Conn, error) {
	select {
	case conn := <-p.accepted:
		return conn, nil
	case <-p.closed:
		return nil, net.ErrClosed
	}
}

// Close also ends every connection. It may be called again.
func (p *port) Close() error {
	p.host.mu.Lock()
	defer p.host.mu.Unlock()
	if p.host.port != p {
		return nil
	}
	p.host.port = nil
	close(p.closed)
	p.dropConnections()
	return p.setListening(false)
}

func (p *port) setListening(on bool) error {
	switch {
	case on && p.listener == nil:
		listener, err := net.ListenTCP("tcp", p.addr)
		if err != nil {
			return err
		}
		if p.addr.Port == 0 {
			p.addr = listener.Addr().(*net.TCPAddr)
		}
		p.listener = listener
		go p.listen(listener)
	case !on && p.listener != nil:
		p.listener.Close()
		p.listener = nil
	}
	return nil
}

func (p *port) dropConnections() {
	for conn := range p.conns {
		conn.Close()
	}
}

func (p *port) listen(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(50 * time.Millisecond) // Out of descriptors, for now.
			continue
		}
		p.host.mu.Lock()
		if p.listener == listener {
			p.conns[conn] = true
			go p.admit(fadingConn{conn, p}, p.host.fault)
		} else {
			conn.Close()
		}
		p.host.mu.Unlock()
	}
}

// admit hands a connection to the SSH server, unless the host is to say nothing.
func (p *port) admit(conn net.Conn, fault Fault) {
	if fault == HangsHandshake {
		_, _ = io.Copy(io.Discard, conn) // Until either side gives up.
		conn.Close()
		return
	}
	select {
	case p.accepted <- conn:
	case <-p.closed:
	}
}

// fadingConn loses whatever is written while its host has vanished.
type fadingConn struct {
	net.Conn
	port *port
}

func (c fadingConn) Write(data []byte) (int, error) {
	if fault, _ := c.port.host.condition(); fault == Vanishes {
		return len(data), nil
	}
	return c.Conn.Write(data)
}

func (c fadingConn) Close() error {
	c.port.host.mu.Lock()
	defer c.port.host.mu.Unlock()
	delete(c.port.conns, c.Conn)
	return c.Conn.Close()
}
