package e2e

import (
	"syscall"
	"testing"
	"time"

	"gpubot/test/testbed/chat"
	"gpubot/test/testbed/simlab"
	running "gpubot/test/testbed/site"
)

func TestAHandBackInPlainWords(t *testing.T) {
	eachMode(t, func(t *testing.T, s *site) {
		l := simlab.FirstSite(time.Now)
		pid := l.Host("rarity").Start(training("bob", 0))
		s.serve(simulated(t, l))
		s.Invite(s.Lab)
		s.expect(s.bob, "what am I running?", "rarity:0")
		holds(t, s.Ask(s.alice, chat.Draft{In: s.Lab, Text: "hey @gpubot, who is on the v100?"}), "bob: python")

		holds(t, s.Direct(s.alice, "could you ask bob, my paper is due"), "will pass on the answer")
		request := holds(t, s.WaitDM(s.bob, "could free rarity:0"), "my paper is due")
		answer := s.Ask(s.bob, chat.Draft{Under: request, Text: "which paper is that?"})
		if holds(t, answer, "passed that on").Thread != request.ID {
			t.Errorf("the answer isn't in the thread: %+v", answer)
		}
		s.WaitDM(s.alice, "which paper is that?")

		s.restart(syscall.SIGTERM)
		s.React(s.bob, request, "+1")
		s.WaitDM(s.alice, "is done with rarity:0")
		l.Host("rarity").Kill(pid)
		s.React(s.alice, s.WaitDM(s.alice, "I'm holding it for you"), "+1")
		s.WaitDM(s.alice, "rarity:0 is yours")
	})
}

func TestSentencesThatAreNotUnderstoodAreCounted(t *testing.T) {
	s := running.New(t, simlab.FirstSite(time.Now), chat.SlackSocket)
	s.Configure()
	s.Start()
	alice := s.Person("alice")
	s.Expect(alice, "any free gpus?", "free")
	s.Expect(alice, "flibbertigibbet", "I didn't understand that")
	if n := s.Metrics()["gpubot_sentences_not_understood_total"]; n != 1 {
		t.Errorf("the count is %v", n)
	}
}
