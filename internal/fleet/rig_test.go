package fleet_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"gpubot/internal/config"
	"gpubot/internal/fleet"
)

const (
	pollEvery   = 15 * time.Second
	pollTimeout = 45 * time.Second
)

// rig follows one host through polls, on a clock of its own.
type rig struct {
	t      testing.TB
	state  *fleet.HostState
	policy fleet.Policy
	now    time.Time
	// machine is what the next poll finds.
	machine fleet.Machine
}

// newRig numbers the cards, and polls them once.
func newRig(t testing.TB, cards ...fleet.Card) *rig {
	for i := range cards {
		cards[i].Index, cards[i].UUID = i, fmt.Sprint("GPU-", i)
	}
	r := &rig{
		t: t, state: fleet.NewHostState("host"), policy: config.Default().Policy(),
		now: time.Unix(1e9, 0).UTC(), machine: fleet.Machine{Boot: "first", Cards: cards},
	}
	r.poll()
	return r
}

// t4 is a card whose memory in use is that of its processes, and extraMiB more.
func t4(extraMiB int, processes ...fleet.Process) fleet.Card {
	for _, p := range processes {
		extraMiB += p.MemoryMiB.Value
	}
	return fleet.Card{
		Model: "Tesla T4", TotalMiB: fleet.Some(15109), UsedMiB: fleet.Some(extraMiB), Util: fleet.Some(0),
		Listed: true, Processes: processes,
	}
}

func python(pid int, login string, mib int) fleet.Process {
	return fleet.Process{
		PID: pid, Start: 1, Type: "C", Program: "python", MemoryMiB: fleet.Some(mib),
		CPUSeconds: fleet.Some(100.0), Owner: fleet.Owner{Login: login},
	}
}

func program(name, kind string, mib int) fleet.Process {
	p := python(1, "root", mib)
	p.Program, p.Type, p.Owner.System = name, kind, true
	return p
}

func edited[T any](v T, edit func(*T)) T {
	edit(&v)
	return v
}

func (r *rig) report(kind fleet.SourceKind, every time.Duration, report fleet.Report) fleet.Change {
	poll := &fleet.Poll{Source: fleet.Source{Kind: kind}, At: r.now, Every: every, Timeout: pollTimeout}
	return r.state.Apply(poll, report, &r.policy)
}

// poll moves on by one interval, and reports the machine.
func (r *rig) poll() fleet.Change {
	r.now = r.now.Add(pollEvery)
	m := r.machine
	m.Cards = append([]fleet.Card(nil), m.Cards...)
	return r.report(fleet.SSH, pollEvery, fleet.Report{Machine: &m})
}

// fail is a poll that fails, and that will be tried again after retry.
func (r *rig) fail(retry time.Duration) {
	r.now = r.now.Add(pollEvery)
	r.report(fleet.SSH, retry, fleet.Report{Problem: &fleet.Problem{Cause: "it refused"}})
}

// run polls for d, and calls the steps before each poll.
func (r *rig) run(d time.Duration, steps ...func(n int)) {
	for n := range int(d / pollEvery) {
		for _, step := range steps {
			step(n)
		}
		r.poll()
	}
}

// process is the first one on the first card.
func (r *rig) process() *fleet.Process { return &r.machine.Cards[0].Processes[0] }

// restart stores the state and loads it again.
func (r *rig) restart() {
	data, err := json.Marshal(r.state)
	if err != nil {
		r.t.Fatal(err)
	}
	r.state = new(fleet.HostState)
	if err := json.Unmarshal(data, r.state); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) host() *fleet.Host { return r.state.Judge(fleet.Info{}, r.now, &r.policy) }

func (r *rig) gpu() *fleet.GPU { return &r.host().GPUs[0] }

// want checks verdicts written like "0:free 1:down".
func (r *rig) want(states string) {
	r.t.Helper()
	wantVerdicts(r.t, r.host(), states)
}

func wantVerdicts(t testing.TB, h *fleet.Host, want string) {
	t.Helper()
	var got []string
	for _, g := range h.GPUs {
		got = append(got, g.Label+":"+string(g.State))
	}
	if got := strings.Join(got, " "); got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}
