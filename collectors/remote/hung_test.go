package remote

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"gpubot/test/testbed"
	"gpubot/test/testbed/sshd"
)

// pollUntilHeldBack runs a script that hangs, until the runner has declined to start it
// many times in a row. It fails the test if the hung ones, as counted on the host, pile up.
func pollUntilHeldBack(t *testing.T, r Runner, script string, hung func() int) {
	t.Helper()
	const most, enough = 5, 25
	for declined := 0; declined < enough; {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		_, err := r.Run(ctx, script)
		cancel()
		if e := wantError(t, err, ""); strings.Contains(e.Cause, "still hanging") && hung() > 0 {
			declined++
			time.Sleep(100 * time.Millisecond)
		} else {
			declined = 0
		}
		if n := hung(); n > most {
			t.Fatalf("%d have piled up on the host", n)
		}
	}
}

func recovers(t *testing.T, r Runner) {
	t.Helper()
	testbed.Eventually(t, "a script to run again", func() bool {
		_, err := r.Run(patient(t), "true")
		return err == nil
	})
	works(t, r)
}

// lines counts the lines of a file that may not exist.
func lines(path string) int {
	data, _ := os.ReadFile(path)
	return strings.Count(string(data), "\n")
}

func TestHungLoginsDoNotPileUp(t *testing.T) {
	for name, hang := range map[string]string{
		"that end with the fault": "while [ -e dead ]; do sleep 0.2; done",
		"that never end":          "sleep 600",
	} {
		t.Run(name, func(t *testing.T) {
			onBothTransports(t, func(t *testing.T, openSSH bool) {
				files := map[string]string{"dead": "", ".bashrc": "if [ -e dead ]; then echo >>hung; " + hang + "; fi"}
				s, c := oneHost(t, sshd.Options{Shell: "bash", Files: files})
				r := poolFor(t, c, openSSH).Runner("gpu")
				pollUntilHeldBack(t, r, "true", func() int { return lines(filepath.Join(s.Home, "hung")) })
				must(t, os.Remove(filepath.Join(s.Home, "dead")))
				recovers(t, r)
			})
		})
	}
}

// sshd reads authorized_keys from the home folder, so a dead one hangs it before any shell starts.
func TestLoginsThatHangInAuthenticationDoNotPileUp(t *testing.T) {
	onBothTransports(t, func(t *testing.T, openSSH bool) {
		dir := sshd.Dir(t)
		dead, hung := write(t, dir+"/dead", ""), dir+"/hung"
		s, c := oneHost(t, sshd.Options{Config: []string{
			"AuthorizedKeysFile none", "AuthorizedKeysCommandUser root",
			fmt.Sprintf(`AuthorizedKeysCommand /bin/sh -c "echo >>%s; while [ -e %s ]; do sleep 0.2; done; echo %s"`, hung, dead, sshd.PublicKey()),
		}})
		r := poolFor(t, c, openSSH).Runner("gpu")
		pollUntilHeldBack(t, r, "true", func() int { return lines(hung) })
		if s.Sessions() != 0 {
			t.Error("the login didn't hang")
		}
		must(t, os.Remove(dead))
		recovers(t, r)
	})
}

// A process whose parent never reaps it stands in for one that can't be killed.
func TestLocalProcessesThatCannotBeKilledDoNotPileUp(t *testing.T) {
	t.Parallel()
	parents := filepath.Join(t.TempDir(), "parents")
	t.Cleanup(func() {
		for _, word := range strings.Fields(read(t, parents)) {
			pid, err := strconv.Atoi(word)
			must(t, err)
			must(t, syscall.Kill(pid, syscall.SIGKILL))
		}
	})
	r := newPool(t, Options{ConfigFile: "none"}).Runner("localhost")
	script := fmt.Sprintf("(sleep 600 & exec %s sleep 600) & echo $! >>%s; wait", testbed.Program(t, "setsid"), parents)
	pollUntilHeldBack(t, r, script, func() int { return lines(parents) })
	recovers(t, r)
}

func TestAHungScriptHoldsBackNoOtherRunnerAndForgetTriesAgain(t *testing.T) {
	t.Parallel()
	s, c := oneHost(t, sshd.Options{})
	p := poolFor(t, c, false)
	scheduler := p.Runner("gpu")
	pollUntilHeldBack(t, scheduler, "echo >>hung; sleep 600", func() int { return lines(filepath.Join(s.Home, "hung")) })
	works(t, p.Runner("gpu"))
	p.Forget("gpu")
	works(t, scheduler)
}

// framed returns a script that prints a command's output in a frame, and its marker.
func framed(command string) (script, marker string) {
	marker = rand.Text()
	return "marker=" + marker + "\nbody=$(" + command + `)
printf '\n%s begin\n%s\n%s end ' "$marker" "$body" "$marker"; printf '%s\n' "$body" | sha256sum
`, marker
}

func wantFrame(t *testing.T, r Runner, command string, size int) {
	t.Helper()
	script, marker := framed(command)
	out, err := r.Run(patient(t), script)
	must(t, err)
	if frame := out.Frame(marker); !frame.Intact() || len(frame.Body) != size {
		t.Fatalf("got a body of %d bytes, want %d intact", len(frame.Body), size)
	}
}

func TestAWholeAnswerIsTakenThoughABackgroundProcessHoldsTheOutput(t *testing.T) {
	onBothTransports(t, func(t *testing.T, openSSH bool) {
		s, c := oneHost(t, sshd.Options{Shell: "bash", Files: map[string]string{".bashrc": "sleep 600 &"}})
		r := poolFor(t, c, openSSH).Runner("gpu")
		for range 12 { // more than sshd's MaxSessions
			wantFrame(t, r, "seq 100000", 588895)
		}
		if !openSSH && s.Connections() != 1 {
			t.Errorf("%d connections, want 1", s.Connections())
		}
	})
}
