package nudge_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/test/testbed/stage"
)

// cluster is two nodes of two GPUs, both probed, and polled each minute from 08:00.
type cluster struct {
	*testing.T
	*stage.Stage
	ada, bo people.Account
	source  fleet.Source

	// What the next polls find. A node with no machine doesn't answer.
	jobs, pending []fleet.Job
	machines      map[string]*fleet.Machine
	slots, silent bool
	size          int

	sent, edits []message.Message
}

var nodes = []string{"n1", "n2"}

func newCluster(t *testing.T, kind fleet.SourceKind) *cluster {
	c := &cluster{T: t, size: 2, source: fleet.Source{Kind: kind, Name: "campus"}, machines: map[string]*fleet.Machine{}}
	c.Stage = stage.New(t, stage.Named(nodes...)...)
	c.Sources, c.Platforms = []fleet.Source{c.source}, []string{message.Slack}
	c.SetNow(time.Date(2026, 3, 2, 8, 0, 0, 0, time.UTC))
	c.Config.Poll = time.Minute
	c.ada, c.bo = c.Join("ada", "UTC"), c.Join("bo", "UTC")
	for _, node := range nodes {
		c.machines[node] = &fleet.Machine{Boot: "1"}
		for i := range 2 {
			c.machines[node].Cards = append(c.machines[node].Cards, fleet.Card{
				Index: i, UUID: fmt.Sprint("GPU-", node, "-", i), TotalMiB: fleet.Some(16000), UsedMiB: fleet.Some(0), Util: fleet.Some(0), Listed: true,
			})
		}
	}
	c.Boot()
	return c
}

// submit starts a job with one GPU on each node.
func (c *cluster) submit(id, login string, on ...string) *fleet.Job {
	c.jobs = append(c.jobs, fleet.Job{ID: id, Number: id, Name: "train", Login: login, Running: true, GPUs: 1, Nodes: on, Start: c.Now()})
	return &c.jobs[len(c.jobs)-1]
}

// run puts a process on a card, in the cgroup of a job if one is named.
func (c *cluster) run(node string, card int, login, job string, util int) *fleet.Card {
	g := &c.machines[node].Cards[card]
	g.UsedMiB, g.Util = fleet.Some(9000), fleet.Some(util)
	g.Processes = []fleet.Process{{
		PID: 100 + card, Start: 1, Name: "python train.py", MemoryMiB: g.UsedMiB, CPUSeconds: fleet.Some(5.0), Owner: fleet.Owner{Login: login}, Job: job,
	}}
	return g
}

func (c *cluster) pollScheduler() {
	poll := &fleet.Poll{Source: c.source, At: c.Now(), Every: time.Minute}
	whole := &fleet.Cluster{Kind: c.source.Kind, Name: "campus", Login: "ssh login", Listed: true, Jobs: slices.Clone(c.jobs), Pending: c.pending}
	for _, name := range nodes {
		jobs := slices.DeleteFunc(slices.Clone(c.jobs), func(j fleet.Job) bool { return !slices.Contains(j.Nodes, name) })
		poll.Reports = append(poll.Reports, fleet.Report{Host: name, Node: &fleet.Node{
			Cluster: whole, Partitions: []string{"gpu"}, Pools: []fleet.Pool{{Total: c.size, Used: len(jobs)}}, Jobs: jobs, Slots: c.slots,
		}})
	}
	if c.silent {
		poll.Reports, poll.Problem = nil, &fleet.Problem{Cause: "it is down"}
	}
	c.Engine.Apply(poll)
}

// pass lets time go by, with the steps before each poll.
func (c *cluster) pass(d time.Duration, steps ...func()) {
	for range d / time.Minute {
		c.Advance(time.Minute)
		for _, step := range steps {
			step()
		}
		c.pollScheduler()
		for _, node := range nodes {
			c.Probe(node, c.machines[node])
		}
		c.Search()
		c.Engine.Tick()
		c.Receive(func(e message.Envelope, _ message.Ref) {
			switch {
			case e.To != c.ada.Address:
			case e.Replaces != "":
				c.edits = append(c.edits, e.Message)
			default:
				c.sent = append(c.sent, e.Message)
			}
		})
	}
}

// wantSent checks how many messages Ada has had.
func (c *cluster) wantSent(n int) {
	c.Helper()
	if len(c.sent) != n {
		c.Fatalf("at %s Ada has %d messages, want %d: %v", c.Now().Format("Mon 15:04"), len(c.sent), n, c.sent)
	}
}

// wantNudgeIn checks that Ada's next message comes within two polls of d, and returns it.
func (c *cluster) wantNudgeIn(d time.Duration) message.Message {
	c.Helper()
	before := len(c.sent)
	c.pass(d - time.Minute)
	c.wantSent(before)
	c.pass(3 * time.Minute)
	c.wantSent(before + 1)
	return c.sent[before]
}

func (c *cluster) wantText(m message.Message, parts ...string) {
	c.Helper()
	for _, part := range parts {
		if !strings.Contains(m.Plain(), part) {
			c.Errorf("no %q in:\n%s", part, m.Plain())
		}
	}
}

func (c *cluster) press(m message.Message, label string) message.Message {
	c.Helper()
	i := slices.IndexFunc(m.Buttons, func(b message.Button) bool { return b.Label == label })
	if i < 0 {
		c.Fatalf("no button %q in %v", label, m.Buttons)
	}
	return c.Press(c.ada, m.Buttons[i])
}
