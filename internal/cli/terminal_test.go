package cli_test

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/jedib0t/go-pretty/v6/text"

	"gpubot/internal/sim"
	"gpubot/test/testbed"
	"gpubot/test/testbed/binary"
	"gpubot/test/testbed/gpuhost"
	"gpubot/test/testbed/simlab"
	"gpubot/test/testbed/sshd"
)

// tty is a command in a terminal.
type tty struct {
	t    *testing.T
	cmd  *exec.Cmd
	file *os.File
	done chan struct{}

	mu    sync.Mutex
	shown strings.Builder
}

func inTerminal(t *testing.T, cmd *exec.Cmd, width, height uint16) *tty {
	cmd.Env = append([]string{"TERM=xterm", "LANG=C.UTF-8"}, cmd.Env...)
	file, err := pty.StartWithSize(cmd, &pty.Winsize{Cols: width, Rows: height})
	must(t, err)
	term := &tty{t: t, cmd: cmd, file: file, done: make(chan struct{})}
	go func() {
		defer close(term.done)
		_, _ = io.Copy(term, file)
		_ = cmd.Wait()
	}()
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		file.Close()
		if t.Failed() {
			t.Logf("the terminal got %q", term.all())
		}
	})
	return term
}

func (term *tty) Write(b []byte) (int, error) {
	term.mu.Lock()
	defer term.mu.Unlock()
	return term.shown.Write(b)
}

func (term *tty) all() string {
	term.mu.Lock()
	defer term.mu.Unlock()
	return strings.ReplaceAll(term.shown.String(), "\r\n", "\n")
}

func (term *tty) press(keys string) {
	_, err := term.file.WriteString(keys)
	must(term.t, err)
}

func (term *tty) shows(part string) {
	term.t.Helper()
	testbed.Eventually(term.t, "the terminal to show "+part, func() bool { return strings.Contains(term.all(), part) })
}

// frame waits for a whole screen of a watch that holds some text, and returns it.
func (term *tty) frame(part string) (frame string) {
	term.t.Helper()
	testbed.Eventually(term.t, "a screen with "+part, func() bool {
		frames := strings.Split(term.all(), "\x1b[H")
		frame = strings.NewReplacer("\x1b[2K", "", "\x1b[J", "").Replace(frames[len(frames)-1])
		return strings.Contains(frame, part) && strings.Contains(frame, "Ctrl-C")
	})
	return frame
}

// end returns what was left on the screen after any progress bar.
func (term *tty) end() string {
	<-term.done
	all := term.all()
	return all[strings.LastIndexByte(all, '\r')+1:]
}

func fits(t *testing.T, screen string, width int) {
	t.Helper()
	for line := range strings.SplitSeq(screen, "\n") {
		if text.StringWidthWithoutEscSequences(line) > width {
			t.Errorf("wider than %d: %q", width, line)
		}
	}
}

func TestStatusInATerminalHasColourAndBarsAndFits(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	l.Host("wildfire").Start(sim.Proc{Login: "carol", Command: "python " + strings.Repeat("学習", 20) + "\x1b[31m.py", GPUs: []int{1}, MemoryMiB: 400})
	for _, width := range []uint16{200, 80, 60, 40, 12} {
		screen := inTerminal(t, l.command("thunderlane,wildfire", "status"), width, 24).end()
		fits(t, screen, int(width))
		lacks(t, screen, "\x1b[31m")
		if width >= 40 {
			has(t, screen, "\x1b[32mfree", "alice:", "carol:", "9.6 GB)")
		}
		if width >= 60 {
			has(t, text.StripEscape(screen), "busy  ███████░░░")
		}
	}
	screen := inTerminal(t, with(l.command("thunderlane", "status"), "NO_COLOR=1"), 80, 24).end()
	has(t, screen, "███████░░░", "Driver 450.51.06")
	lacks(t, screen, "\x1b")
}

func TestASlowSweepShowsProgressAndEndsAtCtrlC(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	must(t, l.Host("snips").SetFault(simlab.HangsHandshake))
	term := inTerminal(t, l.command("rarity,thunderlane,snips", "free", "--timeout", "1h"), 80, 24)
	term.shows("(2/3)")
	term.press("\x03")
	lacks(t, term.end(), "Polling")
	equal(t, term.cmd.ProcessState.Sys().(syscall.WaitStatus).Signal(), syscall.SIGINT)
}

