package fleet_test

import (
	"encoding/json"
	"slices"
	"testing"

	"gpubot/internal/fleet"
	bed "gpubot/test/testbed/cluster"
	"gpubot/test/testbed/hosts"
)

func TestACountedGPUTakesAfterItsHostsCardsOnlyIfAllAreAlike(t *testing.T) {
	v100 := fleet.Card{Model: "Tesla V100-PCIE-32GB", TotalMiB: fleet.Some(32510)}
	titan := fleet.Card{Model: "NVIDIA TITAN V", TotalMiB: fleet.Some(12066)}
	for _, c := range []struct {
		kind  string
		cards []fleet.Card
		want  string
	}{
		{"", []fleet.Card{v100, v100}, "V100 32 GB"},
		{"v100", []fleet.Card{v100, v100}, "V100 32 GB"},
		{"volta", []fleet.Card{v100, v100}, "V100 (volta) 32 GB"},
		{"", []fleet.Card{v100, titan}, "GPU"},
		{"", []fleet.Card{v100}, "GPU"}, // a session that is confined to one job's card
		{"v100", nil, "V100"},
	} {
		for _, g := range hosts.Scheduled(hosts.HawkNode(fleet.Pool{Type: c.kind, Total: 2}), c.cards...)[0].GPUs {
			if g.Title() != c.want || g.Index != fleet.NoIndex || g.UUID != "" {
				t.Errorf("%+v gave %q", c, g.Title())
			}
		}
	}
}

func TestSlotsNeverOutnumberCards(t *testing.T) {
	n := hosts.HawkNode(fleet.Pool{Total: 40, Used: 1})
	n.Slots = true
	bed.View(hosts.Scheduled(n, fleet.Card{}, fleet.Card{}, fleet.Card{})).Expect(t, "n1: hidden free free")
	bed.View(hosts.Scheduled(n)).Expect(t, "n1: hidden")
}

func TestAFullNodesSpareGPUsAreBusyButUnallocated(t *testing.T) {
	n := hosts.HawkNode(fleet.Pool{Total: 2, Used: 1})
	n.Full = "no free CPU"
	h := hosts.Scheduled(n)[0]
	wantVerdicts(t, h, "#1:busy #2:busy")
	bed.Equal(t, []bool{h.GPUs[0].Unallocated, h.GPUs[1].Unallocated}, []bool{false, true})
}

func TestAJobThatNamesItsTypeGetsThatPool(t *testing.T) {
	n := hosts.HawkNode(fleet.Pool{Type: "v100", Total: 1, Used: 1}, fleet.Pool{Type: "t4", Total: 2, Used: 1})
	n.Jobs = []fleet.Job{{ID: "1", Login: "alice", GPUs: 1}, {ID: "2", Login: "bob", Type: "v100", GPUs: 1}}
	bed.View(hosts.Scheduled(n)).Expect(t, "n1: bob/2 alice/1 free")
}

func TestAJobIsFoundByAnyIDThatItsOwnerSees(t *testing.T) {
	c := fleet.Cluster{Jobs: []fleet.Job{
		{ID: "7", Number: "7", Tasks: []fleet.TaskRange{{First: 3, Last: 9, Step: 2}}},
		{ID: "7_1", Number: "8", Running: true},
		{ID: "70", Number: "70"},
	}}
	for id, want := range map[string]string{
		"7": "7_1", "8": "7_1", "7_1": "7_1", "7_5": "7", "7.9": "7", "7_4": "", "7_11": "", "70": "70", "70_1": "", "": "",
	} {
		if job, ok := c.Job(id); job.ID != want || ok != (want != "") {
			t.Errorf("%q found %q, want %q", id, job.ID, want)
		}
	}
}

func TestAStoredNodeKeepsWhatItHasButNotWhoUsedIt(t *testing.T) {
	n := hosts.HawkNode(fleet.Pool{Type: "t4", Model: "t4", MemoryMiB: 16384, Total: 2})
	busy := hosts.HawkNode(slices.Clone(n.Pools)...)
	busy.Pools[0].Used, busy.Jobs, busy.Cluster.Listed, busy.Cluster.Login = 1, []fleet.Job{{ID: "1"}}, true, "ssh hawk"
	var back fleet.Node
	if data, err := json.Marshal(busy); err != nil || json.Unmarshal(data, &back) != nil {
		t.Fatal(err)
	}
	bed.Equal(t, &back, n)
}

