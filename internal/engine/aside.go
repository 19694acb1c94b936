package engine

import (
	"crypto/sha256"
	"fmt"
	"path"
	"slices"
	"strconv"
	"time"

	"gpubot/internal/message"
	"gpubot/internal/record"
	"gpubot/internal/rules"
	"gpubot/internal/text"
)

const asideKind = "set_aside"

// SetAside is a record that the bot can't use, and keeps for an admin to look at. Its JSON form is stored.
type SetAside struct {
	Kind string `json:"kind"`
	Key  string `json:"key"`
	// Body is the record as it was stored, but for any bytes that aren't UTF-8.
	Body string    `json:"body"`
	Why  string    `json:"why"`
	At   time.Time `json:"at"`
	// Told is set once the admins have been sent word of it.
	Told bool `json:"told,omitempty"`
}

func newSetAside(r record.Row, why error, now time.Time) *SetAside {
	return &SetAside{Kind: r.Kind, Key: r.Key, Body: string(r.Body), Why: why.Error(), At: now}
}

// Name is its kind and key, as in "offer 12".
func (s *SetAside) Name() string { return s.Kind + " " + s.Key }

// key differs for each body that a record has been set aside with.
func (s *SetAside) key() string {
	return fmt.Sprintf("%s/%s/%.4x", s.Kind, s.Key, sha256.Sum256([]byte(s.Body)))
}

// Damaged lists the records among rows that have been set aside, or will be when the bot next starts.
func Damaged(rows []record.Row) []*SetAside {
	e := &Engine{}
	e.openTables(rows)
	damaged := slices.Collect(e.aside.All())
	for _, u := range e.set.Unreadable() {
		damaged = append(damaged, newSetAside(u.Row, u.Err, time.Time{}))
	}
	return damaged
}

func (e *Engine) setAsideUnreadable() {
	for _, u := range e.set.Unreadable() {
		s := newSetAside(u.Row, u.Err, e.Now())
		e.set.Discard(u)
		e.aside.Put(s.key(), s)
		e.logSetAside(s)
	}
}

// setAside takes a record out of its table.
func (e *Engine) setAside(tx *rules.Tx, entry record.Entry, why error) {
	s := newSetAside(entry.Kept(), why, tx.Now)
	entry.Delete()
	e.aside.Put(s.key(), s)
	tx.Env.(*env).later(func() { e.logSetAside(s) })
}

func (e *Engine) logSetAside(s *SetAside) {
	e.options.Log.Error("a record can't be used, and has been set aside", "record", s.Name(), "error", s.Why)
}

// reportSetAside tells the admins of new records, as soon as one of them can be reached.
func (e *Engine) reportSetAside(tx *rules.Tx) {
	untold := e.aside.Where(func(s *SetAside) bool { return !s.Told })
	if len(untold) == 0 || len(tx.People.Admins()) == 0 {
		return
	}
	var names []string
	for _, s := range untold {
		names = append(names, s.Name())
		s.Told = true
		e.aside.Put(s.key(), s)
	}
	m := message.Newf("I've set aside what I can't use in my state file, and carry on without it: %s.", text.List(names, "and", 10))
	m.Sayf("Whatever I had promised there no longer stands. `gpubot doctor` has the details.")
	m.Subject = "Part of gpubot's state has been set aside"
	tx.TellAdmins("set aside", m)
}

// lastID is the greatest id that rows use. It keeps new ids clear of them if the engine's own record is lost.
func lastID(rows []record.Row) (last int64) {
	numbered := func(kind string) bool { return kind != "seen" && kind != "prompt" && kind != asideKind }
	for _, r := range rows {
		// A key is an id, or a Ref that ends in one. No id comes near 32 bits.
		id, err := strconv.ParseInt(path.Base(r.Key), 10, 32)
		if err == nil && numbered(r.Kind) {
			last = max(last, id)
		}
	}
	return last
}
