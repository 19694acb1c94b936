package engine_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"gpubot/internal/engine"
	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/record"
	"gpubot/internal/rules"
	"gpubot/internal/rules/line"
	"gpubot/test/testbed/stage"
)

func (l *lab) stored(kind string) []record.Row {
	return slices.DeleteFunc(l.Stored(), func(r record.Row) bool { return r.Kind != kind })
}

// wantSetAside checks the kinds of the records that have been set aside.
func (l *lab) wantSetAside(want string) {
	l.t.Helper()
	var kinds []string
	for _, s := range engine.Damaged(l.stored("set_aside")) {
		kinds = append(kinds, s.Kind)
	}
	if got := strings.Join(kinds, " "); got != want {
		l.t.Fatalf("set aside are %q, want %q", got, want)
	}
}

func (l *lab) wantReply(name, command, want string) {
	l.t.Helper()
	if got := l.Say(name, command); !strings.Contains(got, want) {
		l.t.Fatalf("%s got %q, want %q", command, got, want)
	}
}

func TestAHungDiskHoldsUpNoReaderAndWhatItRefusedStaysRefused(t *testing.T) {
	t.Parallel()
	l := newLab(t, []string{"a"})
	l.probe("a", vacant)
	l.wantReply("bob", "free", "1 GPU is free")
	resume := l.HangDisk()
	acted, result := make(chan struct{}), make(chan error)
	go func() {
		result <- l.Engine.Update(func(tx *rules.Tx) {
			l.Engine.Line.Join(tx, tx.People.At(address("bob")), line.JoinOptions{})
			close(acted)
		})
	}()
	<-acted
	l.wantHealth(engine.Health{})
	l.wantReply("bob", "free", "1 GPU is free")
	if l.Engine.Hung() {
		t.Error("the readers waited until the commit was given up on")
	}
	if err := <-result; !errors.Is(err, engine.ErrInDoubt) || !l.Engine.Hung() {
		t.Fatalf("the commit gave %v", err)
	}
	l.wantReply("carol", "claim a:0", "I can't save anything")
	l.probe("a", busy)
	l.Engine.Tick()
	l.wantReply("dave", "free", "Nothing is free")

	resume()
	if len(l.stored("request")) != 1 {
		t.Fatal("the late write didn't happen")
	}
	l.Engine.Tick()
	l.wantHealth(engine.Health{})
	l.Boot()
	l.wantHealth(engine.Health{})
}

func TestARecordWithNoJSONFormFailsOnlyItsTransaction(t *testing.T) {
	l := waiting(t)
	l.ExpectErrors.Store(true)
	act := func(tx *rules.Tx) {
		l.Engine.SetNote("k", "v")
		tx.Post(message.Item{Expires: tx.Now.AddDate(10_000, 0, 0)})
	}
	if err := l.Engine.Update(act); !errors.Is(err, engine.ErrBug) {
		t.Errorf("got %v", err)
	}
	l.Engine.UpdateDeferred(act)
	l.Engine.Tick()
	if notes := l.stored("note"); len(notes) > 0 {
		t.Errorf("half of it was stored: %s", notes[0].Body)
	}
	l.wantHealth(engine.Health{Requests: 1})
}

func TestAnEffectThatPanicsLeavesItsTransactionStored(t *testing.T) {
	l := newLab(t, []string{"a"})
	l.ExpectErrors.Store(true)
	l.OnPollAt = func(fleet.Source, time.Time) { panic("effect") }
	var logged string
	l.OnDecision = func(text string) { logged = text }
	l.Boot()
	l.probe("a", busy)
	l.Update(func(tx *rules.Tx) {
		tx.PollAt("a", tx.Now)
		tx.Log("the next effect")
		l.Engine.SetNote("k", "v")
	})
	if logged != "the next effect" || len(l.stored("note")) != 1 {
		t.Errorf("it logged %q, and stored %v", logged, l.stored("note"))
	}
}

// hooked is a rule that calls a test's functions.
type hooked struct {
	inert
	observe, mark, tick func()
}

func call(f func()) {
	if f != nil {
		f()
	}
}

func (h hooked) Observe(*rules.Tx, *fleet.Host)            { call(h.observe) }
func (h hooked) Mark(*rules.Tx, *fleet.Host, *fleet.Marks) { call(h.mark) }
func (h hooked) Tick(*rules.Tx)                            { call(h.tick) }

func TestAnObserverThatPanicsStopsNoOtherOnItsHost(t *testing.T) {
	l := waiting(t)
	l.ExpectErrors.Store(true)
	l.Engine.AddRule(hooked{observe: func() { panic("observe") }})
	l.probe("a", vacant)
	l.deliver("a:0")
}

func TestAPanicOverOneHostStopsNoLaterPoll(t *testing.T) {
	l := waiting(t)
	l.ExpectErrors.Store(true)
	l.Engine.WithHostLock(func() { panic("judge") })
	l.probe("a", vacant)
	l.deliver("a:0")
}

// unreadable is a record whose decoder has a bug.
type unreadable struct{}

func (*unreadable) UnmarshalJSON([]byte) error { panic("decode") }

func TestARecordWhoseDecoderPanicsCountsAsUnreadable(t *testing.T) {
	set := record.NewSet([]record.Row{{Kind: "odd", Key: "1", Body: []byte("{}")}})
	record.Open[string, unreadable](set, "odd")
	if got := set.Unreadable(); len(got) != 1 {
		t.Errorf("unreadable are %v", got)
	}
}

