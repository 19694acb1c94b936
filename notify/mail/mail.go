// Package mail sends messages over SMTP, to people who have no chat account.
package mail

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	netmail "net/mail"
	"strconv"
	"time"

	gomail "github.com/wneessen/go-mail"
	"github.com/wneessen/go-mail/smtp"

	"gpubot/internal/config"
	"gpubot/internal/message"
	"gpubot/internal/text"
)

// The values of email.tls.
const (
	// StartTLS upgrades the connection, and fails if the server can't.
	StartTLS = "starttls"
	// ImplicitTLS speaks TLS from the first byte.
	ImplicitTLS = "tls"
	// NoTLS sends in plain text.
	NoTLS = "none"
)

// timeout bounds one whole conversation with the server.
const timeout = time.Minute

// Sender is a message.Sender that opens one connection for each message.
type Sender struct {
	addr, host string
	from       *netmail.Address
	mode       string
	tls        *tls.Config
	signsIn    bool
	options    []gomail.Option
}

// New returns the sender for a config's email section. It doesn't connect.
func New(c config.Email) (*Sender, error) {
	host, portText, _ := net.SplitHostPort(c.SMTP)
	port, err := strconv.ParseUint(portText, 10, 16)
	if err != nil || port == 0 || host == "" {
		return nil, errors.New("email.smtp is not a host and a port; write it like smtp.example.org:587")
	}
	from, err := netmail.ParseAddress(c.From)
	if err != nil {
		return nil, fmt.Errorf("email.from: %q is not an e-mail address; write it like gpubot@example.org", c.From)
	}
	s := &Sender{
		addr: c.SMTP, host: host, from: from,
		mode:    cmp.Or(c.TLS, defaultTLS(host, port)),
		tls:     &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12},
		signsIn: c.Username != "" || c.Password != "",
	}
	switch {
	case s.mode != StartTLS && s.mode != ImplicitTLS && s.mode != NoTLS:
		return nil, fmt.Errorf("email.tls: %q is not starttls, tls or none", c.TLS)
	case s.mode == NoTLS && s.signsIn && !text.IsLoopback(host):
		return nil, errPlainPassword
	}
	policy := gomail.NoTLS // with ImplicitTLS, dial has done the handshake
	if s.mode == StartTLS {
		policy = gomail.TLSMandatory
	}
	s.options = []gomail.Option{
		gomail.WithTLSPolicy(policy), gomail.WithTLSConfig(s.tls), gomail.WithTimeout(timeout),
		gomail.WithoutNoop(), gomail.WithoutRset(),
	}
	if s.signsIn {
		// The NoEnc forms only skip go-mail's own test for TLS, which knows three
		// names of loopback. New and dial make that test instead.
		s.options = append(s.options, gomail.WithUsername(c.Username), gomail.WithPassword(string(c.Password)),
			gomail.WithOpportunisticSMTPAuth(gomail.SMTPAuthPlainNoEnc, gomail.SMTPAuthLoginNoEnc))
	}
	return s, nil
}

func defaultTLS(host string, port uint64) string {
	switch {
	case port == 465:
		return ImplicitTLS
	case text.IsLoopback(host):
		return NoTLS // a local relay's certificate is rarely valid for "localhost"
	}
	return StartTLS
}

// Send mails e, and returns its Message-ID. Mail can't be edited, so an edit
// sends nothing: an EditOnly one succeeds, and any other is message.ErrGone, which
// leaves it to the outbox to send the news as a message of its own.
func (s *Sender) Send(ctx context.Context, e message.Envelope) (message.Ref, error) {
	switch {
	case e.Replaces != "" && e.EditOnly:
		return e.Replaces, nil
	case e.Replaces != "":
		return "", message.ErrGone
	}
	msg, err := s.compose(e)
	if err != nil {
		return "", err
	}
	err = s.converse(ctx, func(client *gomail.Client, session *smtp.Client) error {
		return client.SendWithSMTPClient(session, msg)
	})
	if err != nil {
		return "", err
	}
	return message.Ref(msg.GetMessageID()), nil
}

// Check connects, signs in and offers the From address, but sends nothing.
func (s *Sender) Check(ctx context.Context) error {
	return s.converse(ctx, func(_ *gomail.Client, session *smtp.Client) error {
		if err := session.Mail((&netmail.Address{Address: s.from.Address}).String()); err != nil {
			return fmt.Errorf("%w: %w", errFromRefused, err)
		}
		return nil
	})
}

// converse runs talk on a session that is secured and signed in.
func (s *Sender) converse(ctx context.Context, talk func(*gomail.Client, *smtp.Client) error) error {
	// go-mail heeds a context only while it dials, and leaves the connection open
	// when a handshake fails. So the connection is ours, and ends with ctx.
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	conn, err := s.dial(ctx)
	if err != nil {
		return s.explain(ctx, err)
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })

	ours := gomail.WithDialContextFunc(func(context.Context, string, string) (net.Conn, error) { return conn, nil })
	client, err := gomail.NewClient(s.host, append([]gomail.Option{ours}, s.options...)...)
	if err != nil {
		return s.explain(ctx, err)
	}
	session, err := client.DialToSMTPClientWithContext(ctx)
	if err != nil {
		return s.explain(ctx, err)
	}
	if err := talk(client, session); err != nil {
		return s.explain(ctx, err)
	}
	_ = session.Quit() // the mail is accepted; an error now would only have it sent twice
	return nil
}

func (s *Sender) dial(ctx context.Context) (net.Conn, error) {
	if s.mode == ImplicitTLS {
		return (&tls.Dialer{Config: s.tls}).DialContext(ctx, "tcp", s.addr)
	}
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", s.addr)
	if err != nil {
		return nil, err
	}
	// A resolver can send "localhost" anywhere.
	peer, _, _ := net.SplitHostPort(conn.RemoteAddr().String())
	if s.mode == NoTLS && s.signsIn && !text.IsLoopback(peer) {
		_ = conn.Close()
		return nil, errPlainPassword
	}
	return conn, nil
}
