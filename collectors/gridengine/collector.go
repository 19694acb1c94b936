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

// Options describe a cluster. Only Name is required.
type Options struct {
	Name string
	// Login is the command that gets a person there, such as "ssh jhpce01".
	Login string
	// Setup is a shell line that sets SGE_ROOT and puts qstat on the PATH.
	Setup string
	// Resource is the complex that stands for GPUs, or its shortcut. Empty means "gpu".
	Resource string
	// Flags are added to the line that people paste.
	Flags string
	// Queues are the only ones to report, if any are given.
	Queues []string
}

// Collector observes one cluster. It implements collectors.Collector.
type Collector struct {
	site batch.Site
	only []string
}

// New returns a collector that runs Grid Engine's commands through r.
func New(o Options, r remote.Runner) *Collector {
	cluster := fleet.Cluster{Kind: fleet.GridEngine, Name: o.Name, Login: o.Login, Setup: o.Setup, Resource: cmp.Or(o.Resource, "gpu")}
	return &Collector{site: batch.Site{Cluster: cluster, Flags: o.Flags, Runner: r}, only: o.Queues}
}

// Complexes that are read besides the GPU's. qstat leaves out any that a site lacks.
var (
	memoryComplexes = []string{"mem_free", "h_vmem", "virtual_free", "m_mem_free"}
	modelComplexes  = []string{"gpu_type", "gpu_model", "gputype"}
)

// Collect returns a report for each host with GPUs. Its error is the runner's or a *fleet.Problem.
func (c *Collector) Collect(ctx context.Context) ([]fleet.Report, error) {
	resources := slices.Concat([]string{c.site.Cluster.Resource, "slots", "h_rt"}, memoryComplexes, modelComplexes)
	cluster, answer, err := c.site.Poll(ctx, "resources="+text.ShellQuote(strings.Join(resources, ","))+"\n"+program)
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
	p := &poll{cluster: cluster, only: c.only, projects: readProjects(answer.Section("projects").Out)}
	p.gpu, p.wantMiB, err = readComplexes(complexes.Out, cluster)
	if err != nil {
		return nil, err
	}
	p.addJobs(list)
	reports := p.reports(list)
	if len(reports) == 0 {
		return nil, batch.NoGPUs("a value for the complex "+p.gpu.name, "queues", c.only)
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
