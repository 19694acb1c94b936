// Package webstage puts the real web server in front of a stage.
package webstage

import (
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"gpubot/internal/web"
	"gpubot/test/testbed/stage"
)

// Stage is a stage with a state file and a web server.
type Stage struct {
	*stage.Stage
	// URL lasts through restarts.
	URL string
	// Away makes a proxy answer in the bot's place.
	Away atomic.Bool

	server *httptest.Server
	mux    atomic.Pointer[http.ServeMux]
}

// New boots a bot, and polls nothing yet.
func New(t testing.TB, hosts ...*stage.Host) *Stage {
	s := &Stage{Stage: stage.New(t, hosts...)}
	s.server = httptest.NewServer(http.HandlerFunc(s.serve))
	s.URL, s.Config.PublicURL = s.server.URL, s.server.URL
	s.File = filepath.Join(t.TempDir(), "gpubot.db")
	s.OnBoot = s.mount
	s.Boot()
	t.Cleanup(func() {
		s.Leave()
		s.server.Close()
	})
	return s
}

// Start is New, and the first poll.
func Start(t testing.TB, hosts ...*stage.Host) *Stage {
	s := New(t, hosts...)
	s.Poll()
	return s
}

func (s *Stage) mount() {
	server := web.New(web.Options{Engine: s.Engine, History: s.History, Log: s.Log, Bot: s.Bot()})
	mux := http.NewServeMux()
	server.Mount(mux)
	s.mux.Store(mux)
	s.OnPoll = server.ObservePoll
}

func (s *Stage) serve(w http.ResponseWriter, r *http.Request) {
	if s.Away.Load() {
		http.Error(w, "Bad Gateway", http.StatusBadGateway)
		return
	}
	s.mux.Load().ServeHTTP(w, r)
}

// Leave sets Away, and breaks the connections that are open.
func (s *Stage) Leave() {
	s.Away.Store(true)
	s.server.CloseClientConnections()
}

// Restart is the stage's, with the server away meanwhile.
func (s *Stage) Restart(after time.Duration) {
	s.Leave()
	s.Stage.Restart(after)
	s.Away.Store(false)
}
