package faults

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"gpubot/test/testbed/chat"
	"gpubot/test/testbed/simlab"
)

func TestAMachineIsOneHostWhateverItIsCalled(t *testing.T) {
	s := newSite(t, chat.SlackSocket, 1, "")
	ada, address := s.Person("ada"), s.Hosts[0]
	callIt := func(names ...string) {
		s.Hosts = nil
		for _, name := range names {
			s.Hosts = append(s.Hosts, fmt.Sprintf("{name: %s, address: %s}", name, address))
		}
		s.Configure(fastPoll, patientLine, "people: {admins: ["+ada.ID+"]}")
	}
	waitFor := func(name string) {
		s.Wait(name+" to be the only host", func() bool {
			hosts := s.Status().Hosts
			return len(hosts) == 1 && hosts[0].Name == name && hosts[0].Error == ""
		})
	}
	callIt("first", "second")
	s.Start()
	waitFor("first")
	s.Chat.WaitDM(ada, "second is the same machine as first")
	alice, bob := s.Person("alice"), s.Person("bob")
	s.Expect(alice, "notify first", inLine)
	s.Expect(bob, "notify second", inLine)
	s.GPU(0).Vacate()
	s.Chat.WaitDM(alice, offered)
	s.Expect(bob, "cancel", "left the line")
	if dms := s.Chat.DMs(bob); len(dms) > 0 {
		t.Errorf("bob was offered alice's GPU: %s", dms[0].Text)
	}

	s.Expect(bob, "notify first:1", inLine)
	callIt("third")
	reload(t, s, reloaded)
	s.Chat.WaitDM(alice, "first:0 is now called third:0")
	s.Expect(ada, "admin down third", "out of service")

	s.Bot.Crash()
	s.GPU(1).Vacate()
	callIt("fourth")
	s.Start()
	waitFor("fourth")
	s.Expect(bob, "claim fourth:1", "out of service")
	s.Expect(ada, "admin up fourth", "back in service")
	s.Chat.WaitDM(bob, "fourth:1")
}

func TestASlowAnswerIsTrustedNoLongerThanAQuickOne(t *testing.T) {
	s := newSite(t, chat.SlackSocket, 1, "")
	s.SSH = append(s.SSH, "timeout: 9s")
	s.Configure(fastPoll, patientLine)
	g, alice := s.GPU(0), s.Person("alice")
	g.Vacate()
	g.Host.SetDelay(2 * time.Second)
	s.Start()
	s.WaitState(g, "free")

	// Polls then hang for longer than what is left of the last answer's life.
	must(t, g.Host.SetFault(simlab.HangsOutput))
	s.Wait("the poll to be overdue", func() bool { return strings.Contains(s.Chat.Command(alice, "free").Text, "is overdue") })
	s.Expect(alice, "claim "+g.String(), "is late with its answer")
	s.Wait("the answer to be too old", func() bool { return strings.Contains(s.Status().Hosts[0].Error, "too old to trust") })
}
