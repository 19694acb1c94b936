package faults

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"gpubot/test/testbed/chat"
	"gpubot/test/testbed/simlab"
)

func TestHostsThatPrintWithoutEndFitUnderAMemoryCap(t *testing.T) {
	const memoryCap, healthy = 512 << 20, 4
	floods := size(32, 128)
	for name, c := range map[string]struct {
		fault   simlab.Fault
		bastion string
	}{
		"at login":           {simlab.Streams, ""},
		"inside the answer":  {simlab.StreamsInAnswer, ""},
		"behind a jump host": {simlab.StreamsInAnswer, "bastion"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.bastion != "" && size(true, false) {
				t.Skip("it takes the full suite's floods to fill a jump host's buffers")
			}
			s := newSite(t, chat.SlackSocket, floods+healthy, c.bastion)
			s.Configure("poll: 2s", patientLine)
			s.Start()
			s.WaitAnswering(len(s.Hosts))
			if os.Getenv("GPUBOT_RACE") == "" { // The race detector's own memory is many times the cap.
				must(t, unix.Prlimit(s.Bot.Cmd.Process.Pid, unix.RLIMIT_DATA, &unix.Rlimit{Cur: memoryCap, Max: memoryCap}, nil))
			}
			good := s.GPU(floods * 8)
			alice := waiter(s, "alice", good)
			setFault(t, c.fault, s.Lab.Hosts()[:floods]...)
			// A restart would poll them all at once, and so does a reload that changes the SSH settings.
			s.SSH = append(s.SSH, "timeout: 5m")
			s.Configure("poll: 2s", patientLine)
			reload(t, s, reloaded)
			good.Vacate()
			refused := map[string]bool{}
			// The full suite's 2 GiB can take longer than Wait allows.
			for deadline := time.Now().Add(5 * time.Minute); len(refused) < floods; time.Sleep(150 * time.Millisecond) {
				if time.Now().After(deadline) {
					t.Fatalf("only %d floods were refused", len(refused))
				}
				status := s.Status()
				if len(status.Hosts) == 0 {
					t.Fatal("the bot doesn't answer")
				}
				for _, h := range status.Hosts {
					if strings.Contains(h.Error, "more than 16 MiB") {
						refused[h.Name] = true
					} else if h.Error != "" && slices.Contains(s.Hosts[floods:], h.Name) {
						t.Fatalf("%s: %s", h.Name, h.Error)
					}
				}
			}
			s.Chat.WaitDM(alice, offered)
			process, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Bot.Cmd.Process.Pid))
			must(t, err)
			t.Logf("%s", regexp.MustCompile(`VmHWM:.*`).Find(process))
		})
	}
}

func TestAHostWhoseOutputStaysOpenIsStillRead(t *testing.T) {
	s := newSite(t, chat.SlackSocket, 1, "")
	setFault(t, simlab.HoldsOutput, s.Lab.Hosts()...)
	s.Configure(fastPoll, patientLine)
	s.Start()
	alice := waiter(s, "alice", s.GPU(3))
	s.GPU(3).Vacate()
	s.Chat.WaitDM(alice, offered)
}
