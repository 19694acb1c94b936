package web

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"gpubot/internal/history"
)

// graphHeight is the height of a graph's view box. Each hour is one unit wide.
const graphHeight = 20

// graph is three SVG paths: the hours in which a GPU was seen, the share of each
// in which it was in use, and its mean load. It never shows idle time.
type graph struct {
	Hours            int
	Seen, Used, Load string
	// Words say the same for those who can't see it.
	Words string
}

func graphOf(points []history.Point, period string) graph {
	var available, used time.Duration
	for _, p := range points {
		available += p.Available
		used += p.Used
	}
	g := graph{Hours: len(points), Words: "No history for the last " + period}
	if available == 0 {
		return g
	}
	g.Words = fmt.Sprintf("In use %.0f%% of the time seen in the last %s", 100*used.Seconds()/available.Seconds(), period)
	g.Seen = steps(points, func(history.Point) float64 { return 1 })
	g.Used = steps(points, func(p history.Point) float64 { return p.Used.Seconds() / p.Available.Seconds() })
	g.Load = steps(points, func(p history.Point) float64 { return p.Load.Value / 100 })
	return g
}

// steps outlines the area under a value from 0 to 1. An hour that wasn't seen is a gap.
func steps(points []history.Point, value func(history.Point) float64) string {
	var path strings.Builder
	fmt.Fprint(&path, "M0 ", graphHeight)
	y := graphHeight
	for x, p := range append(slices.Clip(points), history.Point{}) { // the extra hour brings the outline down
		next := graphHeight
		if p.Available > 0 {
			next -= int(math.Round(min(value(p), 1) * graphHeight))
		}
		if next != y {
			fmt.Fprintf(&path, "H%dV%d", x, next)
			y = next
		}
	}
	return path.String() + "Z"
}
