package record

import (
	"cmp"
	"iter"
	"slices"
)

// Index finds a table's values by labels, such as a person's id or a host's name,
// without a look at the rest. It follows every Put, Delete and Undo, and isn't stored.
type Index[K Key, V any] interface {
	// All is Table.All for the values that have any of some labels.
	All(labels ...string) iter.Seq[*V]
	// Where returns the values that have a label and match, in order of key.
	Where(label string, match func(*V) bool) []*V
	// Get returns the values that have a label, in order of key.
	Get(label string) []*V
}

type index[K Key, V any] struct {
	table    *table[K, V]
	labelsOf func(*V) []string
	// lists are by label, each in order of key. labels are those that an entry is listed under.
	lists  map[string][]*entry[K, V]
	labels map[*entry[K, V]][]string
}

func (t *table[K, V]) Index(labelsOf func(*V) []string) Index[K, V] {
	x := &index[K, V]{table: t, labelsOf: labelsOf, lists: map[string][]*entry[K, V]{}, labels: map[*entry[K, V]][]string{}}
	for _, e := range t.inOrder() {
		x.update(e)
	}
	t.indexes = append(t.indexes, x)
	return x
}

func (t *table[K, V]) IndexBy(labelOf func(*V) string) Index[K, V] {
	return t.Index(func(v *V) []string { return []string{labelOf(v)} })
}

func (x *index[K, V]) update(e *entry[K, V]) {
	var labels []string
	if e.value != nil {
		labels = x.labelsOf(e.value)
	}
	if slices.Equal(labels, x.labels[e]) {
		return
	}
	for _, label := range x.labels[e] {
		x.lists[label] = without(x.lists[label], e)
		if len(x.lists[label]) == 0 {
			delete(x.lists, label)
		}
	}
	for _, label := range labels {
		x.lists[label] = with(x.lists[label], e)
	}
	x.labels[e] = labels
	if len(labels) == 0 {
		delete(x.labels, e)
	}
}

func (x *index[K, V]) All(labels ...string) iter.Seq[*V] {
	return func(yield func(*V) bool) {
		x.table.used = true
		lists := make([][]*entry[K, V], 0, 4)
		for _, label := range labels {
			if list := x.lists[label]; list != nil {
				lists = append(lists, list)
			}
		}
		set := x.table.set
		outer := set.inHand
		for e := takeFirst(lists); e != nil; e = takeFirst(lists) {
			set.inHand = e
			if e.value != nil && !yield(e.value) {
				break
			}
		}
		set.inHand = outer
	}
}

func (x *index[K, V]) Where(label string, match func(*V) bool) []*V {
	return slices.DeleteFunc(x.Get(label), func(v *V) bool { return !match(v) })
}

func (x *index[K, V]) Get(label string) []*V { return slices.Collect(x.All(label)) }

// takeFirst takes the entry with the lowest key off the front of the lists that have it.
func takeFirst[K Key, V any](lists [][]*entry[K, V]) (first *entry[K, V]) {
	for _, list := range lists {
		if len(list) > 0 && (first == nil || list[0].key < first.key) {
			first = list[0]
		}
	}
	for i, list := range lists {
		if len(list) > 0 && list[0] == first {
			lists[i] = list[1:]
		}
	}
	return first
}

func search[K Key, V any](list []*entry[K, V], key K) (at int, found bool) {
	return slices.BinarySearchFunc(list, key, func(e *entry[K, V], key K) int { return cmp.Compare(e.key, key) })
}

// with and without keep a list in order of key. They leave the old list as it
// was, since a loop may be part of the way through it.
func with[K Key, V any](list []*entry[K, V], e *entry[K, V]) []*entry[K, V] {
	at, found := search(list, e.key)
	switch {
	case found:
		return list
	case at == len(list):
		return append(list, e)
	}
	return slices.Insert(slices.Clip(list), at, e)
}

func without[K Key, V any](list []*entry[K, V], e *entry[K, V]) []*entry[K, V] {
	at, found := search(list, e.key)
	switch {
	case !found:
		return list
	case at == 0:
		return list[1:]
	}
	return slices.Concat(list[:at], list[at+1:])
}
