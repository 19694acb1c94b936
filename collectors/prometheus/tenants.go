package prometheus

import (
	"cmp"
	"slices"
	"strings"

	"gpubot/internal/fleet"
)

// addTenant notes the job or pod that dcgm-exporter says a card is allocated to,
// as a process with no PID. That makes the card busy before it holds any memory.
func (p *part) addTenant(x *sample, ownPod string) {
	add := func(tenant fleet.Process) {
		if !slices.ContainsFunc(p.processes, func(o fleet.Process) bool { return o.Name == tenant.Name }) {
			p.processes = append(p.processes, tenant)
		}
	}
	if job := x.Labels["hpc_job"]; job != "" {
		add(fleet.Process{Type: "C", Name: "job " + clean(job), Job: clean(job)})
	}
	if pod := x.pod(ownPod); pod != "" {
		add(fleet.Process{Type: "C", Name: "pod " + clean(pod), Container: "kubernetes"})
	}
}

// pod is the "namespace/name" of the pod that a card is allocated to. Where
// Prometheus labels series with the exporter's own pod, it renames the tenant's.
func (s *sample) pod(own string) string {
	if s.Labels["modelName"] == "" {
		return "" // only dcgm-exporter knows of pods
	}
	pod, namespace := s.Labels["exported_pod"], cmp.Or(s.Labels["exported_namespace"], s.Labels["namespace"])
	if pod == "" {
		pod, namespace = s.Labels["pod_name"], s.Labels["pod_namespace"]
	}
	if pod == "" {
		pod, namespace = s.Labels["pod"], s.Labels["namespace"]
	}
	looksOwn := own == "" && strings.Contains(pod, "dcgm-exporter")
	if pod == "" || pod == own || looksOwn {
		return ""
	}
	return strings.TrimPrefix(namespace+"/"+pod, "/")
}

// addProcess takes in one of nvidia_gpu_exporter's series about a process.
func (p *part) addProcess(x *sample, sized bool) {
	pid := number(x.Labels["pid"], 0)
	i := slices.IndexFunc(p.processes, func(o fleet.Process) bool { return o.PID == pid && o.Program != "" })
	if i < 0 {
		// A process can put its arguments, and so its secrets, in its name.
		path, _, _ := strings.Cut(clean(x.Labels["process_name"]), " ")
		program := cmp.Or(path[strings.LastIndexAny(path, `/\`)+1:], "a process")
		i, p.processes = len(p.processes), append(p.processes, fleet.Process{PID: pid, Type: "C", Program: program, Name: program})
	}
	if sized {
		raise(&p.processes[i].MemoryMiB, x.value()/mib, largestValue)
	}
}
