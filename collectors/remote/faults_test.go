package remote

import (
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"gpubot/test/testbed"
	"gpubot/test/testbed/sshd"
)

func TestAStoppedServerIsReportedAndARestartedOneRedialled(t *testing.T) {
	onBothTransports(t, func(t *testing.T, openSSH bool) {
		s, c := oneHost(t, sshd.Options{})
		r := poolFor(t, c, openSSH).Runner("gpu")
		works(t, r)
		s.Restart()
		done := background(patient(t), t, r, "sleep 600")
		s.Stop()
		_ = wantError(t, <-done, "")
		_ = fails(t, r, "refused the connection")
	})
}

func TestOutputCutOffAfterTheExitStatusIsAnError(t *testing.T) {
	t.Parallel()
	s, c := oneHost(t, sshd.Options{})
	done := background(patient(t), t, poolFor(t, c, false).Runner("gpu"),
		"(while kill -0 $$; do sleep 0.05; done; sleep 0.1; touch ended; sleep 600) &")
	testbed.Eventually(t, "the shell to end", func() bool { return stamp(filepath.Join(s.Home, "ended")) != "" })
	s.Stop()
	_ = wantError(t, <-done, "connection was lost")
}

func TestAHungLoginEndsWithItsContextAndHangsUp(t *testing.T) {
	onBothTransports(t, func(t *testing.T, openSSH bool) {
		s, c := oneHost(t, sshd.Options{})
		network := startRelay(t, s)
		network.hang()
		prepend(t, c.Config, network.config("gpu", s)+"\nHost behind\nHostName 127.0.0.1\nProxyJump gpu\nPort "+fmt.Sprint(s.Port))
		p := poolFor(t, c, openSSH)
		for _, address := range []string{"gpu", "behind"} {
			ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
			_, err := p.Runner(address).Run(ctx, "true")
			cancel()
			_ = wantError(t, err, "timed out")
			testbed.Eventually(t, "the connection to close", func() bool { return network.open.Load() == 0 })
		}
	})
}

func TestAVanishedPeerIsRedialledOnce(t *testing.T) {
	t.Parallel()
	s, network, c := relayedHost(t)
	p := poolFor(t, c, false)
	works(t, p.Runner("gpu"))
	p.patience = 200 * time.Millisecond
	network.vanish()
	works(t, p.Runner("gpu"))
	if s.Connections() != 2 || s.Sessions() != 2 {
		t.Errorf("%d connections and %d sessions, want 2 of each", s.Connections(), s.Sessions())
	}
	testbed.Eventually(t, "the old connection to close", func() bool { return network.open.Load() == 1 })
}

func TestARebootedHostThatResetsTheOldConnectionCostsNoPoll(t *testing.T) {
	t.Parallel()
	s, network, c := relayedHost(t)
	r := poolFor(t, c, false).Runner("gpu")
	works(t, r)
	network.reboot()
	s.Restart()
	works(t, r)
	if s.Connections() != 2 || s.Sessions() != 2 {
		t.Errorf("%d connections and %d sessions, want 2 of each", s.Connections(), s.Sessions())
	}
}

func TestAHostThatHangsInMidOutputDelaysNoOtherAndIsHungUpOn(t *testing.T) {
	onBothTransports(t, func(t *testing.T, openSSH bool) {
		s, network, c := relayedHost(t)
		p := poolFor(t, c, openSSH)
		ctx, cancel := context.WithCancel(t.Context())
		done := background(ctx, t, p.Runner("gpu"), "while echo more; do sleep 0.05; done")
		network.vanish()
		works(t, p.Runner(s.Address()))
		cancel()
		_ = wantError(t, <-done, "stopped while")
		testbed.Eventually(t, "the connection to close", func() bool { return network.open.Load() == 0 })
		works(t, p.Runner("gpu"))
	})
}

func TestAHostThatHangsAfterItsGreetingIsHungUpOn(t *testing.T) {
	onBothTransports(t, func(t *testing.T, openSSH bool) {
		greeted, hungUp := make(chan struct{}), make(chan struct{})
		address := listen(t, func(c net.Conn) {
			_, _ = io.WriteString(c, "SSH-2.0-OpenSSH_9.2\r\n")
			_, _ = io.CopyN(io.Discard, c, 300) // well into the key exchange
			close(greeted)
			_, _ = io.Copy(io.Discard, c)
			close(hungUp)
		})
		ctx, cancel := context.WithCancel(patient(t))
		go func() { <-greeted; cancel() }()
		_, err := newPool(t, Options{ConfigFile: "none", OpenSSH: openSSH}).Runner(address).Run(ctx, "true")
		_ = wantError(t, err, "stopped while")
		<-hungUp
	})
}

func TestAnEndlessGreetingIsAnError(t *testing.T) {
	onBothTransports(t, func(t *testing.T, openSSH bool) {
		address := listen(t, func(c net.Conn) {
			for err := error(nil); err == nil; {
				_, err = io.WriteString(c, strings.Repeat("not ssh\r\n", 1000))
			}
		})
		_ = fails(t, newPool(t, Options{ConfigFile: "none", OpenSSH: openSSH}).Runner(address), "doesn't speak SSH")
	})
}

// It isn't parallel, since it counts what the whole process holds.
func TestFaultsLeaveNoGoroutineOrDescriptorInAnOpenPool(t *testing.T) {
	bastion, gpu, c := behindBastion(t, sshd.Options{})
	network := startRelay(t, gpu)
	network.hang()
	prepend(t, c.Config, network.config("gpu-hung", gpu)+
		"\nHost gpu-direct\nProxyJump none\nHost gpu-proxy\nProxyCommand sleep 600")
	pools := []*Pool{poolFor(t, c, false), poolFor(t, c, true)}
	descriptors := func() int {
		open, err := os.ReadDir("/proc/self/fd")
		must(t, err)
		return len(open)
	}
	before, goroutines := descriptors(), goleak.IgnoreCurrent()
	for _, p := range pools {
		for _, address := range []string{"gpu", "gpu-direct", "localhost"} {
			_, err := p.Runner(address).Run(patient(t), "yes")
			_ = wantError(t, err, "more than 16 MiB")
			ctx, cancel := context.WithCancel(t.Context())
			done := background(ctx, t, p.Runner(address), "sleep 600")
			cancel()
			_ = wantError(t, <-done, "stopped")
			works(t, p.Runner(address))
		}
		for _, address := range []string{"gpu-hung", "gpu-proxy", "nobody@gpu"} {
			ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
			_, err := p.Runner(address).Run(ctx, "true")
			cancel()
			_ = wantError(t, err, "")
		}
	}
	for _, s := range []*sshd.Server{bastion, gpu} {
		s.Restart()
	}
	testbed.Eventually(t, "the descriptors to close", func() bool { return descriptors() <= before })
	goleak.VerifyNone(t, goroutines, goleak.IgnoreAnyFunction("gpubot/test/testbed/sshd.(*Server).launch.func1"))
}
