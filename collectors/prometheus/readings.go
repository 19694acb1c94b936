package prometheus

import (
	"gpubot/collectors/nvidia"
	"gpubot/internal/fleet"
)

// reading is one figure of a whole card that plays no part in the verdict.
type reading int

const (
	memoryPercent reading = iota
	memoryRatio
	temperature
	power
	powerLimit
	clockReasons
	readingCount
)

// readingSeries are the series for each reading.
var readingSeries = map[string]reading{
	"DCGM_FI_DEV_MEM_COPY_UTIL":          memoryPercent,
	"DCGM_FI_DEV_GPU_TEMP":               temperature,
	"DCGM_FI_DEV_POWER_USAGE":            power,
	"DCGM_FI_DEV_ENFORCED_POWER_LIMIT":   powerLimit,
	"DCGM_FI_DEV_CLOCKS_EVENT_REASONS":   clockReasons,
	"DCGM_FI_DEV_CLOCK_THROTTLE_REASONS": clockReasons,

	"nvidia_smi_utilization_memory_ratio":       memoryRatio,
	"nvidia_smi_temperature_gpu":                temperature,
	"nvidia_smi_power_draw_watts":               power,
	"nvidia_smi_enforced_power_limit_watts":     powerLimit,
	"nvidia_smi_clocks_event_reasons_active":    clockReasons,
	"nvidia_smi_clocks_throttle_reasons_active": clockReasons,
}

// readings are a card's, by kind.
type readings [readingCount]fleet.Maybe[float64]

// read takes in a series, if it is a reading with a plausible value.
func (r *readings) read(name string, v float64) {
	if kind, isReading := readingSeries[name]; isReading && v >= 0 && v <= largestValue {
		r[kind] = fleet.Some(v)
	}
}

func (r *readings) fill(c *fleet.Card) {
	c.PowerW, c.PowerLimitW = r[power], r[powerLimit]
	c.Throttled = nvidia.ClockReasons(r[clockReasons].Value).Throttle()
	if r[temperature].Known {
		raise(&c.TemperatureC, r[temperature].Value, largestValue)
	}
	if r[memoryPercent].Known {
		raise(&c.MemoryUtil, r[memoryPercent].Value, 100)
	}
	if r[memoryRatio].Known {
		raise(&c.MemoryUtil, r[memoryRatio].Value*100, 100)
	}
}
