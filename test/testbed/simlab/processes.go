package simlab

import (
	"fmt"
	"strings"

	"gpubot/collectors/probe"
)

// Launch makes running processes of one login the children of a command, such as torchrun or bash.
func (h *Host) Launch(command string, pids ...int) {
	parent := 5_000_000 + pids[0]
	_, uid, _ := strings.Cut("\n"+h.Answer().Processes, fmt.Sprintf("\n%d uid ", pids[0]))
	uid, _, _ = strings.Cut(uid, "\n")
	h.report(fmt.Sprintf("%d cmdline %s\n%[1]d uid %[3]s\n", parent, command, uid))
	for _, pid := range pids {
		h.report(fmt.Sprintf("%d parent %d\n", pid, parent))
	}
}

// Zombify makes a process one that has exited, and still holds its memory.
func (h *Host) Zombify(pid int) {
	h.SetLoad(pid, 0, 0)
	h.report(fmt.Sprintf("%d state Z\n", pid))
}

// LockCard gives a GPU to a local `gpubot run` until the next reboot.
func (h *Host) LockCard(index int) {
	h.report("0 lock " + probe.LockName(h.UUIDs()[index]) + "\n")
}

// report adds to what the probe says of the processes.
func (h *Host) report(lines string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.processLines += lines
}
