package faults

import (
	"fmt"
	"testing"

	"gpubot/test/testbed/chat"
	"gpubot/test/testbed/simlab"
	"gpubot/test/testbed/site"
)

func startCampus(t *testing.T, bastion string) *site.Site {
	t.Helper()
	s := newSite(t, chat.SlackSocket, size(20, 1000), bastion)
	s.SSH = append(s.SSH, size("timeout: 4s", "timeout: 10s"))
	s.Configure(size(fastPoll, "poll: 5s"), patientLine)
	s.Start()
	s.WaitAnswering(len(s.Hosts))
	return s
}

func setFault(t *testing.T, fault simlab.Fault, hosts ...*simlab.Host) {
	t.Helper()
	for _, h := range hosts {
		must(t, h.SetFault(fault))
	}
}

func TestBadHostsAreNeverFreeAndHoldUpNoOther(t *testing.T) {
	s := startCampus(t, "")
	faults := []simlab.Fault{simlab.HangsHandshake, simlab.HangsOutput, simlab.Vanishes, simlab.Streams, simlab.Refuses, simlab.DriverHung}
	bad := s.Lab.Hosts()[:len(faults)*size(1, 20)]
	// Each was last seen with a free GPU.
	for i := range bad {
		s.GPU(i * 8).Vacate()
	}
	for i := range bad {
		s.WaitState(s.GPU(i*8), "free")
	}
	for i, h := range bad {
		setFault(t, faults[i%len(faults)], h)
	}
	s.WaitAnswering(len(s.Hosts) - len(bad))
	status := s.Status()
	var waiters []chat.User
	for i := range bad {
		if g := s.GPU(i * 8); status.State(g) != "unknown" {
			t.Errorf("%s is %s, with fault %d", g, status.State(g), faults[i%len(faults)])
		}
		waiters = append(waiters, waiter(s, fmt.Sprint("p", i), s.GPU(i*8)))
	}

	good := s.GPU(len(bad) * 8)
	alice := waiter(s, "alice", good)
	good.Vacate()
	s.Chat.WaitDM(alice, offered)
	for _, u := range waiters {
		if dms := s.Chat.DMs(u); len(dms) > 0 {
			t.Errorf("%s was told of a host that can't be seen: %s", u.Name, dms[0].Text)
		}
	}
	t.Logf("the bot has %.0f MB", s.Metrics()["process_resident_memory_bytes"]/1e6)

	// A hung driver is left alone for minutes, unless the bot is told to reload.
	setFault(t, simlab.NoFault, bad...)
	for i, u := range waiters {
		if faults[i%len(faults)] != simlab.DriverHung {
			s.Chat.WaitDM(u, offered)
		}
	}
	reload(t, s, reloaded)
	s.WaitAnswering(len(s.Hosts))
}

func TestARebootFreesAHostsGPUs(t *testing.T) {
	s := start(t, chat.SlackSocket, 1)
	alice := waiter(s, "alice", s.GPU(3))
	s.GPU(3).Host.Reboot()
	s.Chat.WaitDM(alice, offered)
	s.WaitState(s.GPU(4), "free")
}

func TestEveryHostComesBackAtOnce(t *testing.T) {
	t.Parallel()
	for name, bastion := range map[string]string{"directly": "", "after a restart of the bastion": "gate"} {
		t.Run(name, func(t *testing.T) {
			s := startCampus(t, bastion)
			lost := s.Lab.Hosts()
			if bastion != "" {
				lost = lost[len(lost)-1:]
			}
			var waiters []chat.User
			for i := range len(s.Hosts) / 2 {
				waiters = append(waiters, waiter(s, fmt.Sprint("p", i), s.GPU(i*16)))
			}
			setFault(t, simlab.Refuses, lost...)
			s.WaitAnswering(0)
			s.Expect(waiters[0], "free", "I can't tell what is free")
			for i := range waiters {
				s.GPU(i * 16).Vacate()
			}
			setFault(t, simlab.NoFault, lost...)
			s.WaitAnswering(len(s.Hosts))
			for _, u := range waiters {
				s.Chat.WaitDM(u, offered)
			}
			waitSent(s)
			for _, u := range waiters {
				if n := len(s.Chat.DMs(u)); n != 1 {
					t.Errorf("%s got %d messages", u.Name, n)
				}
			}
		})
	}
}
