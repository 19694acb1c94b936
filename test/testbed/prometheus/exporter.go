package prometheus

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"time"
)

// Host is one scripted exporter.
type Host struct {
	Name string
	// SMI makes it nvidia_gpu_exporter, in place of dcgm-exporter.
	SMI bool
	// Labels are added to its target at Start. The instance is otherwise "Name:9400".
	Labels map[string]string
	GPUs   []GPU

	// Down fails its scrapes.
	Down bool
	// SampledAt stamps its samples, as a federated server does.
	SampledAt time.Time
	// Extra is exported as it is.
	Extra string
}

// GPU is one card: by default, an empty Tesla T4.
type GPU struct {
	UUID, Model             string
	TotalMiB, UsedMiB, Util int
	// XID is the last driver error.
	XID int
	// Series are more of its series, by name. Each is written by the exporter whose name it has.
	Series map[string]float64
	// Job and Pod are what dcgm-exporter says it is allocated to.
	Job, Pod string
	Slices   []Slice
	// Omit names the series to leave out, and Gone leaves out all.
	Omit []string
	Gone bool
}

// Slice is a MIG instance.
type Slice struct {
	ID                int
	Profile           string
	TotalMiB, UsedMiB int
}

// UUID is that of a host's card, unless the card has one of its own.
func UUID(host string, index int) string {
	return fmt.Sprintf("GPU-%08x-0000-4000-8000-%012x", crc32.ChecksumIEEE([]byte(host)), index)
}

// emit writes one series.
type emit func(name, labels string, value float64)

func (h *Host) metrics() string {
	var b strings.Builder
	var stamp string
	if !h.SampledAt.IsZero() {
		stamp = fmt.Sprint(" ", h.SampledAt.UnixMilli())
	}
	for i, g := range h.GPUs {
		g.UUID, g.Model, g.TotalMiB = cmp.Or(g.UUID, UUID(h.Name, i)), cmp.Or(g.Model, "Tesla T4"), cmp.Or(g.TotalMiB, 15360)
		write := func(name, labels string, value float64) {
			if !g.Gone && !slices.Contains(g.Omit, name) {
				fmt.Fprintf(&b, "%s{%s} %g%s\n", name, labels, value, stamp)
			}
		}
		if h.SMI {
			g.smi(write, i)
		} else {
			g.dcgm(write, h.Name, i)
		}
	}
	return b.String() + h.Extra
}

func (g *GPU) dcgm(write emit, host string, index int) {
	labels := fmt.Sprintf(`gpu="%d",UUID=%q,pci_bus_id="00000000:%02X:00.0",device="nvidia%[1]d",modelName=%[4]q,Hostname=%q,DCGM_FI_DRIVER_VERSION="535.104.05"`,
		index, g.UUID, index+1, g.Model, host)
	if g.Job != "" {
		labels += fmt.Sprintf(`,hpc_job=%q`, g.Job)
	}
	if g.Pod != "" {
		labels += fmt.Sprintf(`,container="main",namespace="research",pod=%q`, g.Pod)
	}
	memory := func(labels string, total, used int) {
		const reserved = 100
		write("DCGM_FI_DEV_FB_USED", labels, float64(used))
		write("DCGM_FI_DEV_FB_FREE", labels, float64(total-used-reserved))
		write("DCGM_FI_DEV_FB_RESERVED", labels, reserved)
		g.more(write, "DCGM_", labels)
		write("DCGM_FI_DEV_XID_ERRORS", labels+fmt.Sprintf(`,err_code="%d"`, g.XID), float64(g.XID))
	}
	for _, s := range g.Slices {
		memory(labels+fmt.Sprintf(`,GPU_I_PROFILE=%q,GPU_I_ID="%d"`, s.Profile, s.ID), s.TotalMiB, s.UsedMiB)
	}
	if len(g.Slices) == 0 {
		memory(labels, g.TotalMiB, g.UsedMiB)
		write("DCGM_FI_DEV_GPU_UTIL", labels, float64(g.Util))
	}
}

func (g *GPU) smi(write emit, index int) {
	const mib = 1 << 20
	bare := strings.TrimPrefix(g.UUID, "GPU-")
	uuid := fmt.Sprintf("uuid=%q", bare)
	write("nvidia_smi_gpu_info", fmt.Sprintf(`%s,name=%q,index="%d",pci_bus_id="00000000:%02X:00.0",driver_version="590.48.01",cuda_version="13.1"`,
		uuid, g.Model, index, index+1), 1)
	write("nvidia_smi_memory_total_bytes", uuid, float64(g.TotalMiB)*mib)
	write("nvidia_smi_memory_used_bytes", uuid, float64(g.UsedMiB)*mib)
	write("nvidia_smi_mig_mode_current", uuid, float64(min(len(g.Slices), 1)))
	if len(g.Slices) == 0 {
		write("nvidia_smi_utilization_gpu_ratio", uuid, float64(g.Util)/100)
	}
	g.more(write, "nvidia_smi_", uuid)
	if g.XID != 0 {
		write("nvidia_smi_xid_errors_total", fmt.Sprintf(`%s,xid="%d"`, uuid, g.XID), 1)
	}
	for _, s := range g.Slices {
		instance := fmt.Sprintf(`%s,gpu_instance_id="%d"`, uuid, s.ID)
		write("nvidia_smi_mig_info", fmt.Sprintf(`%s,compute_instance_id="0",mig_uuid="%08x%s",profile=%q`, instance, s.ID, bare[8:], s.Profile), 1)
		write("nvidia_smi_mig_memory_total_bytes", instance, float64(s.TotalMiB)*mib)
		write("nvidia_smi_mig_memory_used_bytes", instance, float64(s.UsedMiB)*mib)
	}
}

// more writes those of the card's Series whose names have a prefix.
func (g *GPU) more(write emit, prefix, labels string) {
	for name, value := range g.Series {
		if strings.HasPrefix(name, prefix) {
			write(name, labels, value)
		}
	}
}
