package prometheus

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/common/model"
)

// The series of dcgm-exporter. Memory is in MiB.
const (
	dcgmUsed     = "DCGM_FI_DEV_FB_USED"
	dcgmFree     = "DCGM_FI_DEV_FB_FREE"
	dcgmReserved = "DCGM_FI_DEV_FB_RESERVED"
	dcgmUtil     = "DCGM_FI_DEV_GPU_UTIL"
	dcgmXID      = "DCGM_FI_DEV_XID_ERRORS"
	dcgmMode     = "DCGM_FI_DEV_COMPUTE_MODE"
	dcgmMIG      = "DCGM_FI_DEV_MIG_MODE"

	dcgmXIDRenamed  = "DCGM_FI_DEV_XID_ERROR"
	dcgmModeRenamed = "DCGM_FI_DEV_GPU_COMPUTE_MODE"
)

// The series of nvidia_gpu_exporter. Memory is in bytes.
const (
	smiInfo      = "nvidia_smi_gpu_info"
	smiIndex     = "nvidia_smi_index"
	smiUsed      = "nvidia_smi_memory_used_bytes"
	smiTotal     = "nvidia_smi_memory_total_bytes"
	smiUtil      = "nvidia_smi_utilization_gpu_ratio"
	smiMode      = "nvidia_smi_compute_mode"
	smiXID       = "nvidia_smi_xid_errors_total"
	smiMIG       = "nvidia_smi_mig_mode_current"
	smiMIGInfo   = "nvidia_smi_mig_info"
	smiMIGUsed   = "nvidia_smi_mig_memory_used_bytes"
	smiMIGTotal  = "nvidia_smi_mig_memory_total_bytes"
	smiApp       = "nvidia_smi_compute_app_info"
	smiAppUsed   = "nvidia_smi_compute_app_used_memory_bytes"
	smiExitCode  = "nvidia_smi_command_exit_code"
	smiSucceeded = "nvidia_smi_last_collect_success"
	// smiCollected is when the exporter last ran nvidia-smi, which it may do less
	// often than it is scraped.
	smiCollected = "nvidia_smi_last_collect_success_timestamp_seconds"
)

var wanted = strings.Join(slices.Concat([]string{
	dcgmUsed, dcgmFree, dcgmReserved, dcgmUtil, dcgmXID, dcgmMode, dcgmMIG, dcgmXIDRenamed, dcgmModeRenamed,
	smiInfo, smiIndex, smiUsed, smiTotal, smiUtil, smiMode, smiXID,
	smiMIG, smiMIGInfo, smiMIGUsed, smiMIGTotal, smiApp, smiAppUsed, smiExitCode, smiSucceeded,
}, slices.Sorted(maps.Keys(healthSeries)), slices.Sorted(maps.Keys(readingSeries))), "|")

// memory is how long a card whose series have ended is still reported.
const memory = "1h"

// snapshot is the answers of one poll, all for the same instant.
type snapshot struct {
	// current are the wanted series.
	current []sample
	// stale are those that decide the verdict and are too old, with their ages.
	// Left to itself, Prometheus serves a sample for five minutes.
	stale []sample
	// ended name the cards whose series have stopped lately.
	ended []sample
	// targets are the "up" series of the jobs that the others belong to.
	targets []sample
}

func (c *Collector) snapshot(ctx context.Context) (*snapshot, error) {
	var s snapshot
	var at model.Time
	ask := func(into *[]sample, expressions ...string) (err error) {
		*into, err = c.query(ctx, strings.Join(expressions, " or "), at)
		if len(*into) > 0 {
			at = (*into)[0].Point.Timestamp
		}
		return err
	}
	older := func(when string) string { return fmt.Sprintf("(time() - %s > %.3f)", when, c.options.MaxAge.Seconds()) }
	stale := func(name string) string { return older("timestamp(" + c.series("__name__", name) + ")") }
	ended := func(name string) string {
		return fmt.Sprintf("(count_over_time(%s[%s]) unless %[1]s)", c.series("__name__", name), memory)
	}

	if err := ask(&s.current, c.series("__name__", wanted)); err != nil {
		return nil, err
	}
	if err := ask(&s.stale, stale(dcgmUsed), stale(smiUsed), stale(smiMIGUsed), older(c.series("__name__", smiCollected))); err != nil {
		return nil, err
	}
	if err := ask(&s.ended, ended(dcgmUsed), ended(smiInfo)); err != nil {
		return nil, err
	}
	if jobs := s.jobs(); len(jobs) > 0 {
		return &s, ask(&s.targets, "up"+c.series("job", strings.Join(jobs, "|")))
	}
	return &s, nil
}

// series selects what passes the filter and has a label that matches a pattern.
func (c *Collector) series(label, pattern string) string {
	operator := "=~"
	if pattern == regexp.QuoteMeta(pattern) {
		operator = "="
	}
	return "{" + strings.TrimSuffix(fmt.Sprintf("%s%s%q,%s", label, operator, pattern, c.options.Filter), ",") + "}"
}

// jobs returns a pattern for each scrape job that has GPU series.
func (s *snapshot) jobs() []string {
	jobs := map[string]bool{}
	for _, x := range slices.Concat(s.current, s.ended) {
		jobs[regexp.QuoteMeta(x.Labels["job"])] = true
	}
	return slices.Sorted(maps.Keys(jobs))
}
