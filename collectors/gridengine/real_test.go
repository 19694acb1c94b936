package gridengine

import (
	"strings"
	"testing"
	"time"

	"gpubot/collectors/batch"
	"gpubot/internal/paste"
	"gpubot/test/testbed"
	bed "gpubot/test/testbed/cluster"
)

func realGrid(t *testing.T, o batch.Options) (*bed.Cluster, *Collector) {
	g := bed.GridEngine(t)
	o.Name, o.Login = "grid", "ssh gridlogin"
	return g, New(o, g.Runner())
}

// define adds a line to the cluster's complexes.
func define(t *testing.T, g *bed.Cluster, line string) {
	t.Helper()
	if _, err := g.Shell(bed.Root, `{ qconf -sc; echo "$1"; } >complexes && qconf -Mc complexes`, line); err != nil {
		t.Fatal(err)
	}
}

func TestTheVerdictAgreesWithARealGridEngine(t *testing.T) {
	g, c := realGrid(t, batch.Options{})
	bed.Equal(t, bed.Look(t, c).Free(), 8)
	train := g.Start(bed.Alice, "-N", `a=<b>&"x`, "-q", "gpu@gpu01", "-l", "gpu,h_rt=4:00:00")
	parallel := g.Start(bed.Bob, "-q", "gpu@gpu03", "-pe", "smp", "2", "-l", "gpu=1")
	cpu := g.Start(bed.Bob, "-q", "all.q")
	array := g.Start(bed.Bob, "-q", "gpu@gpu03", "-t", "1-10", "-tc", "1", "-l", "gpu=1")
	g.Run(bed.Root, "qmod", "-d", "gpu@gpu02")
	waiting := g.Submit(bed.Alice, "-q", "gpu", "-l", "gpu=2")
	held := g.Submit(bed.Bob, "-h", "-l", "gpu=1")

	view := bed.Look(t, c)
	view.Expect(t, "gpu01: alice/1 free", "gpu02: - - (disabled in queue gpu)", "gpu03: bob/2 bob/2 bob/4.1 free")
	if jobs, gpus := view.Cluster().Demand(); jobs != 10 || gpus != 11 {
		t.Errorf("waiting: %q", view.Pending())
	}
	for id, running := range map[string]bool{train: true, cpu: true, array: true, array + ".2": false, waiting: false, held: false} {
		if job, ok := view.Cluster().Job(id); !ok || job.Running != running {
			t.Errorf("job %s is %+v, %v", id, job, ok)
		}
	}
	// The bot's session is 5:45 ahead of UTC.
	job, _ := view.Cluster().Job(train)
	if time.Since(job.Start).Abs() > 10*time.Minute || job.End.Sub(job.Start) != 4*time.Hour || job.Name != `a=<b>&"x` {
		t.Errorf("got %+v", job)
	}

	g.Cancel(waiting)
	g.Paste(bed.Bob, "gridlogin", paste.CancelJob(view.Cluster(), parallel))
	testbed.Eventually(t, "the cancelled job's GPUs to free", func() bool { return bed.Look(t, c).Free() == 4 })

	g.Run(bed.Root, "qconf", "-mattr", "queue", "slots", "1", "gpu@gpu03")
	g.Run(bed.Root, "qconf", "-ke", "gpu02")
	testbed.Eventually(t, "gpu02 to be missed", func() bool { return bed.Look(t, c).Host("gpu02").Node.Down == "unreachable" })
	bed.Look(t, c).Expect(t, "gpu01: alice/1 free", "gpu02: - - (unreachable)", "gpu03: bob/4.1 - - - (no free slot)")
}

func TestThePrintedLineRunsOnARealGridEngine(t *testing.T) {
	g, c := realGrid(t, batch.Options{Flags: "-l mem_free=100M,h_vmem=4G -N 'my&job'"})
	g.Start(bed.Alice, "-P", "speech", "-q", "all.q")
	lines := bed.Look(t, c).Offer(t, "3", bed.Alice)
	bed.Equal(t, lines, []string{"ssh gridlogin", "qrsh -q gpu -l gpu=3 -P speech -l mem_free=100M,h_vmem=4G -N 'my&job'"})
	shown := g.Paste(bed.Alice, "gridlogin", lines[0], lines[1]+"; exit", `echo $(hostname) $(qhost -h gpu03 -F gpu | grep -o 'gpu=.') >got; exit`)
	if got, _ := g.Shell(bed.Alice, "cat got"); got != "gpu03 gpu=1" {
		t.Errorf("got %q after %q:\n%s", got, lines, shown)
	}
}

func TestOtherKindsOfComplexAreCountedOnARealGridEngine(t *testing.T) {
	g, _ := realGrid(t, batch.Options{})
	r := g.Runner()
	look := func(o batch.Options) bed.View { return bed.Look(t, New(o, r)) }
	define(t, g, "per_job pj INT <= YES JOB 0 0")
	define(t, g, "has_gpu hg BOOL == YES NO 0 0")
	define(t, g, "gpu_type gt RESTRING == YES NO NONE 0")
	g.Run(bed.Root, "qconf", "-mattr", "exechost", "complex_values", "per_job=2,gpu_type=v100-32g", "gpu03")
	g.Run(bed.Root, "qconf", "-mattr", "exechost", "complex_values", "has_gpu=TRUE", "gpu01")
	g.Run(bed.Root, "qconf", "-mattr", "queue", "slots", "2", "gpu@gpu01")
	g.Start(bed.Alice, "-pe", "smp", "3", "-l", "pj=1")
	g.Start(bed.Bob, "-q", "gpu", "-l", "hg")
	g.Start(bed.Bob, "-q", "all.q")

	perJob := look(batch.Options{Resource: "pj"})
	perJob.Expect(t, "gpu03: alice/1 free")
	bed.Equal(t, perJob.Offer(t, "v100 32gb", bed.Bob), []string{"qrsh -q gpu@gpu03 -l pj=1"})

	flag := look(batch.Options{Resource: "has_gpu"})
	flag.Expect(t, "gpu01: bob/2 free")
	if host, err := g.Shell(bed.Bob, flag.Offer(t, "", bed.Bob)[0]+" hostname"); host != "gpu01" {
		t.Errorf("got %q, %v", host, err)
	}

	if full := look(batch.Options{Flags: "-l mf=900T"}).Host("gpu02").Node.Full; !strings.Contains(full, "of memory that a job asks for") {
		t.Errorf("a host with too little memory has %q", full)
	}
	look(batch.Options{Only: []string{"all.q"}}).Expect(t, "gpu01: free free")
	if _, err := New(batch.Options{Resource: "ngpus"}, r).Collect(t.Context()); err == nil || !strings.Contains(err.Error(), "perhaps to gpu or has_gpu") {
		t.Errorf("an unknown complex gave %v", err)
	}
}
