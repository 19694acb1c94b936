// Package record holds state in memory as tables that remember what changed, so
// that a transaction's changes can be stored together or undone together. It does no I/O.
package record

import (
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"
	"strconv"
)

// Row is one stored value. A nil Body deletes it.
type Row struct {
	Kind, Key string
	Body      []byte
}

// Set is the tables that change together. It is not safe for concurrent use.
type Set struct {
	stored     map[string][]Row
	unreadable []Unreadable
	tables     []table
	// inHand is the entry that the innermost walk of a table has reached, or nil.
	inHand Entry
	// changed are the entries touched since the last Keep or Undo.
	changed []change
	// unsaved are kept changes that the store doesn't have yet.
	unsaved map[[2]string][]byte
}

type change interface {
	row() Row
	keep(body []byte)
	undo()
	// redo returns a function that makes the change again, once it has been undone.
	redo() func()
}

// NewSet returns a set whose tables will start from rows. Rows of a kind that
// no table claims are left alone.
func NewSet(rows []Row) *Set {
	s := &Set{stored: map[string][]Row{}, unsaved: map[[2]string][]byte{}}
	for _, r := range rows {
		s.stored[r.Kind] = append(s.stored[r.Kind], r)
	}
	return s
}

// Changed reports whether anything was touched since the last Keep or Undo.
func (s *Set) Changed() bool { return len(s.changed) > 0 }

// Keep accepts the changes without storing them. The next Commit stores them.
func (s *Set) Keep() {
	for i, r := range s.changedRows() {
		s.changed[i].keep(r.Body)
		s.unsaved[[2]string{r.Kind, r.Key}] = r.Body
	}
	s.changed = nil
}

// changedRows panics if a value has no JSON form, so it is called before anything is accepted.
func (s *Set) changedRows() []Row {
	rows := make([]Row, len(s.changed))
	for i, c := range s.changed {
		rows[i] = c.row()
	}
	return rows
}

// Undo returns every touched value to its state at the last Keep or Commit.
// Pointers to those values must not be used again.
func (s *Set) Undo() {
	for _, c := range s.changed {
		c.undo()
	}
	s.changed = nil
}

// ErrInDoubt is the error of a save that was given up on, and may yet store its rows.
var ErrInDoubt = errors.New("a write hasn't finished")

// Commit passes all that isn't stored yet to save, which must store all of it
// or none. If save fails, the changes are undone; those kept earlier stay. After
// ErrInDoubt, the next Commit writes over whatever the save may have stored.
//
// While save runs the tables are as they were before the changes, so save may let
// others read them.
func (s *Set) Commit(save func([]Row) error) error {
	if len(s.changed) == 0 && len(s.unsaved) == 0 {
		return nil
	}
	changes := s.changedRows()
	rows := make([]Row, 0, len(s.unsaved)+len(changes))
	for key, body := range s.unsaved {
		rows = append(rows, Row{key[0], key[1], body})
	}
	changed := s.changed
	redos := make([]func(), len(changed))
	for i, c := range changed {
		redos[i] = c.redo()
	}
	s.Undo()
	err := save(append(rows, changes...))
	if errors.Is(err, ErrInDoubt) {
		for _, c := range changed {
			r := c.row()
			s.unsaved[[2]string{r.Kind, r.Key}] = r.Body
		}
	}
	if err != nil {
		return err
	}
	for i, redo := range redos {
		redo()
		s.changed[i].keep(changes[i].Body)
	}
	s.changed = nil
	clear(s.unsaved)
	return nil
}

// Key is what a table can be keyed by.
type Key interface{ string | int64 }

// Table maps keys to values that are stored as JSON. After changing a value in
// place, Put it again.
type Table[K Key, V any] struct {
	set      *Set
	kind     string
	entries  map[K]*entry[K, V]
	order    []*entry[K, V] // by key; nil when it must be worked out again
	indexes  []*Index[K, V]
	watchers []func(K, *V)
	live     int
	// used is set once a value may have been handed out, until the next Audit.
	used bool
}

type entry[K Key, V any] struct {
	table   *Table[K, V]
	key     K
	value   *V     // nil once deleted
	body    []byte // what Undo goes back to
	touched bool
}

// Open returns the set's table of one kind. The kind is part of the stored format.
func Open[K Key, V any](s *Set, kind string) *Table[K, V] {
	t := &Table[K, V]{set: s, kind: kind, entries: map[K]*entry[K, V]{}}
	for _, r := range s.stored[kind] {
		e := &entry[K, V]{table: t, body: r.Body}
		value, err := e.decode()
		err = errors.Join(parseKey(r.Key, &e.key), err)
		if err != nil {
			s.unreadable = append(s.unreadable, Unreadable{r, err})
			continue
		}
		e.value = value
		t.entries[e.key] = e
		t.live++
	}
	delete(s.stored, kind)
	s.tables = append(s.tables, t)
	return t
}

