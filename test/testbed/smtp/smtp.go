// Package smtp runs a real SMTP server on loopback that records its mail.
package smtp

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/mail"
	"slices"
	"sync"
	"testing"

	gosmtp "github.com/emersion/go-smtp"

	"gpubot/test/testbed"
)

// Options shapes a Server. The zero value is an open relay in plain text.
type Options struct {
	// Username and Password, if set, must be given before any mail is taken.
	Username, Password string
	// TLS is "starttls" to offer the upgrade, or "tls" to start with it. Either
	// way a password is then taken only over TLS.
	TLS string
}

// Mail is one accepted message.
type Mail struct {
	// From and To are the envelope's.
	From string
	To   []string
	// Header is as it was sent.
	Header mail.Header
	// Subject and Body are decoded, and Body's lines end in "\n".
	Subject, Body string
	// TLS says whether it came encrypted.
	TLS bool
}

// Server is a running mail server.
type Server struct {
	// Addr is "127.0.0.1:port".
	Addr string
	// RootCAs trusts the server's certificate. It is nil without TLS.
	RootCAs *x509.CertPool

	options Options

	mu       sync.Mutex
	mail     []Mail
	refusals map[string]*gosmtp.SMTPError
	signIns  int
}

// Start runs a server until the test ends.
func Start(t testing.TB, o Options) *Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	s := &Server{Addr: listener.Addr().String(), options: o, refusals: map[string]*gosmtp.SMTPError{}}
	server := gosmtp.NewServer(gosmtp.BackendFunc(func(c *gosmtp.Conn) (gosmtp.Session, error) {
		return &session{server: s, conn: c}, nil
	}))
	server.Domain = "mail.example.org"
	server.MaxLineLength = 1000 // RFC 5321
	server.AllowInsecureAuth = o.TLS == ""
	server.ErrorLog = log.New(io.Discard, "", 0)
	if o.TLS != "" {
		server.TLSConfig, s.RootCAs = certify(t)
	}
	if o.TLS == "tls" {
		listener = tls.NewListener(listener, server.TLSConfig)
	}
	var serving sync.WaitGroup
	serving.Go(func() { _ = server.Serve(listener) })
	t.Cleanup(func() {
		_ = server.Close()
		_ = listener.Close() // in case Serve hadn't begun
		serving.Wait()
	})
	return s
}

// Mail returns what has been accepted so far, oldest first.
func (s *Server) Mail() []Mail {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.mail)
}

// Wait returns the first mail to an address, once there is one.
func (s *Server) Wait(t testing.TB, to string) Mail {
	t.Helper()
	i := -1
	testbed.Eventually(t, "mail to "+to, func() bool {
		i = slices.IndexFunc(s.Mail(), func(m Mail) bool { return slices.Contains(m.To, to) })
		return i >= 0
	})
	return s.Mail()[i]
}

// Refuse answers an address, as sender or recipient, with an SMTP code: 550
// for no such mailbox, 451 for "try later".
func (s *Server) Refuse(address string, code int, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.refusals[address] = &gosmtp.SMTPError{Code: code, EnhancedCode: gosmtp.NoEnhancedCode, Message: text}
}

// Accept undoes Refuse.
func (s *Server) Accept(address string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.refusals, address)
}

// SignIns counts the passwords that the server has seen, right or wrong.
func (s *Server) SignIns() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.signIns
}

func (s *Server) refusal(address string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err, ok := s.refusals[address]; ok {
		return err
	}
	return nil
}
