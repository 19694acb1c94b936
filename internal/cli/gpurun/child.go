package gpurun

import (
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// catchSignals catches the signals that a command should get. One that is ignored, as
// under nohup, is left alone, so that the command ignores it too.
func catchSignals() (caught <-chan os.Signal, stop func()) {
	signals := make(chan os.Signal, 16)
	for _, s := range []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2} {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	return signals, func() { signal.Stop(signals) }
}

// signalCode is the exit code by which a shell reports a signal.
func signalCode(s os.Signal) int { return 128 + int(s.(syscall.Signal)) }

// child is a command that has a lock.
type child struct {
	cmd  *exec.Cmd
	lock *lock
	// keeper holds the lock too, and witness shows which signals the whole process group got.
	keeper, witness *helper
}

// firstInherited is above the descriptors that scripts pick for themselves.
const firstInherited = 100

// keeperScript sleeps until gpubot has gone, and then holds the lock until process $1 has too.
const keeperScript = `read -r _; while read -r s <"/proc/$1/stat"; do case ${s##*\) } in Z*) exit; esac; sleep 1; done`

// start starts a command that keeps the lock for as long as it lives, whatever
// becomes of this process. It inherits the lock, as does what it leaves running in
// the background. In case it closes its descriptors, a shell in another session has it too.
func (l *lock) start(cmd *exec.Cmd) (*child, error) {
	c := &child{cmd: cmd, lock: l, witness: startWitness()}
	var inherited sockets
	defer inherited.close()
	for _, fd := range l.held {
		dup, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD, firstInherited)
		if err != nil {
			c.witness.stop()
			return nil, os.NewSyscallError("passing on the lock", err)
		}
		inherited = append(inherited, dup)
	}
	if err := cmd.Start(); err != nil {
		c.witness.stop()
		return nil, err
	}
	c.keeper = startHelper(&syscall.SysProcAttr{Setsid: true}, keeperScript, strconv.Itoa(cmd.Process.Pid))
	return c, nil
}

// wait passes signals on until the command ends, releases the lock, and returns
// the exit code as a shell would.
func (c *child) wait(signals <-chan os.Signal) int {
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = c.cmd.Wait() // ProcessState tells
	}()
	for {
		select {
		case s := <-signals:
			if !c.alreadyHas(s) {
				_ = c.cmd.Process.Signal(s) // it may just have ended
			}
		case <-ended:
			c.keeper.stop()
			c.witness.stop()
			c.lock.release()
			status := c.cmd.ProcessState.Sys().(syscall.WaitStatus)
			if status.Signaled() {
				return signalCode(status.Signal())
			}
			return status.ExitStatus()
		}
	}
}

// startWitness starts a process that dies of a signal sent to the whole process group.
func startWitness() *helper { return startHelper(nil, `ulimit -c 0; exec cat`) }

// alreadyHas reports whether a signal went to the whole process group, as Ctrl-C
// does. A second copy would cut short a program that saves its work on the first.
// Go doesn't say who sent a signal, but the witness's cause of death does.
func (c *child) alreadyHas(s os.Signal) bool {
	time.Sleep(20 * time.Millisecond) // a group's members aren't signalled at one instant
	witness := c.witness
	c.witness = startWitness()
	group, err := syscall.Getpgid(c.cmd.Process.Pid)
	return witness.stop() == s && err == nil && group == syscall.Getpgrp()
}

// helper is a shell whose input ends when this process does. It is nil if it
// couldn't be started: the command matters more than its safeguards.
type helper struct{ cmd *exec.Cmd }

func startHelper(attributes *syscall.SysProcAttr, script string, args ...string) *helper {
	cmd := exec.Command("/bin/sh", append([]string{"-c", script, "sh"}, args...)...)
	cmd.Dir, cmd.SysProcAttr = "/", attributes
	cmd.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	if _, err := cmd.StdinPipe(); err != nil || cmd.Start() != nil {
		return nil
	}
	return &helper{cmd}
}

// stop kills the helper, and returns the signal that reached it first.
func (h *helper) stop() os.Signal {
	if h == nil {
		return nil
	}
	_ = h.cmd.Process.Kill()
	_ = h.cmd.Wait()
	return h.cmd.ProcessState.Sys().(syscall.WaitStatus).Signal()
}
