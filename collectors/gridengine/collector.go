// Package gridengine reads a Grid Engine cluster's GPUs and jobs with one shell
// script that wraps qstat. docs/gridengine.md describes what it counts.
package gridengine

import (
	"cmp"
	"context"
	_ "embed" // The script.
	"slices"
	"strings"

	"gpubot/collectors/batch"
	"gpubot/collectors/remote"
	"gpubot/internal/fleet"
	"gpubot/internal/text"
)

//go:embed poll.sh
var program string

// Collector observes one cluster. It implements collectors.Collector.
type Collector struct{ site batch.Site }

// New returns a collector that runs Grid Engine's commands through r.
func New(o batch.Options, r remote.Runner) *Collector {
	o.Resource = cmp.Or(o.Resource, "gpu")
	return &Collector{batch.Site{Options: o, Runner: r}}
}

// Complexes that are read besides the GPU's. qstat leaves out any that a site lacks.
var (
	memoryComplexes = []string{"mem_free", "h_vmem", "virtual_free", "m_mem_free"}
	modelComplexes  = []string{"gpu_type", "gpu_model", "gputype"}
)

// Collect returns a report for each host with GPUs. Its error is the runner's or a *fleet.Problem.
func (c *Collector) Collect(ctx context.Context) ([]fleet.Report, error) {
	resources := slices.Concat([]string{c.site.Resource, "slots", "h_rt"}, memoryComplexes, modelComplexes)
	cluster, answer, err := c.site.Poll(ctx, fleet.GridEngine, "resources="+text.ShellQuote(strings.Join(resources, ","))+"\n"+program)
	if err != nil {
		return nil, err
	}
	queues := answer.Section("queues")
	if queues.Status != 0 {
		return nil, failure(queues)
	}
	list, err := readListing(queues.Out)
	if err != nil {
		return nil, err
	}
	complexes := answer.Section("complexes")
	if complexes.Status != 0 {
		return nil, complexes.Failure("qconf")
	}
	p := &poll{cluster: cluster, only: c.site.Only, projects: readProjects(answer.Section("projects").Out)}
	p.gpu, p.wantMiB, err = readComplexes(complexes.Out, cluster)
	if err != nil {
		return nil, err
	}
	p.addJobs(list)
	reports := p.reports(list)
	if len(reports) == 0 {
		return nil, batch.NoGPUs("a value for the complex "+p.gpu.name, "queues", c.site.Only)
	}
	c.site.Remember(cluster)
	return reports, nil
}

// poll is what one answer is read against.
type poll struct {
	cluster *fleet.Cluster
	only    []string
	gpu     definition
	// projects are by job number.
	projects map[string]string
	// wantMiB is the memory that the site's flags ask for, by complex.
	wantMiB map[string]int
}

func failure(s batch.Section) *fleet.Problem {
	switch said := s.Err + s.Out[:min(len(s.Out), 2000)]; {
	case strings.Contains(said, "SGE_ROOT"):
		return &fleet.Problem{
			Cause: "SGE_ROOT isn't set, even in a login shell",
			Fix:   "Give the cluster a setup line in the config, such as: . /opt/sge/default/common/settings.sh",
		}
	case strings.Contains(said, "qmaster"):
		return &fleet.Problem{Cause: "Grid Engine's master isn't answering", Fix: "If this lasts, tell the cluster's admins."}
	}
	return s.Failure("qstat")
}
