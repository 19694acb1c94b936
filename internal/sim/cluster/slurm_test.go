package cluster

import (
	"testing"
	"time"

	"gpubot/collectors/batch"
	"gpubot/collectors/gridengine"
	"gpubot/collectors/slurm"
	"gpubot/internal/selector"
	bed "gpubot/test/testbed/cluster"
)

var noon = time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)

func start() (*Slurm, *slurm.Collector, *time.Time) {
	now := noon
	s := NewSlurm(func() time.Time { return now })
	return s, slurm.New(batch.Options{Name: "hawk", Login: "ssh hawklogin"}, s), &now
}

func TestTheSiteTellsItsStoryThroughTheRealCollector(t *testing.T) {
	_, c, now := start()
	view := bed.Look(t, c)
	view.Expect(t,
		"hawk01: erin/48211 erin/48211 (no free CPU)",
		"hawk02: alice/48212 free",
		"hawk03: - - (drained (fan replacement))",
		"hawk04: frank/48213 frank/48213 bob/48214 erin/48215 (no free CPU)")
	bed.Equal(t, view.Pending(), []string{"frank/48216 1×2"})
	bed.Equal(t, view.Offer(t, "p100", "alice")[1], "srun --partition=gpu --gres=gpu:p100:1 --account=speech --pty bash")
	at, _ := (&selector.Selector{Models: []string{"v100"}, MemoryGB: 16}).NextFree(view)
	bed.Equal(t, at, noon.Add(time.Hour))

	*now = noon.Add(65 * time.Minute)
	bed.Equal(t, bed.Look(t, c).Lines()[3], "hawk04: erin/48215 frank/48216 frank/48216 free")
}

func TestWhatHappensDoesNotDependOnHowOftenItIsPolled(t *testing.T) {
	_, often, now := start()
	_, once, later := start()
	for range 300 {
		*now = now.Add(17 * time.Minute)
		bed.Look(t, often)
	}
	*later = *now
	view := bed.Look(t, once)
	view.Expect(t, bed.Look(t, often).Lines()...)
	if len(view.Cluster().Jobs) == 0 {
		t.Error("the cluster has gone quiet")
	}
}

func TestJobsCanBeSubmittedAndCancelled(t *testing.T) {
	s, c, _ := start()
	id, err := s.Submit(Job{Login: "bob", Name: "x\nJobId=1", Partition: "gpu", GPUs: 1, Limit: time.Hour})
	if job, ok := bed.Look(t, c).Cluster().Job(id); err != nil || !ok || !job.Running {
		t.Fatalf("got %+v, %v", job, err)
	}
	if !s.Cancel(id) || s.Cancel(id) || bed.Look(t, c).Free() != 1 {
		t.Error("cancelling once didn't free the GPU")
	}
	for _, bad := range []Job{{Partition: "gpu", GPUs: 3, Limit: 1}, {Partition: "none", GPUs: 1, Limit: 1}, {Partition: "gpu", GPUs: 1}} {
		if _, err := s.Submit(bad); err == nil {
			t.Errorf("%+v was accepted", bad)
		}
	}
}

func TestOtherScriptsAreRefused(t *testing.T) {
	s, _, _ := start()
	if _, err := gridengine.New(batch.Options{}, s).Collect(t.Context()); err == nil {
		t.Error("a simulated Slurm answered qstat")
	}
}
