package line

import (
	"slices"
	"strings"

	"gpubot/internal/fleet"
	"gpubot/internal/rules"
	"gpubot/internal/selector"
)

// Position counts from 1, among the requests that could take the same GPUs.
func (l *Line) Position(tx *rules.Tx, r *Request) int { return l.positionOn(tx.Hosts(), r) }

// positionOn is Position, given at least the hosts that the request covers.
func (l *Line) positionOn(hosts []*fleet.Host, r *Request) int {
	hosts = slices.DeleteFunc(slices.Clone(hosts), func(h *fleet.Host) bool { return !r.Selector.Has(h, selector.AnyState) })
	if len(hosts) > 0 {
		return 1 + l.rivalsForAnywhere(hosts, r) + l.rivalsForPlaces(hosts, r)
	}
	// Nothing is known of its GPUs, so only the same words are sure to mean the same ones.
	words := r.Selector.Words()
	return 1 + len(l.requests.Where(func(other *Request) bool { return other.ID < r.ID && other.Selector.Words() == words }))
}

// rivalsForAnywhere counts the earlier requests that name no place and could take
// r's GPUs on some hosts. One request stands for all that have its words.
func (l *Line) rivalsForAnywhere(hosts []*fleet.Host, r *Request) (rivals int) {
	for words := range l.byWords.Labels() {
		first, count := l.byWords.Before(words, r.ID)
		if count > 0 && slices.ContainsFunc(hosts, func(h *fleet.Host) bool { return first.competes(r, h) }) {
			rivals += count
		}
	}
	return rivals
}

// rivalsForPlaces counts the earlier requests that name a place and could take r's GPUs on some hosts.
func (l *Line) rivalsForPlaces(hosts []*fleet.Host, r *Request) int {
	rivals := make(map[int64]bool, len(hosts))
	// countAt reports whether every earlier request for a place is now counted.
	countAt := func(place string, h *fleet.Host) bool {
		all := true
		for earlier := range l.byPlace.All(strings.ToLower(place)) {
			switch {
			case earlier.ID >= r.ID:
				return all
			case rivals[earlier.ID] || earlier.competes(r, h):
				rivals[earlier.ID] = true
			default:
				all = false
			}
		}
		return all
	}
	// A tag or a partition comes up with each of its hosts, and mostly the first settles it.
	settled := map[string]bool{anywhere: true}
	for _, h := range hosts {
		for place := range selector.NamesOf(h) {
			if !settled[place] && countAt(place, h) && place != h.Name {
				settled[place] = true
			}
		}
	}
	return len(rivals)
}

// competes reports whether a host could meet the request with a GPU that fits another one too.
func (r *Request) competes(other *Request, h *fleet.Host) bool {
	if !r.Selector.Has(h, selector.AnyState) {
		return false
	}
	for i := range h.GPUs {
		if g := &h.GPUs[i]; r.Selector.Fits(h, g) && other.Selector.Fits(h, g) {
			return true
		}
	}
	return false
}
