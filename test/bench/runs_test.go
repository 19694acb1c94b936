package bench

import (
	"fmt"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gpubot/test/testbed"
	"gpubot/test/testbed/binary"
	"gpubot/test/testbed/cluster"
	"gpubot/test/testbed/farm"
	"gpubot/test/testbed/gpuhost"
)

// BenchmarkRuns times a sweep of short jobs on 8 GPUs, where all that counts is the gap between one job and the next.
func BenchmarkRuns(b *testing.B) {
	const hosts, cards, seconds = 4, 2, 5
	jobs := 80
	if testing.Short() {
		jobs = 24
	}
	testbed.Program(b, "parallel")
	f := farm.Start(b, "", cards, slices.Repeat([]gpuhost.Options{{Delay: 600 * time.Millisecond}}, hosts)...)
	job := []string{"sleep", strconv.Itoa(seconds)}
	timed := func(cmd *exec.Cmd) float64 {
		cmd.Stdin = strings.NewReader(strings.Repeat("job\n", jobs))
		began := time.Now()
		if r := binary.Finish(b, cmd); r.Code != 0 {
			b.Fatal(r)
		}
		return time.Since(began).Seconds()
	}

	// A GPU that the bot has only just seen must settle.
	alice := f.Person("alice")
	for host := range f.Hosts {
		timed(alice.Run(fmt.Sprint("--anywhere ", cards, " ", host), "true"))
	}
	run := alice.Run("--anywhere", job...)
	xargs := exec.Command("xargs", append([]string{"-P", strconv.Itoa(jobs), "-I{}"}, run.Args...)...)
	xargs.Dir, xargs.Env = run.Dir, run.Env
	ours := timed(xargs)
	f.Bot.Crash()

	var slots []string
	for host := range f.Hosts {
		slots = append(slots, fmt.Sprint(cards, "/", host))
	}
	fixed := timed(binary.Command(b, "parallel", append([]string{"--ssh", "ssh -F " + f.SSH.Config, "-S", strings.Join(slots, ","), "-N0"}, job...)...))
	slurm := slurmArray(b, jobs, job)

	ideal := float64(jobs * seconds / (hosts * cards))
	fmt.Printf("\n%d jobs of %d s on %d GPUs\n", jobs, seconds, hosts*cards)
	show("the ideal, s", ideal)
	show("gpubot run --anywhere, s", ours)
	show("GNU parallel with fixed slots, s", fixed)
	show("Slurm with its defaults, s", slurm)
	atMost(b, "gpubot over the ideal", ours/ideal, 1.2)
	atMost(b, "gpubot over Slurm", ours/slurm, 1)
}

// slurmArray returns the seconds that a job array takes on the test cluster's 8 GPUs.
func slurmArray(b *testing.B, jobs int, job []string) float64 {
	// The last such line counts. This one has a default value, and so undoes the test cluster's tuning.
	const defaults = "batch_sched_delay=3"
	c := cluster.Slurm(b, "SchedulerParameters="+defaults)
	if config := c.Run(cluster.Root, "scontrol", "show", "config"); !strings.Contains(config, "= "+defaults+"\n") {
		b.Fatalf("Slurm doesn't have its defaults:\n%s", config)
	}
	began := time.Now()
	c.Run(cluster.Alice, "sbatch", fmt.Sprint("--array=1-", jobs), "--partition=gpu,gpu_v100", "--gres=gpu:1",
		"--wrap", strings.Join(job, " ")+" && echo >>ended")
	for c.Run(cluster.Alice, "sh", "-c", "cat ended 2>/dev/null | wc -l") != strconv.Itoa(jobs) {
		if time.Since(began) > 10*time.Minute {
			b.Fatal("Slurm didn't run every job")
		}
		time.Sleep(200 * time.Millisecond)
	}
	return time.Since(began).Seconds()
}
