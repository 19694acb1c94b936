package nvidia

import (
	"strings"
	"testing"

	"gpubot/internal/fleet"
	"gpubot/test/testbed"
)

// cardReadings are the figures under test, with 0 for one that is unknown.
type cardReadings struct {
	celsius      int
	watts, limit float64
	throttled    fleet.Throttle
}

func readingsOf(c fleet.Card) cardReadings {
	return cardReadings{c.TemperatureC.Value, c.PowerW.Value, c.PowerLimitW.Value, c.Throttled}
}

func TestHeatPowerAndThrottlingSurviveTrimmingInEveryLayout(t *testing.T) {
	active := func(reasons ...string) (xml string) {
		for _, reason := range reasons {
			xml += "<clocks_" + reason + ">Active</clocks_" + reason + ">|"
		}
		return xml
	}
	cases := []struct {
		xml  string
		want cardReadings
	}{
		{`<gpu_temp>88 C</gpu_temp>|<gpu_temp_max_threshold>96 C</gpu_temp_max_threshold>|<power_readings>|<power_draw>61.50 W</power_draw>|` +
			`<power_limit>70.00 W</power_limit>|<enforced_power_limit>65.00 W</enforced_power_limit>|</power_readings>|` +
			active("throttle_reason_sw_power_cap", "throttle_reason_sw_thermal_slowdown"), cardReadings{88, 61.5, 65, fleet.TooHot}},
		{`<gpu_power_readings>|<average_power_draw>690.10 W</average_power_draw>|<instant_power_draw>702.00 W</instant_power_draw>|` +
			`<current_power_limit>700.00 W</current_power_limit>|</gpu_power_readings>|` +
			active("event_reason_sw_power_cap"), cardReadings{0, 690.1, 700, fleet.PowerCap}},
		{`<gpu_power_readings>|<average_power_draw>N/A</average_power_draw>|<instant_power_draw>30.00 W</instant_power_draw>|</gpu_power_readings>|` +
			active("event_reason_hw_slowdown", "event_reason_hw_power_brake_slowdown"), cardReadings{0, 30, 0, fleet.Hardware}},
		{`<gpu_temp>N/A</gpu_temp>|<gpu_power_readings>|<power_draw>NaN W</power_draw>|</gpu_power_readings>|<module_power_readings>|` +
			`<power_draw>900.00 W</power_draw>|<current_power_limit>1000.00 W</current_power_limit>|</module_power_readings>`, cardReadings{}},
		{active("event_reason_hw_slowdown", "event_reason_hw_thermal_slowdown"), cardReadings{throttled: fleet.TooHot}},
		{active("throttle_reason_gpu_idle", "throttle_reason_sw_power_cap"), cardReadings{}},
		{active("event_reason_applications_clocks_setting") + "<clocks_event_reason_hw_slowdown>Not Active</clocks_event_reason_hw_slowdown>", cardReadings{}},
	}
	var cards []testCard
	for i, c := range cases {
		cards = append(cards, testCard{n: i, extra: "<memory_util>12 %</memory_util>\n" + strings.ReplaceAll(c.xml, "|", "\n")})
	}
	h := newHost(t)
	h.cards(cards...)
	for i, card := range h.machine().Cards {
		if got := readingsOf(card); got != cases[i].want || card.MemoryUtil != fleet.Some(12) || card.Vendor != fleet.NVIDIA {
			t.Errorf("card %d is %+v, want %+v", i, card, cases[i].want)
		}
	}
}

func TestEachGenerationsCaptureGivesItsReadings(t *testing.T) {
	for file, want := range map[string]cardReadings{
		"410-2x-rtx2080ti.xml": {24, 2.12, 250, ""},
		"536-rtx3080-win.xml":  {31, 22.78, 336, ""},
		"570-rtx3060.xml":      {42, 11.6, 170, ""},
		"595-t4.xml":           {33, 33.51, 70, ""},
	} {
		h := newHost(t)
		h.smi("-q -x", string(readFile(t, testbed.Captures(t, "nvidia-smi", "xml", file))), 0)
		if got := readingsOf(h.machine().Cards[0]); got != want {
			t.Errorf("%s gives %+v, want %+v", file, got, want)
		}
	}
}
