package vmcost_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	diff "github.com/google/go-cmp/cmp"

	"gpubot/internal/config"
	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/record"
	"gpubot/internal/rules"
	"gpubot/internal/rules/admin"
	"gpubot/internal/rules/vmcost"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const host = "gpu1"

var (
	azure = fleet.Source{Kind: fleet.Azure, Name: "lab"}
	ssh   = fleet.Source{Kind: fleet.SSH, Name: host}
	// Alice's login is proved by her id in people.map, Bob's only matched by his address.
	alice, bob, root = account("UALICE", "alice"), account("UBOB", "bob"), account("UROOT", "root")
)

func account(id, name string) people.Account {
	return people.Account{Address: message.Address{Platform: message.Slack, ID: id}, Name: name, Email: name + "@example.org"}
}

// lab is a rules.World with one VM, polled each minute, and an outbox. Its clock
// starts at 23:00, in quiet hours.
type lab struct {
	*testing.T
	// World is nil: the rule may use only the methods below.
	rules.Env

	now    time.Time
	config config.Config
	policy fleet.Policy

	// vm and machine are what the next polls find. A problem fails its source's.
	vm                       fleet.VM
	machine                  fleet.Machine
	azureProblem, sshProblem *fleet.Problem
	marks                    fleet.Marks
	// outcome is what becomes of a message to an id; Delivered by default.
	outcome map[string]message.Delivery
	// offline leaves messages in the outbox.
	offline bool

	rows   map[[2]string]record.Row
	set    *record.Set
	people *people.Directory
	admin  *admin.Admin
	cloud  *vmcost.VMCost
	track  *fleet.HostState
	id     int64
	outbox []message.Item

	sent       []message.Item
	polls      []time.Time
	closed     map[string]string
	transcript strings.Builder
}

func newLab(t *testing.T, power string) *lab {
	l := &lab{
		T: t, now: time.Date(2026, 3, 2, 23, 0, 0, 0, time.UTC), config: config.Default(), policy: config.Default().Policy(),
		rows: map[[2]string]record.Row{}, closed: map[string]string{}, outcome: map[string]message.Delivery{}, track: fleet.NewHostState(host),
		vm: fleet.VM{
			ID: "id-1", Subscription: "0000", Group: "cuda", Name: host, Owner: "alice", Size: "Standard_NC12_Promo", GPUs: 2,
			Hourly: fleet.Some(1.2), Currency: "USD", Power: power, Address: "127.0.0.5", AllowPower: true,
		},
		machine: fleet.Machine{Boot: "1", Load: fleet.Some(0.0), Cards: []fleet.Card{card(0), card(1)}},
	}
	l.config.TimeZone = "UTC"
	l.config.People = config.People{EmailDomain: "example.org", Map: map[string]string{"alice": "UALICE"}, Admins: []string{"UROOT"}}
	l.restart()
	for _, a := range []people.Account{alice, bob, root} {
		l.people.Upsert(a)
	}
	// The engine's look-up of the admin would leave this link.
	l.people.Link("admin:UROOT", people.Link{Address: root.Address, How: people.ByMap, Basis: "id:slack:UROOT"})
	return l
}

func card(index int) fleet.Card {
	return fleet.Card{Index: index, UUID: fmt.Sprint("GPU-", index), TotalMiB: fleet.Some(11441), UsedMiB: fleet.Some(0), Util: fleet.Some(0), Listed: true}
}

// start puts a process on the second card.
func (l *lab) start(util int) {
	c := &l.machine.Cards[1]
	c.UsedMiB, c.Util = fleet.Some(9000), fleet.Some(util)
	c.Processes = []fleet.Process{{PID: 4242, Name: "python train.py", MemoryMiB: c.UsedMiB, CPUSeconds: fleet.Some(5.0), Owner: fleet.Owner{Login: "alice"}}}
}

// restart keeps only what the engine stores.
func (l *lab) restart() {
	l.set = record.NewSet(slices.Collect(maps.Values(l.rows)))
	l.people, l.admin = people.NewDirectory(l.set), admin.New(l.set)
	l.cloud = vmcost.New(l.set, l.admin)
	l.people.Configure(&l.config, []string{message.Slack})
	stored, _ := json.Marshal(l.track)
	l.track = &fleet.HostState{}
	if err := cmp.Or(l.set.Err(), json.Unmarshal(stored, l.track)); err != nil {
		l.Fatal(err)
	}
}

// turn runs an event, commits it, and delivers what can be.
func (l *lab) turn(event func(*rules.Tx)) {
	tx := &rules.Tx{Env: l, Now: l.now, Config: &l.config, People: l.people}
	event(tx)
	for pending := -1; !l.offline && pending != len(l.sent); {
		pending = len(l.sent)
		waiting := l.outbox
		l.outbox = nil
		for _, item := range waiting {
			l.deliver(tx, item)
		}
	}
	_ = l.set.Commit(func(rows []record.Row) error {
		for _, r := range rows {
			if l.rows[[2]string{r.Kind, r.Key}] = r; r.Body == nil {
				delete(l.rows, [2]string{r.Kind, r.Key})
			}
		}
		return nil
	})
}