func TestWatchRedrawsWithinTheScreen(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	term := inTerminal(t, l.command("thunderlane,wildfire", "status", "--watch", "--poll", "500ms"), 100, 30)
	has(t, term.frame("10 free, 1 busy"), "wildfire:7", "alice")
	l.Host("wildfire").Start(job("bob", 0))
	has(t, term.frame("9 free, 2 busy"), "bob")

	must(t, pty.Setsize(term.file, &pty.Winsize{Cols: 60, Rows: 8}))
	small := term.frame("7 free, 1 busy") // by host
	fits(t, small, 60)
	if strings.Count(small, "\n") >= 8 {
		t.Errorf("it scrolls:\n%s", small)
	}
	must(t, l.Host("wildfire").SetFault(simlab.DriverMismatch))
	term.frame("8 unknown")
	term.press("\x03")
	has(t, term.end(), "\x1b[?1049l")
	equal(t, term.cmd.ProcessState.ExitCode(), 0)
}

func TestWatchInAPipeWritesEachChangeOverOneConnection(t *testing.T) {
	t.Parallel()
	host := gpuhost.Start(t, "rarity", gpuhost.V100)
	client := sshd.WriteClient(t, map[string]*sshd.Server{"rarity": host.Server})
	before := host.Connections()
	p := binary.Start(t, gpubot(t, "status", "-w", "--json", "--poll", "500ms", "-F", client.Config, "-H", "rarity"))
	says(t, p, `"state":"free"`)
	host.Run(job("bob", 0))
	says(t, p, `"user":"bob"`)
	equal(t, p.Stop(syscall.SIGTERM), 0)
	lines := slices.Collect(strings.Lines(p.Log()))
	equal(t, states(t, lines[len(lines)-1]), "rarity:0 busy")
	equal(t, host.Connections()-before, 1)
}

func TestRunSharesItsTerminal(t *testing.T) {
	t.Parallel()
	term := inTerminal(t, newBox(t, 1).command("", `[ -t 0 ] && [ -t 1 ] && echo ready; read -r line; echo "read $line"; exec sleep 600`), 80, 24)
	term.shows("ready")
	term.press("this\n")
	term.shows("read this")
	term.press("\x03")
	term.end()
	equal(t, term.cmd.ProcessState.Sys().(syscall.WaitStatus).Signal(), syscall.SIGINT)
}

func TestCompletionKnowsHostsAndNeverPolls(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	config := writeFile(t, t.TempDir(), "lab.yaml", "ssh: {config: "+l.sshConfig+"}",
		"hosts: [snips, {name: rarity, tags: [speech]}]", "slurm: [{name: hawk, login: wildfire}]")
	for line, want := range map[string]string{
		"free ":                      "hawk rarity shared snips speech",
		"wait snips s":               "shared speech",
		"status -H thunderlane t":    "thunderlane",
		"free -H th":                 "thunderlane",
		"free -H rarity,me@w":        "rarity,me@wildfire",
		"free --config /dev/null/x ": "shared",
		"run 2 -- pyt":               "",
	} {
		r := binary.Finish(t, with(gpubot(t, strings.Split("__complete "+line, " ")...), "GPUBOT_CONFIG="+config))
		words := strings.Fields(r.Out) // the last is cobra's directive
		if got := strings.Join(words[:len(words)-1], " "); got != want {
			t.Errorf("%q completes to %q, not %q", line, got, want)
		}
	}
	for shell, c := range map[string]struct{ option, setup string }{
		"bash": {"--norc", ". /usr/share/bash-completion/bash_completion; source <(gpubot completion bash)"},
		"zsh":  {"-f", "autoload -U compinit; compinit -u; source <(gpubot completion zsh)"},
		"fish": {"--no-config", "gpubot completion fish | source"},
	} {
		t.Run(shell, func(t *testing.T) {
			if shell == "bash" && !exists("/usr/share/bash-completion/bash_completion") {
				testbed.Skip(t, "bash-completion")
			}
			cmd := with(binary.Command(t, testbed.Program(t, shell), c.option),
				"GPUBOT_CONFIG="+config, "PATH="+filepath.Dir(binary.Path(t))+":"+os.Getenv("PATH"))
			term := inTerminal(t, cmd, 200, 24)
			term.press(c.setup + "; printf '%s\\n' load ed | tr -d '\\n'; echo\n")
			term.shows("loaded")
			term.press("gpubot free spe\t")
			testbed.Eventually(t, "a tag", func() bool { return strings.Contains(text.StripEscape(term.all()), "speech") })
			term.press("-H snips,thun\t")
			term.shows("derlane")
		})
	}
	for _, h := range l.Hosts() {
		equal(t, h.Probes(), 0)
	}
}
