package nvidia

import (
	"os"
	"testing"
)

// newPlainHost has an empty card, and shows the probe all its processes.
func newPlainHost(h *fakeHost) *fakeHost {
	h.proc(testProc{pid: 1, comm: "systemd"})
	h.proc(testProc{pid: 2, comm: "kthreadd"})
	h.write("proc/self/stat", "")
	h.cards(testCard{})
	return h
}

func TestAHostIsClearedOfASchedulerOnlyOnFullEvidence(t *testing.T) {
	if !newPlainHost(newHost(t)).machine().NoScheduler {
		t.Error("a plain host may be a node")
	}
	running := func(name string) func(*fakeHost) {
		return func(h *fakeHost) { h.proc(testProc{pid: 900, parent: 1, comm: name}) }
	}
	for name, change := range map[string]func(*fakeHost){
		"slurmd runs":                 running("slurmd"),
		"a job has outlived slurmd":   running("slurmstepd"),
		"sge_execd runs":              running("sge_execd"),
		"slurmd is only installed":    func(h *fakeHost) { h.program("slurmd", "") },
		"sge_execd is only installed": func(h *fakeHost) { h.program("sge_execd", "") },
		"a container":                 func(h *fakeHost) { h.proc(testProc{pid: 2, comm: "sh"}) },
		"hidepid":                     func(h *fakeHost) { h.must(os.RemoveAll(h.path("proc/1"))) },
		"a brief poll":                func(h *fakeHost) { h.collector.Brief = true },
	} {
		h := newPlainHost(newHost(t))
		change(h)
		if h.machine().NoScheduler {
			t.Errorf("%s: the host passes for a plain one", name)
		}
	}
	if newPlainHost(newReleasedHost(t)).machine().NoScheduler {
		t.Error("the first release's probe doesn't look, and yet clears the host")
	}
}

func TestAThoroughPollSeesADaemonThatStartsLater(t *testing.T) {
	h := newPlainHost(newHost(t))
	h.collector.Thorough = func() bool { return true }
	h.machine()
	if !h.machine().NoScheduler {
		t.Error("the second poll doesn't clear the host")
	}
	h.proc(testProc{pid: 900, parent: 1, comm: "slurmd"})
	if h.machine().NoScheduler {
		t.Error("the new daemon is missed")
	}
}
