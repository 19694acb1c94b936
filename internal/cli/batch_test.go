package cli_test

import (
	"strings"
	"testing"
)

func TestANamedRunSaysWhichItIs(t *testing.T) {
	t.Parallel()
	s := startSite(t, 2)
	first := s.join("--name sweep", showDevices+"; "+untilFile("go"))
	says(t, first, "got 0.")
	has(t, first.Log(), "gpubot: sweep #1: running on rarity:0")
	second := s.join("--name sweep --quiet", "exit 3")
	ends(t, second, 3)
	equal(t, second.Log(), "gpubot: sweep #2: failed with exit status 3: sh -c 'exit 3'\n")
	s.chat.WaitDM(s.bob, "Your batch")
	has(t, s.chat.Command(s.bob, "mine").Text, "1 running, 1 failed")
	writeFile(t, s.dir, "go")
	ends(t, first, 0)
}

func TestANameAndQuietNeedNoBot(t *testing.T) {
	t.Parallel()
	b := newBox(t, 1)
	quiet := expect(t, b.run("--quiet", "true"), 0)
	equal(t, quiet.Out+quiet.Err, "")
	expect(t, b.run("--name sweep -q", "exit 4"), 4, "gpubot: sweep: failed with exit status 4")
	expect(t, b.run("--name "+strings.Repeat("x", 61), "true"), 2, "60 characters")
}
