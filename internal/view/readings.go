package view

import (
	"fmt"
	"slices"

	"gpubot/internal/fleet"
)

// hotC is the temperature that is worth a mention. Most cards begin to slow down near it.
const hotC = 85

// spread writes the lowest and highest known reading of some GPUs with its unit: "85–99%". It is empty if none is known.
func spread(gpus []*fleet.GPU, unit string, read func(*fleet.GPU) fleet.Maybe[int]) string {
	var values []int
	for _, g := range gpus {
		if reading := read(g); reading.Known {
			values = append(values, reading.Value)
		}
	}
	if len(values) == 0 {
		return ""
	}
	lowest, highest := slices.Min(values), slices.Max(values)
	if lowest == highest {
		return fmt.Sprint(lowest, unit)
	}
	return fmt.Sprintf("%d–%d%s", lowest, highest, unit)
}

func loadOf(gpus []*fleet.GPU) string {
	return spread(gpus, "%", func(g *fleet.GPU) fleet.Maybe[int] { return g.Util })
}

func temperatureOf(gpus []*fleet.GPU) string {
	return spread(gpus, " °C", func(g *fleet.GPU) fleet.Maybe[int] { return g.TemperatureC })
}

// only returns the GPUs that pass a test, as a new slice.
func only(gpus []*fleet.GPU, test func(*fleet.GPU) bool) []*fleet.GPU {
	return slices.DeleteFunc(slices.Clone(gpus), func(g *fleet.GPU) bool { return !test(g) })
}

func throttledBy(cause fleet.Throttle) func(*fleet.GPU) bool {
	return func(g *fleet.GPU) bool { return g.Throttled == cause }
}

// heatOf says which of some GPUs are hot or throttled, or is empty. A power cap is normal, and so left out.
func heatOf(gpus []*fleet.GPU) string {
	troubled := only(gpus, func(g *fleet.GPU) bool {
		return g.InUse() && (g.TemperatureC.Value >= hotC || g.Throttled == fleet.TooHot || g.Throttled == fleet.Hardware)
	})
	if len(troubled) == 0 {
		return ""
	}
	heat := "hot"
	switch {
	case slices.ContainsFunc(troubled, throttledBy(fleet.TooHot)):
		heat = "throttled by heat"
	case slices.ContainsFunc(troubled, throttledBy(fleet.Hardware)):
		heat = "throttled by its hardware"
	}
	if len(troubled) < len(gpus) {
		heat = shortName(troubled) + " " + heat
	}
	return clauses(heat, temperatureOf(troubled))
}

// Steady returns the same question without the readings that move at every poll,
// for telling whether anything else has changed.
func (q Query) Steady() Query {
	q.Hosts = slices.Clone(q.Hosts)
	for i, h := range q.Hosts {
		steady := *h
		steady.GPUs = slices.Clone(h.GPUs)
		for j := range steady.GPUs {
			steady.GPUs[j].Util, steady.GPUs[j].TemperatureC = fleet.Maybe[int]{}, fleet.Maybe[int]{}
		}
		q.Hosts[i] = &steady
	}
	q.withoutAges = true
	return q
}
