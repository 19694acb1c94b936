package gridengine

import (
	"strings"
	"testing"
	"time"

	"gpubot/collectors/batch"
	bed "gpubot/test/testbed/cluster"
)

// captured runs the real script against a capture of qstat, and of qconf with more lines.
func captured(t *testing.T, resource, qstat, complexes string) *Collector {
	return New(batch.Options{Resource: resource}, bed.NewStandIn(t, map[string]string{
		"qstat": "#!/bin/sh\ncat queues", "queues": bed.Capture(t, "gridengine", qstat),
		"qconf": "#!/bin/sh\n[ \"$*\" = -sc ] && cat complexes", "complexes": bed.Capture(t, "gridengine", "8.1.9", "qconf-sc.txt") + complexes,
	}))
}

func TestEveryCaptureOfTheQueuesIsRead(t *testing.T) {
	const (
		disabled = "gpu02: alice/4 - (disabled in queue gpu)"
		gpu03    = "gpu03: bob/2 bob/2 bob/5.1 free"
	)
	for file, want := range map[string][]string{
		"8.1.9/qstat-f-F-r.xml":                     {"gpu01: alice/1 free", disabled, gpu03},
		"8.1.9/qstat-f-F-r-q-gpu.xml":               {"gpu01: alice/1 free", disabled, gpu03},
		"8.1.9-variants/qstat-variants.xml":         {"gpu01: alice/1 alice/12", disabled, gpu03},
		"8.1.9-variants/qstat-host-unreachable.xml": {"gpu01: alice/1 alice/12", "gpu02: alice/4 - (unreachable)", gpu03},
		// Bob's jobs are out of sight, and with them the GPUs that they hold.
		"8.1.9-variants/qstat-default-user.xml": {"gpu01: alice/1 alice/12", disabled, "gpu03: free"},
	} {
		bed.Look(t, captured(t, "", file, "")).Expect(t, want...)
	}
	rsmap, _, _ := strings.Cut(bed.Capture(t, "gridengine", "public", "ocs9-qconf_gpu_rsmap.txt"), "---")
	bed.Look(t, parsing(batch.Options{}, bed.Capture(t, "gridengine", "8.1.9", "qstat-f-F-r.xml"), rsmap)).Expect(t, "gpu01: alice/1 free", disabled, gpu03)
}

func TestLimitsDemandAndOtherComplexesAreRead(t *testing.T) {
	look := func(resource string) bed.View {
		return bed.Look(t, captured(t, resource, "8.1.9-variants/qstat-variants.xml",
			"gpu_job gpuj INT <= YES JOB 0 0\nhas_gpu hg BOOL == YES NO 0 0\ngpu_dflt gd INT <= YES YES 1 0\n"))
	}
	view := look("gpu")
	bed.Equal(t, view.Pending(), []string{"alice/6 1×2", "alice/14 1×9", "bob/5 9×1"})
	gpu01 := view.Host("gpu01")
	bed.Equal(t, gpu01.Node.FreeRAMMiB.Value, 23470)
	bed.Equal(t, gpu01.GPUs[0].Job.End, time.Date(2026, 12, 25, 8, 21, 51, 0, time.UTC))
	bed.Equal(t, gpu01.GPUs[1].Job.End, time.Date(2026, 12, 25, 16, 24, 5, 0, time.UTC)) // by the queue's limit

	perJob := look("gpuj")
	perJob.Expect(t, "gpu03: free free free free")
	bed.Equal(t, perJob.Pending(), []string{"alice/13 1×1"})
	look("has_gpu").Expect(t, "gpu03: bob/2 bob/2 bob/5.1 free free free free free")
	look("gpu_dflt").Expect(t, "gpu01: alice/1 alice/12 free", "gpu02: alice/4 - - (disabled in queue gpu)", "gpu03: bob/2 bob/2 bob/5.1")
}

func TestCapturesWithoutGPUsOfferNone(t *testing.T) {
	for _, file := range []string{"public/ood-qstat-r.xml", "8.1.9/unknown-complex-qstat.txt", "8.1.9/qstat-r.xml", "8.1.9-variants/qstat-TZ.xml"} {
		if _, err := captured(t, "", file, "").Collect(t.Context()); err == nil || !strings.Contains(err.Error(), "no node has a value for the complex gpu") {
			t.Errorf("%s gave %v", file, err)
		}
	}
}
