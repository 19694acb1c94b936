// Package stage runs the real engine, store, outbox and chat commands on a clock
// that the test moves and on reports that it writes. It has no network and does nothing
// by itself, so a run can be repeated. Package webstage adds the web server.
//
// A stage fails its test if the bot logs an error, or changes a record without Put.
package stage

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"gpubot/bot"
	"gpubot/internal/config"
	"gpubot/internal/engine"
	"gpubot/internal/fleet"
	"gpubot/internal/history"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/record"
	"gpubot/internal/rules"
	"gpubot/internal/store"
	"gpubot/test/testbed/memstore"
)

// Stage is a bot and its lab. Only Now, Log and the atomic fields may be used
// from other goroutines.
type Stage struct {
	// Boot and Reload read these four. Sources are any besides those of Hosts, and
	// the first of Platforms is the one on which people type.
	Config    config.Config
	Hosts     []*Host
	Sources   []fleet.Source
	Platforms []string
	// Accounts are those that a look-up finds.
	Accounts []people.Account
	// BotOptions are completed by the stage.
	BotOptions bot.Options

	// File is the state file. Without one, the database is in memory.
	File string
	// Fast is for simulations: it keeps records in a map and no history, and
	// checks for a missed Put only now and then.
	Fast bool
	// Unaudited is for benchmarks: it never checks for a missed Put.
	Unaudited bool

	// DiskFull makes every write fail, and ChatDown keeps messages in the outbox.
	// ExpectErrors lets the bot log errors, as DiskFull does.
	DiskFull, ChatDown, ExpectErrors atomic.Bool

	// RefuseKind makes only the writes with a record of this kind fail.
	RefuseKind string

	// These may be nil. OnPollAt hears of the extra polls that rules ask for, and
	// OnDecision of what they log.
	OnBoot     func()
	OnPoll     func(*fleet.Poll)
	OnPollAt   func(fleet.Source, time.Time)
	OnDecision func(text string)

	// Boot sets these. Archive holds the history, and Records is the engine's memory.
	Engine  *engine.Engine
	History *history.Recorder
	Archive *store.Store
	Records *record.Set
	// Log lasts through restarts, and Saves counts the writes that worked.
	Log   *slog.Logger
	Saves atomic.Int64

	t            testing.TB
	now          atomic.Int64
	store        engine.Store
	hang         sync.RWMutex
	transactions int
	missedPut    bool
	sent         int
	dms          map[string][]string
}

// New returns a stage at noon UTC on a Monday, to be adjusted before Boot.
func New(t testing.TB, hosts ...*Host) *Stage {
	s := &Stage{t: t, Config: config.Default(), Hosts: hosts, Platforms: []string{message.Terminal}, dms: map[string][]string{}}
	s.Config.TimeZone, s.Config.People.MatchUsername = "UTC", true
	s.Log = slog.New(logHandler{s})
	s.SetNow(time.Date(2026, 11, 16, 12, 0, 0, 0, time.UTC))
	return s
}

// Start is New, Boot and the first poll.
func Start(t testing.TB, hosts ...*Host) *Stage {
	s := New(t, hosts...)
	s.Boot()
	s.Poll()
	return s
}

// Must ends the test if there is an error.
func (s *Stage) Must(err error) {
	if err != nil {
		s.t.Helper()
		s.t.Fatal(err)
	}
}

// Now is the bot's time.
func (s *Stage) Now() time.Time { return time.Unix(0, s.now.Load()).UTC() }

// SetNow sets the clock. Nothing is polled or done.
func (s *Stage) SetNow(now time.Time) { s.now.Store(now.UnixNano()) }

// Advance moves the clock. Nothing is polled or done.
func (s *Stage) Advance(d time.Duration) { s.now.Add(int64(d)) }

// Boot starts the bot, and polls nothing yet. If one was running, what it hadn't
// stored is lost, as after kill -9.
func (s *Stage) Boot() {
	s.t.Helper()
	s.openStore()
	options := engine.Options{Store: disk{s.store, s}, Now: s.Now, Log: s.Log, PollAt: s.OnPollAt, Inspect: s.inspect}
	var err error
	if !s.Fast {
		s.History, err = history.Open(s.t.Context(), s.Archive, time.UTC, s.Now())
		s.Must(err)
		options.History = s.History
	}
	s.Engine, err = engine.Open(s.t.Context(), options, s.setup())
	s.Must(err)
	if s.OnBoot != nil {
		s.OnBoot()
	}
}

// Restart kills the bot, boots it after some time, and polls.
func (s *Stage) Restart(after time.Duration) {
	s.Engine.UpdateDeferred(func(*rules.Tx) {}) // a transaction that was in progress is over
	s.Advance(after)
	s.Boot()
	s.Poll()
}

