package view

import (
	"slices"
	"strings"

	"gpubot/internal/fleet"
)

// nextBooking says when a GPU is next booked and by whom, or is empty.
func (q Query) nextBooking(g *fleet.GPU) string {
	switch {
	case g.Booked == nil:
		return ""
	case g.State == fleet.Free:
		return "until " + q.Clock(g.Booked.From) + ", then " + g.Booked.Reason
	}
	return g.Booked.Reason + " from " + q.Clock(g.Booked.From)
}

// freeUntil says when bookings start on some GPUs of one host: "free until 14:00", or
// "0, 1 free until 14:00" if it isn't so for all. It is empty if none is booked.
func (q Query) freeUntil(gpus []*fleet.GPU) string {
	var times []string
	labels := map[string][]string{}
	for _, g := range fleet.InOrder(gpus) {
		if g.Booked == nil {
			continue
		}
		at := q.Clock(g.Booked.From)
		if !slices.Contains(times, at) {
			times = append(times, at)
		}
		labels[at] = append(labels[at], g.Label)
	}
	var parts []string
	for _, at := range times {
		which := strings.Join(labels[at], ", ") + " "
		if len(labels[at]) == len(gpus) {
			which = ""
		}
		parts = append(parts, which+"free until "+at)
	}
	return strings.Join(parts, "; ")
}
