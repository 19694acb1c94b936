package cli_test

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"gpubot/test/testbed/binary"
	"gpubot/test/testbed/simlab"
)

func TestWaitAnswersAtOnceIfAMatchIsFree(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	must(t, l.Host("snips").SetFault(simlab.HangsHandshake))
	r := expect(t, l.run("thunderlane,snips", "wait", "2", "t4", "--settle", "1h"), 0)
	has(t, r.Out, "ssh thunderlane", "CUDA_VISIBLE_DEVICES=0,1")
	r = expect(t, l.run("thunderlane", "wait", "--json", "--timeout", "0"), 0)
	equal(t, states(t, r.Out), "thunderlane:0 free, thunderlane:1 free")
}

func TestWaitSitsOutAPauseBetweenRuns(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	rarity := l.Host("rarity")
	pid := rarity.Start(job("bob", 0))
	const settle = 3 * time.Second
	patient := binary.Start(t, l.command("rarity", "wait", "--poll", "500ms", "--settle", "1h"))
	config := writeFile(t, t.TempDir(), "gpubot.yaml", "poll: 500ms", "notify: {settle: 3s}")
	p := binary.Start(t, l.command("rarity", "wait", "--config", config))
	says(t, p, "Waiting for 1 GPU")
	says(t, patient, "Waiting for 1 GPU")
	freed := time.Now()
	rarity.Kill(pid)
	ends(t, p, 0, "ssh rarity")
	if waited := time.Since(freed); waited < settle-time.Second/2 { // a poll is dated by its start
		t.Errorf("it answered after %s", waited)
	}
	patient.Signal(syscall.SIGINT)
	ends(t, patient, 130)
	lacks(t, patient.Log(), "is free")
}

func TestWaitForAPersonEndsWhenTheirGPUFrees(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	expect(t, l.run("rarity", "wait", "@bob"), 1, "I see nothing of bob's on any GPU")
	pid := l.Host("rarity").Start(job("bob", 0))
	expect(t, l.run("rarity", "free", "bob"), 1, "Nothing is free on rarity")
	p := binary.Start(t, l.command("rarity", "wait", "bob", "--poll", "500ms", "--settle", "1s"))
	says(t, p, "Waiting for 1 GPU on rarity")
	l.Host("rarity").Kill(pid)
	ends(t, p, 0, "ssh rarity")
}

func TestWaitOutlastsAFailingHost(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	must(t, l.Host("rarity").SetFault(simlab.DriverMismatch))
	p := binary.Start(t, l.command("rarity", "wait", "rarity:0", "--poll", "500ms", "--settle", "1h"))
	says(t, p, "rarity:")
	l.polled("rarity", 2)
	must(t, l.Host("rarity").SetFault(simlab.NoFault))
	ends(t, p, 0, "ssh rarity")
	equal(t, strings.Count(p.Log(), "Waiting for"), 1)
}

func TestWaitGivesUp(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	must(t, l.Host("snips").SetFault(simlab.Refuses))
	expect(t, l.run("thunderlane", "wait", "3", "--timeout", "0"), 1, "timed out after 0s, waiting for 3 GPUs")
	r := expect(t, l.run("thunderlane,snips", "wait", "3", "--timeout", "5s", "--json"), 1, "timed out after 5s", "snips:")
	equal(t, r.Out, `{"hosts":[],"clusters":[]}`+"\n")
	expect(t, l.run("snips", "wait", "--timeout", "1"), 3, "no host answered")
	expect(t, l.run("thunderlane", "wait", "4"), 1, "You asked for 4 GPUs")
	expect(t, l.run("thunderlane,snips", "wait", "thunderlan"), 2, "Did you mean thunderlane?")
	expect(t, l.run("thunderlane", "wait", "--timeout", "soon"), 2, "--timeout")
	expect(t, l.run("thunderlane", "wait", "--poll", "1ms"), 2, "the least is 500ms")
}
