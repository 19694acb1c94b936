package remote

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"gpubot/test/testbed"
	"gpubot/test/testbed/sshd"
)

func TestMain(m *testing.M) {
	home, err := os.MkdirTemp("", "home")
	if err != nil {
		panic(err)
	}
	_ = os.Setenv("HOME", home)
	_ = os.Unsetenv("SSH_AUTH_SOCK")
	goleak.VerifyTestMain(m, goleak.Cleanup(func(code int) {
		_ = os.RemoveAll(home)
		os.Exit(code)
	}))
}

type servers = map[string]*sshd.Server

// onBothTransports runs a test in parallel with itself and others.
func onBothTransports(t *testing.T, test func(t *testing.T, openSSH bool)) {
	t.Parallel()
	t.Run("native", func(t *testing.T) { t.Parallel(); test(t, false) })
	t.Run("openssh", func(t *testing.T) { t.Parallel(); testbed.Program(t, "ssh"); test(t, true) })
}

// oneHost starts a server that the returned client knows as "gpu".
func oneHost(t testing.TB, options sshd.Options, config ...string) (*sshd.Server, sshd.Client) {
	s := sshd.Start(t, options)
	return s, sshd.WriteClient(t, servers{"gpu": s}, config...)
}

func newPool(t testing.TB, options Options) *Pool {
	t.Helper()
	p, err := NewPool(options)
	must(t, err)
	t.Cleanup(func() { must(t, p.Close()) })
	return p
}

func poolFor(t testing.TB, c sshd.Client, openSSH bool) *Pool {
	t.Helper()
	return newPool(t, Options{ConfigFile: c.Config, OpenSSH: openSSH})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v (%v)", err, errors.Unwrap(err))
	}
}

// patient ends a broken test; it is not a measure of speed.
func patient(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

func works(t testing.TB, r Runner) {
	t.Helper()
	out, err := r.Run(patient(t), "echo $((6 * 7))")
	must(t, err)
	if !strings.HasSuffix(string(out.Stdout), "42\n") || out.ExitCode != 0 {
		t.Fatalf("got %q, %q and exit code %d", out.Stdout, out.Stderr, out.ExitCode)
	}
}

func fails(t testing.TB, r Runner, cause string) *Error {
	t.Helper()
	_, err := r.Run(patient(t), "true")
	return wantError(t, err, cause)
}

func wantError(t testing.TB, err error, cause string) *Error {
	t.Helper()
	var e *Error
	if !errors.As(err, &e) || !strings.Contains(e.Cause, cause) || e.Fix == "" {
		t.Fatalf("got %#v, want an *Error with a fix and the cause %q", err, cause)
	}
	return e
}

func write(t testing.TB, path, text string) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func prepend(t testing.TB, path, text string) { write(t, path, text+"\n"+read(t, path)) }

func command(t testing.TB, name string, args ...string) string {
	t.Helper()
	out, err := exec.Command(testbed.Program(t, name), args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", name, args, err, out)
	}
	return string(out)
}

func keygen(t testing.TB, kind, passphrase string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "key")
	command(t, "ssh-keygen", "-q", "-t", kind, "-a", "1", "-N", passphrase, "-C", "", "-f", path)
	return path
}
