package nudge_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"gpubot/internal/fleet"
)

const (
	idleAfter = 2 * time.Hour
	day       = 24 * time.Hour
)

// idleJob has Ada's job 41 doing nothing on n1.
func idleJob(t *testing.T) *cluster {
	c := newCluster(t, fleet.Slurm)
	c.submit("41", "ada", "n1")
	c.run("n1", 1, "ada", "41", 0)
	return c
}

func TestAnIdleJobGetsTheLineThatCancelsIt(t *testing.T) {
	for name, c := range map[string]struct {
		kind  fleet.SourceKind
		setUp func(*cluster)
		want  string
	}{
		"beside the same person's working job, by its cgroup": {fleet.Slurm, func(c *cluster) {
			c.submit("41_3", "ada", "n1").Number = "45"
			c.submit("42", "ada", "n1")
			c.run("n1", 0, "ada", "42", 90)
			c.run("n1", 1, "ada", "45", 0)
		}, `Your job 41_3 (train) has held 1 GPU on n1 for 2 h with no GPU activity. Nobody is waiting for it just now.
If you're finished, could you free it?
  ssh login scancel 41_3`},
		"beside another person's working job, by its owner": {fleet.GridEngine, func(c *cluster) {
			c.submit("41", "ada", "n1")
			c.submit("42", "bo", "n1")
			c.run("n1", 0, "bo", "", 90)
			c.run("n1", 1, "ada", "", 0)
		}, `Your job 41 (train) has held 1 GPU on n1 for 2 h with no GPU activity. Nobody is waiting for it just now.
If you're finished, could you free it?
  ssh login qdel 41`},
		"on two nodes, with no process": {fleet.Slurm, func(c *cluster) {
			c.submit("41", "ada", "n1", "n2")
			c.pending = []fleet.Job{{ID: "50", Login: "bo", GPUs: 1, Partitions: []string{"gpu"}}, {ID: "51", Login: "bo", GPUs: 1, Partitions: []string{"other"}}}
		}, `Your job 41 (train) has held 2 GPUs on n1 and n2 for 2 h without running anything on them. The scheduler has 1 job waiting for GPUs.
If you're finished, could you free them?
  ssh login scancel 41
I can't see what it does on the CPU. Tip: a step that needs no GPU can run as a job of its own.`},
	} {
		t.Run(name, func(t *testing.T) {
			lab := newCluster(t, c.kind)
			c.setUp(lab)
			if got := lab.wantNudgeIn(idleAfter).Plain(); got != c.want {
				t.Errorf("got:\n%s\nwant:\n%s", got, c.want)
			}
		})
	}
}

func TestAJobThatMayBeWorkingIsLeftAlone(t *testing.T) {
	// Each changes an idle job, before every poll.
	for name, change := range map[string]func(c *cluster){
		"GPU load":                     func(c *cluster) { c.run("n1", 1, "ada", "41", 50) },
		"CPU time":                     func(c *cluster) { c.machines["n1"].Cards[1].Processes[0].CPUSeconds.Value += 30 },
		"short processes":              func(c *cluster) { c.machines["n1"].Cards[1].Processes[0].Start++ },
		"work outside its cgroup":      func(c *cluster) { c.run("n1", 0, "ada", "", 90) },
		"work under another name":      func(c *cluster) { c.run("n1", 0, "ubuntu", "", 90) },
		"work whose owner is hidden":   func(c *cluster) { c.run("n1", 0, "", "", 90) },
		"memory of no listed process":  func(c *cluster) { c.run("n1", 0, "", "", 0).Processes = nil },
		"a card that can't be read":    func(c *cluster) { c.machines["n1"].Cards[0].UnreliableReason = "no permission" },
		"a card hidden from the probe": func(c *cluster) { m := c.machines["n1"]; m.Cards = m.Cards[len(m.Cards)-1:] },
		"unknown load, as under MIG":   func(c *cluster) { c.machines["n1"].Cards[1].Util = fleet.Maybe[int]{} },
		"a node that doesn't answer":   func(c *cluster) { c.machines["n1"] = nil },
		"a silent scheduler":           func(c *cluster) { c.silent = c.Now().Hour() > 8 },
		"work on its other node":       func(c *cluster) { c.jobs[0].Nodes = nodes; c.run("n2", 0, "ada", "41", 90) },
		"its other node unseen":        func(c *cluster) { c.jobs[0].Nodes, c.machines["n2"] = nodes, nil },
		"its other node unknown":       func(c *cluster) { c.jobs[0].Nodes = []string{"n1", "cpu7"} },
		"suspended":                    func(c *cluster) { c.jobs[0].Suspended = true },
		"requeued every hour":          func(c *cluster) { c.jobs[0].Start = c.Now().Truncate(time.Hour) },
		"only a slot": func(c *cluster) {
			c.slots = true
			c.run("n1", 1, "", "", 0).UsedMiB.Value = 0
			c.machines["n1"].Cards[1].Processes = nil
		},
		"an exempt program":  func(c *cluster) { c.Config.Exempt.Programs = []string{"train.py"}; c.Reload() },
		"an exempt job name": func(c *cluster) { c.Config.Exempt.Programs = []string{"train"}; c.Reload() },
		"an exempt user":     func(c *cluster) { c.Config.Exempt.Users = []string{"ada"}; c.Reload() },
		"a dry run":          func(c *cluster) { c.Config.DryRun = true; c.Reload() },
	} {
		t.Run(name, func(t *testing.T) {
			c := idleJob(t)
			c.pass(3*idleAfter, func() { change(c) })
			c.wantSent(0)
		})
	}
}

