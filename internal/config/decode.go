package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"gpubot/internal/text"
)

// A decoder fills the config's structs from nodes, driven by their types and
// by these field tags:
//
//	yaml:"key"       the key in the file
//	min:"…" max:"…"  bounds of a number or duration; the least is otherwise 0
//	oneof:"a b"      the words allowed, in any letter case
//	as:"path"        a file name, made absolute
//	as:"url"         an http or https URL
//	as:"text"        free text, which may span lines and hold "${"
//
// A pointer to a struct is an optional section. A field of type Secret or
// []Secret also has a KEY_file key. A struct that needs more implements checker.
type decoder struct {
	*report
	dir     string // where relative paths start
	secrets bool   // whether to resolve them
}

// A checker is a section with rules beyond its fields' types and tags. check
// runs after the section was read, and may also normalise it.
type checker interface{ check(s section) }

// A place is where a value goes: its dotted key, and its field's tags.
type place struct {
	path string
	tag  reflect.StructTag
}

func (p place) child(key string, tag reflect.StructTag) place {
	return place{strings.TrimPrefix(p.path+"."+key, "."), tag}
}

func (d *decoder) failf(line int, at place, format string, args ...any) {
	d.addf(line, "%s", strings.TrimPrefix(at.path+": ", ": ")+fmt.Sprintf(format, args...))
}

// decode stores n in v, which keeps its default wherever n says nothing.
func (d *decoder) decode(n *node, v reflect.Value, at place) {
	if n.kind == invalid || !d.spend(n.line, 1+len(n.pairs)) {
		return
	}
	switch t := v.Type(); {
	case t == reflect.TypeFor[[]Host]():
		v.Set(reflect.ValueOf(d.hosts(n, at)))
	case isSection(t):
		d.section(n, v, at)
	case t.Kind() == reflect.Pointer:
		if n.kind != empty {
			v.Set(reflect.New(t.Elem()))
			d.decode(n, v.Elem(), at)
		}
	case t.Kind() == reflect.Slice:
		for _, item := range d.entries(n, at) {
			v.Set(reflect.Append(v, reflect.Zero(t.Elem())))
			d.decode(item, v.Index(v.Len()-1), at)
		}
	case t.Kind() == reflect.Map:
		d.table(n, v, at)
	case n.kind == list || n.kind == mapping:
		d.failf(n.line, at, "needs a single value, not a list or keys; if this is text, put it in quotes")
	default:
		if err := d.scalar(strings.TrimSpace(n.text), v, at.tag); err != nil {
			d.failf(n.line, at, "%v", err)
		}
	}
}

// entries returns the entries of a list. "a, b" is a list too.
func (d *decoder) entries(n *node, at place) []*node {
	var items []*node
	switch n.kind {
	case mapping:
		d.failf(n.line, at, `needs a list; start each entry with "- "`)
	case scalar:
		for _, entry := range text.SplitHosts(n.text) {
			items = append(items, &node{kind: scalar, line: n.line, text: entry})
		}
	case list:
		for _, item := range n.items {
			blank := item.kind == scalar && strings.TrimSpace(item.text) == ""
			if blank || item.kind == empty {
				d.failf(item.line, at, "has an empty entry; fill it in or remove it")
			} else if item.kind != invalid {
				items = append(items, item)
			}
		}
	}
	return items
}

// table fills a map, whose keys are the user's own.
func (d *decoder) table(n *node, v reflect.Value, at place) {
	if n.kind != mapping && n.kind != empty {
		d.failf(n.line, at, `needs "key: value" lines, with a space after each colon and no dashes`)
	}
	for _, p := range n.pairs {
		if p.value.kind == empty {
			d.failf(p.line, at, "%s has no value; write one after a colon and a space", quote(p.key))
			continue
		}
		if v.IsNil() {
			v.Set(reflect.MakeMap(v.Type()))
		}
		value := reflect.New(v.Type().Elem()).Elem()
		d.decode(p.value, value, at)
		v.SetMapIndex(reflect.ValueOf(p.key), value)
	}
}

// section fills a struct, and then runs its checks.
func (d *decoder) section(n *node, v reflect.Value, at place) {
	fields := fieldsOf(v.Type())
	if n.kind != mapping && n.kind != empty {
		d.failf(n.line, at, `needs "key: value" lines such as "%s: …", with a space after each colon and no dashes`, fields[0].key)
		return
	}
	s := section{decoder: d, at: at, line: n.line, set: map[string]pair{}, failed: map[string]bool{}}
	for _, p := range n.pairs {
		i := slices.IndexFunc(fields, func(f field) bool { return slices.Contains(f.spellings(), p.key) })
		if i < 0 {
			if at.path != "" || !strings.HasPrefix(p.key, "x-") { // x- keys hold anchors
				d.failf(p.line, at, "%s", unknownKey(p, at.path, fields))
				s.misspelt = true
			}
			continue
		}
		f, before := fields[i], len(d.problems)
		switch other, twice := s.set[f.key]; {
		case twice:
			d.failf(p.line, at, "%s and %s (line %d) are both set; keep one", p.key, other.key, other.line)
		case p.key != f.key:
			d.secretFile(p, v.Field(f.index), at.child(p.key, f.tag))
		default:
			d.decode(p.value, v.Field(f.index), at.child(p.key, f.tag))
		}
		s.set[f.key], s.failed[f.key] = p, len(d.problems) > before || p.value.kind == invalid
	}
	if c, ok := v.Addr().Interface().(checker); ok {
		c.check(s)
	}
}

// A section is what a checker knows of the keys that were written.
type section struct {
	*decoder
	at       place
	line     int
	set      map[string]pair
	failed   map[string]bool // keys that have been reported already
	misspelt bool            // an unknown key may be the one that seems missing
}

// has reports whether key was given, even if it is a secret that wasn't resolved.
func (s section) has(key string) bool {
	p, ok := s.set[key]
	return ok && (p.value.kind > scalar || p.value.text != "" || s.failed[key])
}

// entryLine is the line of the ith entry of key's list.
func (s section) entryLine(key string, i int) int {
	if items := s.set[key].value.items; i < len(items) {
		return items[i].line
	}
	return s.set[key].line
}

// need reports a problem unless one of keys was given.
func (s section) need(what string, keys ...string) {
	if !s.misspelt && !slices.ContainsFunc(keys, s.has) {
		s.failf(s.line, s.at, "needs %s, %s", strings.Join(keys, " or "), what)
	}
}

// badf reports a problem with key's value.
func (s section) badf(key, format string, args ...any) { s.badEntryf(key, "", format, args...) }

// match reports key's value unless it is empty or has this syntax.
func (s section) match(key, value string, syntax *text.Pattern, complaint string) {
	if value != "" && !syntax.MatchString(value) {
		s.badf(key, "%s %s", quote(value), complaint)
	}
}

// badEntryf reports a problem with one entry of key's list or map.
func (s section) badEntryf(key, entry, format string, args ...any) {
	if s.failed[key] {
		return
	}
	line := s.line
	if p, ok := s.set[key]; ok {
		line = p.line
		if !s.spend(line, len(p.value.items)+len(p.value.pairs)) {
			return
		}
		if i := slices.IndexFunc(p.value.items, func(n *node) bool { return n.text == entry }); i >= 0 {
			line = p.value.items[i].line
		}
		if i := slices.IndexFunc(p.value.pairs, func(p pair) bool { return p.key == entry }); i >= 0 {
			line = p.value.pairs[i].line
		}
	}
	s.failf(line, s.at.child(key, ""), format, args...)
}
