package view

import (
	"strings"
	"testing"
	"time"

	"gpubot/internal/fleet"
)

func TestASickHostIsAReasonForASlowRun(t *testing.T) {
	h := trainer("", 2, 90, time.Hour)
	h.Machine = &fleet.Machine{FreeRAMMiB: fleet.Some(39), Load: fleet.Some(190.0), CPUs: fleet.Some(2)}
	got := Query{Hosts: []*fleet.Host{h}, Logins: []string{"bob"}}.Why().Plain()
	if want := "wildfire has only 39 MB of RAM free and a load of 190 on 2 CPUs."; strings.TrimSpace(got) != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAModelServerThatSpinsACoreIsNotWaitingForTheCPU(t *testing.T) {
	h := trainer("", 1, 5, time.Hour)
	h.Machine = &fleet.Machine{}
	use := &h.GPUs[0].Uses[0]
	use.Pace = fleet.Pace{Cores: fleet.Some(1.0), Load: fleet.Some(5.0)}
	for server, blamed := range map[string]bool{"": true, "vLLM": false} {
		use.Server = server
		got := Query{Hosts: []*fleet.Host{h}, Logins: []string{"bob"}}.Why().Plain()
		if strings.Contains(got, "waiting for the CPU") != blamed {
			t.Errorf("with the server %q: %s", server, got)
		}
	}
}
