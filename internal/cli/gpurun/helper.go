package gpurun

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// helper is a shell whose input ends when this process does. It is nil if it
// couldn't be started: the command matters more than its safeguards.
type helper struct {
	cmd    *exec.Cmd
	input  io.Writer
	output *bufio.Scanner
}

func startHelper(attributes *syscall.SysProcAttr, script string, args ...string) *helper {
	cmd := exec.Command("/bin/sh", append([]string{"-c", script, "sh"}, args...)...)
	cmd.Dir, cmd.SysProcAttr = "/", attributes
	cmd.Env = []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	input, err := cmd.StdinPipe()
	if err != nil {
		return nil
	}
	output, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		return nil
	}
	return &helper{cmd: cmd, input: input, output: bufio.NewScanner(output)}
}

func (h *helper) stop() {
	if h != nil {
		_ = h.cmd.Process.Kill()
		_ = h.cmd.Wait()
	}
}

// witness is a shell in this process's group. Go doesn't say whom a signal was
// sent to, but one that the witness got too went to the whole group.
type witness struct{ *helper }

// witnessLoop answers each line with an empty one. A shell runs its traps between commands, so
// the answer follows every signal that came before the line, however late the shell is scheduled.
// A read that fails without a signal is the end of the input.
const witnessLoop = `while :; do caught=; if read -r _; then echo; elif [ -z "$caught" ]; then exit; fi; done`

// startWitness returns once the witness has set its traps.
func startWitness() *witness {
	traps := ""
	for _, s := range forwarded {
		traps += fmt.Sprintf("trap 'caught=1; echo %d' %[1]d\n", s)
	}
	w := &witness{startHelper(nil, traps+witnessLoop)}
	w.ask()
	return w
}

// ask returns the signals that the witness has got since it was last asked.
func (w *witness) ask() (signals []os.Signal) {
	if w.helper == nil {
		return nil
	}
	_ = w.cmd.Process.Signal(syscall.SIGCONT) // The group may have been stopped, and only this process resumed.
	_, _ = io.WriteString(w.input, "\n")      // If the witness has died, its output ends.
	for w.output.Scan() {
		number, err := strconv.Atoi(w.output.Text())
		if err != nil {
			break
		}
		signals = append(signals, syscall.Signal(number))
	}
	return signals
}
