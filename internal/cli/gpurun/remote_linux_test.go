package gpurun

import (
	"bytes"
	"crypto/rand"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"gpubot/test/testbed"
)

// onHost prepares a hostScript to run here, with only some programs on its PATH.
func onHost(t *testing.T, setup string, keys []string, programs ...string) *exec.Cmd {
	dir := t.TempDir()
	for _, name := range programs {
		path := testbed.Program(t, filepath.Join("/usr/bin", name))
		if err := os.Symlink(path, filepath.Join(dir, name)); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.Command("/bin/sh", "-c", forAnyShell(hostScript("mark ", dir, setup, keys)))
	cmd.Env = []string{"PATH=" + dir}
	return cmd
}

func TestTheHostScriptTakesTheLocksOfLocalRuns(t *testing.T) {
	for _, locker := range []string{"perl", "python3"} {
		t.Run(locker, func(t *testing.T) {
			keys := []string{rand.Text(), "MIG/" + rand.Text()}
			cmd := onHost(t, "export KIT=seven # old", keys, locker)
			var out strings.Builder
			cmd.Stdout = &out
			stdin, _ := cmd.StdinPipe()
			stderr, _ := cmd.StderrPipe()
			if err := cmd.Start(); err != nil {
				t.Fatal(err)
			}
			var reports []string
			relay(io.Discard, stderr, "mark ", func(words []string) {
				reports = append(reports, words[0])
				if words[0] != "ready" {
					return
				}
				if held, err := takeLock(keys, 1); held != nil || err != nil {
					t.Errorf("a local run got %v, %v", held, err)
				}
				second := onHost(t, "", keys[1:], locker)
				if err := second.Run(); sshCode(second) != codeLocked {
					t.Errorf("a second remote run got %v", err)
				}
				_, _ = io.WriteString(stdin, commandLine([]string{"A=1"}, []string{"/bin/sh", "-c", `echo $KIT $A; kill -PIPE $$`}))
			})
			_ = cmd.Wait()
			if out.String() != "seven 1\n" || sshCode(cmd) != 141 || !slices.Equal(reports, []string{"ready", "started", "ended"}) {
				t.Errorf("it printed %q, reported %q, and ended with %v", out.String(), reports, cmd.ProcessState)
			}
		})
	}
}

func TestTheHostScriptRunsNothingWithoutALockAToolkitAndTheWholeCommand(t *testing.T) {
	line := commandLine([]string{"A=1"}, []string{"/bin/echo", "ran"})
	for _, c := range []struct {
		cmd   *exec.Cmd
		input string
		code  int
	}{
		{onHost(t, "", []string{rand.Text()}), line, codeNoLocker},
		{onHost(t, "false", []string{rand.Text()}, "perl"), line, codeNoSetup},
		{onHost(t, "", []string{rand.Text()}, "perl"), strings.TrimSuffix(line, "\n"), 1},
	} {
		c.cmd.Stdin = strings.NewReader(c.input)
		if out, err := c.cmd.Output(); len(out) > 0 || sshCode(c.cmd) != c.code {
			t.Errorf("want exit code %d, got %q, %v", c.code, out, err)
		}
	}
}

func TestOnlyAHostAndAPortAreTakenFromTheBot(t *testing.T) {
	for line, want := range map[string]string{
		"ssh rarity": "ssh rarity", "ssh -p 2222 gpu-1.example.org": "ssh -p 2222 gpu-1.example.org", "ssh '::1'": "ssh ::1",
		"ssh -oProxyCommand=id": "", "ssh -F file rarity": "", "ssh rarity id": "", "ssh '$(id)'": "", "ssh a;id": "",
		"ssh root@rarity": "", "ssh -p 22x rarity": "", "ssh rarity\n": "", "ssh ": "", "sh rarity": "",
	} {
		l, plain := newLogin(line, "")
		if plain != (want != "") || (plain && l.String() != want) {
			t.Errorf("%q gave %q, %v", line, l, plain)
		}
	}
}

func FuzzRelayPassesOnAllButTheReports(f *testing.F) {
	const mark = "\x1egpubot-X "
	f.Add([]byte("50%\r"), []byte("\x1egpubot-"))
	f.Add([]byte("\x1e\x1eg"), []byte("line\n\x1e"))
	f.Fuzz(func(t *testing.T, before, after []byte) {
		if bytes.Contains(before, []byte(mark)) || bytes.Contains(after, []byte(mark)) {
			t.Skip()
		}
		stream := string(before) + mark + "ended 3\r\n" + string(after) + mark + closed + "\nnever read"
		for _, from := range []io.Reader{strings.NewReader(stream), iotest.OneByteReader(strings.NewReader(stream))} {
			var out bytes.Buffer
			var reports []string
			relay(&out, from, mark, func(words []string) { reports = append(reports, words...) })
			if !bytes.Equal(out.Bytes(), slices.Concat(before, after)) || !slices.Equal(reports, []string{"ended", "3"}) {
				t.Errorf("it passed on %q, and reported %q", out.Bytes(), reports)
			}
		}
	})
}
