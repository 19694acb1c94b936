package faults

import (
	"fmt"
	"strings"
	"testing"

	"gpubot/internal/sim"
	"gpubot/test/testbed/chat"
)

func TestAWaitingRankAndAZombieGetNoKillLine(t *testing.T) {
	s := newSite(t, chat.SlackSocket, 1, "")
	host, bob := s.GPU(0).Host, s.Person("bob")
	start := func(gpu, util int) int {
		s.GPU(gpu).Vacate()
		return host.Start(sim.Proc{Login: "bob", Command: fmt.Sprint("python train.py ", gpu), GPUs: []int{gpu}, MemoryMiB: 900, Util: util})
	}
	waiting, forgotten, zombie := start(1, 0), start(2, 0), start(3, 0)
	host.Launch("torchrun", start(0, 95), waiting)
	host.Launch("bash", start(4, 95), forgotten)
	host.Zombify(zombie)
	s.Configure(fastPoll, "idle: {after: 4s}", "people: {email_domain: example.org}")
	s.Start()

	nudge := s.Chat.WaitDM(bob, "already exited").Text
	if !strings.Contains(nudge, fmt.Sprint("kill ", forgotten)) || strings.Count(nudge, "kill ") != 1 {
		t.Errorf("want a kill line for %d alone:\n%s", forgotten, nudge)
	}
	if state := s.Status().State(s.GPU(1)); state != "busy" {
		t.Errorf("the waiting rank's GPU is %s", state)
	}
}

func TestAGPUThatALocalRunHasLockedIsNotOffered(t *testing.T) {
	s := start(t, chat.SlackSocket, 1)
	alice, bob := waiter(s, "alice", s.GPU(0)), waiter(s, "bob", s.GPU(1))
	s.GPU(0).Host.LockCard(0)
	s.GPU(0).Vacate()
	s.GPU(1).Vacate()
	s.Chat.WaitDM(bob, offered)
	if state := s.Status().State(s.GPU(0)); state != "busy" || len(s.Chat.DMs(alice)) > 0 {
		t.Errorf("the locked GPU is %s, and Alice has %v", state, s.Chat.DMs(alice))
	}
	s.GPU(0).Host.Reboot()
	s.Chat.WaitDM(alice, offered)
}
