package story

import (
	"fmt"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/rules"
	"gpubot/internal/selector"
	"gpubot/internal/wait"
	"gpubot/test/testbed/stage"
)

func atTerminal(name string) message.Address {
	return message.Address{Platform: message.Terminal, ID: name}
}

func TestEachWaitIsStoredOnceWithItsOutcome(t *testing.T) {
	rarity, thunderlane := stage.Rarity().Work("zed", "python a.py", 0), stage.Thunderlane().Work("zed", "python b.py", 0, 1, 2)
	s := stage.Start(t, rarity, thunderlane)
	s.Say("alice", "notify rarity")
	s.Say("bob", "notify rarity")
	s.Say("carol", "notify until "+s.Now().Add(5*time.Minute).Format("15:04"))
	s.Say("dave", "notify 2 thunderlane")
	var run int64
	s.Update(func(tx *rules.Tx) {
		run = s.Engine.Line.JoinUnattended(tx, tx.People.At(atTerminal("bob")), selector.Selector{Count: 3}).ID
	})
	s.Say("bob", "cancel rarity")
	s.Update(func(tx *rules.Tx) { s.Engine.Line.Leave(tx, run) })
	s.Pass(6 * time.Minute)
	rarity.Vacate(0)
	s.Pass(time.Minute)
	s.Pass(time.Minute)
	s.Say("alice", "cancel")
	s.Say("erin", "notify thunderlane:2")
	thunderlane.Vacate(2)
	s.Poll()
	s.Say("erin", "claim thunderlane:2")
	s.Hosts = s.Hosts[:1]
	s.Reload()
	for range 20 {
		s.Pass(time.Minute)
	}

	var got []string
	s.Must(s.History.Flush(s.Now()))
	s.Must(s.Archive.Waits(t.Context(), time.Time{}, func(w wait.Record) {
		got = append(got, fmt.Sprintf("%s, %s, position %d, run %t: %s", w.Person, w.Selector, w.Position, w.Unattended, w.Outcome))
	}))
	want := []string{
		"terminal:bob, rarity, position 2, run false: cancelled",
		"terminal:bob, 3x, position 3, run true: cancelled",
		"terminal:carol, 1x, position 3, run false: expired",
		"terminal:alice, rarity, position 1, run false: offered",
		"terminal:erin, thunderlane:2, position 2, run false: claimed",
		"terminal:dave, thunderlane 2x, position 2, run false: dropped",
	}
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("stored waits (-want +got):\n%s", diff)
	}
}

// withHolds adds to the holds of every host.
type withHolds struct {
	rules.Env
	more fleet.Holds
}

func (e withHolds) Holds(host string) fleet.Holds { return append(e.Env.Holds(host), e.more...) }

func TestTheOutlookGivesTheSoonestHoldThatStartsLater(t *testing.T) {
	s := stage.Start(t, stage.Rarity().Work("zed", "python a.py", 0))
	s.Say("alice", "mine")
	s.Say("bob", "notify")
	s.Engine.View(func(tx *rules.Tx) {
		later := func(hours time.Duration, gpu string) fleet.Hold {
			from := tx.Now.Add(hours * time.Hour)
			return fleet.Hold{Person: "terminal:alice", GPUs: []string{gpu}, From: from, Until: from.Add(time.Hour)}
		}
		key, bob, booked := tx.Host("rarity").GPUs[0].Key, tx.People.At(atTerminal("bob")), *tx
		soonest := later(2, key)
		booked.Env = withHolds{tx.Env, fleet.Holds{later(4, key), soonest, later(1, "another GPU")}}
		got := s.Engine.Line.Queue(&booked, bob).Plain()
		want := fmt.Sprintf("alice has booked rarity:0 from %s to %s.", tx.Clock(bob, soonest.From), tx.Clock(bob, soonest.Until))
		if !strings.Contains(got, want) || strings.Count(got, "booked") != 1 {
			t.Errorf("want only %q in:\n%s", want, got)
		}
	})
}

func TestJoiningForManyHostsLeavesTheirRunsToQueue(t *testing.T) {
	const runs = "The runs in the way have lasted 1 h so far."
	var hosts []*stage.Host
	for i := range 33 {
		hosts = append(hosts, stage.Plain(fmt.Sprintf("node%02d", i), 3, "Tesla T4", 15109).Work("zed", "python a.py", 0, 1, 2))
	}
	s := stage.Start(t, hosts...)
	for _, step := range []struct {
		person, command string
		tellsOfRuns     bool
	}{{"alice", "notify not node07", true}, {"bob", "notify", false}, {"bob", "queue", true}} {
		if got := s.Say(step.person, step.command); strings.Contains(got, runs) != step.tellsOfRuns {
			t.Errorf("%s was answered with:\n%s", step.command, got)
		}
	}
}
