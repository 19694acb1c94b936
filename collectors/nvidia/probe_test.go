package nvidia

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/sync/errgroup"

	"gpubot/collectors/probe"
	"gpubot/collectors/remote"
	"gpubot/internal/fleet"
	"gpubot/test/testbed"
	"gpubot/test/testbed/sshd"
)

func TestTheProbeStartsNoMoreProgramsForMoreProcesses(t *testing.T) {
	started := func(processes int) []string {
		h := newHost(t)
		var card testCard
		for i := range processes {
			h.proc(testProc{pid: 100 + i, uid: 3000 + i})
			card.processes = append(card.processes, listed(100+i, "python", "1 MiB"))
		}
		h.cards(card)
		h.machine() // The first poll also measures the disks.
		tools, _ := os.ReadDir(h.path("bin"))
		for _, tool := range tools {
			if target, err := os.Readlink(h.path("bin/" + tool.Name())); err == nil {
				h.must(os.Remove(h.path("bin/" + tool.Name())))
				h.program(tool.Name(), fmt.Sprintf(`echo %s >>"$ROOT/started"; exec %s "$@"`, tool.Name(), target))
			}
		}
		h.program("getent", `echo getent >>"$ROOT/started"`)
		if last := h.machine().Cards[0].Processes[processes-1]; last.Owner.Login != fmt.Sprint(2999+processes) {
			t.Errorf("the last process is %+v", last)
		}
		return slices.Sorted(slices.Values(h.lines("started")))
	}
	if one, many := started(1), started(200); !slices.Equal(one, many) || len(one) == 0 {
		t.Errorf("started %q for one process and %q for many", one, many)
	}
}

