package sshd

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"gpubot/test/testbed"
)

// The unprivileged account that clients log in to.
const (
	User = "gpubot"
	UID  = 60900
)

// Account is a Unix account that only the server's sessions can see. Its UID is
// 1000 or more, and is also the id of its group.
type Account struct {
	Name string
	UID  int
}

func (s *Server) accounts() []Account {
	return append([]Account{{User, UID}}, s.options.Accounts...)
}

func (s *Server) writeAccounts() {
	shell := testbed.Program(s.t, cmp.Or(s.options.Shell, "/bin/sh"))
	passwd, group := s.withoutOurs("/etc/passwd"), s.withoutOurs("/etc/group")
	for _, a := range s.accounts() {
		if a.UID < 1000 {
			s.t.Fatalf("account %s needs a UID of 1000 or more", a.Name)
		}
		home := "/home/" + a.Name
		if a.Name == User {
			home = s.Home
		}
		passwd += fmt.Sprintf("%s:*:%d:%[2]d::%s:%s\n", a.Name, a.UID, home, shell)
		group += fmt.Sprintf("%s:x:%d:\n", a.Name, a.UID)
	}
	write(s.t, s.path("etc/passwd"), passwd, 0o644)
	write(s.t, s.path("etc/group"), group, 0o644)
	s.linkEtc()

	// Debian's /etc/profile resets PATH.
	profile := "PATH=" + s.path("bin") + ":$PATH\n" + s.options.Files[".profile"]
	for name, text := range s.options.Files {
		write(s.t, filepath.Join(s.Home, name), text, 0o644)
	}
	write(s.t, filepath.Join(s.Home, ".profile"), profile, 0o644)
	must(s.t, filepath.WalkDir(s.Home, func(path string, _ fs.DirEntry, err error) error {
		return cmp.Or(err, os.Chown(path, UID, UID))
	}))
}

// linkEtc fills the server's /etc with links to the machine's, at /run/etc.
func (s *Server) linkEtc() {
	entries, err := os.ReadDir("/etc")
	must(s.t, err)
	for _, entry := range entries {
		name := entry.Name()
		if name == "passwd" || name == "group" {
			continue
		}
		target, _ := os.Readlink("/etc/" + name) // which may be relative
		must(s.t, os.Symlink(cmp.Or(target, "/run/etc/"+name), s.path("etc/"+name)))
	}
}

// withoutOurs returns the machine's passwd or group file, less the entries that
// clash with the server's accounts.
func (s *Server) withoutOurs(path string) string {
	var kept strings.Builder
	for line := range strings.Lines(read(s.t, path)) {
		fields := strings.Split(line, ":")
		clashes := func(a Account) bool { return a.Name == fields[0] || strconv.Itoa(a.UID) == fields[2] }
		if len(fields) > 2 && !slices.ContainsFunc(s.accounts(), clashes) {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// Process is a sleeping process that belongs to one of the server's accounts.
type Process struct {
	PID int
	// Stop ends the process and returns once its PID is gone. It is called when
	// the test ends, and may be called before.
	Stop func()
}

// Spawn starts a process that sleeps, as the named account. /proc and ps show
// argv as its command line, whatever argv holds.
func (s *Server) Spawn(account string, argv ...string) Process {
	s.t.Helper()
	i := slices.IndexFunc(s.accounts(), func(a Account) bool { return a.Name == account })
	if i < 0 || len(argv) == 0 {
		s.t.Fatalf("Spawn(%q, %q) needs one of Options.Accounts and a command line", account, argv)
	}
	id := uint32(s.accounts()[i].UID)
	cmd := &exec.Cmd{
		Path: "/proc/self/exe", Args: argv, Dir: "/", Env: []string{sleeperVariable + "=1"},
		SysProcAttr: &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: id, Gid: id}},
	}
	_, err := cmd.StdinPipe()
	must(s.t, err)
	ready, err := cmd.StdoutPipe()
	must(s.t, err)
	must(s.t, cmd.Start())
	stop := sync.OnceFunc(func() { _ = cmd.Process.Kill(); _ = cmd.Wait() })
	s.t.Cleanup(stop)
	_, err = ready.Read(make([]byte, 1))
	must(s.t, err)
	return Process{PID: cmd.Process.Pid, Stop: stop}
}

const sleeperVariable = "GPUBOT_TESTBED_SLEEPER"

// No standard program sleeps whatever its arguments are, so Spawn runs the test
// binary again, and it stops here until the test closes its input.
func init() {
	if os.Getenv(sleeperVariable) == "" {
		return
	}
	_ = os.WriteFile("/proc/self/comm", []byte(filepath.Base(os.Args[0])), 0)
	fmt.Println()
	_, _ = io.Copy(io.Discard, os.Stdin)
	os.Exit(0)
}
