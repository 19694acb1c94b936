package prometheus_test

import (
	"fmt"
	"maps"
	"testing"

	"gpubot/collectors/prometheus"
	"gpubot/internal/fleet"
	bed "gpubot/test/testbed/prometheus"
)

// signal is one reading, under the name that each exporter gives it.
func signal(dcgm, smi string, value float64) map[string]float64 {
	return map[string]float64{"DCGM_FI_DEV_" + dcgm: value, "nvidia_smi_" + smi: value}
}

func showing(signals ...map[string]float64) bed.GPU {
	g := bed.GPU{Series: map[string]float64{}}
	for _, s := range signals {
		maps.Copy(g.Series, s)
	}
	return g
}

func healthStories() []story {
	action := func(v float64) map[string]float64 { return signal("GET_GPU_RECOVERY_ACTION", "gpu_recovery_action", v) }
	fabric := func(v float64) map[string]float64 { return signal("FABRIC_MANAGER_STATUS", "fabric_state", v) }
	pending := func(v float64) map[string]float64 { return signal("ROW_REMAP_PENDING", "remapped_rows_pending", v) }
	uncorrected := signal("ECC_DBE_VOL_TOTAL", "ecc_errors_uncorrected_volatile_total", 2)
	after := func(xid int) bed.GPU { return bed.GPU{XID: xid, Series: action(0)} }
	cases := []struct {
		gpu   bed.GPU
		fault string
	}{
		{showing(pending(1)), fleet.FaultMemoryPending},
		{showing(signal("ROW_REMAP_FAILURE", "remapped_rows_failure", 1), pending(1)), fleet.FaultBadMemory},
		{showing(signal("ROW_REMAP_FAILED", "remapped_rows_failure", 1)), fleet.FaultBadMemory},
		{showing(signal("RETIRED_PENDING", "retired_pages_pending", 1)), fleet.FaultMemoryPending},
		{showing(signal("THRESHOLD_SRM", "ecc_errors_uncorrected_aggregate_sram_threshold_exceeded", 1)), fleet.FaultWornSRAM},
		{showing(action(1)), "its driver asks for a reset or a reboot"},
		{showing(fabric(2)), fleet.FaultNoFabric},
		{showing(uncorrected), fleet.FaultUncorrected},
		{showing(signal("COMPUTE_MODE", "compute_mode", 2)), "its compute mode is Prohibited"},
		{after(79), "its driver reported Xid 79: it fell off the bus"},

		{after(48), ""},
		{showing(uncorrected, pending(0), signal("UNCORRECTABLE_REMAPPED_ROWS", "remapped_rows_uncorrectable", 2)), ""},
		{showing(fabric(3), signal("VGPU_LICENSE_STATUS", "c2c_mode", 0)), ""},
		{showing(fabric(0), pending(0x7ffffff2)), ""}, // DCGM's number for "not supported"
	}
	var gpus []bed.GPU
	var states string
	for i, c := range cases {
		state := fleet.Down
		if c.fault == "" {
			state = fleet.Free
		}
		gpus, states = append(gpus, c.gpu), fmt.Sprintf("%s %d=%s", states, i, state)
	}
	return []story{{
		"a card that can't work is down", both("h", gpus...),
		func(t *testing.T, _ *bed.Server, o prometheus.Options) {
			s := follow(t, o)
			s.expect(t, "h-dcgm:"+states, "h-smi:"+states)
			for _, h := range s.hosts {
				for i, c := range cases {
					if c.fault != "" {
						equal(t, h.GPUs[i].Reason, c.fault)
					}
				}
			}
		},
	}, {
		"heat, power and throttling are read", both("warm", showing(signal("GPU_TEMP", "temperature_gpu", 88), signal("POWER_USAGE", "power_draw_watts", 61.5),
			signal("ENFORCED_POWER_LIMIT", "enforced_power_limit_watts", 70), signal("CLOCKS_EVENT_REASONS", "clocks_event_reasons_active", 0x24),
			map[string]float64{"DCGM_FI_DEV_MEM_COPY_UTIL": 11, "nvidia_smi_utilization_memory_ratio": 0.11},
		), showing(signal("GPU_TEMP", "temperature_gpu", 0x7ffffff2))),
		func(t *testing.T, _ *bed.Server, o prometheus.Options) {
			s := follow(t, o)
			s.expect(t, "warm-dcgm: 0=free 1=free", "warm-smi: 0=free 1=free")
			for _, h := range s.hosts {
				g := h.GPUs[0]
				equal(t, fmt.Sprintf("%s %d %g %g %s %d", g.Vendor, g.TemperatureC.Value, g.PowerW.Value, g.PowerLimitW.Value, g.Throttled, g.MemoryUtil.Value),
					"nvidia 88 61.5 70 thermal 11")
				equal(t, h.GPUs[1].TemperatureC.Known, false)
			}
		},
	}, {
		"only DCGM's watches on the card take it down", []bed.Host{{Name: "watched", GPUs: []bed.GPU{{UUID: "GPU-w0"}, {UUID: "GPU-w1"}}, Extra: `
DCGM_EXP_GPU_HEALTH_STATUS{UUID="GPU-w0",Hostname="watched",health_watch="MEM"} 20
DCGM_EXP_GPU_HEALTH_STATUS{UUID="GPU-w0",Hostname="watched",health_watch="DRIVER"} 0
DCGM_EXP_GPU_HEALTH_STATUS{UUID="GPU-w1",Hostname="watched",health_watch="MEM"} 10
DCGM_EXP_GPU_HEALTH_STATUS{UUID="GPU-w1",Hostname="watched",health_watch="NVLINK"} 20
`}},
		func(t *testing.T, _ *bed.Server, o prometheus.Options) {
			follow(t, o).expect(t, "watched: 0=down 1=free")
		},
	}}
}
