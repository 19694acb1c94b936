package simlab_test

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"gpubot/collectors/nvidia"
	"gpubot/collectors/probe"
	"gpubot/test/testbed"
	"gpubot/test/testbed/simlab"
)

// sweep polls all the hosts at once, and counts the cards that were read and the empty ones.
func (s served) sweep(hosts []*simlab.Host) (cards, empty int64) {
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*time.Minute)
	defer cancel()
	var read, vacant atomic.Int64
	var polls sync.WaitGroup
	for _, h := range hosts {
		polls.Go(func() {
			reports, _ := probe.New(h.Name(), s.pool.Runner(h.Name()), &nvidia.Reader{}).Collect(ctx)
			for _, report := range reports {
				for _, card := range report.Machine.Cards {
					read.Add(1)
					if len(card.Processes) == 0 {
						vacant.Add(1)
					}
				}
			}
		})
	}
	polls.Wait()
	return read.Load(), vacant.Load()
}

func TestACampusReturnsAtOnceAfterItsBastionRestarts(t *testing.T) {
	lab := simlab.Campus(time.Now, 20, "gate")
	s, gate := serve(t, lab), lab.Host("gate")
	if cards, empty := s.sweep(lab.Hosts()); cards != 160 || empty != 2 {
		t.Fatalf("read %d cards, %d of them empty", cards, empty)
	}
	for _, step := range []struct {
		fault simlab.Fault
		cards int64
	}{{simlab.Refuses, 0}, {simlab.NoFault, 160}} {
		if err := gate.SetFault(step.fault); err != nil {
			t.Fatal(err)
		}
		testbed.Eventually(t, "the hosts to follow their bastion", func() bool {
			cards, _ := s.sweep(lab.Hosts())
			return cards == step.cards
		})
	}
}

func TestABastionReachesOnlyItsOwnLab(t *testing.T) {
	ssh := testbed.Program(t, "ssh")
	s := serve(t, simlab.Campus(time.Now, 1, "gate"))
	outside, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer outside.Close()
	// OpenSSH can't pass on a config whose path holds a space to its jump.
	config := filepath.Join(t.TempDir(), "config")
	if err := os.Symlink(s.config, config); err != nil {
		t.Fatal(err)
	}
	for want, args := range map[string][]string{
		"only answers": {"node0001", "true"},
		"its own lab":  {"-W", outside.Addr().String(), "gate"},
	} {
		if out, _ := exec.Command(ssh, append([]string{"-F", config}, args...)...).CombinedOutput(); !strings.Contains(string(out), want) {
			t.Errorf("ssh %s: %s", args, out)
		}
	}
}

// BenchmarkCampus sweeps 1,000 hosts over kept connections. It reports the cores
// that the lab, the transport and the parser need together at a poll each 15 s.
func BenchmarkCampus(b *testing.B) {
	lab := simlab.Campus(time.Now, 1000, "")
	s := serve(b, lab)
	sweep := func() {
		if cards, _ := s.sweep(lab.Hosts()); cards != 8000 {
			b.Fatalf("read %d cards", cards)
		}
	}
	cpu := func() float64 {
		var usage syscall.Rusage
		if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
			b.Fatal(err)
		}
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
	}
	sweep()
	before := cpu()
	for b.Loop() {
		sweep()
	}
	b.ReportMetric((cpu()-before)/float64(b.N)/15, "cores")
}
