package vmcost_test

import (
	"testing"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/rules"
	"gpubot/internal/rules/vmcost"
)

// confirmed is a lab in which Alice has just confirmed.
func confirmed(t *testing.T, power string) *lab {
	l := newLab(t, power)
	l.run(time.Minute)
	l.ask(alice, "GPU1", false)
	l.told("UALICE")
	l.ask(alice, host, true)
	return l
}

func (l *lab) due(n int) []vmcost.Deallocation {
	l.Helper()
	orders := l.cloud.Due()
	if len(orders) != n {
		l.Fatalf("%d orders are due, want %d:\n%s", len(orders), n, &l.transcript)
	}
	return orders
}

func (l *lab) finish(o vmcost.Deallocation, err error) {
	l.turn(func(tx *rules.Tx) { l.cloud.Finished(tx, o.ID, err) })
}

func TestAnOrderIsDueOnceAndOnlyAfterAProbeBegunSinceItsConfirmation(t *testing.T) {
	l := confirmed(t, fleet.Running)
	confirmedAt := l.now
	if len(l.polls) != 1 || !l.polls[0].After(confirmedAt) {
		t.Errorf("polls were asked for at %v", l.polls)
	}
	l.now = l.now.Add(5 * time.Second)
	l.report(ssh, confirmedAt)
	l.report(azure, l.now)
	l.tick()
	l.due(0)
	l.report(ssh, l.now)
	o := l.due(1)[0]
	l.has(l.ask(root, host, false), "already about to")
	l.run(20 * time.Minute)
	l.due(0)
	l.told()
	l.finish(o, nil)
	l.told("UALICE")
	l.vm.Power = fleet.Deallocated
	l.run(time.Minute)
	l.ask(alice, host, false)
	if l.due(0); o.VM.ID != "id-1" {
		t.Errorf("the order is for %+v", o.VM)
	}
	l.golden("deallocate")
}

func TestOnlyAProvedOwnerOrAnAdminIsAsked(t *testing.T) {
	l := newLab(t, fleet.Stopped)
	l.ask(alice, host, false)
	l.run(time.Minute)
	l.ask(alice, "gpu2", false)
	l.ask(alice, "", false)
	l.ask(bob, host, false)
	for _, tag := range []string{"bob", ""} {
		l.vm.Owner = tag
		l.run(time.Minute)
		l.ask(bob, host, false)
		l.ask(bob, host, true)
	}
	// Alice's other account is the same person, and has none of her rights.
	other := people.Account{Address: message.Address{Platform: message.Mattermost, ID: "malice"}}
	l.people.Link("alice", people.Link{Address: other.Address, How: people.ByEmail})
	l.people.Upsert(other)
	l.vm.Owner = "alice"
	l.run(time.Minute)
	l.ask(other, host, false)
	l.vm.AllowPower = false
	l.run(time.Minute)
	l.ask(root, host, false)
	l.told()

	l.vm.Owner, l.vm.AllowPower = "bob", true
	l.people.Link("bob", people.Link{Address: bob.Address, How: people.ByProof})
	l.run(time.Minute)
	l.ask(bob, host, false)
	l.ask(root, host, false)
	l.told("UBOB", "UROOT")
	l.golden("rights")
}

func TestAConfirmationWorksOnceInTimeAndForWhoeverAsked(t *testing.T) {
	const nothing = "nothing to confirm"
	for name, spoil := range map[string]func(*lab){
		"expired":  func(l *lab) { l.now = l.now.Add(5 * time.Minute) },
		"replaced": func(l *lab) { l.vm.ID = "id-2"; l.run(time.Minute) },
		"used": func(l *lab) {
			l.ask(alice, host, true)
			l.run(time.Minute)
			l.finish(l.due(1)[0], failed)
		},
		"undelivered": func(l *lab) {
			l.outcome["UALICE"] = message.Unreachable
			l.ask(alice, host, false)
		},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, fleet.Stopped)
			l.run(time.Minute)
			l.has(l.ask(alice, host, true), nothing)
			l.ask(alice, host, false)
			ref := l.sent[0].Message.Buttons[0].Ref
			l.has(l.ask(root, host, true), nothing)
			spoil(l)
			l.has(l.ask(alice, host, true), nothing)
			l.run(10 * time.Minute)
			l.due(0)
			l.has(l.closed[ref], "That question has")
		})
	}
}

