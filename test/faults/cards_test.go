package faults

import (
	"testing"

	"gpubot/internal/sim"
	"gpubot/test/testbed/chat"
)

func TestACardWithFaultyMemoryIsOfferedOnlyOnceItIsMended(t *testing.T) {
	s := start(t, chat.SlackSocket, 1)
	faulty, sound := s.GPU(0), s.GPU(1)
	alice, bob := waiter(s, "alice", faulty), waiter(s, "bob", sound)
	faulty.Host.FlagCard(faulty.Index, "remapped_row_pending")
	faulty.Vacate()
	s.WaitState(faulty, "down")

	// Bob's offer shows that the line has had time to make one to Alice.
	sound.Vacate()
	s.Chat.WaitDM(bob, offered)
	if offers := dmsWith(s, alice, offered); len(offers) > 0 {
		t.Fatalf("a faulty card was offered: %s", offers[0].Text)
	}

	faulty.Host.FlagCard(faulty.Index, "")
	s.Chat.WaitDM(alice, offered)
}

func TestACardWithOnlyADesktopsHelperIsOffered(t *testing.T) {
	s := start(t, chat.SlackSocket, 1)
	g := s.GPU(0)
	alice := waiter(s, "alice", g)
	job := g.Host.Procs()[g.Index]
	g.Host.Start(sim.Proc{Login: "bob", Command: "/usr/libexec/gnome-remote-desktop-daemon", Type: "C+G", GPUs: job.GPUs, MemoryMiB: 195})
	g.Host.Kill(job.PID)
	s.Chat.WaitDM(alice, offered)
}
