package web

import (
	"fmt"
	"html/template"
	"slices"
	"strconv"
	"strings"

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
	First string
	Tiles template.HTML
}

type tile struct {
	Name, Link, Title, Mark string
	State                   fleet.State
	Named                   bool
}

func (f *frame) drawMap(matches []selector.Match) {
	named, kind := len(matches) <= mostNamed, "tile"
	if named {
		kind = "named tile"
	}
	for some := range slices.Chunk(matches, tilesPerStrip) {
		tiles := make([]string, len(some))
		for i, m := range some {
			tiles[i] = f.share(partOf(kind, m), func() string { return f.render("tile", tileOf(m, named)) })
		}
		first, html := some[0].Host.Name, template.HTML(strings.Join(tiles, "")) // each came from a template
		f.add("map", "strip "+first, "strip", strip{named, first, html})
	}
}

func tileOf(m selector.Match, named bool) tile {
	counts := view.TallyOf(m)
	name, total := m.Host.Name, counts.Total()
	allUnknown := total > 0 && counts[fleet.Unknown] == total
	t := tile{Name: name, Named: named, Link: hostLink(m.Host), State: fleet.Busy, Title: fmt.Sprintf("%s: %d of %d free", name, counts[fleet.Free], total)}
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