func TestTheCheckAfterConfirmingStopsAnOrder(t *testing.T) {
	for want, change := range map[string]func(*lab){
		"python train.py (PID 4242, alice) is on gpu1:1.": func(l *lab) { l.start(0) },
		"gpu1:0 is busy (3.9 GB":                          func(l *lab) { l.machine.Cards[0].UsedMiB.Value = 4000 },
		"gpu1:0 is unknown":                               func(l *lab) { l.machine.Cards[0].UnreliableReason = "no readings" },
		"gpu1:0 is held (claimed by bob)":                 func(l *lab) { l.marks.Holds = []fleet.Hold{{GPU: "GPU-0", Reason: "claimed by bob"}} },
		"its CPUs are at work (load 1.0)":                 func(l *lab) { l.machine.Load.Value = 1 },
		"can't see what runs on it":                       func(l *lab) { l.machine.Load.Known = false },
		"within 15 min (the connection was refused)":      func(l *lab) { l.sshProblem = failed },
		"it is starting":                                  func(l *lab) { l.vm.Power = "starting" },
		"deleted or replaced":                             func(l *lab) { l.vm.ID = "id-2" },
		"no longer allowed":                               func(l *lab) { l.vm.AllowPower = false },
		"is no longer allowed":                            func(l *lab) { l.vm.Owner = "bob" },
	} {
		t.Run(want, func(t *testing.T) {
			l := confirmed(t, fleet.Running)
			change(l)
			for range 20 {
				l.run(time.Minute)
				l.due(0)
			}
			l.has(l.told("UALICE"), want)
		})
	}
}

func TestNobodyIsAskedAboutAVMThatIsAtWorkOrCantBeSeen(t *testing.T) {
	l := newLab(t, fleet.Running)
	l.vm.GPUs = 0
	l.run(time.Minute)
	l.ask(alice, host, false)
	l.vm.GPUs = 2
	l.start(90)
	l.run(time.Minute)
	l.ask(alice, host, false)
	l.sshProblem = failed
	l.run(time.Minute)
	l.ask(alice, host, false)
	l.told()
	l.golden("refusals")
}

func TestWorkThatStartsBeforeAnOrderIsHandedOutStopsIt(t *testing.T) {
	l := confirmed(t, fleet.Running)
	l.run(time.Minute)
	l.start(90)
	l.report(ssh, l.now.Add(time.Second))
	l.due(0)
	l.has(l.told("UALICE"), "haven't deallocated")
}

func TestQuestionsAndOrdersSurviveARestartAndAreCheckedAgain(t *testing.T) {
	l := newLab(t, fleet.Running)
	l.run(time.Minute)
	l.ask(alice, host, false)
	l.restart()
	l.has(l.ask(alice, host, true), "I'm checking")
	for range 2 {
		l.restart()
		l.now = l.now.Add(time.Second)
		l.tick()
		l.report(azure, l.now)
		l.due(0)
		l.report(ssh, l.now)
		l.due(1)
	}
	l.told("UALICE")

	// The call went through, but the bot was down for long after.
	l.restart()
	l.now, l.vm.Power = l.now.Add(day), fleet.Deallocated
	l.tick()
	l.run(time.Minute)
	l.due(0)
	l.has(l.told("UALICE"), "gpu1 is deallocated")
}

func TestAnOrderIsNotCarriedOutLongAfterItsConfirmation(t *testing.T) {
	l := confirmed(t, fleet.Running)
	l.now = l.now.Add(day)
	l.restart()
	l.run(time.Minute)
	l.due(0)
	l.has(l.told("UALICE"), "couldn't check it within 15 min")
}

func TestAFailedDeallocationIsToldAndTheNoticesGoOn(t *testing.T) {
	for _, err := range []error{nil, &fleet.Problem{Cause: "Azure refused", Fix: "Give it a role."}} {
		l := confirmed(t, fleet.Stopped)
		l.run(time.Minute)
		o := l.due(1)[0]
		l.run(time.Hour)
		l.finish(o, err)
		l.tick()
		if err == nil {
			l.told("UALICE")
			continue
		}
		l.told("UALICE", "UALICE")
		l.golden("failed")
	}
}
