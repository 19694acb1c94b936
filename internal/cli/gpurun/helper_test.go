package gpurun

import (
	"os"
	"os/signal"
	"slices"
	"syscall"
	"testing"
)

// A stopped witness stands in for one that a loaded machine doesn't schedule in time.
func TestTheWitnessReportsEverySignalHoweverLateItRuns(t *testing.T) {
	for round := range 60 {
		w, s := startWitness(), forwarded[round%len(forwarded)]
		if signal.Ignored(s) {
			w.stop()
			continue
		}
		for _, sent := range [][]os.Signal{{s}, {syscall.SIGSTOP, s}} {
			for _, each := range sent {
				if err := w.cmd.Process.Signal(each); err != nil {
					t.Fatal(err)
				}
			}
			if got := w.ask(); !slices.Equal(got, []os.Signal{s}) {
				t.Errorf("after %v, the witness reports %v", sent, got)
			}
		}
		if got := w.ask(); got != nil {
			t.Errorf("the witness reports %v again", got)
		}
		w.stop()
	}
}
