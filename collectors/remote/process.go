package remote

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// shellCommand is all that a login shell has to parse, so any shell will do.
const shellCommand = "/bin/sh -s"

var (
	errTooMuch = errors.New("too much output")
	errKilled  = errors.New("killed by a signal")
)

// capture collects a script's two streams, up to MaxOutput in all.
type capture struct {
	mu  sync.Mutex
	out Output
	// full is closed at the limit. Writes go on succeeding, since an SSH channel
	// that isn't drained never ends.
	full    chan struct{}
	written int
}

func newCapture() *capture { return &capture{full: make(chan struct{})} }

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// ReadFrom spares io.Copy its buffer of 32 KiB, which was a third of all that a poll allocated.
func (f writerFunc) ReadFrom(r io.Reader) (int64, error) {
	buffer := buffers.Get().(*[4 << 10]byte)
	defer buffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{f}, r, buffer[:])
}

var buffers = sync.Pool{New: func() any { return new([4 << 10]byte) }}

func (c *capture) stdout() io.Writer { return c.into(&c.out.Stdout) }
func (c *capture) stderr() io.Writer { return c.into(&c.out.Stderr) }

func (c *capture) into(stream *[]byte) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.written > MaxOutput {
			return len(p), nil
		}
		c.written += len(p)
		if c.written > MaxOutput {
			c.out = Output{}
			close(c.full)
		} else {
			*stream = append(*stream, p...)
		}
		return len(p), nil
	})
}

func (c *capture) result(exitCode int) (Output, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.written > MaxOutput {
		return Output{}, errTooMuch
	}
	c.out.ExitCode = exitCode
	return c.out, nil
}

// await waits for done, unless ctx ends or the output reaches its limit first.
func (c *capture) await(ctx context.Context, done <-chan error) error {
	select {
	case err := <-done:
		return err
	case <-c.full:
		return errTooMuch
	case <-ctx.Done():
		return ctx.Err()
	}
}

// startAlone starts cmd with no terminal to prompt on, in a process group of its
// own. The function it returns kills the group, and doesn't wait for it.
func startAlone(cmd *exec.Cmd) (kill func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }, cmd.Start()
}

// runProcess runs cmd. Unlike cmd.Run it waits neither for a process that can't
// be killed nor for children that keep its output open. cmd.Stdout, if set, gets
// a copy of the output.
func runProcess(ctx context.Context, cmd *exec.Cmd, input string) (Output, error) {
	captured := newCapture()
	stdout, finishStdout, err := pipeTo(io.MultiWriter(captured.stdout(), cmp.Or(cmd.Stdout, io.Discard)))
	if err != nil {
		return Output{}, err
	}
	defer finishStdout()
	stderr, finishStderr, err := pipeTo(captured.stderr())
	if err != nil {
		return Output{}, err
	}
	defer finishStderr()
	cmd.Stdout, cmd.Stderr = stdout, stderr
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return Output{}, err
	}
	defer stdin.Close()
	kill, err := startAlone(cmd)
	if err != nil {
		return Output{}, err
	}
	go feed(stdin, input)
	done := make(chan error, 1)
	go func() { done <- cmd.Wait() }()
	var exit *exec.ExitError
	if err := captured.await(ctx, done); err != nil && !errors.As(err, &exit) {
		kill()
		return Output{}, err
	}
	if !cmd.ProcessState.Exited() {
		return Output{}, errKilled
	}
	finishStdout()
	finishStderr()
	return captured.result(cmd.ProcessState.ExitCode())
}

// feed ignores errors: a forced command may end without reading its input.
func feed(stdin io.WriteCloser, input string) {
	_, _ = io.WriteString(stdin, input)
	_ = stdin.Close()
}

// pipeTo returns a file for a child to write to. finish passes on all that has
// been written so far and closes the pipe, even if a process still holds it.
func pipeTo(w io.Writer) (file *os.File, finish func(), err error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	stopped := make(chan struct{})
	go func() { _, _ = io.Copy(w, reader); close(stopped) }()
	return writer, sync.OnceFunc(func() {
		defer reader.Close()
		writer.Close()
		_ = reader.SetReadDeadline(time.Now())
		<-stopped
		if raw, err := reader.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) {
				// The read doesn't block, and one takes all that a pipe holds.
				rest := make([]byte, 16*os.Getpagesize())
				if n, _ := syscall.Read(int(fd), rest); n > 0 {
					_, _ = w.Write(rest[:n])
				}
			})
		}
	}), nil
}

func runLocal(ctx context.Context, script string) (Output, error) {
	out, err := runProcess(ctx, exec.Command("/bin/sh", "-s"), script)
	if err != nil {
		return Output{}, classify(failure{err: err, doing: running})
	}
	return out, nil
}
