package engine

import (
	"errors"
	"log/slog"
	"strings"
	"testing"
	"time"

	"gpubot/internal/config"
	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/record"
	"gpubot/internal/rules"
	"gpubot/internal/rules/line"
	"gpubot/internal/store"
)

var errFull = errors.New("the disk is full")

// rig is an engine, with its store and its clock.
type rig struct {
	*Engine
	store.Memory
	t     *testing.T
	now   time.Time
	setup Setup
	// full makes every save fail, and saves counts the others.
	full  bool
	saves int
}

func newRig(t *testing.T, hosts []string, sources ...fleet.Source) *rig {
	cfg := config.Default()
	cfg.Notify.Settle = 0
	r := &rig{t: t, now: time.Date(2026, 3, 2, 12, 0, 0, 0, time.UTC), setup: Setup{Config: &cfg, Platforms: []string{message.Slack}, Sources: sources}}
	cfg.TimeZone = "UTC"
	for _, name := range hosts {
		r.setup.Hosts = append(r.setup.Hosts, fleet.Info{Name: name})
	}
	r.restart()
	return r
}

func (r *rig) Save(rows []record.Row) error {
	if r.full {
		return errFull
	}
	r.saves++
	return r.Memory.Save(rows)
}

// restart is a crash: nothing is flushed.
func (r *rig) restart() {
	r.t.Helper()
	var err error
	if r.Engine, err = Open(r.t.Context(), Options{Store: r, Now: func() time.Time { return r.now }, Log: slog.New(slog.DiscardHandler)}, r.setup); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) pass(d time.Duration) {
	r.now = r.now.Add(d)
	r.Tick()
}

func (r *rig) do(act func(*rules.Tx)) {
	r.t.Helper()
	if err := r.Update(act); err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) poll(source fleet.Source, problem *fleet.Problem, reports ...fleet.Report) {
	r.now = r.now.Add(time.Second)
	r.Apply(&fleet.Poll{Source: source, At: r.now, Every: 15 * time.Second, Timeout: 45 * time.Second, Reports: reports, Problem: problem})
}

// machine is a host with one card.
func machine(name string, usedMiB int) fleet.Report {
	card := fleet.Card{UUID: "GPU-" + name, Model: "Tesla T4", TotalMiB: fleet.Some(15109), UsedMiB: fleet.Some(usedMiB), Util: fleet.Some(0)}
	return fleet.Report{Host: name, Machine: &fleet.Machine{Boot: "1", Cards: []fleet.Card{card}}}
}

const busy, vacant = 9000, 0

func (r *rig) probe(name string, usedMiB int) {
	r.poll(fleet.Source{Kind: fleet.SSH, Name: name}, nil, machine(name, usedMiB))
}

func address(name string) message.Address { return message.Address{Platform: message.Slack, ID: name} }

func (r *rig) join(name string) error {
	return r.Update(func(tx *rules.Tx) {
		r.Line.Join(tx, tx.People.Upsert(people.Account{Address: address(name), Name: name}), line.JoinOptions{})
	})
}

// waiting is a rig in which alice waits for the only GPU.
func waiting(t *testing.T) *rig {
	r := newRig(t, []string{"a"})
	r.probe("a", busy)
	if err := r.join("alice"); err != nil {
		t.Fatal(err)
	}
	return r
}

func (r *rig) post(text string, item message.Item) {
	r.t.Helper()
	item.To, item.Message = address("alice"), message.Newf("%s", text)
	r.do(func(tx *rules.Tx) { tx.Post(item) })
}

// next checks that the next message holds some text, or with none that there is no message.
func (r *rig) next(text string) (int64, message.Envelope) {
	r.t.Helper()
	id, e, ok := r.Next(func(int64, message.Address) bool { return true })
	if got := e.Message.Plain(); ok != (text != "") || ok && !strings.Contains(got, text) {
		r.t.Fatalf("the next message is %q (%v), want %q", got, ok, text)
	}
	return id, e
}

func (r *rig) deliver(text string) message.Envelope {
	r.t.Helper()
	id, e := r.next(text)
	r.Done(id, message.Ref(text), nil)
	return e
}

// wantHosts checks the hosts, each written with its first GPU's state: "a:free b".
func (r *rig) wantHosts(want string) {
	r.t.Helper()
	var got []string
	for _, h := range r.Hosts() {
		if got = append(got, h.Name); len(h.GPUs) > 0 {
			got[len(got)-1] += ":" + string(h.GPUs[0].State)
		}
	}
	if strings.Join(got, " ") != want {
		r.t.Fatalf("the hosts are %q, want %q", got, want)
	}
}

func (r *rig) wantHealth(want Health) {
	r.t.Helper()
	if got := r.Health(); got != want {
		r.t.Fatalf("got %+v, want %+v", got, want)
	}
}
