package cli_test

import (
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
