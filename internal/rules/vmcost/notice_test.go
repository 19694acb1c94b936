package vmcost_test

import (
	"strings"
	"testing"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/rules"
)

var failed = &fleet.Problem{Cause: "the connection was refused"}

const (
	// A run's first poll is a minute in, so these are one minute short of each threshold.
	nearlyStopped = 15 * time.Minute
	nearlyIdle    = 2 * time.Hour
	day           = 24 * time.Hour
)

func TestAStoppedVMsOwnerHearsInQuietHoursAndDailyUntilItEnds(t *testing.T) {
	l := newLab(t, fleet.Stopped)
	l.run(nearlyStopped)
	l.told()
	l.run(time.Minute)
	ref := l.sent[0].Message.Buttons[0].Ref
	l.told("UALICE")
	l.restart()
	l.run(day - time.Minute)
	l.told()
	l.run(time.Minute)
	l.told("UALICE")
	l.has(l.retired(ref), "newer message")
	l.vm.Power = fleet.Deallocated
	l.run(2 * day)
	l.told()
	l.golden("stopped")
}

func TestAVMWithoutGPUsIsReportedOnlyWhenStopped(t *testing.T) {
	l := newLab(t, fleet.Running)
	l.vm.GPUs, l.vm.Size, l.vm.Hourly = 0, "Standard_B2s", fleet.Maybe[float64]{}
	l.run(day)
	l.told()
	l.vm.Power = fleet.Stopped
	l.run(time.Hour)
	l.has(l.told("UALICE"), "(Standard_B2s) has been stopped for at least 15 min, but is still billed.\n")
}

func TestAnIdleVMsOwnerHearsAndTheLineIsTakenBackWhenWorkResumes(t *testing.T) {
	l := newLab(t, fleet.Running)
	l.machine.Load = fleet.Some(3.0)
	l.run(nearlyIdle)
	l.told()
	l.run(time.Minute)
	l.told("UALICE")
	l.start(95)
	l.run(day)
	l.told()
	l.start(0)
	l.run(nearlyIdle + time.Minute)
	l.told("UALICE")
	l.golden("idle")
}

func TestNothingIsSaidThatIsNotKnownForSure(t *testing.T) {
	for name, c := range map[string]struct {
		power  string
		change func(*lab)
	}{
		"Azure fails":            {fleet.Stopped, func(l *lab) { l.azureProblem = failed }},
		"the state is missing":   {fleet.Stopped, func(l *lab) { l.vm.Power = "" }},
		"started, not reachable": {fleet.Stopped, func(l *lab) { l.vm.Power, l.sshProblem = fleet.Running, failed }},
		"SSH fails":              {fleet.Running, func(l *lab) { l.sshProblem = failed }},
		"one card is unreadable": {fleet.Running, func(l *lab) { l.machine.Cards[0].UnreliableReason = "no readings" }},
		"one card works":         {fleet.Running, func(l *lab) { l.start(40) }},
		"load is unknown":        {fleet.Running, func(l *lab) { l.start(0); l.machine.Cards[1].Util.Known = false }},
		"CPU time is unknown":    {fleet.Running, func(l *lab) { l.start(0); l.machine.Cards[1].Processes[0].CPUSeconds.Known = false }},
		"memory is unexplained":  {fleet.Running, func(l *lab) { l.machine.Cards[0].UsedMiB.Value = 4000 }},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, c.power)
			l.run(10 * time.Minute)
			c.change(l)
			l.run(5 * time.Hour)
			l.told()
		})
	}
}

func TestAnIdleVMIsExcusedAsAProcessWouldBeButAStoppedOneNever(t *testing.T) {
	for name, excuse := range map[string]func(*lab){
		"exempt host":    func(l *lab) { l.Config.Exempt.Hosts = []string{"gpu*"}; l.Reload() },
		"exempt program": func(l *lab) { l.Config.Exempt.Programs = []string{"train.py"}; l.Reload() },
		"paused":         func(l *lab) { l.has(l.Type(root, "admin pause").Plain(), "Nudges are paused") },
		"claimed":        func(l *lab) { l.has(l.Type(bob, "claim gpu1:0 8h").Plain(), "is yours") },
		"kept":           func(l *lab) { l.has(l.Type(alice, "keep gpu1:1 8h").Plain(), "you're keeping") },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, fleet.Running)
			l.start(0)
			l.run(time.Minute)
			excuse(l)
			l.run(5 * time.Hour)
			l.told()
			l.vm.Power = fleet.Stopped
			l.run(time.Hour)
			l.told("UALICE")
		})
	}
}

func TestUnobservedTimeIsNeitherCountedNorCharged(t *testing.T) {
	l := newLab(t, fleet.Stopped)
	l.run(11 * time.Minute)
	l.Advance(day)
	l.restart()
	l.tick()
	l.run(nearlyStopped)
	l.told()
	l.run(time.Minute)
	l.has(l.told("UALICE"), "at least 25 min, but is still billed. That has cost about $0.50 so far")
}

