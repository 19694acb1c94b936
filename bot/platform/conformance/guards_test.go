package conformance

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"gpubot/internal/config"
	"gpubot/internal/message"
	"gpubot/test/testbed/chat"
)

func TestAForgedRequestGets401AndReachesNoHandler(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		want := http.StatusNotFound // with no inbound mode there is no route at all
		if r.Mode.Inbound() {
			want = http.StatusUnauthorized
		}
		statuses, err := r.Forge(r.alice, "release")
		r.ok(err)
		if len(statuses) < 6 {
			t.Errorf("only %d forgeries were tried", len(statuses))
		}
		for name, status := range statuses {
			same(t, name, status, want)
		}
		r.stop()
		same(t, "requests", len(r.bot.requests()), 0)
		same(t, "keys recorded", len(r.bot.used), 0)
	})
}

func TestAReplayReachesNoHandlerEvenAfterARestart(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		acts := []func(){func() { r.Direct(r.alice, "release") }}
		if r.Mode != chat.MattermostHTTP { // its commands and presses are the same every time
			acts = append(acts, func() { r.Command(r.alice, "release") }, func() { r.Press(r.alice, r.dm(offer()), "Pass") })
		}
		for i, act := range acts {
			act()
			for range 2 {
				status, err := r.Replay()
				r.ok(err)
				if r.Mode == chat.SlackHTTP {
					same(t, "the status", status, http.StatusUnauthorized)
				}
				r.WaitConnected() // it has now read all that was sent before
				r.restart()
			}
			same(t, "requests", len(r.bot.requests()), i+1)
		}
	})
}

func (r *rig) paths() []string {
	if r.Mode.Platform() == message.Slack {
		return []string{"/slack/commands", "/slack/actions", "/slack/events"}
	}
	return []string{"/mattermost/commands", "/mattermost/actions"}
}

// zeros is a body with no end.
type zeros struct{}

func (zeros) Read(p []byte) (int, error) { clear(p); return len(p), nil }

func TestAnEndlessBodyOrAWrongMethodIsRefused(t *testing.T) {
	each(t, inboundModes, func(t *testing.T, r *rig) {
		for _, path := range r.paths() {
			for method, want := range map[string]int{http.MethodPost: http.StatusRequestEntityTooLarge, http.MethodGet: http.StatusMethodNotAllowed} {
				w := httptest.NewRecorder()
				r.routes.Load().ServeHTTP(w, httptest.NewRequest(method, path, zeros{}))
				same(t, method+" "+path, w.Code, want)
			}
		}
		same(t, "requests", len(r.bot.requests()), 0)
	})
}

func TestRequestsThatStallHoldUpNobodyElse(t *testing.T) {
	each(t, inboundModes, func(t *testing.T, r *rig) {
		for _, path := range r.paths() {
			body, feed := io.Pipe()
			w, done := httptest.NewRecorder(), make(chan struct{})
			go func() {
				defer close(done)
				r.routes.Load().ServeHTTP(w, httptest.NewRequest(http.MethodPost, path, body))
			}()
			_, err := io.WriteString(feed, "text=fr")
			r.ok(err)
			same(t, "the answer", r.Command(r.alice, "free").Text, "Heard: free")
			feed.CloseWithError(io.ErrUnexpectedEOF)
			<-done
			same(t, "the status", w.Code, http.StatusBadRequest)
		}
		same(t, "requests", len(r.bot.requests()), len(r.paths()))
	})
}

func TestEachTeamsCommandTokenIsAccepted(t *testing.T) {
	each(t, []chat.Mode{chat.MattermostHTTP}, func(t *testing.T, r *rig) {
		r.stop()
		r.start(r.build(func(c *config.Config) {
			c.Mattermost.CommandToken = []config.Secret{"one", c.Mattermost.CommandToken[0], "three"}
		}))
		same(t, "the answer", r.Command(r.alice, "free").Text, "Heard: free")
	})
}

// Every test also checks the log for secrets as it ends. This one gives it the most to say.
func TestNoFailureQuotesASecret(t *testing.T) {
	each(t, chat.Modes, func(t *testing.T, r *rig) {
		dm := r.dm(offer())
		for _, status := range []int{0, http.StatusBadGateway, http.StatusForbidden} {
			r.Fail(chat.Fault{Status: status})
			for _, err := range []error{r.try(message.Envelope{To: r.alice.Address, Message: offer()}), r.adapter.Check(t.Context())} {
				mentions(t, err, "")
				r.holdsNoSecret("an error", err.Error())
			}
		}
		r.Heal()
		r.Command(r.alice, "free")
		r.Fail(chat.Fault{On: chat.Posting})
		r.Press(r.alice, dm, "Pass")
		_, err := r.Forge(r.alice, "release")
		r.ok(err)
		r.stop()
		if log := r.log.String(); !strings.Contains(log, "level=WARN") {
			t.Errorf("nothing went wrong:\n%s", log)
		}
	})
}