func TestOnlyJobsThatCouldRunOnANodeCompeteForIt(t *testing.T) {
	n := fleet.Node{Partitions: []string{"gpu"}, Cluster: &fleet.Cluster{Pending: []fleet.Job{
		{Partitions: []string{"gpu_v100"}},
		{Partitions: []string{"gpu_v100", "gpu"}, Tasks: []fleet.TaskRange{{First: 1, Last: 3, Step: 1}}},
		{},
	}}}
	if got := n.CompetingJobs(); got != 4 {
		t.Errorf("%d jobs compete", got)
	}
}

func TestAnUnallocatedGPUIsNotFreeWhileACardIsTakenOrBroken(t *testing.T) {
	empty, leftover, job := t4(0), t4(0, python(7, "bo", 15000)), t4(0, python(8, "alice", 9000))
	broken := edited(empty, func(c *fleet.Card) { c.Fault = "needs a reset" })
	forbidden := edited(empty, func(c *fleet.Card) { c.Fault = fleet.FaultNoPermission })
	prohibited := edited(empty, func(c *fleet.Card) { c.Mode = fleet.Prohibited })
	for name, c := range map[string]struct {
		total, used int
		cards       []fleet.Card
		want        string
	}{
		"an idle node":            {1, 0, []fleet.Card{leftover}, "#1:busy"},
		"one card of two":         {2, 0, []fleet.Card{empty, leftover}, "#1:busy #2:free"},
		"memory with no process":  {2, 0, []fleet.Card{t4(15000), empty}, "#1:busy #2:free"},
		"a job's own card":        {2, 1, []fleet.Card{empty, job}, "#1:busy #2:free"},
		"a job on too many":       {2, 1, []fleet.Card{job, job}, "#1:busy #2:busy"},
		"beside a job":            {3, 1, []fleet.Card{job, leftover, empty}, "#1:busy #2:busy #3:free"},
		"beside a starting job":   {2, 1, []fleet.Card{empty, leftover}, "#1:busy #2:busy"},
		"owners hidden":           {3, 2, []fleet.Card{job, leftover, empty}, "#1:busy #2:busy #3:free"},
		"a card of the host's":    {1, 0, []fleet.Card{empty, leftover}, "#1:free"},
		"cards out of sight":      {3, 0, []fleet.Card{leftover}, "#1:busy #2:free #3:free"},
		"only Xorg":               {1, 0, []fleet.Card{t4(0, program("Xorg", "G", 20))}, "#1:free"},
		"broken":                  {3, 0, []fleet.Card{leftover, broken, empty}, "#1:down #2:busy #3:free"},
		"locked until it's given": {2, 0, []fleet.Card{prohibited, forbidden}, "#1:free #2:free"},
	} {
		for _, kind := range []fleet.SourceKind{fleet.Slurm, fleet.GridEngine} {
			t.Run(name+"/"+string(kind), func(t *testing.T) {
				n := hosts.HawkNode(fleet.Pool{Total: c.total, Used: c.used})
				n.Cluster.Kind, n.Slots = kind, kind == fleet.GridEngine && len(c.cards) >= c.total
				if c.used > 0 {
					n.Jobs = []fleet.Job{{ID: "1", Login: "alice", GPUs: 1}}
				}
				r := newRig(t, slices.Clone(c.cards)...)
				r.report(kind, pollEvery, fleet.Report{Node: n})
				r.want(c.want)
			})
		}
	}
}

func TestALeftoverProcessTakesAGPUOfItsOwnTypeUntilItEnds(t *testing.T) {
	v100 := edited(t4(0), func(c *fleet.Card) { c.Model = "Tesla V100-PCIE-16GB" })
	r := newRig(t, v100, t4(0, python(7, "bo", 15000)))
	report := func(first, second string) {
		r.report(fleet.Slurm, pollEvery, fleet.Report{Node: hosts.HawkNode(fleet.Pool{Type: first, Total: 1}, fleet.Pool{Type: second, Total: 1})})
	}
	report("v100", "t4")
	r.want("#1:free #2:busy")
	if g := r.host().GPUs[1]; !g.Unallocated || g.Reason != "unallocated, but a card is in use outside any job" {
		t.Errorf("the GPU: %+v", g)
	}
	report("fast", "slow")
	r.want("#1:busy #2:busy")
	r.machine.Cards[1].Processes, r.machine.Cards[1].UsedMiB = nil, fleet.Some(0)
	r.poll()
	r.want("#1:free #2:free")
}
