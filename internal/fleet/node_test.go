package fleet_test

import (
	"encoding/json"
	"os/exec"
	"slices"
	"testing"
	"time"

	"gpubot/internal/config"
	"gpubot/internal/fleet"
	"gpubot/internal/paste"
	"gpubot/internal/selector"
	"gpubot/internal/text"
	bed "gpubot/test/testbed/cluster"
)

var nodeNoon = time.Date(2030, 1, 7, 12, 0, 0, 0, time.UTC)

// scheduledHost judges a node that, if any cards are given, is also probed over SSH.
func scheduledHost(n *fleet.Node, cards ...fleet.Card) bed.View {
	policy, track := config.Default().Policy(), fleet.NewHostState("n1")
	apply := func(kind fleet.SourceKind, r fleet.Report) {
		track.Apply(&fleet.Poll{Source: fleet.Source{Kind: kind}, At: nodeNoon, Every: time.Minute}, r, &policy)
	}
	apply(n.Cluster.Kind, fleet.Report{Node: n})
	if cards != nil {
		apply(fleet.SSH, fleet.Report{Machine: &fleet.Machine{Cards: cards}})
	}
	return bed.View{track.Judge(fleet.Info{Tags: []string{"speech"}}, nodeNoon, &policy)}
}

func hawkNode(pools ...fleet.Pool) *fleet.Node {
	return &fleet.Node{Cluster: &fleet.Cluster{Kind: fleet.Slurm, Name: "hawk"}, Partitions: []string{"gpu", "long"}, Pools: pools}
}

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
		for _, g := range scheduledHost(hawkNode(fleet.Pool{Type: c.kind, Total: 2}), c.cards...)[0].GPUs {
			if g.Title() != c.want || g.Index != fleet.NoIndex || g.UUID != "" {
				t.Errorf("%+v gave %q", c, g.Title())
			}
		}
	}
}

func TestSlotsNeverOutnumberCards(t *testing.T) {
	n := hawkNode(fleet.Pool{Total: 40, Used: 1})
	n.Slots = true
	scheduledHost(n, fleet.Card{}, fleet.Card{}, fleet.Card{}).Expect(t, "n1: hidden free free")
	scheduledHost(n).Expect(t, "n1: hidden")
}

func TestAJobThatNamesItsTypeGetsThatPool(t *testing.T) {
	n := hawkNode(fleet.Pool{Type: "v100", Total: 1, Used: 1}, fleet.Pool{Type: "t4", Total: 2, Used: 1})
	n.Jobs = []fleet.Job{{ID: "1", Login: "alice", GPUs: 1}, {ID: "2", Login: "bob", Type: "v100", GPUs: 1}}
	scheduledHost(n).Expect(t, "n1: bob/2 alice/1 free")
}

func TestTheLinesAskForWhatWasSelected(t *testing.T) {
	n := hawkNode(fleet.Pool{Type: "v100", Total: 2, Used: 1, MemoryMiB: 32768}, fleet.Pool{Type: "p100", Total: 2})
	for selector, want := range map[string]string{
		"":          "--partition=gpu --gres=gpu:v100:1",
		"hawk 3":    "--partition=gpu --gres=gpu:v100:1,gpu:p100:2",
		"long p100": "--partition=long --gres=gpu:p100:1",
		"n1":        "--partition=gpu --nodelist=n1 --gres=gpu:v100:1",
		"speech":    "--partition=gpu --nodelist=n1 --gres=gpu:v100:1",
		"32gb":      "--partition=gpu --nodelist=n1 --gres=gpu:v100:1",
	} {
		bed.Equal(t, scheduledHost(n).Offer(t, selector, ""), []string{"srun " + want + " --pty bash", "#SBATCH " + want})
	}
	untyped := scheduledHost(hawkNode(fleet.Pool{Model: "t4", Total: 2}))
	untyped[0].Node.Name = "n1.cluster"
	bed.Equal(t, untyped.Offer(t, "2xt4", "")[1], "#SBATCH --partition=gpu --nodelist=n1.cluster --gres=gpu:2")
}

