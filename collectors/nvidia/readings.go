package nvidia

import (
	"bytes"
	"cmp"
	"strconv"

	"gpubot/internal/fleet"
)

// readings are a card's heat, power and clocks. They play no part in the verdict.
type readings struct {
	memoryUtil, temperature fleet.Maybe[int]
	power, powerLimit       fleet.Maybe[float64]
	reasons                 ClockReasons
}

// ClockReasons is NVML's bit mask of the reasons for which a card's clocks are lowered.
type ClockReasons uint64

const (
	reasonIdle            ClockReasons = 0x01
	reasonPowerCap        ClockReasons = 0x04
	reasonSlowdown        ClockReasons = 0x08
	reasonSoftwareThermal ClockReasons = 0x20
	reasonHardwareThermal ClockReasons = 0x40
	reasonPowerBrake      ClockReasons = 0x80
)

// reasonNames end the names of the XML's elements, which start
// clocks_throttle_reason_ or, from driver 535, clocks_event_reason_.
var reasonNames = map[string]ClockReasons{
	"gpu_idle": reasonIdle, "sw_power_cap": reasonPowerCap, "hw_slowdown": reasonSlowdown,
	"sw_thermal_slowdown": reasonSoftwareThermal, "hw_thermal_slowdown": reasonHardwareThermal,
	"hw_power_brake_slowdown": reasonPowerBrake,
}

// Throttle is the gravest cause for which the card is slowed.
func (r ClockReasons) Throttle() fleet.Throttle {
	switch {
	case r&reasonIdle != 0: // Cards with nothing to do raise other reasons too, such as the power cap at 2 W.
		return ""
	case r&(reasonSoftwareThermal|reasonHardwareThermal) != 0:
		return fleet.TooHot
	case r&(reasonSlowdown|reasonPowerBrake) != 0:
		return fleet.Hardware
	case r&reasonPowerCap != 0:
		return fleet.PowerCap
	}
	return ""
}

// readingElement reads an element that may be one of the readings.
func (s *scanner) readingElement(tag, value []byte) {
	r := &s.gpu.readings
	switch string(tag) {
	case "memory_util":
		r.memoryUtil = quantity(value, "%")
	case "gpu_temp":
		r.temperature = quantity(value, "C")
	case "power_readings", "gpu_power_readings":
		s.inPower = true
	case "/power_readings", "/gpu_power_readings":
		s.inPower = false
	case "power_draw", "average_power_draw", "instant_power_draw":
		if s.inPower { // The average comes first, and some cards have none.
			r.power = cmp.Or(r.power, watts(value))
		}
	case "enforced_power_limit", "current_power_limit":
		if s.inPower {
			r.powerLimit = watts(value)
		}
	default:
		if string(value) == "Active" {
			_, name, _ := bytes.Cut(tag, []byte("_reason_"))
			r.reasons |= reasonNames[string(name)]
		}
	}
}

// watts reads a figure such as "33.51 W".
func watts(value []byte) fleet.Maybe[float64] {
	number, hasUnit := bytes.CutSuffix(value, []byte(" W"))
	if !hasUnit {
		return fleet.Maybe[float64]{}
	}
	if w, err := strconv.ParseFloat(string(number), 64); err == nil && w >= 0 && w < 1e6 {
		return fleet.Some(w)
	}
	return fleet.Maybe[float64]{}
}
