package selector

import (
	"slices"
	"strings"

	"gpubot/internal/fleet"
)

// Rename makes the places that name a machine or its GPUs go on meaning them.
// It reports whether that changed anything.
func (s *Selector) Rename(r fleet.Rename) bool {
	places, notPlaces := renamePlaces(s.Places, r), renamePlaces(s.NotPlaces, r)
	if slices.Equal(places, s.Places) && slices.Equal(notPlaces, s.NotPlaces) {
		return false
	}
	*s = s.WithPlaces(places, notPlaces)
	return true
}

func renamePlaces(places []Place, r fleet.Rename) []Place {
	places = slices.Clone(places)
	for i, p := range places {
		if strings.EqualFold(p.Name, r.From) {
			places[i] = Place{Name: r.To, GPU: r.Label(p.GPU)}
		}
	}
	return places
}