func TestThePersonsLatestAccountReplacesTheSites(t *testing.T) {
	n := hawkNode(fleet.Pool{Total: 1})
	c := n.Cluster
	c.Login, c.Setup, c.Flags = "ssh hawklogin", "module load slurm", []string{"-Alab", "--qos=short", "-p", "cpu"}
	c.Latest = map[string]fleet.Charge{"alice": {Account: "old", At: nodeNoon}, "asmith": {Account: "a;b", At: nodeNoon.Add(time.Hour)}}
	h := scheduledHost(n)[0]
	submit := func(logins ...string) []string {
		return paste.Submit(selector.Selector{}, h, []*fleet.GPU{&h.GPUs[0]}, logins)
	}
	bed.Equal(t, submit("asmith", "alice", "nobody")[:3],
		[]string{"ssh hawklogin", "module load slurm", "srun --partition=gpu --gres=gpu:1 '--account=a;b' --qos=short --pty bash"})
	bed.Equal(t, submit("bob")[3], "#SBATCH --partition=gpu --gres=gpu:1 -Alab --qos=short")
}

func TestACancelLineWorksFromAPersonsOwnMachine(t *testing.T) {
	for want, c := range map[string]fleet.Cluster{
		"scancel 7":                            {Kind: fleet.Slurm},
		"ssh hawk scancel 7":                   {Kind: fleet.Slurm, Login: "ssh hawk"},
		`ssh grid "bash -lc 'qdel 7'"`:         {Kind: fleet.GridEngine, Login: "ssh grid", Profile: true},
		`ssh grid "bash -lc 'ml sge; qdel 7'"`: {Kind: fleet.GridEngine, Login: "ssh grid", Profile: true, Setup: "ml sge"},
	} {
		bed.Equal(t, paste.CancelJob(&c, "7"), want)
	}
	bed.Equal(t, paste.CancelJob((&fleet.Cluster{Login: "ssh hawk"}), "7; id"), `ssh hawk "scancel '7; id'"`)
}

func TestAQuotedWordReachesAProgramUnchanged(t *testing.T) {
	for _, word := range []string{"", "a b", "it's", `it's "$HOME"`, "`id`", "*", "~", "=x", "#", "a\nb", `\'`, "{a,b}", "é!'"} {
		if out, err := exec.Command("sh", "-c", "printf '[%s]' "+text.ShellQuote(word)).Output(); err != nil || string(out) != "["+word+"]" {
			t.Errorf("%q came out as %s, %v", word, out, err)
		}
	}
}

func TestAJobIsFoundByAnyIDThatItsOwnerSees(t *testing.T) {
	c := fleet.Cluster{Jobs: []fleet.Job{
		{ID: "7", Number: "7", Tasks: []fleet.TaskRange{{First: 3, Last: 9, Step: 2}}},
		{ID: "7_1", Number: "8", Running: true},
		{ID: "70", Number: "70"},
	}}
	for id, want := range map[string]string{"7": "7_1", "8": "7_1", "7_1": "7_1", "7_5": "7", "7.9": "7", "7_4": "", "7_11": "", "70": "70", "70_1": "", "": ""} {
		if job, ok := c.Job(id); job.ID != want || ok != (want != "") {
			t.Errorf("%q found %q, want %q", id, job.ID, want)
		}
	}
}

func TestTheNextGPUFreesWhenEnoughLimitsHavePassed(t *testing.T) {
	n := hawkNode(fleet.Pool{Total: 4, Used: 4})
	n.Jobs = []fleet.Job{{GPUs: 1}, {GPUs: 2, End: nodeNoon.Add(time.Hour)}, {GPUs: 1, End: nodeNoon}}
	for count, want := range map[int]time.Time{1: nodeNoon, 3: nodeNoon.Add(time.Hour), 4: {}} {
		at, _ := (&selector.Selector{Count: count}).NextFree(scheduledHost(n))
		bed.Equal(t, at, want)
	}
	n.Down = "drained"
	if at, on := new(selector.Selector).NextFree(scheduledHost(n)); on != nil {
		t.Errorf("a drained node frees at %v", at)
	}
}

func TestAStoredNodeKeepsWhatItHasButNotWhoUsedIt(t *testing.T) {
	n := hawkNode(fleet.Pool{Type: "t4", Model: "t4", MemoryMiB: 16384, Total: 2})
	busy := hawkNode(slices.Clone(n.Pools)...)
	busy.Pools[0].Used, busy.Jobs, busy.Cluster.Listed, busy.Cluster.Login = 1, []fleet.Job{{ID: "1"}}, true, "ssh hawk"
	var back fleet.Node
	if data, err := json.Marshal(busy); err != nil || json.Unmarshal(data, &back) != nil {
		t.Fatal(err)
	}
	bed.Equal(t, &back, n)
}