func TestWhileAMarkerPanicsNoGPUIsCalledFree(t *testing.T) {
	l := newLab(t, []string{"a"})
	l.ExpectErrors.Store(true)
	broken := true
	l.Engine.AddRule(hooked{mark: func() {
		if broken {
			panic("mark")
		}
	}})
	l.Reload()
	l.probe("a", vacant)
	l.Engine.Tick()
	l.wantHosts("a:held")
	l.wantReply("bob", "free", "Nothing is free")
	broken = false
	l.Engine.Tick()
	l.wantHosts("a:free")
}

func TestOnlyTheRecordsThatKeepARuleFailingAreSetAside(t *testing.T) {
	for name, rule := range map[string]func(func()) hooked{
		"tick":    func(f func()) hooked { return hooked{tick: f} },
		"observe": func(f func()) hooked { return hooked{observe: f} },
		"mark":    func(f func()) hooked { return hooked{mark: f} },
	} {
		t.Run(name, func(t *testing.T) {
			l := waiting(t)
			l.ExpectErrors.Store(true)
			numbers := record.Open[int64, int](l.Records, "number")
			l.Update(func(*rules.Tx) {
				for key, n := range []int{1, 0, 2, 0} {
					numbers.Put(int64(key), &n)
				}
			})
			ownBug := true
			l.Engine.AddRule(rule(func() {
				for n := range numbers.All() {
					_ = 1 / *n
				}
				if ownBug {
					panic("whatever the records are")
				}
			}))
			run := func() {
				for range 4 {
					l.probe("a", busy)
					l.Engine.Tick()
				}
			}
			run()
			l.wantSetAside("")
			ownBug = false
			run()
			l.wantSetAside("number number")
			if left := l.stored("number"); len(left) != 2 {
				t.Errorf("%d are left", len(left))
			}
			l.wantHealth(engine.Health{Requests: 1})
		})
	}
}

func TestTheLineOutlivesTheLossOfAnyOneRecord(t *testing.T) {
	for _, kind := range []string{"request", "offer", "outbox", "person", "account", "meta"} {
		for _, body := range []string{`{"id":`, "null"} {
			t.Run(kind+" "+body, func(t *testing.T) {
				l := waiting(t)
				l.Must(l.join("bob"))
				l.probe("a", vacant)
				row := l.stored(kind)[0]
				row.Body = []byte(body)
				l.Corrupt(row)
				for range 2 {
					l.Boot()
					l.Engine.Tick()
					l.ExpectErrors.Store(false)
					l.probe("a", vacant)
				}
				l.wantSetAside(kind)
				if kept := engine.Damaged(l.Stored())[0]; kept.Body != body || kept.Key != row.Key {
					t.Errorf("it is kept as %+v", kept)
				}
				l.wantHosts("a:held")
				before := l.Engine.Health()
				l.Must(l.join("carol"))
				if after := l.Engine.Health(); before.Offers != 1 || after.Requests != before.Requests+1 {
					t.Errorf("it had %+v, and has %+v", before, after)
				}
			})
		}
	}
}

func TestAnOfferWithoutItsRequestIsPassedOn(t *testing.T) {
	l := waiting(t)
	l.Must(l.join("bob"))
	l.probe("a", vacant)
	row := l.stored("request")[0]
	row.Body = nil
	l.Corrupt(row)
	l.Boot()
	l.probe("a", vacant)
	l.Engine.Tick()
	l.probe("a", vacant)
	if e := l.deliver("a:0"); e.To != address("bob") {
		t.Errorf("it went to %s", e.To)
	}
}

func TestErasingAPersonLeavesTheirNameInNoRecord(t *testing.T) {
	host := stage.Rarity().Work("bob", "python", 0)
	l := &lab{stage.New(t, host), t}
	l.Join("bob", "")
	l.Join("zelda", "")
	l.Boot()
	l.Poll()
	l.Search()
	l.wantReply("zelda", "ask rarity:0", "bob")
	l.Poll()
	l.Corrupt(record.Row{Kind: "claim", Key: "99", Body: []byte(`{"person":"terminal:zelda"`)})
	l.Boot()
	l.Poll()
	l.ChatDown.Store(true)
	host.Vacate(0)
	l.Pass(5 * time.Minute)
	naming := func() (kinds []string) {
		for _, r := range l.Stored() {
			if bytes.Contains(r.Body, []byte("zelda")) || strings.Contains(r.Key, "zelda") {
				kinds = append(kinds, r.Kind)
			}
		}
		return kinds
	}
	for _, kind := range []string{"closed", "outbox", "set_aside"} {
		if !slices.Contains(naming(), kind) {
			t.Fatalf("no %s names her", kind)
		}
	}
	l.Update(func(tx *rules.Tx) { l.Engine.Forget(tx, tx.People.Person("terminal:zelda")) })
	if kinds := naming(); kinds != nil {
		t.Errorf("she is still in %v", kinds)
	}
	l.ChatDown.Store(false)
	if dms := strings.Join(l.DMs("bob"), "\n"); !strings.Contains(dms, "Thank you for freeing rarity:0 for someone.") {
		t.Errorf("bob got %q", dms)
	}
}
