package setup_test

import (
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/crypto/ssh"
	"golang.org/x/term"

	"gpubot/internal/config"
	"gpubot/test/testbed"
	"gpubot/test/testbed/binary"
	"gpubot/test/testbed/chat"
	"gpubot/test/testbed/gpuhost"
	"gpubot/test/testbed/sshd"
)

func TestMain(m *testing.M) { binary.Main(m) }

// admin is someone's account: a home that lasts from one command to the next.
type admin struct {
	t            *testing.T
	home, listen string
	env          []string
}

// newAdmin can log in to the servers, but knows none of their host keys.
func newAdmin(t *testing.T, servers map[string]*sshd.Server, sshConfig ...string) *admin {
	client := sshd.WriteClient(t, servers, sshConfig...)
	a := &admin{t: t, home: client.Home, listen: binary.FreeAddress(t)}
	a.must(os.Remove(client.KnownHosts))
	return a
}

func withGPUs(t *testing.T) (*admin, *gpuhost.Host) {
	host := gpuhost.Start(t, "rarity", gpuhost.T4, gpuhost.T4)
	return newAdmin(t, map[string]*sshd.Server{"rarity": host.Server}), host
}

func fingerprint(s *sshd.Server) string { return ssh.FingerprintSHA256(s.HostKey) }

func (a *admin) must(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}

func (a *admin) has(text string, parts ...string) {
	a.t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			a.t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func (a *admin) lacks(text string, parts ...string) {
	a.t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			a.t.Errorf("%q is in:\n%s", part, text)
		}
	}
}

func (a *admin) path(name string) string { return filepath.Join(a.home, name) }

// read is empty for a file that isn't there.
func (a *admin) read(name string) string {
	data, _ := os.ReadFile(a.path(name))
	return string(data)
}

// files is the name and content of all that is in the home.
func (a *admin) files() (all string) {
	a.must(fs.WalkDir(os.DirFS(a.home), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			all += name + "\n" + a.read(name)
		}
		return err
	}))
	return all
}

func (a *admin) config(name string) config.Config {
	a.t.Helper()
	cfg, err := config.Load(a.path(name))
	a.must(err)
	if info, _ := os.Stat(cfg.Path); info.Mode().Perm() != 0o600 || !cfg.DryRun {
		a.t.Errorf("the config has mode %v and dry_run %v", info.Mode(), cfg.DryRun)
	}
	return cfg
}

func (a *admin) command(args ...string) *exec.Cmd {
	cmd := binary.Command(a.t, binary.Path(a.t), args...)
	cmd.Dir, cmd.Env = a.home, append(append(cmd.Env, "HOME="+a.home, "NO_COLOR=1"), a.env...)
	return cmd
}

// init runs with no terminal, and returns all that was printed.
func (a *admin) init(code int, args ...string) string {
	a.t.Helper()
	r := binary.Finish(a.t, a.command(append([]string{"init", "--listen", a.listen}, args...)...))
	if r.Code != code {
		a.t.Fatalf("want exit code %d, got %v", code, r)
	}
	return r.Out + r.Err
}

// goesLive starts the bot as init says to, and wants GPUs offered and an admin's rights.
func (a *admin) goesLive(c *chat.Chat, u chat.User) {
	a.t.Helper()
	c.Config("http://" + a.listen)
	binary.Start(a.t, a.command("serve"))
	c.WaitConnected()
	testbed.Eventually(a.t, "free GPUs", func() bool { return strings.Contains(c.Command(u, "free").Text, "CUDA_VISIBLE_DEVICES") })
	a.has(c.Command(u, "admin").Text, "dry run")
}

// session is init on a terminal.
type session struct {
	*admin
	pty, tty *os.File
	screen   binary.Process
	cmd      *exec.Cmd
	seen     int
}

func (a *admin) sitDown(args ...string) *session {
	s := &session{admin: a, cmd: a.command(append([]string{"init", "--listen", a.listen}, args...)...)}
	var err error
	s.pty, s.tty, err = pty.Open()
	a.must(err)
	s.cmd.Stdin, s.cmd.Stdout, s.cmd.Stderr = s.tty, s.tty, s.tty
	s.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	a.must(s.cmd.Start())
	go func() { _, _ = io.Copy(&s.screen, s.pty) }()
	a.t.Cleanup(func() {
		_ = s.cmd.Process.Kill()
		s.pty.Close()
		s.tty.Close()
		if a.t.Failed() {
			a.t.Log("\n" + s.screen.Log())
		}
	})
	return s
}

// sees waits for texts, in order, after the last one seen.
func (s *session) sees(texts ...string) {
	s.t.Helper()
	for _, text := range texts {
		testbed.Eventually(s.t, text, func() bool { return strings.Contains(s.screen.Log()[s.seen:], text) })
		s.seen += strings.Index(s.screen.Log()[s.seen:], text) + len(text)
	}
}

func (s *session) press(keys string) {
	_, err := s.pty.WriteString(keys)
	s.must(err)
}

func (s *session) answer(question, answer string) {
	s.t.Helper()
	s.sees(question)
	s.press(answer + "\n")
}

func (s *session) settings() term.State {
	state, err := term.GetState(int(s.tty.Fd()))
	s.must(err)
	return *state
}

// echoes compares the terminal's settings with those of a new one.
func (s *session) echoes() bool {
	master, tty, err := pty.Open()
	s.must(err)
	defer master.Close()
	defer tty.Close()
	return s.settings() == (&session{admin: s.admin, tty: tty}).settings()
}

func (s *session) awaitSecret(question string) {
	s.t.Helper()
	s.sees(question)
	testbed.Eventually(s.t, "the echo to go off", func() bool { return !s.echoes() })
}

func (s *session) whisper(question, secret string) {
	s.t.Helper()
	s.awaitSecret(question)
	s.press(secret + "\n")
}

// ends wants an exit code, as a shell would report it.
func (s *session) ends(code int) {
	s.t.Helper()
	_ = s.cmd.Wait() // ProcessState tells
	if status := s.cmd.ProcessState.Sys().(syscall.WaitStatus); status.ExitStatus() != code && 128+int(status.Signal()) != code {
		s.t.Fatalf("want exit code %d, got %v", code, s.cmd.ProcessState)
	}
}
