package e2e

import (
	"fmt"
	"strings"
	"testing"

	"gpubot/test/testbed/binary"
	"gpubot/test/testbed/farm"
	"gpubot/test/testbed/gpuhost"
)

func TestABatchsFailureHasOneNumberInTheTerminalAndInChat(t *testing.T) {
	t.Parallel()
	f := farm.Start(t, settleSoon, 1, gpuhost.Options{})
	alice := f.Person("alice")
	first := binary.Start(t, alice.Run("--anywhere --name sweep", "sh", "-c", "until [ -e "+f.Dir+"/go ]; do sleep 0.1; done"))
	prints(t, first.Log, "gpubot: sweep #1: running on node1:0")
	var waiting []*binary.Process
	for code := range 2 {
		p := binary.Start(t, alice.Run("--anywhere --name sweep", "sh", "-c", fmt.Sprint("exit ", code)))
		prints(t, p.Log, fmt.Sprintf("sweep #%d: waiting", code+2))
		waiting = append(waiting, p)
	}
	f.Chat.WaitDM(alice.User, "I'll keep this up to date")
	touch(t, f.Dir, "go")
	exits(t, ended(t, first), 0)
	exits(t, ended(t, waiting[0]), 0)
	exits(t, ended(t, waiting[1]), 1, "sweep #3: failed with exit status 1: sh -c 'exit 1'")
	dm := f.Chat.WaitDM(alice.User, "has ended")
	if all := dm.Text + strings.Join(dm.Fixed, "\n"); !strings.Contains(all, "2 finished, 1 failed") || !strings.Contains(all, "#3  node1:0") {
		t.Errorf("the summary is %q", all)
	}
}