func TestOtherShellsAndAwksGiveTheSameAnswer(t *testing.T) {
	h := newHost(t)
	h.proc(testProc{pid: 7, uid: 2001, ticks: 5, cgroup: "/docker/" + strings.Repeat("a", 64), mountinfo: "3 2 8:1 /home/bo /w rw - nfs nas:/x rw\n"})
	h.cards(busyCard(0, 7, "python"), testCard{n: 1})
	want := h.machine()
	for _, tools := range [][2]string{{"bash", "mawk"}, {"dash", "gawk"}, {"busybox", "busybox"}} {
		t.Run(tools[0]+" and "+tools[1], func(t *testing.T) {
			h.link("sh", testbed.Program(t, tools[0]))
			h.link("awk", testbed.Program(t, tools[1]))
			h.shell[0] = h.path("bin/sh")
			if diff := cmp.Diff(want, collect(t, h.collector)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestMissingToolsAreNamedOrDoneWithout(t *testing.T) {
	h := newHost(t)
	h.cards(testCard{})
	for _, tool := range []string{"flock", "timeout", "sha256sum", "getent"} {
		h.must(os.Remove(h.path("bin/" + tool)))
	}
	m := h.machine()
	wantStates(t, m, "0:free")
	if !strings.Contains(fmt.Sprint(m.Warnings), "flock") {
		t.Errorf("warnings: %q", m.Warnings)
	}
	h.must(os.Remove(h.path("bin/awk")))
	wantProblem(t, h.collector, "needs awk", "Install awk")
}

func TestALockFolderThatIsALinkIsNotUsed(t *testing.T) {
	h, elsewhere := newHost(t), t.TempDir()
	h.cards(testCard{})
	h.must(os.Symlink(elsewhere, h.path("tmp/gpubot-probe-bot")))
	wantStates(t, h.machine(), "0:free")
	if files, _ := os.ReadDir(elsewhere); len(files) > 0 {
		t.Errorf("the probe wrote %v", files)
	}
}

func TestEndlessOutputIsRefused(t *testing.T) {
	h := newHost(t)
	h.program("nvidia-smi", "yes")
	wantProblem(t, h.collector, "16 MiB", "nvidia-smi")
}

// The remaining tests reach a real sshd through the product's transport.

func serve(t *testing.T, options sshd.Options) *sshd.Server {
	options.Env = append(options.Env, "TMPDIR="+sshd.Dir(t))
	return sshd.Start(t, options)
}

// dial connects afresh, as a bot does after a restart.
func dial(t *testing.T, server *sshd.Server) remote.Runner {
	client := sshd.WriteClient(t, map[string]*sshd.Server{"host": server})
	t.Setenv("HOME", client.Home)
	t.Setenv("SSH_AUTH_SOCK", "")
	pool, err := remote.NewPool(remote.Options{ConfigFile: client.Config})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { pool.Close() })
	return pool.Runner("host")
}

func printing(xml string) string { return "#!/bin/sh\ncat <<'END'\n" + xml + "END\n" }

func TestAnotherAccountsProcessIsReadUnderEveryLoginShell(t *testing.T) {
	noise := "echo 'Welcome <gpu id=1>'; echo oops >/dev/stderr; printf 'no newline'\n"
	for _, shell := range []string{"bash", "tcsh", "fish", "zsh"} {
		for name, options := range map[string]string{"open": "", "forced": probe.ForcedCommand()} {
			t.Run(shell+"/"+name, func(t *testing.T) {
				server := serve(t, sshd.Options{
					Shell: shell, KeyOptions: options, Accounts: []sshd.Account{{Name: "a-rather-long-login", UID: 2345}},
					Files: map[string]string{".bashrc": noise, ".cshrc": noise, ".zshenv": noise, ".config/fish/config.fish": noise},
				})
				job := server.Spawn("a-rather-long-login", "python", "train.py", "--token", "s3cret")
				xml := testXML(2, busyCard(0, job.PID, "python"), testCard{n: 1})
				if err := os.WriteFile(server.Bin+"/nvidia-smi", []byte(printing(xml)), 0o755); err != nil {
					t.Fatal(err)
				}
				c := newCollector(dial(t, server))
				m := collect(t, c)
				wantStates(t, m, "0:busy 1:free")
				if p := m.Cards[0].Processes[0]; p.Owner != (fleet.Owner{Login: "a-rather-long-login"}) ||
					p.Name != "python train.py" || p.Start == 0 || !p.CPUSeconds.Known || m.Boot == "" {
					t.Errorf("process %+v, boot %q", p, m.Boot)
				}
				job.Stop()
				if p := collect(t, c).Cards[0].Processes[0]; p.Owner.Login != "" || p.Name != "python" {
					t.Errorf("after it vanished: %+v", p)
				}
			})
		}
	}
}

// editing changes the script on its way to the host.
type editing struct {
	remote.Runner
	edit func(script string) string
}

func (e editing) Run(ctx context.Context, script string) (remote.Output, error) {
	return e.Runner.Run(ctx, e.edit(script))
}

func TestTheForcedCommandRunsNothingThatItIsSent(t *testing.T) {
	if n := len(probe.ForcedCommand()); n > 7<<10 {
		t.Errorf("%d bytes leave no room for a key in sshd's 8 KiB", n)
	}
	dir := sshd.Dir(t)
	runner := dial(t, serve(t, sshd.Options{KeyOptions: probe.ForcedCommand(), Programs: map[string]string{"nvidia-smi": printing(testXML(1, testCard{}))}}))
	var version string
	collect(t, newCollector(editing{runner, func(s string) string { version = strings.Fields(s)[2]; return s }}))
	touch, header := "touch${IFS}"+dir+"/ran", "# gpubot-probe "+version+" "
	for _, script := range []string{
		"", touch, header + "$(" + touch + ") 5\n", header + strings.Repeat("a", 32) + " 5;" + touch + "\n", header + strings.Repeat("*", 32) + " 5\n",
	} {
		if out, err := runner.Run(t.Context(), script); err != nil || out.ExitCode != 2 || !strings.Contains(string(out.Stderr), "only runs") {
			t.Errorf("%q gave %+v, %v", script, out, err)
		}
	}
	added := editing{runner, func(s string) string { return strings.Replace(s, "\n", "\n"+touch+"\n", 1) }}
	wantStates(t, collect(t, newCollector(added)), "0:free")
	if files, _ := os.ReadDir(dir); len(files) > 0 {
		t.Error("the client's command ran")
	}

	newer := editing{runner, func(s string) string { return strings.Replace(s, version, "0123456789ab", 1) }}
	wantProblem(t, newCollector(newer), "out of date", "gpubot authorized-key")
}

func TestALoginThatRunsNothingIsExplained(t *testing.T) {
	server := serve(t, sshd.Options{KeyOptions: `command="echo Closed for maintenance.; exit 1"`})
	wantProblem(t, newCollector(dial(t, server)), "Closed for maintenance", "real shell")
}

func TestAHungDriverIsReportedAndNeverPilesUp(t *testing.T) {
	dir := sshd.Dir(t)
	// Two servers with one account, one nvidia-smi and one /tmp: only HANG differs.
	smi := strings.Replace(printing(testXML(1, testCard{})), "\n",
		"\nif [ \"$HANG\" ]; then echo >>"+dir+"/runs; while [ ! -e "+dir+"/recovered ]; do sleep 0.1; done; fi\n", 1)
	if err := os.WriteFile(dir+"/nvidia-smi", []byte(smi), 0o755); err != nil {
		t.Fatal(err)
	}
	env := []string{"TMPDIR=" + dir}
	hung := sshd.Start(t, sshd.Options{Env: append(env, "HANG=1")})
	neighbour := sshd.Start(t, sshd.Options{Env: env})
	hasty := func(server *sshd.Server, seconds string) *probe.Collector {
		return newCollector(editing{dial(t, server), func(s string) string {
			return strings.Replace(s, " patience=60\n", " patience="+seconds+" PATH="+dir+":$PATH\n", 1)
		}})
	}
	runs := func() int { data, _ := os.ReadFile(dir + "/runs"); return len(data) }

	// On a loaded machine a second may pass before nvidia-smi starts.
	testbed.Eventually(t, "nvidia-smi to hang", func() bool {
		wantProblem(t, hasty(hung, "1"), "nvidia-smi is hung", "reboot")
		return runs() > 0
	})
	for range 3 {
		if wantProblem(t, hasty(hung, "60"), "an earlier run hasn't finished", "reboot") <= 0 {
			t.Error("there is no back-off")
		}
	}
	if runs() != 1 {
		t.Errorf("%d runs of nvidia-smi are hung", runs())
	}

	var callers errgroup.Group
	for range 4 {
		c := hasty(neighbour, "60")
		callers.Go(func() error { _, err := c.Collect(t.Context()); return err })
	}
	if err := callers.Wait(); err != nil {
		t.Errorf("callers of a neighbour: %v", err)
	}

	if err := os.WriteFile(dir+"/recovered", nil, 0o644); err != nil {
		t.Fatal(err)
	}
	c := hasty(hung, "60")
	testbed.Eventually(t, "the host to recover", func() bool { _, err := c.Collect(t.Context()); return err == nil })
}
