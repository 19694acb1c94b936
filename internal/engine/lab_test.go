package engine_test

import (
	"strings"
	"testing"
	"time"

	"gpubot/internal/engine"
	"gpubot/test/testbed/stage"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/rules"
	"gpubot/internal/rules/line"
)

// lab is a stage whose outbox and polls a test drives one step at a time.
type lab struct {
	*stage.Stage
	t *testing.T
}

func newLab(t *testing.T, hosts []string, sources ...fleet.Source) *lab {
	l := &lab{stage.New(t, stage.Named(hosts...)...), t}
	l.Sources, l.Platforms = sources, []string{message.Slack}
	l.Config.Notify.Settle, l.Config.People.MatchUsername = 0, false
	l.Boot()
	return l
}

func (l *lab) pass(d time.Duration) {
	l.Advance(d)
	l.Engine.Tick()
}

func (l *lab) poll(source fleet.Source, problem *fleet.Problem, reports ...fleet.Report) {
	l.Advance(time.Second)
	l.Report(source, problem, reports...)
}

// machine is a host with one card.
func machine(name string, usedMiB int) fleet.Report {
	card := fleet.Card{UUID: "GPU-" + name, Model: "Tesla T4", TotalMiB: fleet.Some(15109), UsedMiB: fleet.Some(usedMiB), Util: fleet.Some(0)}
	return fleet.Report{Host: name, Machine: &fleet.Machine{Boot: "1", Cards: []fleet.Card{card}}}
}

const busy, vacant = 9000, 0

func (l *lab) probe(name string, usedMiB int) {
	l.poll(fleet.Source{Kind: fleet.SSH, Name: name}, nil, machine(name, usedMiB))
}

func address(name string) message.Address { return message.Address{Platform: message.Slack, ID: name} }

func (l *lab) join(name string) error {
	return l.Engine.Update(func(tx *rules.Tx) {
		l.Engine.Line.Join(tx, tx.People.Upsert(people.Account{Address: address(name), Name: name}), line.JoinOptions{})
	})
}

// waiting is a lab in which alice waits for the only GPU.
func waiting(t *testing.T) *lab {
	l := newLab(t, []string{"a"})
	l.probe("a", busy)
	if err := l.join("alice"); err != nil {
		t.Fatal(err)
	}
	return l
}

func (l *lab) post(text string, item message.Item) {
	l.t.Helper()
	item.To, item.Message = address("alice"), message.Newf("%s", text)
	l.Update(func(tx *rules.Tx) { tx.Post(item) })
}

// next checks that the next message holds some text, or with none that there is no message.
func (l *lab) next(text string) (int64, message.Envelope) {
	l.t.Helper()
	id, e, ok := l.Engine.Next(func(int64, message.Address) bool { return true })
	if got := e.Message.Plain(); ok != (text != "") || ok && !strings.Contains(got, text) {
		l.t.Fatalf("the next message is %q (%v), want %q", got, ok, text)
	}
	return id, e
}

func (l *lab) deliver(text string) message.Envelope {
	l.t.Helper()
	id, e := l.next(text)
	l.Engine.Done(id, message.Ref(text), nil)
	return e
}

// wantHosts checks the hosts, each written with its first GPU's state: "a:free b".
func (l *lab) wantHosts(want string) {
	l.t.Helper()
	var got []string
	for _, h := range l.Engine.Hosts() {
		if got = append(got, h.Name); len(h.GPUs) > 0 {
			got[len(got)-1] += ":" + string(h.GPUs[0].State)
		}
	}
	if strings.Join(got, " ") != want {
		l.t.Fatalf("the hosts are %q, want %q", got, want)
	}
}

func (l *lab) wantHealth(want engine.Health) {
	l.t.Helper()
	if got := l.Engine.Health(); got != want {
		l.t.Fatalf("got %+v, want %+v", got, want)
	}
}
