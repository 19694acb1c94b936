package mail

import (
	"context"
	"errors"
	"io"
	"maps"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"gpubot/internal/config"
	"gpubot/internal/message"
	"gpubot/test/testbed/smtp"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	bot      = "gpubot@example.org"
	alice    = "alice@example.org"
	password = "correct-horse"
)

func sender(t *testing.T, server *smtp.Server, o config.Email) *Sender {
	t.Helper()
	o.SMTP, o.From = server.Addr, "GPU bot <"+bot+">"
	s, err := New(o)
	if err != nil {
		t.Fatal(err)
	}
	s.tls.RootCAs = server.RootCAs
	return s
}

func relay(t *testing.T) (*smtp.Server, *Sender) {
	t.Helper()
	server := smtp.Start(t, smtp.Options{})
	return server, sender(t, server, config.Email{})
}

func envelope(to string) message.Envelope {
	return message.Envelope{To: message.Address{Platform: message.Mail, ID: to}, Key: "7", Message: message.Newf("Hello.")}
}

func send(t *testing.T, s message.Sender, e message.Envelope) message.Ref {
	t.Helper()
	ref, err := s.Send(t.Context(), e)
	if err != nil {
		t.Fatal(err)
	}
	return ref
}

func TestAMessageArrivesAsTextWithoutItsButtons(t *testing.T) {
	server, s := relay(t)
	e := envelope(alice)
	e.ReplyTo = "bob@example.org"
	e.Message = message.Newf("Zoë asks for `%s`.", "thunderlane:2")
	e.Message.Subject = "Could you free Zoë's GPU?"
	e.Message.Paste("export CUDA_VISIBLE_DEVICES=2")
	e.Message.Button("Done", "done", "1")
	ref := send(t, s, e)

	m := server.Wait(t, alice)
	got := []string{m.From, m.Header.Get("From"), m.Header.Get("Reply-To"), m.Header.Get("Message-Id"), m.Subject, m.Body}
	want := []string{
		bot, `"GPU bot" <gpubot@example.org>`, "<bob@example.org>", string(ref), e.Message.Subject,
		"Zoë asks for thunderlane:2.\n  export CUDA_VISIBLE_DEVICES=2\n",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyAttemptsAtOneMessageShareAMessageID(t *testing.T) {
	server, s := relay(t)
	first := send(t, s, envelope(alice))
	if again := send(t, sender(t, server, config.Email{}), envelope(alice)); again != first {
		t.Errorf("a retry has the id %s, want %s", again, first)
	}
	next, keyless := envelope(alice), envelope(alice)
	next.Key, keyless.Key = "8\r\nBcc: eve@example.org", ""
	seen := map[message.Ref]bool{first: true}
	for _, e := range []message.Envelope{next, envelope("bob@example.org"), keyless, keyless} {
		ref := send(t, s, e)
		if seen[ref] || !strings.HasSuffix(string(ref), "@example.org>") {
			t.Errorf("%+v has the id %s", e, ref)
		}
		seen[ref] = true
	}
}

func TestUsersTextNeverBecomesAHeader(t *testing.T) {
	headers := []string{"Auto-Submitted", "Content-Transfer-Encoding", "Content-Type", "Date", "From", "Message-Id", "Mime-Version", "Subject", "To"}
	for _, c := range []struct{ text, subject string }{
		{"x\r\nBcc: eve@example.org", "x Bcc: eve@example.org"},
		{"x\r\n.\r\nRCPT TO:<eve@example.org>", "x . RCPT TO:<eve@example.org>"},
		{"=?utf-8?q?x=0D=0ABcc:_eve?=", "= ?utf-8?q?x=0D=0ABcc:_eve?="},
		{"eve@example.org, mallory@example.org", "eve@example.org, mallory@example.org"},
		{".", "."},
		{"\x00\u202e", "A message from gpubot"},
		{strings.Repeat("é", 5000), strings.Repeat("é", maxSubject-1) + "…"},
	} {
		server, s := relay(t)
		e := envelope(alice)
		e.ReplyTo, e.Message = c.text, message.Newf("%s", c.text)
		e.Message.Subject = c.text
		send(t, s, e)
		m := server.Mail()[0]
		if diff := cmp.Diff(headers, slices.Sorted(maps.Keys(m.Header))); diff != "" {
			t.Errorf("%.40q: %s", c.text, diff)
		}
		if m.Subject != c.subject || m.Body != message.Clean(c.text)+"\n" || !slices.Equal(m.To, []string{alice}) {
			t.Errorf("%.40q arrived as %+v", c.text, m)
		}
	}
}

func TestAnEditSendsNothing(t *testing.T) {
	server, s := relay(t)
	e := envelope(alice)
	e.Replaces = send(t, s, e)
	if _, err := s.Send(t.Context(), e); !errors.Is(err, message.ErrGone) {
		t.Errorf("an edit with news gave %v, want ErrGone", err)
	}
	e.EditOnly = true
	if ref := send(t, s, e); ref != e.Replaces || len(server.Mail()) != 1 {
		t.Errorf("got %q and %d mails, want the first mail's ref and no other", ref, len(server.Mail()))
	}
}

func TestOnlyAPermanentRefusalOfTheRecipientIsUnreachable(t *testing.T) {
	for _, c := range []struct {
		address     string
		code        int
		text        string
		unreachable bool
	}{
		{alice, 550, "5.1.1 User unknown", true},
		{alice, 553, "mailbox name not allowed", true},
		{alice, 554, "5.7.1 Relay access denied", true},
		{alice, 450, "4.2.0 Greylisted", false},
		{alice, 530, "Authentication required", false},
		{alice, 550, "5.1.8 Bad sender domain", false},
		{alice, 553, "5.7.1 Sender address rejected: not logged in", false},
		{bot, 550, "5.7.1 Not yours", false},
	} {
		server, s := relay(t)
		server.Refuse(c.address, c.code, c.text)
		_, err := s.Send(t.Context(), envelope(alice))
		if err == nil || errors.Is(err, message.ErrUnreachable) != c.unreachable || !strings.Contains(err.Error(), c.text) {
			t.Errorf("%+v gave %v", c, err)
		}
		server.Accept(c.address)
		send(t, s, envelope(alice))
	}
}

func TestWhatIsNotOneAddressIsUnreachable(t *testing.T) {
	server, s := relay(t)
	for _, to := range []string{"", "alice", "a@example.org, b@example.org", "A <a@example.org>", "a@example.org\r\nDATA", strings.Repeat("a", 300) + "@example.org"} {
		if _, err := s.Send(t.Context(), envelope(to)); !errors.Is(err, message.ErrUnreachable) {
			t.Errorf("%q gave %v", to, err)
		}
	}
	if got := server.Mail(); len(got) > 0 {
		t.Errorf("sent %+v", got)
	}
}

func TestSignsInOverEachKindOfConnectionFromManyGoroutines(t *testing.T) {
	for _, mode := range []string{"", StartTLS, ImplicitTLS} {
		server := smtp.Start(t, smtp.Options{Username: "bot", Password: password, TLS: mode})
		s := sender(t, server, config.Email{Username: "bot", Password: password, TLS: mode})
		if err := s.Check(t.Context()); err != nil || len(server.Mail()) > 0 {
			t.Fatalf("%q: Check gave %v and sent %d", mode, err, len(server.Mail()))
		}
		var all sync.WaitGroup
		for range 4 {
			all.Go(func() {
				if _, err := s.Send(t.Context(), envelope(alice)); err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
		if got := server.Mail(); len(got) != 4 || got[0].TLS != (mode != "") {
			t.Errorf("%q: got %+v", mode, got)
		}
	}
}

func TestAFailedCheckNamesTheFixAndKeepsThePassword(t *testing.T) {
	for _, c := range []struct {
		server    smtp.Options
		client    config.Email
		untrusted bool
		signIns   int
		want      string
	}{
		{server: smtp.Options{Username: "bot"}, client: config.Email{Username: "bot", TLS: StartTLS}, want: "use a port with TLS"},
		{server: smtp.Options{Username: "bot"}, client: config.Email{Username: "bot", TLS: ImplicitTLS}, want: "set email.tls to starttls"},
		{server: smtp.Options{Username: "bot", TLS: StartTLS}, client: config.Email{Username: "bot"}, want: "set email.tls to starttls"},
		{server: smtp.Options{Username: "bot", TLS: StartTLS}, client: config.Email{Username: "bot", TLS: StartTLS}, untrusted: true, want: "its certificate"},
		{server: smtp.Options{Username: "bot", TLS: ImplicitTLS}, client: config.Email{Username: "bot", TLS: ImplicitTLS}, untrusted: true, want: "its certificate"},
		{server: smtp.Options{Username: "bot"}, client: config.Email{Username: "bot"}, signIns: 1, want: "check email.username"},
		{server: smtp.Options{Username: "bot"}, want: "needs email.username"},
	} {
		server := smtp.Start(t, c.server)
		if c.untrusted {
			server.RootCAs = nil
		}
		if c.client.Username != "" {
			c.client.Password = password
		}
		s := sender(t, server, c.client)
		err := s.Check(t.Context())
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), password) || server.SignIns() != c.signIns {
			t.Errorf("%+v gave %v after %d sign-ins", c, err, server.SignIns())
		}
		if _, err := s.Send(t.Context(), envelope(alice)); err == nil || errors.Is(err, message.ErrUnreachable) {
			t.Errorf("%+v: Send gave %v, want an error that is retried", c, err)
		}
	}
}

// New opens no connection, so these addresses are only read.
func TestNewChoosesTLSAndRefusesAPasswordInPlainText(t *testing.T) {
	for _, c := range []struct{ addr, tls, from, want string }{
		{"smtp.example.org:587", "", bot, StartTLS},
		{"smtp.example.org:25", "", bot, StartTLS},
		{"smtp.example.org:465", "", bot, ImplicitTLS},
		{"localhost:25", "", bot, NoTLS},
		{"[::1]:25", NoTLS, bot, NoTLS},
		{"smtp.example.org:25", NoTLS, bot, errPlainPassword.Error()},
		{"localhost.example.org:25", NoTLS, bot, errPlainPassword.Error()},
		{"localhost:25", "ssl", bot, "email.tls"},
		{"localhost", "", bot, "email.smtp"},
		{"localhost:25", "", "gpubot", "email.from"},
	} {
		s, err := New(config.Email{SMTP: c.addr, TLS: c.tls, From: c.from, Username: "bot", Password: password})
		if err != nil && !strings.HasPrefix(err.Error(), c.want) || err == nil && s.mode != c.want {
			t.Errorf("%+v gave the error %v, or another mode", c, err)
		}
	}
}

func TestASilentServerHoldsNobodyPastTheContext(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	ctx, cancel := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		_, _ = io.WriteString(conn, "220 ready\r\n")
		_, _ = conn.Read(make([]byte, 1))
		cancel()
		_, _ = io.Copy(io.Discard, conn) // until the client hangs up
	})
	s := sender(t, &smtp.Server{Addr: listener.Addr().String()}, config.Email{})
	if _, err := s.Send(ctx, envelope(alice)); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
	serving.Wait()
}