func (l *lab) deliver(tx *rules.Tx, item message.Item) {
	verdict, outcome := rules.Send, cmp.Or(l.outcome[item.To.ID], message.Delivered)
	vouched := slices.Contains(l.cloud.Kinds(), item.Condition.Kind)
	if vouched {
		verdict = l.cloud.Check(tx, item.Condition)
	}
	switch {
	case verdict == rules.Drop, !item.Expires.IsZero() && l.now.After(item.Expires):
		outcome = message.Dropped
	case verdict == rules.Wait, item.HoldInQuietHours && l.people.InQuietHours(l.people.Person(item.Person), l.now):
		l.outbox = append(l.outbox, item)
		return
	case outcome == message.Delivered && item.EditOnly:
		l.write("edit for "+item.To.ID, item.Message)
	case outcome == message.Delivered:
		l.write("to "+item.To.ID, item.Message)
		l.sent = append(l.sent, item)
	}
	if vouched {
		l.cloud.Settled(tx, item.Condition, outcome)
	}
}

func (l *lab) write(what string, m message.Message) {
	fmt.Fprintf(&l.transcript, "%s %s\n%s\n", l.now.Format("Mon 15:04"), what, m.Plain())
	for _, b := range m.Buttons {
		fmt.Fprintf(&l.transcript, "[%s] = /gpus %s\n", b.Label, b.Command)
	}
	l.transcript.WriteString("\n")
}

// report applies a poll that began at some time, and ends now.
func (l *lab) report(source fleet.Source, began time.Time) {
	vm, machine := l.vm, l.machine
	machine.Cards = slices.Clone(machine.Cards)
	r := fleet.Report{VM: &vm, Problem: l.azureProblem}
	if source == ssh {
		r = fleet.Report{Machine: &machine, Problem: l.sshProblem}
	}
	l.track.Apply(&fleet.Poll{Source: source, At: began, Every: time.Minute, Timeout: 45 * time.Second}, r, &l.policy)
	l.turn(func(tx *rules.Tx) { l.cloud.Observe(tx, l.Host(host)) })
}

func (l *lab) tick() { l.turn(l.cloud.Tick) }

// run polls and ticks once a minute, the first time after one minute.
func (l *lab) run(d time.Duration) {
	for range d / time.Minute {
		l.now = l.now.Add(time.Minute)
		l.report(azure, l.now)
		if l.vm.Power == fleet.Running && l.vm.GPUs > 0 {
			l.report(ssh, l.now)
		} else {
			l.track.Drop(ssh)
		}
		l.tick()
	}
}

func (l *lab) ask(a people.Account, name string, confirm bool) string {
	var reply message.Message
	l.turn(func(tx *rules.Tx) {
		reply = l.cloud.Request(tx, l.people.At(a.Address), a.Address, name, confirm)
		l.write(fmt.Sprintf("reply to %s (%q, confirm: %t)", a.Address.ID, name, confirm), reply)
	})
	if len(reply.Buttons) > 0 {
		l.Errorf("a reply, which anyone with the command token can read, has the button %v", reply.Buttons)
	}
	return reply.Plain()
}

// told checks who has had a message since the last call, and returns the last one's text.
func (l *lab) told(ids ...string) (text string) {
	l.Helper()
	var got []string
	for _, item := range l.sent {
		got, text = append(got, item.To.ID), item.Message.Plain()
	}
	if l.sent = nil; !slices.Equal(got, ids) {
		l.Fatalf("at %s messages had gone to %q, want %q:\n%s", l.now.Format("Mon 15:04"), got, ids, &l.transcript)
	}
	return text
}

func (l *lab) has(text, want string) {
	l.Helper()
	if !strings.Contains(text, want) {
		l.Errorf("got %q, want %q in it", text, want)
	}
}

// golden compares all that was said with a file.
func (l *lab) golden(name string) {
	l.Helper()
	path, got := filepath.Join("testdata", name+".golden"), l.transcript.String()
	if *update {
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			l.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if d := diff.Diff(string(want), got); err != nil || d != "" {
		l.Errorf("%s differs (%v); -update rewrites it:\n%s", path, err, d)
	}
}

func (l *lab) Host(name string) *fleet.Host {
	if name != host || len(l.track.Readings) == 0 {
		return nil
	}
	return l.track.Judge(fleet.Info{}, l.now, &l.policy).With(l.marks)
}

func (l *lab) Hosts() []*fleet.Host {
	return slices.DeleteFunc([]*fleet.Host{l.Host(host)}, func(h *fleet.Host) bool { return h == nil })
}

func (l *lab) Activity(string) *fleet.Activity    { return &l.track.Activity }
func (l *lab) NextID() int64                      { l.id++; return l.id }
func (l *lab) Post(item message.Item)             { l.outbox = append(l.outbox, item) }
func (l *lab) MarksChanged(string)                {}
func (l *lab) PollAt(_ string, at time.Time)      { l.polls = append(l.polls, at) }
func (l *lab) RetireButtons(ref, sentence string) { l.closed[ref] = sentence }
func (l *lab) Log(line string) {
	first, _, _ := strings.Cut(line, "\n")
	l.write("log", message.Newf("%s", first))
}
