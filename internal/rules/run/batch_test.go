package run_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"gpubot/internal/message"
	"gpubot/internal/rules"
	"gpubot/test/testbed/stage"
)

// sweep plays a shell loop of alice's, on a host with a free GPU for each run.
type sweep struct {
	t    *testing.T
	s    *stage.Stage
	host *stage.Host
	runs int
	// sent are the new messages that she got, and edits the edits.
	sent, edits []string
	offline     bool
}

func newSweep(t *testing.T) *sweep {
	h := stage.Plain("big", 16, "Tesla T4", 15109)
	s := stage.New(t, h)
	s.File = t.TempDir() + "/gpubot.db"
	s.Boot()
	s.Poll()
	s.Pass(time.Minute)
	return &sweep{t: t, s: s, host: h}
}

func (w *sweep) join() *client {
	w.runs++
	spec := wishOn(w.host, "")
	spec.Batch = "sweep"
	c := try(w.t, w.s, "alice", fmt.Sprint(w.runs), spec)
	w.s.Must(c.err)
	return c
}

func (w *sweep) start() *client {
	c := w.join()
	for waited := 0; c.state.GPUs == nil && waited < 60; waited++ {
		w.pass(1)
		c.ask()
	}
	c.running()
	w.s.Must(c.err)
	return c
}

func (w *sweep) pass(seconds int) {
	for range seconds {
		w.s.Advance(time.Second)
		w.s.ChatDown.Store(true) // or Poll would take the messages
		w.s.Poll()
		w.s.ChatDown.Store(false)
		if !w.offline {
			w.s.Receive(w.receive)
		}
	}
}

func (w *sweep) receive(e message.Envelope, _ message.Ref) {
	if e.Replaces == "" {
		w.sent = append(w.sent, e.Message.Plain())
	} else {
		w.edits = append(w.edits, e.Message.Plain())
	}
}

// got checks how many messages were sent, and parts of the last.
func (w *sweep) got(n int, parts ...string) {
	w.t.Helper()
	if len(w.sent) != n {
		w.t.Fatalf("want %d messages, got %q", n, w.sent)
	}
	for _, part := range parts {
		if !strings.Contains(w.sent[n-1], part) {
			w.t.Errorf("the last message lacks %q:\n%s", part, w.sent[n-1])
		}
	}
}

func TestABatchIsTwoMessagesAcrossARestart(t *testing.T) {
	w := newSweep(t)
	const runs = 120
	for i := 1; i <= runs; i++ {
		c := w.start()
		w.pass(1)
		if i == 50 {
			w.s.Restart(time.Second)
			w.pass(1)
		}
		c.finished(min(i-1, 1))
		w.pass(1) // as with xargs -P 1, nothing waits or runs for a moment
	}
	w.got(1)
	w.pass(15)
	w.got(2, "1 finished, 119 failed", "#2 ", "#11 ", "Also failed: #12, #13,", "#101 and 19 more.")
	if n := len(w.edits); n < 10 || n > 2*runs/10+3 {
		t.Errorf("%d edits in %d s", n, 2*runs)
	}
	if last := w.edits[len(w.edits)-1]; !strings.Contains(last, "120 runs: 1 finished, 119 failed") {
		t.Errorf("the first message was left as %q", last)
	}
	w.pass(125)
	for _, row := range w.s.Stored() {
		if row.Kind == "batch" {
			t.Errorf("it is still stored: %s", row.Body)
		}
	}
}

func TestALoopThatPausesIsNotABatchForEachRun(t *testing.T) {
	w := newSweep(t)
	for range 8 {
		c := w.start()
		w.pass(5)
		c.finished(0)
		w.pass(30)
	}
	w.pass(35)
	w.got(4, "7 finished")
}

func TestARunKeepsItsNumber(t *testing.T) {
	w := newSweep(t)
	w.join()
	w.join()
	w.runs-- // the answer was lost, and the client asks again
	if again, next := w.join().state.Number, w.join().state.Number; again != 2 || next != 3 {
		t.Errorf("the numbers are %d and %d, want 2 and 3", again, next)
	}
}

func TestEditsDontPileUpWhileChatIsDown(t *testing.T) {
	w := newSweep(t)
	w.start()
	w.pass(5)
	w.offline = true
	for range 8 {
		w.start()
		w.pass(11)
	}
	w.offline = false
	w.pass(12)
	if len(w.edits) != 2 || !strings.Contains(w.edits[1], "9 running") {
		t.Errorf("the edits were %q", w.edits)
	}
}

func TestPlacesThatRunOutAreOneMessage(t *testing.T) {
	w := newSweep(t)
	w.s.Config.Notify.Expire = 20 * time.Second
	w.s.Reload()
	w.host.Work("bob", "python a.py", 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
	w.s.Poll()
	for range 5 {
		w.join()
	}
	w.pass(35)
	w.got(2, "5 cancelled or timed out")
}

func TestErasingAPersonErasesTheirBatches(t *testing.T) {
	w := newSweep(t)
	w.start().finished(1)
	w.start()
	w.pass(5)
	w.s.Update(func(tx *rules.Tx) {
		w.s.Engine.Forget(tx, tx.People.At(message.Address{Platform: message.Terminal, ID: "alice"}))
	})
	w.pass(15)
	w.got(1)
	for _, row := range w.s.Stored() {
		if body := string(row.Body); strings.Contains(body, "sweep") || strings.Contains(body, "alice") {
			t.Errorf("%s is left: %s", row.Kind, body)
		}
	}
}
