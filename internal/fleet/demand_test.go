package fleet_test

import (
	"testing"

	"gpubot/internal/fleet"
)

func TestOnlyJobsThatCouldRunOnANodeAreItsRivals(t *testing.T) {
	n := fleet.Node{Partitions: []string{"gpu"}, Cluster: &fleet.Cluster{Pending: []fleet.Job{
		{Partitions: []string{"gpu_v100"}},
		{Partitions: []string{"gpu_v100", "gpu"}, Tasks: []fleet.TaskRange{{First: 1, Last: 3, Step: 1}}},
		{},
	}}}
	if got := n.CompetingJobs(); got != 4 {
		t.Errorf("it has %d rivals", got)
	}
}
