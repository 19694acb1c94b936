package remote

import (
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

// startAlone starts cmd with no terminal to prompt on, in a process group of its
// own. The function it returns kills the group, and doesn't wait for it.
func startAlone(cmd *exec.Cmd) (kill func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }, cmd.Start()
}

// process is a command that has been given its input. Unlike with cmd.Run, nothing
// waits for a process that can't be killed, or for children that keep its output open.
type process struct {
	cmd      *exec.Cmd
	captured *capture
	kill     func()
	// exited is closed once the process has ended and its output is in.
	exited chan struct{}
}

// startProcess starts cmd. cmd.Stdout, if set, gets a copy of the output.
func startProcess(cmd *exec.Cmd, input string, captured *capture) (_ *process, err error) {
	var cleanUps []func()
	cleanUp := func() {
		for _, step := range cleanUps {
			step()
		}
	}
	defer func() {
		if err != nil {
			cleanUp()
		}
	}()
	stdout := captured.stdout()
	if cmd.Stdout != nil {
		stdout = io.MultiWriter(stdout, cmd.Stdout)
	}
	for stream, w := range map[*io.Writer]io.Writer{&cmd.Stdout: stdout, &cmd.Stderr: captured.stderr()} {
		file, finish, err := pipeTo(w)
		if err != nil {
			return nil, err
		}
		*stream, cleanUps = file, append(cleanUps, finish)
	}
	stdin, err := cmd.StdinPipe() // Start or Wait closes it.
	if err != nil {
		return nil, err
	}
	kill, err := startAlone(cmd)
	if err != nil {
		return nil, err
	}
	p := &process{cmd: cmd, captured: captured, kill: kill, exited: make(chan struct{})}
	go feed(stdin, input)
	go func() {
		_ = cmd.Wait() // ProcessState tells
		cleanUp()
		close(p.exited)
	}()
	return p, nil
}

// wait returns the process's output, and kills it if it hasn't ended. If it runs out
// of time, the error is that of timedOut, which decides what becomes of it.
func (p *process) wait(ctx context.Context, timedOut func(*process) error) (Output, error) {
	ended, err := p.captured.await(ctx, p.exited)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return Output{}, timedOut(p)
	case err != nil:
		p.kill()
		return Output{}, err
	case !ended:
		p.kill()
		return p.captured.result(0)
	case !p.cmd.ProcessState.Exited():
		return Output{}, errKilled
	}
	return p.captured.result(p.cmd.ProcessState.ExitCode())
}

// runProcess runs a program of this machine's that has no input.
func runProcess(ctx context.Context, cmd *exec.Cmd) (Output, error) {
	captured := newBudget(maxHeld).capture("", 0)
	p, err := startProcess(cmd, "", captured)
	if err != nil {
		return Output{}, err
	}
	return p.wait(ctx, func(p *process) error { p.kill(); return ctx.Err() })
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

func runLocal(ctx context.Context, script string, captured *capture) (Output, error) {
	var out Output
	p, err := startProcess(exec.Command("/bin/sh", "-s"), script, captured)
	if err == nil {
		out, err = p.wait(ctx, killAndWatch)
	}
	if err != nil {
		return Output{}, classify(failure{err: err, doing: running})
	}
	return out, nil
}

// killAndWatch kills a process's group, and watches for any of it that a dead
// file system or a hung driver keeps from dying.
func killAndWatch(p *process) error {
	p.kill()
	ctx, hangUp := context.WithCancel(context.Background())
	go func() {
		defer hangUp()
		for pause := time.Millisecond; syscall.Kill(-p.cmd.Process.Pid, 0) == nil; pause = min(2*pause, time.Second) {
			select {
			case <-time.After(pause):
			case <-ctx.Done():
				return
			}
		}
	}()
	return &hangError{ended: ctx.Done(), hangUp: hangUp}
}
