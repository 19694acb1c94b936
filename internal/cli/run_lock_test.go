package cli_test

import (
	"os/exec"
	"testing"

	"gpubot/test/testbed"
	"gpubot/test/testbed/binary"
)

func TestFreeSeesTheLockOfARunThatHasNotTouchedItsGPU(t *testing.T) {
	t.Parallel()
	b := newBox(t, 1)
	look := func(verb string) binary.Result { return binary.Finish(t, b.on(gpubot(t, verb, "-H", "localhost"))) }
	run := binary.Start(t, b.command("", "touch $BOX/up; "+untilFile("go")))
	testbed.Eventually(t, "the command", func() bool { return exists(b.path("up")) })
	expect(t, look("free"), 1)
	expect(t, look("status"), 0, "a gpubot run has locked it")
	writeFile(t, b.dir, "go")
	ends(t, run, 0)
	expect(t, look("free"), 0)
}

func TestTheBotSeesALocalRunsLockAndKeepsItsOwnRunWaiting(t *testing.T) {
	t.Parallel()
	s := startSite(t, 1)
	holder, release := s.hold("")
	says(t, holder, "got 0.")
	s.shows("a gpubot run has locked it")
	next := s.join("", showDevices)
	says(t, next, "number 1 in the bot's line")
	release()
	ends(t, next, 0, "got 0.")
	lacks(t, next.Log(), "has just taken")
}

// hideLocksFromTheProbe leaves the bot as blind to locks as it is between two polls.
func (b *box) hideLocksFromTheProbe() {
	source := writeFile(b.t, b.dir, "source", "#!/bin/sh",
		`case $2 in sockets=*) shift 2; set -- -v sockets=/dev/null "$@" ;; esac`, "exec "+testbed.Program(b.t, "awk")+` "$@"`)
	must(b.t, exec.Command("install", source, b.path("awk")).Run())
}
