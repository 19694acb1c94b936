package cluster

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestClustersRunSideBySideAndLeaveNothingBehind(t *testing.T) {
	first, second, grid := Slurm(t), Slurm(t), GridEngine(t)
	id := first.Start(Alice, "--gres=gpu:1")
	if second.Running(id) {
		t.Errorf("job %s of one cluster runs in the other", id)
	}
	grid.Start(Bob, "-l", "gpu=1")
	for _, c := range []*Cluster{first, second, grid} {
		if got := c.Paste(Bob, "there", `ssh there 'echo $USER@$(hostname)'`); !strings.Contains(got, "bob@login") {
			t.Errorf("over SSH, got %q", got)
		}
		// While this is open, no other namespace can be taken for it.
		namespace, err := os.Open(fmt.Sprintf("/proc/%d/ns/pid_for_children", c.pid))
		c.must(err)
		defer namespace.Close()
		if n := processesIn(t, namespace); n < 5 {
			t.Errorf("found only %d processes in a running cluster", n)
		}
		c.Stop()
		if n := processesIn(t, namespace); n != 0 {
			t.Errorf("%d processes outlived the cluster", n)
		}
	}
}

func processesIn(t *testing.T, namespace *os.File) (n int) {
	ours, err := namespace.Stat()
	if err != nil {
		t.Fatal(err)
	}
	links, _ := filepath.Glob("/proc/[0-9]*/ns/pid")
	for _, link := range links {
		if theirs, err := os.Stat(link); err == nil && os.SameFile(ours, theirs) {
			n++
		}
	}
	return n
}
