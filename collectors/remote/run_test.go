package remote

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"gpubot/test/testbed"
	"gpubot/test/testbed/sshd"
)

// background starts a script, and returns once the script has begun.
func background(ctx context.Context, t *testing.T, r Runner, script string) <-chan error {
	begun, done := filepath.Join(sshd.Dir(t), "begun"), make(chan error, 1)
	go func() {
		_, err := r.Run(ctx, "echo partial; touch "+begun+"; "+script)
		done <- err
	}()
	testbed.Eventually(t, "the script to begin", func() bool { return stamp(begun) != "" })
	return done
}

func keepsTheRunnerContract(t *testing.T, p *Pool, address string) {
	r := p.Runner(address)
	for _, code := range []int{0, 9, 255} {
		out, err := r.Run(patient(t), fmt.Sprintf("[ -t 0 ] && echo tty; printf 'a\\0\\377'; echo b >&2; exit %d", code))
		must(t, err)
		if string(out.Stdout) != "a\x00\xff" || string(out.Stderr) != "b\n" || out.ExitCode != code {
			t.Errorf("got %q, %q and %d for exit %d", out.Stdout, out.Stderr, out.ExitCode, code)
		}
	}
	out, err := r.Run(patient(t), fmt.Sprintf("head -c %d /dev/zero", MaxOutput))
	if must(t, err); len(out.Stdout) != MaxOutput {
		t.Errorf("got %d bytes of output at the limit", len(out.Stdout))
	}
	for script, cause := range map[string]string{
		"yes": "more than 16 MiB", "yes >&2": "more than 16 MiB", "echo partial; kill -9 0": "",
		fmt.Sprintf("head -c %d /dev/zero", MaxOutput+1): "more than 16 MiB",
	} {
		out, err := r.Run(patient(t), script)
		if _ = wantError(t, err, cause); out.Stdout != nil {
			t.Errorf("%s: an error came with output", script)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	done := background(ctx, t, r, "sleep 600")
	cancel()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v from a cancelled script", err)
	}
	works(t, r)
	done = background(t.Context(), t, r, "sleep 600")
	must(t, p.Close())
	_ = wantError(t, <-done, "")
	_ = fails(t, r, "stopped")
}

func TestSSHKeepsTheRunnerContract(t *testing.T) {
	onBothTransports(t, func(t *testing.T, openSSH bool) {
		_, c := oneHost(t, sshd.Options{}, "RequestTTY force", "RemoteCommand tmux")
		keepsTheRunnerContract(t, poolFor(t, c, openSSH), "gpu")
	})
}

func TestLocalhostKeepsTheRunnerContractWithoutSSH(t *testing.T) {
	t.Parallel()
	keepsTheRunnerContract(t, newPool(t, Options{ConfigFile: "none", User: "someone"}), "localhost")
}

func TestLocalRunDoesNotWaitForAChildThatHoldsItsOutput(t *testing.T) {
	t.Parallel()
	out, err := newPool(t, Options{ConfigFile: "none"}).Runner("localhost").Run(patient(t), "sleep 600 & echo $!")
	must(t, err)
	var pid int
	_, err = fmt.Sscan(string(out.Stdout), &pid)
	must(t, err)
	must(t, syscall.Kill(pid, syscall.SIGKILL))
}

func TestLocalhostUsesSSHWhenTheConfigRedirectsIt(t *testing.T) {
	t.Parallel()
	s := sshd.Start(t, sshd.Options{})
	works(t, poolFor(t, sshd.WriteClient(t, servers{"localhost": s}), false).Runner("localhost"))
	if s.Sessions() != 1 {
		t.Error("the script didn't run over SSH")
	}
}

func TestAnAddressHasOneConnectionUntilItIsForgotten(t *testing.T) {
	t.Parallel()
	s, c := oneHost(t, sshd.Options{})
	p := poolFor(t, c, false)
	runAll(t, p, 60, "gpu%.0s")
	if s.Connections() != 1 || s.Sessions() != 60 {
		t.Errorf("%d connections and %d sessions, want 1 and 60:\n%s", s.Connections(), s.Sessions(), s.Log())
	}
	r := p.Runner("gpu")
	p.Forget("gpu")
	testbed.Eventually(t, "the connection to close", func() bool { return strings.Contains(s.Log(), "Closing connection") })
	works(t, r)
}

// sweep calls visit for n hosts at once, and returns the time taken.
func sweep(t testing.TB, n int, visit func(i int) error) time.Duration {
	var group errgroup.Group
	start := time.Now()
	for i := range n {
		group.Go(func() error { return visit(i) })
	}
	must(t, group.Wait())
	return time.Since(start)
}

// runAll runs a script n times at once, on addresses made from a format and a number.
func runAll(t testing.TB, p *Pool, n int, format string) {
	sweep(t, n, func(i int) error {
		_, err := p.Runner(fmt.Sprintf(format, fmt.Sprint(i))).Run(patient(t), "true")
		return err
	})
}

func TestOneScriptsTimeoutSparesAnotherOnTheSameConnection(t *testing.T) {
	t.Parallel()
	s, c := oneHost(t, sshd.Options{})
	r := poolFor(t, c, false).Runner("gpu")
	ctx, cancel := context.WithCancel(t.Context())
	hung := background(ctx, t, r, "sleep 600")
	slow := background(patient(t), t, r, "until [ -e go ]; do sleep 0.05; done")
	cancel()
	_ = wantError(t, <-hung, "stopped")
	write(t, filepath.Join(s.Home, "go"), "")
	must(t, <-slow)
}

func TestAnyLoginShellWithNoisyStartUpFilesWillDo(t *testing.T) {
	for shell, file := range map[string]string{"tcsh": ".cshrc", "fish": ".config/fish/config.fish", "zsh": ".zshenv", "bash": ".bashrc"} {
		t.Run(shell, func(t *testing.T) {
			t.Parallel()
			_, c := oneHost(t, sshd.Options{Shell: shell, Files: map[string]string{file: "echo Welcome\nno-such-module load\n"}})
			out, err := poolFor(t, c, false).Runner("gpu").Run(patient(t), `x='a!b'; echo "$x" 2>&1`)
			if must(t, err); string(out.Stdout) != "Welcome\na!b\n" {
				t.Errorf("got %q", out.Stdout)
			}
		})
	}
}

func TestAForcedCommandGetsTheFirstLineAndNeedNotReadTheRest(t *testing.T) {
	onBothTransports(t, func(t *testing.T, openSSH bool) {
		_, c := oneHost(t, sshd.Options{KeyOptions: `restrict,command="echo $SSH_ORIGINAL_COMMAND; head -n 1"`})
		out, err := poolFor(t, c, openSSH).Runner("gpu").Run(patient(t), "# first\n"+strings.Repeat("# padding\n", 400_000))
		if must(t, err); string(out.Stdout) != "/bin/sh -s\n# first\n" {
			t.Errorf("got %q", out.Stdout)
		}
	})
}

func TestOpenSSHUsesTheUsersControlMaster(t *testing.T) {
	t.Parallel()
	s, c := oneHost(t, sshd.Options{}, "ControlMaster auto", "ControlPersist 60", "ControlPath "+sshd.Dir(t)+"/%C")
	command(t, "ssh", "-F", c.Config, "gpu", "true")
	must(t, os.Remove(c.Key)) // as if the login had taken a second factor
	works(t, poolFor(t, c, true).Runner("gpu"))
	if s.Connections() != 1 {
		t.Errorf("%d connections, want only the master's", s.Connections())
	}
}

func TestHomeComesFromTheEnvironment(t *testing.T) {
	s := sshd.Start(t, sshd.Options{})
	c := sshd.WriteClient(t, servers{"gpu": s})
	t.Setenv("HOME", c.Home)
	write(t, filepath.Join(c.Home, ".ssh", "lab"), fmt.Sprintf("HostName 127.0.0.1\nPort %d\nUser gpubot\n", s.Port))
	for _, block := range []string{"Host gpu", "Match originalhost gpu"} {
		write(t, c.Config, block+"\nInclude lab\n")
		works(t, newPool(t, Options{}).Runner("gpu"))
		works(t, newPool(t, Options{OpenSSH: true}).Runner("gpu"))
	}
}

func TestOptionsAloneReachAHost(t *testing.T) {
	onBothTransports(t, func(t *testing.T, openSSH bool) {
		s, c := oneHost(t, sshd.Options{})
		dir := filepath.Join(t.TempDir(), "my keys")
		p := newPool(t, Options{
			ConfigFile: "none", User: sshd.User, OpenSSH: openSSH,
			Key: write(t, dir+"/key", read(t, c.Key)), KnownHosts: write(t, dir+"/known hosts", read(t, c.KnownHosts)),
		})
		works(t, p.Runner(fmt.Sprint("127.0.0.1:", s.Port)))
		_ = fails(t, p.Runner(fmt.Sprint("mallory@127.0.0.1:", s.Port)), "refused the login as mallory")
	})
}
