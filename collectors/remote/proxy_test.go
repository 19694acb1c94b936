package remote

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"gpubot/test/testbed"
	"gpubot/test/testbed/sshd"
)

// behindBastion makes every alias that starts with "gpu" lead through "bastion".
func behindBastion(t testing.TB, options sshd.Options) (bastion, gpu *sshd.Server, c sshd.Client) {
	bastion, gpu = sshd.Start(t, options), sshd.Start(t, sshd.Options{})
	return bastion, gpu, sshd.WriteClient(t, servers{"bastion": bastion, "gpu*": gpu}, "Host gpu*", "ProxyJump bastion")
}

func TestJumpChainsAreCrossedInOrder(t *testing.T) {
	onBothTransports(t, func(t *testing.T, openSSH bool) {
		only := func(next *sshd.Server) sshd.Options {
			return sshd.Options{Config: []string{fmt.Sprint("PermitOpen 127.0.0.1:", next.Port)}}
		}
		gpu := sshd.Start(t, sshd.Options{})
		inner := sshd.Start(t, only(gpu))
		outer := sshd.Start(t, only(inner))
		c := sshd.WriteClient(t, servers{"outer": outer, "inner": inner, "listed": gpu, "nested": gpu, "barred": gpu},
			"Host listed", "ProxyJump outer,ssh://"+inner.Address(),
			"Host nested", "ProxyJump inner", "Host inner barred", "ProxyJump outer")
		p := poolFor(t, c, openSSH)
		works(t, p.Runner("listed"))
		works(t, p.Runner("nested"))
		if inner.Connections() != 2 || outer.Connections() == 0 {
			t.Errorf("the jump hosts had %d and %d connections", outer.Connections(), inner.Connections())
		}
		_ = fails(t, p.Runner("barred"), "won't forward")
	})
}

func TestHostsShareOneBastionConnectionAcrossItsRestart(t *testing.T) {
	t.Parallel()
	bastion, gpu, c := behindBastion(t, sshd.Options{})
	p := poolFor(t, c, false)
	runAll(t, p, 10, "gpu%s")
	bastion.Restart()
	runAll(t, p, 10, "gpu%s")
	if bastion.Connections() != 2 || gpu.Connections() != 20 {
		t.Errorf("%d and %d connections, want 2 and 20", bastion.Connections(), gpu.Connections())
	}
}

func TestAVanishedBastionIsReplaced(t *testing.T) {
	t.Parallel()
	bastion, _, c := behindBastion(t, sshd.Options{})
	network := startRelay(t, bastion)
	prepend(t, c.Config, network.config("bastion", bastion))
	p := poolFor(t, c, false)
	p.patience = 2 * time.Second
	works(t, p.Runner("gpu"))
	network.vanish()
	works(t, p.Runner("gpu"))
	testbed.Eventually(t, "the old connection to close", func() bool { return network.open.Load() == 1 })
}

func TestFailuresSayWhetherTheBastionOrTheHostIsAtFault(t *testing.T) {
	onBothTransports(t, func(t *testing.T, openSSH bool) {
		bastion, gpu, c := behindBastion(t, sshd.Options{})
		r := poolFor(t, c, openSSH).Runner("gpu")
		gpu.Stop()
		if e := fails(t, r, "refused the connection"); strings.Contains(e.Cause, "bastion") {
			t.Errorf("the bastion is blamed: %v", e)
		}
		bastion.Stop()
		_ = fails(t, r, "jump host bastion: it refused the connection")
	})
}

func TestABastionThatRefusesTheLoginIsAskedOnce(t *testing.T) {
	t.Parallel()
	bastion, _, c := behindBastion(t, sshd.Options{})
	bastion.Authorize()
	p := poolFor(t, c, false)
	for i := range 5 {
		_ = fails(t, p.Runner(fmt.Sprint("gpu", i)), "jump host bastion: it refused the login")
	}
	if bastion.Connections() != 1 {
		t.Errorf("%d failed logins", bastion.Connections())
	}
	bastion.Authorize(sshd.PublicKey())
	p.Forget("gpu0")
	works(t, p.Runner("gpu0"))
}

func TestProxyCommandCarriesTheConnection(t *testing.T) {
	onBothTransports(t, func(t *testing.T, openSSH bool) {
		bastion, _, c := behindBastion(t, sshd.Options{})
		prepend(t, c.Config, fmt.Sprintf("Host gpu\nProxyCommand %s -F %s -W %%h:%%p bastion\n", testbed.Program(t, "ssh"), c.Config)+
			"Host gpu-broken\nProxyCommand sh -c 'echo token expired for %n >&2'\nHost gpu-hung\nProxyCommand sleep 600")
		p := poolFor(t, c, openSSH)
		works(t, p.Runner("gpu"))
		if bastion.Connections() != 1 {
			t.Error("the command wasn't used")
		}
		_ = fails(t, p.Runner("gpu-broken"), "its ProxyCommand failed: token expired for gpu-broken")
		ctx, cancel := context.WithTimeout(t.Context(), 200*time.Millisecond)
		defer cancel()
		_, err := p.Runner("gpu-hung").Run(ctx, "true")
		_ = wantError(t, err, "timed out")
	})
}
