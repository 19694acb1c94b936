// Package binary builds gpubot and runs it as a user would, with an empty home.
// A package that uses it calls Main from its TestMain.
package binary

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	_ "gpubot/internal/cli" // a change to the product must make cached test results stale
	"gpubot/test/testbed"
)

// built holds the binaries, where every account can run them.
var built string

// Main runs a package's tests, and removes what they built.
func Main(m *testing.M) {
	// What the tests start would inherit a signal that is ignored, as under nohup.
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
	dir, err := os.MkdirTemp("", "gpubot-built")
	if err = errors.Join(err, os.Chmod(dir, 0o755)); err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	built = dir
	m.Run()
}

func builder(name, cgo string, flags ...string) func(testing.TB) string {
	build := sync.OnceValues(func() (string, error) {
		if built == "" {
			return "", errors.New("TestMain must call binary.Main")
		}
		path := filepath.Join(built, name, "gpubot")
		cmd := exec.Command("go", append(append([]string{"build", "-buildvcs=false", "-ldflags=-w", "-o", path}, flags...), "gpubot/cmd/gpubot")...)
		if cgo != "" {
			cmd.Env = append(os.Environ(), "CGO_ENABLED="+cgo)
		}
		if out, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%w\n%s", err, out)
		}
		return path, nil
	})
	return func(t testing.TB) string {
		t.Helper()
		path, err := build()
		if err != nil {
			t.Fatal("building gpubot:", err)
		}
		return path
	}
}

var plain, raced = builder("plain", ""), builder("race", "1", "-race")

// Path returns the built binary.
func Path(t testing.TB) string { return plain(t) }

// RacePath returns the binary with the race detector, which takes a C compiler.
func RacePath(t testing.TB) string {
	testbed.Program(t, "gcc")
	return raced(t)
}

// Command prepares a binary to run in an empty folder, which is also its home,
// with nothing of the test's environment but PATH.
func Command(t testing.TB, path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + cmd.Dir, "TMPDIR=" + cmd.Dir, "USER=tester", "TZ=UTC"}
	return cmd
}

// Result is what a finished command left.
type Result struct {
	Out, Err string
	Code     int
}

func (r Result) String() string { return fmt.Sprintf("exit code %d\n%s%s", r.Code, r.Out, r.Err) }

// Run runs gpubot to its end.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	return Finish(t, Command(t, Path(t), args...))
}

// Finish runs a command to its end.
func Finish(t testing.TB, cmd *exec.Cmd) Result {
	t.Helper()
	var out, errOut strings.Builder
	cmd.Stdout, cmd.Stderr = &out, &errOut
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	return Result{out.String(), errOut.String(), cmd.ProcessState.ExitCode()}
}

// Process is a command that runs beside the test, and is killed when that ends.
type Process struct {
	Cmd  *exec.Cmd
	done chan struct{}

	mu  sync.Mutex
	log bytes.Buffer
}

// Start starts a command. A failing test shows the end of its output.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	p := &Process{Cmd: cmd, done: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = p, p
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		defer close(p.done)
		_ = cmd.Wait() // ProcessState tells
	}()
	t.Cleanup(func() {
		p.Stop(syscall.SIGKILL)
		log := p.Log()
		if strings.Contains(log, "DATA RACE") {
			t.Errorf("%v has a data race:\n%s", cmd.Args, log)
		} else if t.Failed() && log != "" {
			t.Logf("%v printed:\n%s", cmd.Args, log[max(0, len(log)-6000):])
		}
	})
	return p
}

func (p *Process) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.Write(b)
}

// Log is all that it has printed, to either stream.
func (p *Process) Log() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.log.String()
}

// Done is closed once it has ended.
func (p *Process) Done() <-chan struct{} { return p.done }

// Signal sends a signal, unless it has ended.
func (p *Process) Signal(s os.Signal) { _ = p.Cmd.Process.Signal(s) }

// Stop sends a signal, waits for the end, and returns the exit code.
func (p *Process) Stop(s os.Signal) int {
	p.Signal(s)
	<-p.done
	return p.Cmd.ProcessState.ExitCode()
}

// FreeAddress returns a loopback address that nothing listens on. It is on an
// IP address of its own where the system has several, so that no other socket
// takes the port while a bot restarts.
func FreeAddress(t testing.TB) string {
	t.Helper()
	pid := os.Getpid()
	l, err := net.Listen("tcp", fmt.Sprintf("127.%d.%d.%d:0", 1+pid>>16, pid>>8&255, 1+addresses.Add(1)%250))
	if err != nil {
		if l, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
			t.Fatal(err)
		}
	}
	defer l.Close()
	return l.Addr().String()
}

var addresses atomic.Int32
