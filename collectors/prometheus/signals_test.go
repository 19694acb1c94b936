package prometheus

import (
	"strings"
	"testing"

	"github.com/prometheus/common/model"

	"gpubot/internal/fleet"
)

func TestEachExportersNameForAFaultIsRead(t *testing.T) {
	const recovery = "its driver asks for a reset or a reboot"
	for _, c := range []struct {
		names  string
		values []model.SampleValue
		fault  string
	}{
		{`DCGM_FI_DEV_ROW_REMAP_FAILURE DCGM_FI_DEV_ROW_REMAP_FAILED DCGM_FI_DEV_MEMORY_UNREPAIRABLE_FLAG
			DCGM_FI_DEV_MEMORY_UNREPAIRABLE nvidia_smi_remapped_rows_failure`, []model.SampleValue{1}, fleet.FaultBadMemory},
		{`DCGM_FI_DEV_THRESHOLD_SRM DCGM_FI_DEV_SRAM_EXCEEDED
			nvidia_smi_ecc_errors_uncorrected_aggregate_sram_threshold_exceeded`, []model.SampleValue{1}, fleet.FaultWornSRAM},
		{`DCGM_FI_DEV_ROW_REMAP_PENDING DCGM_FI_DEV_RETIRED_PENDING DCGM_FI_DEV_PAGE_RETIRED_PENDING
			nvidia_smi_remapped_rows_pending nvidia_smi_retired_pages_pending`, []model.SampleValue{1}, fleet.FaultMemoryPending},
		{`DCGM_FI_DEV_GET_GPU_RECOVERY_ACTION DCGM_FI_DEV_GPU_RECOVERY_ACTION nvidia_smi_gpu_recovery_action`, []model.SampleValue{1, 2, 4}, recovery},
		{`DCGM_FI_DEV_FABRIC_MANAGER_STATUS nvidia_smi_fabric_state`, []model.SampleValue{1, 2}, fleet.FaultNoFabric},
		{`DCGM_FI_DEV_FABRIC_MANAGER_STATUS`, []model.SampleValue{4}, fleet.FaultNoFabric},
		{`DCGM_FI_DEV_ECC_DBE_VOL_TOTAL nvidia_smi_ecc_errors_uncorrected_volatile_total`, []model.SampleValue{1}, fleet.FaultUncorrected},
	} {
		for name := range strings.FieldsSeq(c.names) {
			faultAt := func(value model.SampleValue) string {
				var h health
				h.read(name, &sample{Point: model.SamplePair{Value: value}})
				return h.fault()
			}
			for _, value := range c.values {
				if got := faultAt(value); got != c.fault {
					t.Errorf("%s %v gives %q, want %q", name, value, got, c.fault)
				}
			}
			if got := faultAt(0); got != "" {
				t.Errorf("%s 0 gives %q", name, got)
			}
		}
	}
}
