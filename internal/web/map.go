package web

import (
	"fmt"
	"slices"
	"strconv"

	"gpubot/internal/fleet"
	"gpubot/internal/selector"
	"gpubot/internal/view"
)

const (
	// tilesPerStrip is a row of the map, and bounds what one host's change makes the stream send.
	tilesPerStrip = 50
	// mostNamed is how many tiles have room for their hosts' names.
	mostNamed = 150
)

// strip is one part of the map of a lab that is too large for a card per host.
type strip struct {
	Named bool
	Tiles []tile
}

type tile struct {
	Name, Link, Title, Mark string
	State                   fleet.State
}

func (f *frame) drawMap(matches []selector.Match) {
	for some := range slices.Chunk(matches, tilesPerStrip) {
		s := strip{Named: len(matches) <= mostNamed}
		for _, m := range some {
			s.Tiles = append(s.Tiles, tileOf(m))
		}
		f.add("map", "strip "+some[0].Host.Name, "strip", s)
	}
}

func tileOf(m selector.Match) tile {
	counts := view.TallyOf(m)
	name, total := m.Host.Name, counts.Total()
	allUnknown := total > 0 && counts[fleet.Unknown] == total
	t := tile{Name: name, Link: hostLink(m.Host), State: fleet.Busy, Title: fmt.Sprintf("%s: %d of %d free", name, counts[fleet.Free], total)}
	switch {
	case counts[fleet.Free] > 0:
		t.State, t.Mark = fleet.Free, strconv.Itoa(counts[fleet.Free])
	case m.Host.Problem != nil || allUnknown:
		t.State, t.Mark, t.Title = fleet.Unknown, "?", name+": unknown"
	case counts[fleet.Down] > 0:
		t.State, t.Mark, t.Title = fleet.Down, "×", fmt.Sprintf("%s: %d of %d down", name, counts[fleet.Down], total)
	}
	return t
}
