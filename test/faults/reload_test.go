package faults

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"gpubot/test/testbed/chat"
	"gpubot/test/testbed/site"
)

const reloaded = "msg=reloaded"

// reload sends SIGHUP, and waits for some text to be logged once more.
func reload(t *testing.T, s *site.Site, logged string) {
	t.Helper()
	before := strings.Count(s.Bot.Log(), logged)
	s.Bot.Signal(syscall.SIGHUP)
	waitLog(t, s, logged, before+1)
}

func TestReloadsUnderLoadApplyWholeOrNotAtAll(t *testing.T) {
	s := newSite(t, chat.SlackHTTP, size(10, 1000), "")
	poll := size("poll: %dms", "poll: %d0ms")
	s.Configure(fmt.Sprintf(poll, 500), patientLine)
	s.Start()
	crowd, alice := startCrowd(t, s, s.GPU(0)), waiter(s, "alice", s.GPU(1))
	all, ssh := s.Hosts, s.SSH
	spoilers := []struct{ old, spoilt, why string }{
		{"poll:", "pol:", "pol"},
		{"hosts: [", "hosts: [[", "gpubot.yaml"},
		{"ssh_config", "no_such_file", "no_such_file"},
		{"gpubot.db", "other.db", "`state` has changed"},
	}
	for round := range size(1, 5) * len(spoilers) {
		// Each changes the hosts and the interval, and every other one all connections too.
		s.Hosts = all[:len(all)/(2-round%2)]
		s.SSH = append(slices.Clone(ssh), fmt.Sprintf("timeout: %ds", 40+round/2))
		s.Configure(fmt.Sprintf(poll, 501+round), patientLine)
		good, err := os.ReadFile(s.Bot.Config)
		must(t, err)

		spoiler, before, logged := spoilers[round%len(spoilers)], len(s.Status().Hosts), len(s.Bot.Log())
		must(t, os.WriteFile(s.Bot.Config, []byte(strings.Replace(string(good), spoiler.old, spoiler.spoilt, 1)), 0o600))
		reload(t, s, "nothing has changed")
		if log := s.Bot.Log()[logged:]; !strings.Contains(log, spoiler.why) {
			t.Errorf("the log doesn't name %q: %s", spoiler.why, log)
		}
		if after := len(s.Status().Hosts); after != before {
			t.Errorf("a bad config changed %d hosts to %d", before, after)
		}

		must(t, os.WriteFile(s.Bot.Config, good, 0o600))
		reload(t, s, reloaded)
		s.WaitAnswering(len(s.Hosts))
		crowd.grown(t)
	}
	crowd.stop()
	wantRequests(t, s, crowd.size()+1)
	s.GPU(1).Vacate()
	s.Chat.WaitDM(alice, offered)
	if strings.Contains(s.Bot.Log(), "can't see a host") {
		t.Error("a reload made a host look broken")
	}
}
