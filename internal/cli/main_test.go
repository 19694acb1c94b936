package cli_test

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"gpubot/internal/api"
	"gpubot/internal/sim"
	"gpubot/test/testbed"
	"gpubot/test/testbed/binary"
	"gpubot/test/testbed/gpuhost"
	"gpubot/test/testbed/simlab"
	"gpubot/test/testbed/sshd"
)

func TestMain(m *testing.M) {
	binary.Main(m)
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// writeFile returns the path of a new file that every account can read and run.
func writeFile(t *testing.T, dir, name string, lines ...string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	must(t, os.WriteFile(path+".new", []byte(strings.Join(lines, "\n")+"\n"), 0o755))
	must(t, os.Rename(path+".new", path))
	return path
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func lacks(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Errorf("%q should not be in:\n%s", part, text)
		}
	}
}

// expect checks an exit code, and what was said on either stream.
func expect(t *testing.T, r binary.Result, code int, parts ...string) binary.Result {
	t.Helper()
	if r.Code != code {
		t.Fatalf("want exit code %d, got %s", code, r)
	}
	has(t, r.Out+r.Err, parts...)
	return r
}

func says(t *testing.T, p *binary.Process, text string) {
	t.Helper()
	testbed.Eventually(t, fmt.Sprintf("it to say %q", text), func() bool {
		over := ended(p)
		said := strings.Contains(p.Log(), text)
		if over && !said {
			t.Fatalf("it ended without saying %q", text)
		}
		return said
	})
}

func ended(p *binary.Process) bool {
	select {
	case <-p.Done():
		return true
	default:
		return false
	}
}

func ends(t *testing.T, p *binary.Process, code int, parts ...string) {
	t.Helper()
	testbed.Eventually(t, "it to end", func() bool { return ended(p) })
	expect(t, binary.Result{Out: p.Log(), Code: p.Cmd.ProcessState.ExitCode()}, code, parts...)
}

func gpubot(t *testing.T, args ...string) *exec.Cmd {
	return binary.Command(t, binary.Path(t), args...)
}

func with(cmd *exec.Cmd, env ...string) *exec.Cmd {
	cmd.Env = append(cmd.Env, env...)
	return cmd
}

// states reads a status, and returns "ID state" for each GPU in order.
func states(t *testing.T, text string) string {
	t.Helper()
	var status api.Status
	if err := json.Unmarshal([]byte(text), &status); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	var gpus []string
	for _, h := range status.Hosts {
		for _, g := range h.GPUs {
			gpus = append(gpus, g.ID+" "+string(g.State))
		}
	}
	return strings.Join(gpus, ", ")
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func job(login string, gpus ...int) sim.Proc {
	return sim.Proc{Login: login, Command: "python train.py --token hunter2", GPUs: gpus, MemoryMiB: 9863, Util: 99}
}

// lab is the first site, simulated. Alice is on thunderlane:2.
type lab struct {
	*simlab.Lab
	t         *testing.T
	sshConfig string
}

func startLab(t *testing.T) *lab {
	l := &lab{Lab: simlab.FirstSite(time.Now), t: t}
	l.Host("thunderlane").Start(job("alice", 2))
	config, stop, err := l.Serve(t.TempDir())
	must(t, err)
	t.Cleanup(stop)
	l.sshConfig = config
	return l
}

func (l *lab) command(hosts string, args ...string) *exec.Cmd {
	return gpubot(l.t, append(args, "-F", l.sshConfig, "-H", hosts)...)
}

func (l *lab) run(hosts string, args ...string) binary.Result {
	l.t.Helper()
	return binary.Finish(l.t, l.command(hosts, args...))
}

// polled waits until a host has answered some more probes.
func (l *lab) polled(host string, times int) {
	l.t.Helper()
	want := l.Host(host).Probes() + times + 1
	testbed.Eventually(l.t, "more probes", func() bool { return l.Host(host).Probes() >= want })
}

const readToken = "a-read-only-token-for-tests"

// serve starts a bot on some of the hosts.
func (l *lab) serve(hosts string, lines ...string) *binary.Bot {
	bot := binary.NewBot(l.t)
	bot.Configure(append(lines, "hosts: ["+hosts+"]", "poll: 500ms", "ssh: {config: "+l.sshConfig+"}", "web: {token: "+readToken+"}")...)
	bot.Start()
	return bot
}

// box makes this machine a GPU host, for commands with its nvidia-smi in their
// PATH. Its cards have UUIDs of their own, since locks span the machine.
type box struct {
	*simlab.Host
	t *testing.T
	// dir is open to every account.
	dir string
}

func newBox(t *testing.T, cards int) *box {
	if runtime.GOOS != "linux" {
		testbed.Skip(t, "Linux")
	}
	b := &box{t: t, dir: sshd.Dir(t), Host: simlab.NewLab(time.Now).Add(sim.HostSpec{Name: rand.Text(), Cards: sim.Cards(cards, gpuhost.T4)})}
	// A script that is written while tests fork may be "busy" when it is run.
	source := writeFile(t, b.dir, "source", "#!/bin/sh", `[ "$*" = '-q -x' ] || exit 2`, "exec cat "+b.path("xml"))
	must(t, exec.Command("install", source, b.path("nvidia-smi")).Run())
	b.publish()
	return b
}

func (b *box) path(name string) string { return filepath.Join(b.dir, name) }

// publish lets nvidia-smi see changes to the host.
func (b *box) publish() { writeFile(b.t, b.dir, "xml", b.XML()) }

// occupy starts a job that gpubot didn't.
func (b *box) occupy(gpus ...int) (stop func()) {
	pid := b.Start(job("alice", gpus...))
	b.publish()
	return func() {
		b.Kill(pid)
		b.publish()
	}
}

func (b *box) on(cmd *exec.Cmd) *exec.Cmd {
	return with(cmd, "PATH="+b.dir+":"+os.Getenv("PATH"), "BOX="+b.dir)
}

// command is `gpubot run OPTIONS -- sh -c SCRIPT`.
func (b *box) command(options, script string) *exec.Cmd {
	return b.on(gpubot(b.t, append(strings.Fields("run "+options), "--", "sh", "-c", script)...))
}

func (b *box) run(options, script string) binary.Result {
	b.t.Helper()
	return binary.Finish(b.t, b.command(options, script))
}

const showDevices = `echo "got $CUDA_VISIBLE_DEVICES."`

// untilFile is a script that lasts until the file is made, or the test is over.
func untilFile(name string) string {
	return `while [ -d "$BOX" ] && [ ! -e "$BOX/` + name + `" ]; do sleep 0.1; done`
}

// hold starts a run that never touches its GPUs, and lasts until release.
func (b *box) hold(options string) (p *binary.Process, release func()) {
	name := rand.Text()
	p = binary.Start(b.t, b.command(options, showDevices+";"+untilFile(name)))
	release = func() { writeFile(b.t, b.dir, name) }
	b.t.Cleanup(release)
	return p, release
}
