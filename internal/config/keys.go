package config

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// A field is one key of a section.
type field struct {
	key    string
	index  int
	tag    reflect.StructTag
	secret bool
	// inner is the field's type, without pointers, slices and maps.
	inner reflect.Type
}

// isSection reports whether t is written as keys, rather than as one value.
func isSection(t reflect.Type) bool {
	return t.Kind() == reflect.Struct && !reflect.PointerTo(t).Implements(reflect.TypeFor[encoding.TextUnmarshaler]())
}

func fieldsOf(t reflect.Type) []field {
	var fields []field
	for i := range t.NumField() {
		f := t.Field(i)
		inner := f.Type
		for inner.Kind() == reflect.Pointer || inner.Kind() == reflect.Slice || inner.Kind() == reflect.Map {
			inner = inner.Elem()
		}
		if key := f.Tag.Get("yaml"); key != "" && key != "-" {
			fields = append(fields, field{key, i, f.Tag, inner == reflect.TypeFor[Secret](), inner})
		}
	}
	return fields
}

// eachKey visits every key below t, with the dotted path of its section.
func eachKey(t reflect.Type, at place, visit func(section string, f field)) {
	for _, f := range fieldsOf(t) {
		visit(at.path, f)
		if isSection(f.inner) {
			eachKey(f.inner, at.child(f.key, ""), visit)
		}
	}
}

func (f field) spellings() []string {
	if f.secret {
		return []string{f.key, f.key + "_file"}
	}
	return []string{f.key}
}

// unknownKey explains a key that its section doesn't have.
func unknownKey(p pair, section string, fields []field) string {
	typed, _, glued := strings.Cut(p.key, ":")
	typed = strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(fmt.Sprintf("%.40s", typed)))
	name := cmp.Or(quoteKey(p.key, p.value), "here")

	var keys []string
	best, distance := "", 2+len(typed)/5
	for _, f := range fields {
		keys = append(keys, f.key)
		for _, key := range f.spellings() {
			n := levenshtein.ComputeDistance(typed, key)
			isPart := strings.HasPrefix(key, typed) || strings.HasSuffix(key, typed)
			if isPart && len(typed) > 3 {
				n = min(n, 2)
			}
			firstNearMiss := best == "" && n == 2 && len(typed) > 3
			if n < distance || firstNearMiss {
				best, distance = key, n
			}
		}
	}
	if best == typed && glued {
		return fmt.Sprintf(`put a space after "%s:"`, best)
	}

	var homes []string
	eachKey(reflect.TypeFor[Config](), place{}, func(home string, f field) {
		for _, key := range f.spellings() {
			if home != section && slices.Contains([]string{key, home + "." + key, home + "_" + key}, typed) {
				homes = append(homes, fmt.Sprintf("%q %s", key, under(home)))
			}
		}
	})
	switch {
	case best != "" && (distance <= 1 || len(homes) == 0):
		return fmt.Sprintf("unknown key %s; did you mean %q?", name, best)
	case len(homes) > 0:
		return fmt.Sprintf("unknown key %s; did you mean %s? Check the indentation", name, strings.Join(homes, " or "))
	case p.value.kind == empty:
		return "unknown key with no value; inside { }, put a value that holds a comma in quotes. The keys here are " + strings.Join(keys, ", ")
	}
	return fmt.Sprintf("unknown key %s; the keys here are %s", name, strings.Join(keys, ", "))
}

func under(section string) string {
	if section == "" {
		return "at the top level"
	}
	return "under " + section
}
