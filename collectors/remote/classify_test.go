package remote

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/crypto/ssh"
)

// These failures are made up, being hard to stage on loopback. The others are
// tested against a real server.
func TestFailuresGetTheirCause(t *testing.T) {
	said := func(text string) failure { return failure{err: errSSHFailed, doing: waitingForSSH, said: text} }
	for _, test := range []struct {
		failure
		cause string
	}{
		{failure{err: &net.DNSError{Err: "i/o timeout"}}, "its name doesn't resolve"},
		{failure{err: &ssh.OpenChannelError{Message: "Name or service not known"}}, "its name doesn't resolve"},
		{said("ssh: Could not resolve hostname gpu: Temporary failure in name resolution"), "its name doesn't resolve"},
		{failure{err: syscall.EHOSTUNREACH}, "there is no route to it"},
		{said("ssh: connect to host gpu port 22: Connection timed out"), "timed out while waiting for ssh"},
		{failure{err: context.DeadlineExceeded, doing: running}, "timed out while running the command"},
		{failure{err: io.EOF, doing: loggingIn}, "it closed the connection before the login"},
		{said("kex_exchange_identification: read: Connection reset by peer"), "it closed the connection before the login"},
		{failure{err: &ssh.OpenChannelError{Reason: ssh.ConnectionFailed, Message: "open failed"}, doing: starting}, "it refused to open a session"},
		{said("Unable to negotiate with 192.0.2.1 port 22: no matching cipher found."), "it shares no SSH algorithm with gpubot"},
		{failure{err: syscall.EMFILE}, "gpubot has too many files open"},
		{said("WARNING: Your password has expired.\nPassword change required but no TTY available."), "the account's password has expired"},
		{said("first\nsomething\x1b\x00 new\r\n"), "ssh failed: something new"},
		{failure{err: errors.New(strings.Repeat("x", 999)), doing: connecting}, "failed while connecting: " + strings.Repeat("x", 300) + "…"},
	} {
		if e := classify(test.failure); e.Cause != test.cause || e.Fix == "" || !errors.Is(e, test.err) {
			t.Errorf("got %+v, want %q", *e, test.cause)
		}
	}
}

func TestOutputThatOnlyQuotesARefusalIsNotOne(t *testing.T) {
	const text = "This account is currently not available.\n"
	for _, out := range []Output{{Stdout: []byte(text)}, {Stdout: []byte("python " + text), ExitCode: 1}} {
		if err := shellRefusal(out); err != nil {
			t.Errorf("%q: %v", out.Stdout, err)
		}
	}
}
