// Package engine is the bot's live state, and its only writer. Each report,
// command and tick is one transaction: the rules act, and then their changes and their
// messages are stored together, or undone together.
package engine

import (
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"gpubot/internal/config"
	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/record"
	"gpubot/internal/rules"
	"gpubot/internal/wait"
)

// Store keeps records. Save stores all of its rows or none, and may be called concurrently.
type Store interface {
	Load(ctx context.Context) ([]record.Row, error)
	Save(rows []record.Row) error
}

// History reads the stream of samples. It is called under the engine's lock, and must not block.
type History interface {
	Observe(h *fleet.Host, s fleet.Sample)
	Waited(w wait.Record)
	RecentWaits(kind wait.Kind, now time.Time) []wait.Record
}

// Options are what an engine is built from. History, PollAt, Check and Inspect may be nil.
type Options struct {
	Store   Store
	Now     func() time.Time
	Log     *slog.Logger
	History History
	// PollAt asks for one extra poll of a source. It must not block.
	PollAt func(source fleet.Source, at time.Time)
	// PollNow, if set, follows a PollAt that must not wait for the source to rest.
	PollNow func(fleet.Source)
	// Check finds, without writing, whether the store has stopped being usable.
	Check func() error
	// Inspect lets a test check the records after every transaction, under the lock.
	Inspect func(*record.Set)
}

// Engine is safe for concurrent use.
type Engine struct {
	// Rules may be used only inside a transaction.
	Rules
	options Options
	signer  message.Signer
	// published is the hosts in order, for readers that take no lock.
	published atomic.Pointer[[]*host]
	version   atomic.Uint64
	wake      chan struct{}
	seen      *seen
	// hostChanges grows after each change to published or to its hosts, and so outdates snapshot.
	hostChanges atomic.Uint64
	snapshot    atomic.Pointer[snapshot]
	// observing makes reports queue up outside mu, so that a command waits for one at most.
	observing sync.Mutex
	// savingStates is taken before mu.
	savingStates sync.Mutex

	disk     disk
	refusals refusals

	mu     lock
	cfg    *config.Config
	policy fleet.Policy
	set    *record.Set
	people *people.Directory
	fleet  fleetState
	outbox outbox
	meta   record.Table[string, meta]
	// closed says why the buttons with a Ref were retired. used has the keys of one-time acts.
	closed, used record.Table[string, expiring]
	swept        time.Time
	notes        record.Table[string, string]
	aside        record.Table[string, SetAside]
	// fault is why the last attempt to store anything failed, or nil, and checked is when the store was last checked.
	fault   error
	checked time.Time
	bugs    bugs
}

// meta is the engine's own record.
type meta struct {
	LastID int64  `json:"last_id"`
	Key    []byte `json:"key"`
}

const metaKey = "engine"

// Open loads the stored state, and applies the first setup.
func Open(ctx context.Context, o Options, setup Setup) (*Engine, error) {
	rows, err := o.Store.Load(ctx)
	if err != nil {
		return nil, err
	}
	e := &Engine{options: o, wake: make(chan struct{}, 1), bugs: newBugs()}
	e.openTables(e.loadStates(rows))
	e.setAsideUnreadable()
	m := e.meta.Get(metaKey)
	if m == nil {
		m = &meta{Key: []byte(rand.Text()), LastID: lastID(rows)}
	}
	e.signer = message.Signer{Key: m.Key}
	// Writing at once finds a file that can be read but not changed.
	e.meta.Put(metaKey, m)
	if err := e.set.Commit(o.Store.Save); err != nil {
		return nil, err
	}
	e.Configure(setup)
	return e, nil
}

func (e *Engine) openTables(rows []record.Row) {
	e.set = record.NewSet(rows)
	e.people, e.Rules, e.outbox = people.NewDirectory(e.set), newRules(e.set), newOutbox(e.set)
	e.meta, e.aside = record.Open[string, meta](e.set, "meta"), record.Open[string, SetAside](e.set, asideKind)
	e.closed, e.used = record.Open[string, expiring](e.set, "closed"), record.Open[string, expiring](e.set, "used")
	e.notes, e.seen = record.Open[string, string](e.set, "note"), openSeen(e.set)
}

// Now is the engine's clock. It is wall time, which is what a restart keeps.
func (e *Engine) Now() time.Time { return e.options.Now().Round(0) }

// Signer signs and reads this bot's buttons.
func (e *Engine) Signer() message.Signer { return e.signer }

// Tick does what has fallen due. Call it at least once a second.
func (e *Engine) Tick() {
	e.noticeStale()
	e.tickRules()
	_ = e.saveStates(false) // the cause is logged
	e.checkStore()
}

// tickRules gives each rule a transaction of its own, so that one that fails stops no other.
func (e *Engine) tickRules() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.keepSeen()
	for _, r := range e.all {
		e.background(r.Tick)
	}
	e.expire()
	e.background(e.sweep)
	e.markAgain()
	e.background(e.reportSetAside)
	if e.outbox.items.Len() > 0 {
		e.signal()
	}
}

// sweep forgets what the engine's own tables no longer need: requests each
// minute, and each hour what lasts for days.
func (e *Engine) sweep(tx *rules.Tx) {
	last := e.swept
	e.swept = tx.Now
	newPeriod := func(d time.Duration) bool { return !tx.Now.Truncate(d).Equal(last.Truncate(d)) }
	if newPeriod(time.Minute) {
		e.seen.expire(tx.Now)
	}
	if !newPeriod(time.Hour) {
		return
	}
	for _, table := range []record.Table[string, expiring]{e.closed, e.used} {
		table.DeleteFunc(func(x *expiring) bool { return tx.Now.After(x.Until) })
	}
	e.outbox.sent.DeleteFunc(func(s *sent) bool { return tx.Now.Sub(s.At) > message.ButtonLife })
}

// Flush stores everything that isn't yet, as before a shutdown.
func (e *Engine) Flush() error {
	if err := e.Update(func(*rules.Tx) {}); err != nil {
		return err
	}
	return e.saveStates(true)
}

// Search looks up the chat accounts of the logins that are due, without holding
// the lock meanwhile. It returns the first failure.
func (e *Engine) Search(ctx context.Context, finders map[string]people.Finder) error {
	var due []*people.Search
	e.UpdateDeferred(func(tx *rules.Tx) { due = tx.People.Due(tx.Now) })
	var failed error
	for _, s := range due {
		s.Run(ctx, finders)
		e.UpdateDeferred(func(tx *rules.Tx) { tx.People.Record(s, tx.Now) })
		failed = cmp.Or(failed, s.Err)
	}
	return failed
}

// Health is the engine's state in figures.
type Health struct {
	// Fault is why nothing can be stored, or nil.
	Fault error
	// Outbox counts the messages still to go, and Oldest is how long the oldest
	// has been trying. Those held for quiet hours don't age.
	Outbox int
	Oldest time.Duration
	// Requests, Offers and Claims count the line.
	Requests, Offers, Claims int
}

// Health returns the figures.
func (e *Engine) Health() (h Health) {
	e.View(func(tx *rules.Tx) {
		h.Fault, h.Outbox = e.fault, e.outbox.items.Len()
		h.Requests, h.Offers, h.Claims = e.Line.Len(), len(e.Line.Offers()), len(e.Line.Claims())
		for id, at := range e.outbox.tried {
			if item := e.outbox.items.Get(id); item != nil && !held(tx, item) {
				h.Oldest = max(h.Oldest, tx.Now.Sub(at))
			}
		}
	})
	return h
}

// Version grows whenever a host or the line may have changed.
func (e *Engine) Version() uint64 { return e.version.Load() }
