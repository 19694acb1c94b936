package story

import (
	"errors"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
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
)

// stage is the real bot between a made-up world and a made-up workspace, on a stepped clock.
type stage struct {
	t     *testing.T
	world *world
	chat  *workspace
	disk  *disk
	// archive holds the history, and failing is set while errors are to be expected in the log.
	archive *store.Store
	failing bool
	// path is the state file, if the story has one.
	path string
	// keys are the config's top-level keys.
	keys map[string]string
	// offline makes it a bot with no page, as in the terminal.
	offline bool

	cfg     config.Config
	engine  *engine.Engine
	history *history.Recorder
	// due is each source's next poll, and extra those that rules have asked for.
	sources    []fleet.Source
	due, extra map[fleet.Source]time.Time
}

type disk struct {
	*store.Store
	full bool
}

func (d *disk) Save(rows []record.Row) error {
	if d.full {
		return errors.New("the disk is full")
	}
	return d.Store.Save(rows)
}

func newStage(t *testing.T, transcript *strings.Builder) *stage {
	s := &stage{t: t, world: newWorld(), keys: map[string]string{
		"hosts": "[rarity, thunderlane]", "time_zone": "UTC", "people": "{email_domain: example.org, admins: [UADA]}",
	}}
	s.chat = &workspace{world: s.world, transcript: transcript, offline: map[string]bool{}, blocked: map[string]bool{}, closed: map[string]bool{}, buttons: map[string][]message.Button{}}
	s.disk, s.archive = &disk{Store: s.keep(store.OpenMemory(t.Context()))}, s.keep(store.OpenMemory(t.Context()))
	return s
}

func (s *stage) keep(db *store.Store, err error) *store.Store {
	s.must(err)
	s.t.Cleanup(func() { _ = db.Close() }) // a story may have closed it
	return db
}

func (s *stage) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// setup reads the config as it now stands.
func (s *stage) setup() engine.Setup {
	var text string
	for _, key := range slices.Sorted(maps.Keys(s.keys)) {
		text += key + ": " + s.keys[key] + "\n"
	}
	path := filepath.Join(s.t.TempDir(), "gpubot.yaml")
	s.must(os.WriteFile(path, []byte(text), 0o600))
	cfg, err := config.Load(path)
	s.must(err)
	setup := engine.Setup{Config: &cfg, Platforms: []string{message.Slack}}
	if cfg.Email != nil {
		setup.Platforms = append(setup.Platforms, message.Mail)
	}
	for _, c := range cfg.Slurm {
		setup.Sources = append(setup.Sources, fleet.Source{Kind: fleet.Slurm, Name: c.Name})
	}
	if len(cfg.Prometheus) > 0 {
		setup.Sources = append(setup.Sources, fleet.Source{Kind: fleet.Prometheus, Name: "prometheus"})
	}
	if len(cfg.Azure) > 0 {
		setup.Sources = append(setup.Sources, fleet.Source{Kind: fleet.Azure, Name: "azure"})
	}
	s.cfg, s.sources, s.due, s.extra = cfg, slices.Clone(setup.Sources), map[fleet.Source]time.Time{}, map[fleet.Source]time.Time{}
	for _, h := range cfg.Hosts {
		setup.Hosts = append(setup.Hosts, fleet.Info{Name: h.Name, Login: "ssh " + h.Name, Tags: h.Tags, Notes: h.Notes, Speed: h.Speed, Toolkits: h.Toolkits})
		s.sources = append(s.sources, fleet.Source{Kind: fleet.SSH, Name: h.Name})
	}
	return setup
}

// Write fails the test with anything that is logged as an error, unless the story asked for it.
func (s *stage) Write(line []byte) (int, error) {
	if !s.failing {
		s.t.Errorf("%s", line)
	}
	return len(line), nil
}

func (s *stage) log() *slog.Logger {
	return slog.New(slog.NewTextHandler(s, &slog.HandlerOptions{Level: slog.LevelError}))
}

// start starts the bot from what is stored, and polls nothing yet.
func (s *stage) start() {
	var err error
	s.history, err = history.Open(s.t.Context(), s.archive, time.UTC, s.world.now)
	s.must(err)
	s.engine, err = engine.Open(s.t.Context(), engine.Options{
		Store: s.disk, Now: s.world.clock, Log: s.log(), History: s.history,
		PollAt: func(source fleet.Source, at time.Time) { s.extra[source] = at },
	}, s.setup())
	s.must(err)
}

// wait lets the clock run, from one poll to the next.
func (s *stage) wait(d time.Duration) {
	if s.engine == nil {
		s.start()
	}
	for end := s.world.now.Add(d); ; {
		next := end
		for _, source := range s.sources {
			at, asked := s.extra[source]
			if !s.due[source].After(s.world.now) || asked && !at.After(s.world.now) {
				delete(s.extra, source)
				s.due[source] = s.world.now.Add(s.cfg.Poll)
				s.engine.Apply(s.world.poll(source, s.cfg.Poll))
			}
		}
		s.settle()
		for _, times := range []map[fleet.Source]time.Time{s.due, s.extra} {
			for _, at := range times {
				if at.After(s.world.now) && at.Before(next) {
					next = at
				}
			}
		}
		if !s.world.now.Before(end) {
			return
		}
		s.world.now = next
	}
}

// settle does what the running bot does within a second: look people up, tick and deliver.
func (s *stage) settle() {
	s.must(s.engine.Search(s.t.Context(), map[string]people.Finder{message.Slack: s.chat}))
	s.engine.Tick()
	for tried := map[int64]bool{}; ; {
		id, envelope, ok := s.engine.Next(func(id int64, _ message.Address) bool { return !tried[id] })
		if !ok {
			return
		}
		tried[id] = true
		ref, err := s.chat.Send(s.t.Context(), envelope)
		s.engine.Done(id, ref, err)
	}
}

// bot is new each time, which keeps its flood gate open: that runs on real time.
func (s *stage) bot() *bot.Bot {
	return bot.New(bot.Options{
		Engine: s.engine, History: s.history, Adapters: map[string]platform.Adapter{message.Slack: s.chat}, Log: s.log(), Offline: s.offline,
	})
}

// flood repeats a command until its answer changes.
func (s *stage) flood(name string) {
	b, r := s.bot(), platform.Request{From: account(name), Text: "queue"}
	first := b.Handle(s.t.Context(), r).Private
	for range 100_000 {
		if m := b.Handle(s.t.Context(), r).Private; m.Plain() != first.Plain() {
			s.chat.show("", name, m)
			break
		}
	}
}

// request answers a command or a press.
func (s *stage) request(name string, r platform.Request) {
	if s.engine == nil {
		s.wait(0)
	}
	if !s.failing {
		s.must(s.history.Flush(s.world.now))
	}
	b := s.bot()
	defer b.Wait()
	r.From = account(name)
	reply := b.Handle(s.t.Context(), r)
	s.chat.show("", name, reply.Private)
	if reply.Public != nil {
		s.chat.show("in "+channel.ID, channel.ID, *reply.Public)
	}
	s.settle()
}
