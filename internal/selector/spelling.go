package selector

import (
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strings"

	"gpubot/internal/fleet"
	"gpubot/internal/text"
)

// A word shorter than shortestTypo is too near to too many names, and one as
// long as longWord may have two slips in it.
const (
	shortestTypo = 4
	longWord     = 8
)

// spelling is a name that can be mistyped, with the set of its characters.
type spelling struct {
	name       string
	characters uint64
}

func characterSet(word string) (set uint64) {
	for i := range len(word) {
		set |= 1 << (word[i] % 64)
	}
	return set
}

func (n *Names) listSpellings() []spelling {
	names := make([]string, 0, len(n.byName)+len(n.nicknames)+len(n.groups)+len(n.logins))
	names = slices.AppendSeq(names, maps.Keys(n.byName))
	names = slices.AppendSeq(names, maps.Keys(n.nicknames))
	names = slices.AppendSeq(names, maps.Keys(n.groups))
	names = slices.AppendSeq(names, maps.Keys(n.logins))
	spellings := make([]spelling, len(names))
	for i, name := range names {
		spellings[i] = spelling{name, characterSet(name)}
	}
	return spellings
}

// Correct returns the one place or login that a lower-case word is a typo of. It
// never changes only digits, since node12 is no slip for node13 but another host.
func (n *Names) Correct(word string) (string, bool) {
	if len(word) < shortestTypo || n.Knows(word) {
		return "", false
	}
	near := n.spelledWithin(word, 1)
	if len(near) == 0 && len(word) >= longWord {
		near = n.spelledWithin(word, 2)
	}
	if len(near) != 1 || withoutDigits(near[0]) == withoutDigits(word) {
		return "", false
	}
	return near[0], true
}

// spelledWithin returns the names that are so few edits from a word. It stops at two.
func (n *Names) spelledWithin(word string, edits int) (near []string) {
	characters := characterSet(word)
	for _, s := range n.spellings() {
		// An edit takes at most one character out of the set, and puts at most one in.
		alike := bits.OnesCount64(characters&^s.characters) <= edits && bits.OnesCount64(s.characters&^characters) <= edits
		if alike && within(word, s.name, edits) {
			near = text.AppendNew(near, s.name)
		}
		if len(near) == 2 {
			break
		}
	}
	return near
}

// within reports whether so many edits can turn a into b. An edit adds, drops or
// changes a character, or swaps two neighbours.
func within(a, b string, edits int) bool {
	if max(len(a)-len(b), len(b)-len(a)) > edits {
		return false
	}
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	if a == "" || b == "" {
		return true
	}
	if edits == 0 {
		return false
	}
	edits--
	swapped := len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0]
	return within(a[1:], b[1:], edits) || within(a[1:], b, edits) || within(a, b[1:], edits) || (swapped && within(a[2:], b[2:], edits))
}

func withoutDigits(word string) string {
	return strings.Map(func(r rune) rune {
		if strings.ContainsRune(digits, r) {
			return -1
		}
		return r
	}, word)
}

// UnknownWordError is Parse's error for a word that means nothing in the lab. Its
// advice takes a search of every name, so that is left until someone reads it.
type UnknownWordError struct {
	Word  string
	hosts []*fleet.Host
}

func (e *UnknownWordError) Error() string {
	if strings.ContainsAny(e.Word, "*?[") {
		return fmt.Sprintf("no host matches %q", e.Word)
	}
	if guess := text.Closest(e.Word, vocabulary(e.hosts)); guess != "" {
		return fmt.Sprintf("there is no host, tag or model %q. Did you mean %s?", e.Word, guess)
	}
	var names []string
	for _, h := range e.hosts {
		names = append(names, h.Name)
	}
	return fmt.Sprintf("there is no host, tag or model %q. Try a host (%s), a model such as v100, a size such as 16gb, or a count",
		e.Word, text.List(names, "or", 4))
}

// vocabulary lists the words worth suggesting for these hosts.
func vocabulary(hosts []*fleet.Host) []string {
	words := []string{"shared"}
	for _, h := range hosts {
		words = append(append(words, h.Name), h.Tags...)
		if h.Node != nil {
			words = append(append(words, h.Node.Cluster.Name), h.Node.Partitions...)
		}
		for i := range h.GPUs {
			if i == 0 || h.GPUs[i].Model != h.GPUs[i-1].Model {
				words = append(words, strings.Fields(strings.ToLower(h.GPUs[i].ShortModel()))...)
			}
		}
	}
	slices.Sort(words)
	return slices.Compact(words)
}
