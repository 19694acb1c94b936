package faults

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"gpubot/internal/sim"
	"gpubot/test/testbed"
	"gpubot/test/testbed/binary"
	"gpubot/test/testbed/chat"
	"gpubot/test/testbed/gpuhost"
	"gpubot/test/testbed/site"
	"gpubot/test/testbed/sshd"
)

// hangDisk makes every write to the state file block in a system call. Before each, the
// bot opens a .lock file that has been replaced, and opening a named pipe waits for a writer.
func hangDisk(t *testing.T, s *site.Site) (mend func()) {
	pipe, lock := s.Bot.State+".pipe", s.Bot.State+".lock"
	must(t, syscall.Mkfifo(pipe, 0o600))
	must(t, os.Rename(pipe, lock))
	return func() { must(t, os.Remove(lock)) }
}

func TestAHungDiskFailsTheHealthCheckAndHoldsUpNoShutdown(t *testing.T) {
	s := start(t, chat.SlackSocket, 1)
	alice := waiter(s, "alice", s.GPU(0))
	mend := hangDisk(t, s)
	s.Wait("the health check to fail", func() bool {
		status, _ := s.Bot.Get("/healthz", "")
		return status == http.StatusServiceUnavailable
	})
	s.Expect(alice, "free", "Nothing is free")
	s.Expect(alice, "notify "+s.GPU(1).String(), cannotSave)
	s.Expect(alice, "usage", "My disk isn't answering")

	s.Bot.Signal(syscall.SIGTERM)
	testbed.Eventually(t, "the bot to end", func() bool {
		select {
		case <-s.Bot.Done():
			return true
		default:
			return false
		}
	})
	if s.Bot.Cmd.ProcessState.Success() || !strings.Contains(s.Bot.Log(), "stopped without closing the state file") {
		t.Errorf("it ended with %v:\n%s", s.Bot.Cmd.ProcessState, s.Bot.Log())
	}
	mend()
	s.Bot.Start()
	wantRequests(t, s, 1)
}

func TestAHungLoginIsNotRepeatedAtEachPollAndPollsResumeWhenItEnds(t *testing.T) {
	t.Parallel()
	host := gpuhost.Start(t, "box", sim.CardSpec{Model: "Tesla T4", TotalMiB: 15109})
	// sshd runs this file before each command.
	rc := filepath.Join(host.Home, ".ssh", "rc")
	must(t, os.MkdirAll(filepath.Dir(rc), 0o755))
	must(t, os.WriteFile(rc, []byte("while [ -e .ssh/rc ]; do sleep 0.2; done\n"), 0o644))
	client := sshd.WriteClient(t, map[string]*sshd.Server{"box": host.Server})
	bot := binary.NewBot(t)
	bot.Configure("hosts: [box]", "ssh: {config: "+client.Config+", timeout: 2s}", fastPoll, "web: {open: true}")
	waitStatus := func(text string) {
		testbed.Eventually(t, text+" in the status", func() bool {
			_, status := bot.Get("/api/v1/status", "")
			return strings.Contains(status, text)
		})
	}
	bot.Start()
	waitStatus("an earlier login is still hanging")
	must(t, os.Remove(rc))
	waitStatus(`"state":"free"`)
}
