// Package stage runs the real engine, state file, chat commands and web server in
// one process, on a clock that the test moves and on reports that it writes.
package stage

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"gpubot/bot"
	"gpubot/bot/platform"
	"gpubot/internal/config"
	"gpubot/internal/engine"
	"gpubot/internal/fleet"
	"gpubot/internal/history"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/record"
	"gpubot/internal/store"
	"gpubot/internal/web"
)

// Stage is a bot and its lab. Only its web server may be used from other goroutines.
type Stage struct {
	// Config and Hosts may be changed. Reload and Poll make the bot see that.
	Config config.Config
	Hosts  []*Host
	// URL lasts through restarts. Engine does not.
	URL    string
	Engine *engine.Engine
	// Away makes a proxy answer in the bot's place, DiskFull makes every write
	// fail, and ChatDown keeps messages in the outbox.
	Away, DiskFull, ChatDown atomic.Bool

	t      testing.TB
	now    atomic.Int64
	db     *store.Store
	bot    *bot.Bot
	web    *web.Server
	server *httptest.Server
	mux    atomic.Pointer[http.ServeMux]
	dms    map[string][]string
}

// New starts a bot at noon UTC on a Monday, and polls nothing yet.
func New(t testing.TB, hosts ...*Host) *Stage {
	s := &Stage{t: t, Config: config.Default(), Hosts: hosts, dms: map[string][]string{}}
	s.now.Store(time.Date(2026, 11, 16, 12, 0, 0, 0, time.UTC).UnixNano())
	s.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if s.Away.Load() {
			http.Error(w, "Bad Gateway", http.StatusBadGateway)
			return
		}
		s.mux.Load().ServeHTTP(w, r)
	}))
	s.URL = s.server.URL
	s.Config.TimeZone, s.Config.PublicURL, s.Config.People.MatchUsername = "UTC", s.URL, true
	s.Config.State = filepath.Join(t.TempDir(), "gpubot.db")
	s.open()
	t.Cleanup(func() {
		s.Leave()
		s.server.Close()
		s.must(s.db.Close())
	})
	return s
}

// Start is New, and the first poll.
func Start(t testing.TB, hosts ...*Host) *Stage {
	s := New(t, hosts...)
	s.Poll()
	return s
}

func (s *Stage) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// disk is the state file, on a disk that can fill.
type disk struct {
	*store.Store
	full *atomic.Bool
}

func (d disk) Save(rows []record.Row) error {
	if d.full.Load() {
		return errors.New("the disk is full")
	}
	return d.Store.Save(rows)
}

func (s *Stage) open() {
	var err error
	s.db, err = store.Open(s.t.Context(), s.Config.State)
	s.must(err)
	past, err := history.Open(s.t.Context(), s.db, time.UTC, s.Now())
	s.must(err)
	log := slog.New(slog.NewTextHandler(s.t.Output(), &slog.HandlerOptions{Level: slog.LevelError}))
	s.Engine, err = engine.Open(s.t.Context(), engine.Options{Store: disk{s.db, &s.DiskFull}, Now: s.Now, Log: log, History: past}, s.setup())
	s.must(err)
	s.bot = bot.New(bot.Options{Engine: s.Engine, History: past, Log: log})
	s.web = web.New(web.Options{Engine: s.Engine, History: past, Log: log})
	mux := http.NewServeMux()
	s.web.Mount(mux)
	s.mux.Store(mux)
}

func (s *Stage) setup() engine.Setup {
	setup := engine.Setup{Config: new(s.Config), Platforms: []string{message.Terminal}}
	for _, h := range s.Hosts {
		if h.Source.Kind == fleet.SSH {
			setup.Hosts = append(setup.Hosts, h.Info)
		} else {
			setup.Sources = append(setup.Sources, h.Source)
		}
	}
	return setup
}

// Reload applies Config and the list of Hosts.
func (s *Stage) Reload() { s.Engine.Configure(s.setup()) }

// Leave sets Away, and breaks the connections that are open.
func (s *Stage) Leave() {
	s.Away.Store(true)
	s.server.CloseClientConnections()
}

// Restart loses what isn't stored, as kill -9 does, and starts the bot again after some time.
func (s *Stage) Restart(after time.Duration) {
	s.Leave()
	s.Engine.Health() // a turn that was in progress is over
	s.must(s.db.Close())
	s.now.Add(int64(after))
	s.open()
	s.Poll()
	s.Away.Store(false)
}

// Now is the bot's time.
func (s *Stage) Now() time.Time { return time.Unix(0, s.now.Load()).UTC() }

// Pass lets time go by, with polls at the config's interval. It calls the
// functions after each poll.
func (s *Stage) Pass(d time.Duration, meanwhile ...func()) {
	for ; d > 0; d -= s.Config.Poll {
		s.now.Add(int64(min(d, s.Config.Poll)))
		s.Poll()
		for _, f := range meanwhile {
			f()
		}
	}
}

// Poll reports on every host, does what is due, and delivers the outbox.
func (s *Stage) Poll() {
	var polls []*fleet.Poll
	bySource := map[fleet.Source]*fleet.Poll{}
	for _, h := range s.Hosts {
		poll := bySource[h.Source]
		if poll == nil {
			poll = &fleet.Poll{Source: h.Source, At: s.Now(), Every: s.Config.Poll, Timeout: s.Config.SSH.Timeout, Took: 200 * time.Millisecond}
			polls, bySource[h.Source] = append(polls, poll), poll
		}
		if h.Problem != nil && h.Source.Kind == fleet.SSH {
			poll.Problem = h.Problem
		} else {
			poll.Reports = append(poll.Reports, h.report())
		}
	}
	for _, poll := range polls {
		s.Engine.Apply(poll)
		s.web.ObservePoll(poll)
	}
	s.Engine.Tick()
	s.deliver()
}

func (s *Stage) deliver() {
	for {
		id, e, ok := s.Engine.Next(func(int64, message.Address) bool { return true })
		if !ok {
			return
		}
		if s.ChatDown.Load() {
			s.Engine.Done(id, "", errors.New("the chat server is down"))
			return
		}
		if !e.EditOnly {
			s.dms[e.To.ID] = append(s.dms[e.To.ID], e.Message.Plain())
		}
		s.Engine.Done(id, message.Ref(e.Key), nil)
	}
}

// Say types "/gpus text" as the person whose name and Unix login is given, and returns the reply.
func (s *Stage) Say(name, text string) string {
	from := people.Account{Address: message.Address{Platform: message.Terminal, ID: name}, Username: name, Name: name}
	return s.bot.Handle(s.t.Context(), platform.Request{From: from, Text: text}).Private.Plain()
}

// DMs returns what a person has been sent since the last call.
func (s *Stage) DMs(name string) []string {
	s.deliver()
	dms := s.dms[name]
	delete(s.dms, name)
	return dms
}

// Token gets a person a new personal token.
func (s *Stage) Token(name string) string { return s.secret(name, "token", `gpubot_\w+`) }

// Link gets a person a sign-in link.
func (s *Stage) Link(name string) string { return s.secret(name, "web", `http\S+`) }

func (s *Stage) secret(name, command, pattern string) string {
	s.t.Helper()
	reply := s.Say(name, command)
	secret := regexp.MustCompile(pattern).FindString(strings.Join(s.DMs(name), "\n"))
	if secret == "" {
		s.t.Fatalf("`/gpus %s` sent nothing, and answered: %s", command, reply)
	}
	return secret
}