func parseKey[K Key](text string, key *K) (err error) {
	switch k := any(key).(type) {
	case *string:
		*k = text
	case *int64:
		*k, err = strconv.ParseInt(text, 10, 64)
	}
	return err
}

// Get returns the value, or nil.
func (t *Table[K, V]) Get(key K) *V {
	t.used = true
	if e := t.entries[key]; e != nil {
		return e.value
	}
	return nil
}

// Put adds a value, or notes that it changed.
func (t *Table[K, V]) Put(key K, value *V) {
	t.used = true
	e := t.entries[key]
	if e == nil {
		e = &entry[K, V]{table: t, key: key}
		t.entries[key] = e
		if n := len(t.order); n > 0 && t.order[n-1].key < key {
			t.order = append(t.order, e) // ids only grow, so this spares most tables a sort
		} else {
			t.order = nil
		}
	}
	e.set(value)
	if !e.touched {
		e.touched = true
		t.set.changed = append(t.set.changed, e)
	}
}

// Delete removes a value, if it is there.
func (t *Table[K, V]) Delete(key K) {
	if t.Get(key) != nil {
		t.Put(key, nil)
	}
}

// DeleteFunc removes the values that match.
func (t *Table[K, V]) DeleteFunc(match func(*V) bool) {
	t.used = true
	outer := t.set.inHand
	for key, e := range t.entries {
		t.set.inHand = e
		if e.value != nil && match(e.value) {
			t.Put(key, nil)
		}
	}
	t.set.inHand = outer
}

// Each calls visit with every key and value, in no order. It may Put the key that it is given.
func (t *Table[K, V]) Each(visit func(K, *V)) {
	t.used = true
	for key, e := range t.entries {
		if e.value != nil {
			visit(key, e.value)
		}
	}
}

// Watch shows a function each value that the table has, and from then on each that
// is put or restored by an undo. It is shown nil for one that has gone.
func (t *Table[K, V]) Watch(watch func(K, *V)) {
	for _, e := range t.inOrder() {
		watch(e.key, e.value)
	}
	t.watchers = append(t.watchers, watch)
}

// Len is the number of values.
func (t *Table[K, V]) Len() int { return t.live }

// All yields the values in order of key. The table may change meanwhile:
// deleted values are skipped, and new ones are not seen.
func (t *Table[K, V]) All() iter.Seq[*V] {
	return func(yield func(*V) bool) {
		t.used = true
		outer := t.set.inHand
		for _, e := range t.inOrder() {
			t.set.inHand = e
			if e.value != nil && !yield(e.value) {
				break
			}
		}
		t.set.inHand = outer
	}
}

func (t *Table[K, V]) inOrder() []*entry[K, V] {
	if t.order == nil {
		for _, key := range slices.Sorted(maps.Keys(t.entries)) {
			t.order = append(t.order, t.entries[key])
		}
	}
	return t.order
}

// Where returns the values that match, in order of key.
func (t *Table[K, V]) Where(match func(*V) bool) []*V {
	var values []*V
	for v := range t.All() {
		if match(v) {
			values = append(values, v)
		}
	}
	return values
}

// Find returns the first value that matches, or nil.
func (t *Table[K, V]) Find(match func(*V) bool) *V {
	for v := range t.All() {
		if match(v) {
			return v
		}
	}
	return nil
}

// Any reports whether some value matches.
func (t *Table[K, V]) Any(match func(*V) bool) bool { return t.Find(match) != nil }

func (e *entry[K, V]) set(value *V) {
	if e.value != nil {
		e.table.live--
	}
	e.value = value
	if value != nil {
		e.table.live++
	}
	for _, x := range e.table.indexes {
		x.update(e)
	}
	for _, watch := range e.table.watchers {
		watch(e.key, value)
	}
}

func (e *entry[K, V]) row() Row {
	r := Row{Kind: e.table.kind, Key: fmt.Sprint(e.key)}
	if e.value != nil {
		r.Body = e.encode(e.value)
	}
	return r
}

func (e *entry[K, V]) keep(body []byte) {
	e.body, e.touched = body, false
	if body == nil {
		delete(e.table.entries, e.key)
		e.table.order = nil
	}
}

func (e *entry[K, V]) undo() {
	// An undo is the way out of a panic, so a value that can't be read back stays as it is.
	if e.body == nil {
		e.set(nil)
	} else if value, err := e.decode(); err == nil {
		e.set(value)
	}
	e.keep(e.body)
}

func (e *entry[K, V]) redo() func() {
	value := e.value
	return func() { e.table.Put(e.key, value) }
}

func (e *entry[K, V]) encode(value *V) []byte {
	body, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprintf("record: a %s can't be stored: %v", e.table.kind, err))
	}
	return body
}

func (e *entry[K, V]) decode() (value *V, err error) {
	defer func() {
		if p := recover(); p != nil {
			value, err = nil, fmt.Errorf("reading it panics: %v", p)
		}
	}()
	err = json.Unmarshal(e.body, &value)
	if err == nil && value == nil {
		err = errors.New("it is null")
	}
	return value, err
}
