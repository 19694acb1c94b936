package selector

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"gpubot/internal/fleet"
	"gpubot/internal/text"
)

// loginsOn yields the logins of GPU.Owners, with repeats but without allocating.
func loginsOn(g *fleet.GPU) iter.Seq[string] {
	return func(yield func(string) bool) {
		if g.Job != nil && !yield(g.Job.Login) {
			return
		}
		for i := range g.Uses {
			use := &g.Uses[i]
			known := !use.Background && use.Owner.Login != "" && !use.Owner.Guess
			if known && !yield(use.Owner.Login) {
				return
			}
		}
	}
}

// hasOwner reports whether one of the selector's owners works on a GPU.
func (s *Selector) hasOwner(g *fleet.GPU) bool {
	for login := range loginsOn(g) {
		if slices.Contains(s.Owners, strings.ToLower(login)) {
			return true
		}
	}
	return false
}

// Pinned replaces the owners with the places where they work now. Whatever looks
// for a free GPU needs that, since a GPU stops being someone's as it frees. Its
// error is a sentence for the person who asked.
func (s Selector) Pinned(hosts []*fleet.Host) (Selector, error) {
	if len(s.Owners) == 0 {
		return s, nil
	}
	var places []Place
	for _, h := range hosts {
		gpus := s.fitting(h, AnyState)
		if len(gpus) == 0 {
			continue
		}
		// A scheduler's GPUs are only counted, so there the node is the place.
		if h.Scheduled() || len(gpus) == len(h.GPUs) {
			places = append(places, Place{Name: h.Name})
			continue
		}
		for _, g := range gpus {
			places = append(places, Place{Name: h.Name, GPU: g.Label})
		}
	}
	if places == nil {
		return s, fmt.Errorf("I see nothing of %s's on any %s", text.List(s.Owners, "or", 4), s.Kind(1)) //nolint:staticcheck // "I" is always a capital
	}
	s.Owners = nil
	return s.WithPlaces(places, s.NotPlaces), nil
}
