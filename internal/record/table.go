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

// Key is what a table can be keyed by.
type Key interface{ string | int64 }

// Table maps keys to values that are stored as JSON. After changing a value in
// place, Put it again.
//
// It is an interface only to keep builds short: Go compiles a generic struct's methods
// again, for each kind of record, in every package that imports the engine.
type Table[K Key, V any] interface {
	// Get returns the value, or nil.
	Get(key K) *V
	// Put adds a value, or notes that it changed.
	Put(key K, value *V)
	// Delete removes a value, if it is there.
	Delete(key K)
	// DeleteFunc removes the values that match.
	DeleteFunc(match func(*V) bool)
	// Each calls visit with every key and value, in no order. It may Put the key that it is given.
	Each(visit func(K, *V))
	// Watch shows a function each value that the table has, and from then on each that
	// is put or restored by an undo. It is shown nil for one that has gone.
	Watch(watch func(K, *V))
	// Len is the number of values.
	Len() int
	// All yields the values in order of key. The table may change meanwhile:
	// deleted values are skipped, and new ones are not seen.
	All() iter.Seq[*V]
	// Where returns the values that match, in order of key.
	Where(match func(*V) bool) []*V
	// Find returns the first value that matches, or nil.
	Find(match func(*V) bool) *V
	// Any reports whether some value matches.
	Any(match func(*V) bool) bool
	// Entry returns the entry with a key, or nil.
	Entry(key K) Entry
	// Index adds an index. A value may have any number of labels.
	Index(labelsOf func(*V) []string) Index[K, V]
	// IndexBy adds an index in which each value has one label.
	IndexBy(labelOf func(*V) string) Index[K, V]
}

type table[K Key, V any] struct {
	set      *Set
	kind     string
	entries  map[K]*entry[K, V]
	order    []*entry[K, V] // by key; nil when it must be worked out again
	indexes  []*index[K, V]
	watchers []func(K, *V)
	live     int
	// used is set once a value may have been handed out, until the next Audit.
	used bool
}

type entry[K Key, V any] struct {
	table   *table[K, V]
	key     K
	value   *V     // nil once deleted
	body    []byte // what Undo goes back to
	touched bool
}

// Open returns the set's table of one kind. The kind is part of the stored format.
func Open[K Key, V any](s *Set, kind string) Table[K, V] {
	t := &table[K, V]{set: s, kind: kind, entries: map[K]*entry[K, V]{}}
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

func (t *table[K, V]) Get(key K) *V {
	t.used = true
	if e := t.entries[key]; e != nil {
		return e.value
	}
	return nil
}

func (t *table[K, V]) Put(key K, value *V) {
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

func (t *table[K, V]) Delete(key K) {
	if t.Get(key) != nil {
		t.Put(key, nil)
	}
}

func (t *table[K, V]) DeleteFunc(match func(*V) bool) {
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

func (t *table[K, V]) Each(visit func(K, *V)) {
	t.used = true
	for key, e := range t.entries {
		if e.value != nil {
			visit(key, e.value)
		}
	}
}

func (t *table[K, V]) Watch(watch func(K, *V)) {
	for _, e := range t.inOrder() {
		watch(e.key, e.value)
	}
	t.watchers = append(t.watchers, watch)
}

func (t *table[K, V]) Len() int { return t.live }

func (t *table[K, V]) All() iter.Seq[*V] {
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

func (t *table[K, V]) inOrder() []*entry[K, V] {
	if t.order == nil {
		for _, key := range slices.Sorted(maps.Keys(t.entries)) {
			t.order = append(t.order, t.entries[key])
		}
	}
	return t.order
}

func (t *table[K, V]) Where(match func(*V) bool) []*V {
	var values []*V
	for v := range t.All() {
		if match(v) {
			values = append(values, v)
		}
	}
	return values
}

func (t *table[K, V]) Find(match func(*V) bool) *V {
	for v := range t.All() {
		if match(v) {
			return v
		}
	}
	return nil
}

func (t *table[K, V]) Any(match func(*V) bool) bool { return t.Find(match) != nil }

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