func TestTheIdleTimerSurvivesARestartButNotAReboot(t *testing.T) {
	l := newLab(t, fleet.Running)
	l.run(time.Hour)
	l.machine.Boot = "2"
	l.run(90 * time.Minute)
	l.Advance(5 * time.Minute)
	l.restart()
	l.run(31 * time.Minute)
	l.told()
	l.run(time.Minute)
	l.told("UALICE")
}

func TestAHostThatIsSeenOnlyHalfTheTimeIsNeverCalledIdle(t *testing.T) {
	l := newLab(t, fleet.Running)
	for range 100 {
		l.sshProblem = nil
		l.run(5 * time.Minute)
		l.sshProblem = failed
		l.run(5 * time.Minute)
	}
	l.told()
}

func TestAQueuedNoticeWaitsWhileInDoubtAndIsDroppedOnceFalse(t *testing.T) {
	for power, want := range map[string][]string{fleet.Stopped: {"UALICE"}, fleet.Running: nil} {
		l := newLab(t, fleet.Stopped)
		l.ChatDown.Store(true)
		l.run(time.Hour)
		l.azureProblem = failed
		l.run(time.Minute)
		l.ChatDown.Store(false)
		l.tick()
		l.told()
		l.azureProblem, l.vm.Power = nil, power
		l.run(time.Hour)
		l.told(want...)
	}
}

func TestADroppedNoticeIsStillOwed(t *testing.T) {
	l := newLab(t, fleet.Stopped)
	l.sendError["UALICE"] = message.ErrGone
	l.run(20 * time.Minute)
	clear(l.sendError)
	l.run(time.Hour)
	l.told("UALICE")
}

func TestTheOwnerTagIsALoginOrAnAddressThatTheConfigKnows(t *testing.T) {
	for tag, want := range map[string]string{
		"Alice": "UALICE", "bob": "UBOB", "Bob@Example.org": "UBOB", "robert@example.com": "UBOB",
		"bob@example.com": "UROOT", "admin:UROOT": "UROOT", "Alice Smith": "UROOT",
	} {
		l := newLab(t, fleet.Stopped)
		l.Config.People.Map["rob"], l.vm.Owner = "robert@example.com", tag
		l.Reload()
		l.link("rob", bob, people.ByMap)
		l.run(time.Hour)
		if buttons := len(l.sent[0].Message.Buttons); (buttons == 0) != (want == "UBOB") {
			t.Errorf("%s got %d buttons", want, buttons)
		}
		if text := l.told(want); strings.HasPrefix(text, "Your") == (want == "UROOT") {
			t.Errorf("the tag %q gave %s", tag, text)
		}
	}
}

func TestAdminsHearWhenTheOwnerCantOrMustnt(t *testing.T) {
	l := newLab(t, fleet.Stopped)
	l.vm.Owner = ""
	l.run(time.Hour)
	l.told("UROOT")
	l.vm.Owner = "`@channel`"
	l.run(time.Hour)
	l.told("UROOT")
	l.vm.Owner, l.sendError["UALICE"] = "alice", message.ErrUnreachable
	l.run(time.Hour)
	l.told("UROOT")
	clear(l.sendError)
	l.Config.DryRun = true
	l.Reload()
	l.run(8 * time.Hour)
	l.told("UROOT")
	l.Config.DryRun = false
	l.Reload()
	l.run(time.Hour)
	l.told("UALICE")
	l.golden("admins")
}

func TestANoticeWaitsForSomebodyToTell(t *testing.T) {
	l := newLab(t, fleet.Stopped)
	l.vm.Owner = "carol"
	l.run(time.Hour) // her look-up is still to finish
	l.vm.Owner, l.Config.People.Admins = "", nil
	l.Reload()
	l.run(time.Hour)
	l.told()
	if n := strings.Count(l.transcript.String(), " log\n"); n != 1 {
		t.Errorf("it was logged %d times", n)
	}
	l.Config.People.Admins = []string{"UROOT"}
	l.Reload()
	l.Search()
	l.run(time.Minute)
	l.told("UROOT")
}

func TestNothingIsKeptAboutADeletedVMOrAForgottenPerson(t *testing.T) {
	l := newLab(t, fleet.Stopped)
	stored := func(text string) bool {
		for _, r := range l.Stored() {
			if strings.HasPrefix(r.Kind, "vm_") && strings.Contains(string(r.Body), text) {
				return true
			}
		}
		return false
	}
	l.run(time.Hour)
	l.ask(alice, host, false)
	before := stored("UALICE")
	l.Update(func(tx *rules.Tx) { l.Engine.Forget(tx, tx.People.At(alice.Address)) })
	if !before || stored("UALICE") {
		t.Error("a forgotten person is still stored")
	}
	l.Report(azure, nil)
	if l.tick(); stored(host) {
		t.Error("a deleted VM is still stored")
	}
}
