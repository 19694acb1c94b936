package platform

import (
	"bufio"
	"context"
	"errors"
	"io"
	"log/slog"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"gpubot/internal/message"
	"gpubot/internal/people"
)

// pipeListener accepts the connections sent to it, which unlike sockets follow synctest's clock.
type pipeListener chan net.Conn

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, ok := <-l; ok {
		return conn, nil
	}
	return nil, net.ErrClosed
}
func (l pipeListener) Close() error   { close(l); return nil }
func (l pipeListener) Addr() net.Addr { return &net.UnixAddr{} }

func TestABodyThatStallsIsRefusedAtTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client, conn := net.Pipe()
		defer client.Close()
		listener := make(pipeListener, 1)
		listener <- conn
		server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { ReadBody(w, r) })}
		go func() { _ = server.Serve(listener) }()
		defer server.Close()

		started := time.Now()
		_, _ = io.WriteString(client, "POST / HTTP/1.1\r\nHost: bot\r\nContent-Length: 100\r\n\r\ntext=")
		resp, err := http.ReadResponse(bufio.NewReader(client), nil)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusBadRequest || time.Since(started) != Timeout {
			t.Errorf("got %s after %s", resp.Status, time.Since(started))
		}
		time.Sleep(time.Second) // the server lingers before it hangs up
	})
}

func TestReconnectingNeverGivesUpOrPausesLongUnlessAskedTo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const limited, revoked = 100, 101
		var at []time.Time
		err := StayConnected(t.Context(), slog.New(slog.DiscardHandler), firstStart{}, Credentials{}, func(context.Context) error {
			switch at = append(at, time.Now()); len(at) {
			case limited:
				return &message.RetryAfterError{Wait: time.Minute}
			case revoked:
				return SetupError("revoked")
			}
			return errors.New("down")
		})
		if !errors.Is(err, SetupError("revoked")) || len(at) != revoked {
			t.Fatalf("got %v after %d tries", err, len(at))
		}
		for i := 1; i < len(at); i++ {
			if pause := at[i].Sub(at[i-1]); i == limited && pause != time.Minute || i != limited && (pause <= 0 || pause > 15*time.Second) {
				t.Errorf("pause %d was %s", i, pause)
			}
		}
	})
}

type oneAccount struct {
	people.Finder
	Handler
	guest, sawGuest bool
}

func (o *oneAccount) ByID(context.Context, string) (people.Account, error) {
	return people.Account{Guest: o.guest}, nil
}

func (o *oneAccount) Handle(_ context.Context, r Request) Reply {
	o.sawGuest = r.From.Guest
	return Reply{}
}

func TestBecomingAGuestIsSeenWithinTenMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		o := &oneAccount{}
		inbox := Inbox{Finder: o}
		inbox.Ask(t.Context(), o, "U1", Request{})
		o.guest = true
		time.Sleep(10 * time.Minute)
		if inbox.Ask(t.Context(), o, "U1", Request{}); !o.sawGuest {
			t.Error("the handler still sees a member")
		}
	})
}

// firstStart is a bot whose credentials have never worked.
type firstStart struct{ Handler }

func (firstStart) HaveWorked(Credentials) bool { return false }
func (firstStart) NoteRefused()                {}

func TestASessionThatPanicsIsStartedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sessions := 0
		err := StayConnected(t.Context(), slog.New(slog.DiscardHandler), firstStart{}, Credentials{}, func(context.Context) error {
			sessions++
			if sessions == 1 {
				panic("a bad event")
			}
			return SetupError("revoked")
		})
		if sessions != 2 || !IsSetupError(err) {
			t.Errorf("it ended with %v after %d sessions", err, sessions)
		}
	})
}
