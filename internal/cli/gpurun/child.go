package gpurun

import (
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// forwarded are the signals that a command should get.
var forwarded = []syscall.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2}

// catchSignals catches the forwarded signals. One that is ignored, as under nohup,
// is left alone, so that the command ignores it too.
func catchSignals() (caught <-chan os.Signal, stop func()) {
	signals := make(chan os.Signal, 16)
	for _, s := range forwarded {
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
	// keeper holds the lock too.
	keeper  *helper
	witness *witness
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
			c.forward(s, signals)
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

// forward passes on a signal and those that came with it, except any that went to the
// whole process group, as Ctrl-C does. The command has those already, and a second copy
// would cut short a program that saves its work on the first.
func (c *child) forward(first os.Signal, more <-chan os.Signal) {
	caught := []os.Signal{first}
	var toGroup []os.Signal
	// A group's members don't get a signal at one instant. Once a pause has brought the
	// witness nothing new, it and this process have heard of the same ones.
	for range maxPauses {
		time.Sleep(signalPause)
		for len(more) > 0 {
			caught = append(caught, <-more)
		}
		news := c.witness.ask()
		if len(news) == 0 {
			break
		}
		toGroup = append(toGroup, news...)
	}
	group, err := syscall.Getpgid(c.cmd.Process.Pid)
	inGroup := err == nil && group == syscall.Getpgrp()
	for _, s := range caught {
		if !inGroup || !slices.Contains(toGroup, s) {
			_ = c.cmd.Process.Signal(s) // it may just have ended
		}
	}
}

const (
	signalPause = 20 * time.Millisecond
	// maxPauses keeps a stream of signals from delaying one for ever.
	maxPauses = 50
)
