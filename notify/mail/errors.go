package mail

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"strings"

	gomail "github.com/wneessen/go-mail"

	"gpubot/internal/message"
)

var (
	errPlainPassword = errors.New("email.password would cross the network in plain text; set email.tls to starttls or tls")
	errFromRefused   = errors.New("the sender was refused")
)

// explain names the server and the fix, and marks a refused recipient.
func (s *Sender) explain(ctx context.Context, err error) error {
	if send, ok := errors.AsType[*gomail.SendError](err); ok && refusesRecipient(send) {
		return fmt.Errorf("mail server %s: %w: %w", s.addr, message.ErrUnreachable, err)
	}
	if ctx.Err() != nil {
		return fmt.Errorf("mail server %s didn't answer (%w); check email.smtp, and that email.tls suits the port", s.addr, ctx.Err())
	}
	if fix := remedy(err); fix != "" {
		return fmt.Errorf("mail server %s: %w; %s", s.addr, err, fix)
	}
	return fmt.Errorf("mail server %s: %w", s.addr, err)
}

// refusesRecipient is true of a permanent answer to RCPT, unless it is about
// gpubot's own settings: Postfix holds those back until RCPT, and the mail can
// still go once an admin has mended them.
func refusesRecipient(e *gomail.SendError) bool {
	return e.Reason == gomail.ErrSMTPRcptTo && e.ErrorCode() >= 500 && !refusesSender(e)
}

func refusesSender(e *gomail.SendError) bool {
	switch e.EnhancedStatusCode() {
	case "5.1.7", "5.1.8", "5.7.0", "5.7.8": // a bad sender, or no TLS or sign-in
		return true
	}
	aboutSender := e.Reason == gomail.ErrSMTPMailFrom || strings.Contains(e.Error(), "Sender address rejected")
	return e.ErrorCode() == 530 || (e.ErrorCode() >= 500 && aboutSender)
}

func remedy(err error) string {
	send, isSend := errors.AsType[*gomail.SendError](err)
	network, isNetwork := errors.AsType[*net.OpError](err)
	// go-mail has no error values for a missing extension or a failed sign-in.
	says := func(words string) bool { return strings.Contains(err.Error(), words) }
	switch {
	case errors.As(err, new(*tls.CertificateVerificationError)):
		return "put the name on its certificate in email.smtp, or add its authority to this machine's trusted ones"
	case errors.As(err, new(tls.RecordHeaderError)):
		return "this port doesn't start with TLS, so set email.tls to starttls"
	case says("does not support STARTTLS"):
		return "use a port with TLS, or for a relay that needs no password set email.tls to none"
	case says("does not support SMTP AUTH"):
		return "set email.tls to starttls, or remove email.username and email.password"
	case says("SMTP AUTH failed"):
		return "check email.username and email.password"
	case errors.Is(err, errFromRefused), isSend && refusesSender(send):
		return "check email.from, and whether the server needs email.username and email.password"
	case isNetwork && network.Op == "dial":
		return "check email.smtp"
	}
	return ""
}
