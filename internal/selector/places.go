package selector

import (
	"encoding/json"
	"iter"
	"path"
	"slices"
	"strings"

	"gpubot/internal/fleet"
)

// Place is a host, a glob of hosts, or a tag, cluster, partition or queue.
type Place struct {
	Name string `json:"name"`
	// GPU is a GPU's label, if only one is meant. A card's label covers its slices.
	GPU string `json:"gpu,omitempty"`
}

func (p Place) String() string {
	if p.GPU == "" {
		return p.Name
	}
	return p.Name + ":" + p.GPU
}

// NamesOf yields the names by which a place can mean a host: its own, and those of
// its tags, cluster and partitions. Case doesn't count in them.
func NamesOf(h *fleet.Host) iter.Seq[string] {
	return func(yield func(string) bool) {
		if !yield(h.Name) {
			return
		}
		for _, tag := range h.Tags {
			if !yield(tag) {
				return
			}
		}
		if h.Node == nil || !yield(h.Node.Cluster.Name) {
			return
		}
		for _, partition := range h.Node.Partitions {
			if !yield(partition) {
				return
			}
		}
	}
}

// PlaceNames lists in lower case the names, of which a host must have one for the
// selector to cover it. It is nil if there is no such list: for a glob, or no place.
func (s *Selector) PlaceNames() (names []string) {
	for _, p := range s.Places {
		if isGlob(p.Name) {
			return nil
		}
		names = append(names, strings.ToLower(p.Name))
	}
	return names
}

func (p Place) hasHost(h *fleet.Host) bool {
	if isGlob(p.Name) {
		ok, _ := path.Match(p.Name, strings.ToLower(h.Name))
		return ok
	}
	for name := range NamesOf(h) {
		if strings.EqualFold(name, p.Name) {
			return true
		}
	}
	return false
}

func (p Place) hasGPU(g *fleet.GPU) bool {
	card, _, _ := strings.Cut(g.Label, ".")
	return p.GPU == "" || p.GPU == g.Label || p.GPU == card
}

// mostSearched is the longest list of places that goes without an index.
const mostSearched = 8

// placeIndex finds a host's places in a long list, such as a range makes. Searching
// the list for each host would cost the square of the lab's size. It never changes.
type placeIndex struct {
	list   []Place
	byName map[string][]Place
	globs  []Place
}

func indexPlaces(list []Place) *placeIndex {
	if len(list) <= mostSearched {
		return nil
	}
	index := &placeIndex{list: list, byName: make(map[string][]Place, len(list))}
	for _, p := range list {
		if isGlob(p.Name) {
			index.globs = append(index.globs, p)
		} else {
			name := strings.ToLower(p.Name)
			index.byName[name] = append(index.byName[name], p)
		}
	}
	return index
}

// has reports whether one of a list's places is on a host and passes a test. The
// index may be nil, or that of a list that has since been replaced.
func (index *placeIndex) has(list []Place, h *fleet.Host, test func(Place) bool) bool {
	onHost := func(p Place) bool { return test(p) && p.hasHost(h) }
	isOfList := index != nil && len(list) == len(index.list) && &list[0] == &index.list[0]
	if !isOfList {
		return slices.ContainsFunc(list, onHost)
	}
	for name := range NamesOf(h) {
		if slices.ContainsFunc(index.byName[strings.ToLower(name)], test) {
			return true
		}
	}
	return slices.ContainsFunc(index.globs, onHost)
}

// WithPlaces returns the selector with other places in the stead of its own.
func (s Selector) WithPlaces(places, notPlaces []Place) Selector {
	s.Places, s.NotPlaces = places, notPlaces
	s.placeIndex, s.notPlaceIndex = indexPlaces(places), indexPlaces(notPlaces)
	return s
}

// UnmarshalJSON reads a stored selector, and indexes its places.
func (s *Selector) UnmarshalJSON(data []byte) error {
	type fields Selector
	var read fields
	err := json.Unmarshal(data, &read)
	*s = Selector(read).WithPlaces(read.Places, read.NotPlaces)
	return err
}

// withoutRepeats keeps the first mention of each place.
func withoutRepeats(places []Place) []Place {
	seen := make(map[Place]bool, len(places))
	return slices.DeleteFunc(places, func(p Place) bool {
		repeated := seen[p]
		seen[p] = true
		return repeated
	})
}