func TestAnIdleJobIsNudgedSoonerWhenItsGPUIsWanted(t *testing.T) {
	c := idleJob(t)
	c.pending = []fleet.Job{{ID: "50", Login: "bo", GPUs: 1}}
	c.wantText(c.wantNudgeIn(idleAfter/2), "1 job waiting")

	c = idleJob(t)
	c.pass(time.Minute)
	c.Type(c.bo, "notify 2 n1")
	c.wantText(c.wantNudgeIn(idleAfter/2), "One person is waiting")
}

func TestTheLimitsHoldForAJobAcrossRestarts(t *testing.T) {
	c := idleJob(t)
	c.jobs[0].Nodes = nodes
	c.pass(time.Hour + 5*time.Minute)
	c.Boot()
	c.wantNudgeIn(55 * time.Minute)
	for range 2 {
		c.Boot()
		c.wantNudgeIn(day - 2*time.Minute)
	}
	c.pass(2 * day)
	c.wantSent(3)
	if len(c.edits) != 2 || strings.Contains(c.edits[1].Plain(), "scancel") {
		t.Errorf("the two older messages became %v", c.edits)
	}

	c = idleJob(t)
	c.Advance(13 * time.Hour)
	c.wantNudgeIn(11 * time.Hour) // from 21:00 until quiet hours end
}

func TestTheCancelLineIsTakenBack(t *testing.T) {
	for want, change := range map[string]func(*cluster){
		"job 41 on n1 is active again, so there's nothing to do.": func(c *cluster) { c.run("n2", 0, "ada", "41", 90) },
		"job 41 has left n1. Thank you.":                          func(c *cluster) { c.jobs = nil },
	} {
		c := idleJob(t)
		c.jobs[0].Nodes = nodes
		c.wantNudgeIn(idleAfter)
		change(c)
		if c.pass(2 * time.Minute); len(c.edits) != 1 || c.edits[0].Plain() != want || len(c.edits[0].Buttons) > 0 {
			t.Errorf("the edits are %v, want %q", c.edits, want)
		}
	}
}

func TestAStalledArrayMakesOneShortMessage(t *testing.T) {
	c := newCluster(t, fleet.Slurm)
	for i := range 12 {
		c.submit(fmt.Sprint("41_", i), "ada", nodes[i%2])
	}
	c.size = 6
	for node, m := range c.machines {
		for i := len(m.Cards); i < c.size; i++ {
			m.Cards = append(m.Cards, m.Cards[0])
			m.Cards[i].Index, m.Cards[i].UUID = i, fmt.Sprint("GPU-", node, "-", i)
		}
	}
	m := c.wantNudgeIn(idleAfter)
	if n := strings.Count(m.Plain(), "scancel"); n != 8 {
		t.Errorf("%d jobs are listed", n)
	}
	c.wantText(m, "left out 4 more")
}