// Reload applies Config, Hosts, Sources and Platforms.
func (s *Stage) Reload() { s.Engine.Configure(s.setup()) }

func (s *Stage) setup() engine.Setup {
	s.Config.State = cmp.Or(s.File, s.Config.State)
	setup := engine.Setup{Config: new(s.Config), Platforms: s.Platforms, Sources: slices.Clone(s.Sources)}
	for _, h := range s.Hosts {
		if h.Source.Kind == fleet.SSH {
			setup.Hosts = append(setup.Hosts, h.Info)
		} else {
			setup.Sources = append(setup.Sources, h.Source)
		}
	}
	return setup
}

// Update runs a transaction that must be stored.
func (s *Stage) Update(act func(*rules.Tx)) {
	s.t.Helper()
	s.Must(s.Engine.Update(act))
}

// Stored returns the records that a restart would find.
func (s *Stage) Stored() []record.Row {
	rows, err := s.store.Load(s.t.Context())
	s.Must(err)
	return rows
}

func (s *Stage) openStore() {
	switch ctx := s.t.Context(); {
	case s.File != "":
		if s.Archive != nil {
			s.Must(s.Archive.Close())
		}
		s.Archive = s.closeAtEnd(store.Open(ctx, s.File))
		s.store = s.Archive
	case s.store != nil:
	case s.Fast:
		s.store = &memstore.Store{}
	default:
		// They are apart so that a test can break the history alone.
		s.store, s.Archive = s.closeAtEnd(store.OpenMemory(ctx)), s.closeAtEnd(store.OpenMemory(ctx))
	}
}

func (s *Stage) closeAtEnd(db *store.Store, err error) *store.Store {
	s.Must(err)
	s.t.Cleanup(func() { _ = db.Close() }) // it may be closed already
	return db
}

// ErrDiskFull is what every write returns while DiskFull is set.
var ErrDiskFull = errors.New("the disk is full")

// disk is the store, on a disk that can fill.
type disk struct {
	engine.Store
	stage *Stage
}

func (d disk) Save(rows []record.Row) error {
	refused := slices.ContainsFunc(rows, func(r record.Row) bool { return r.Kind == d.stage.RefuseKind })
	if refused || d.stage.DiskFull.Load() {
		return ErrDiskFull
	}
	d.stage.hang.RLock()
	defer d.stage.hang.RUnlock()
	d.stage.Saves.Add(1)
	return d.Store.Save(rows)
}

// HangDisk makes every write wait until it is resumed. Those that have waited then succeed.
func (s *Stage) HangDisk() (resume func()) {
	s.ExpectErrors.Store(true)
	s.hang.Lock()
	resume = sync.OnceFunc(func() {
		s.hang.Unlock()
		for s.Engine.Hung() {
			time.Sleep(time.Millisecond)
		}
	})
	s.t.Cleanup(resume)
	return resume
}

// Corrupt writes a row behind the bot's back, for the next Boot to find. A nil Body deletes it.
func (s *Stage) Corrupt(row record.Row) {
	s.ExpectErrors.Store(true)
	s.Must(s.store.Save([]record.Row{row}))
}

// fastCheckEvery is a prime, so that the checks don't fall in step with the polls.
const fastCheckEvery = 9973

// inspect follows each transaction. It reports only the first missed Put, which
// would otherwise be found again and again.
func (s *Stage) inspect(records *record.Set) {
	s.Records = records
	s.transactions++
	if s.missedPut || s.Unaudited || s.Fast && s.transactions%fastCheckEvery != 0 {
		return
	}
	for _, v := range records.Audit(false) {
		if !bytes.Equal(v.Body, v.Kept) {
			s.missedPut = true
			s.t.Errorf("at %s the %s %s was changed without Put: it is %s in memory, and stored as %s",
				s.Now().Format("Mon 15:04:05"), v.Kind, v.Key, v.Body, v.Kept)
			return
		}
	}
}

// logHandler fails the test on an error, and passes the rules' decisions on.
type logHandler struct{ stage *Stage }

func (h logHandler) WithAttrs([]slog.Attr) slog.Handler { return h }
func (h logHandler) WithGroup(string) slog.Handler      { return h }

func (h logHandler) Enabled(_ context.Context, level slog.Level) bool {
	return level >= slog.LevelError || h.stage.OnDecision != nil
}

func (h logHandler) Handle(_ context.Context, r slog.Record) error {
	s := h.stage
	attrs := slices.Collect(r.Attrs)
	expected := s.ExpectErrors.Load() || s.DiskFull.Load()
	switch {
	case r.Level >= slog.LevelError && !expected:
		s.t.Errorf("the bot logged an error: %s %v", r.Message, attrs)
	case r.Message == "decided":
		s.OnDecision(attrs[0].Value.String())
	}
	return nil
}
