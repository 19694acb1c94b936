package e2e

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"gpubot/test/testbed"
	"gpubot/test/testbed/chat"
	"gpubot/test/testbed/simlab"
	"gpubot/test/testbed/smtp"
)

func TestAskingByButtons(t *testing.T) {
	eachMode(t, func(t *testing.T, s *site) {
		l := simlab.FirstSite(time.Now)
		pid := l.Host("rarity").Start(training("bob", 0))
		s.serve(simulated(t, l))
		s.expect(s.bob, "ask rarity:0", "That's your own")
		s.expect(s.alice, "ask rarity:0 my paper is due", "will pass on the answer")
		request := holds(t, s.WaitDM(s.bob, "could free rarity:0"), "my paper is due")
		s.restart(syscall.SIGTERM)

		if s.Mode != chat.MattermostSocket { // which has only typed twins
			holds(t, s.Press(s.carol, request, "Done"), "meant for someone else")
		}
		holds(t, s.Press(s.bob, request, "Done"), "Thank you", "I've told")
		s.WaitDM(s.alice, "is done with rarity:0")
		if s.Mode != chat.MattermostSocket {
			holds(t, s.Press(s.bob, request, "Done"), "already pressed")
		}

		l.Host("rarity").Kill(pid)
		s.WaitDM(s.bob, "Thank you for freeing rarity:0")
		if ended := s.WaitDM(s.bob, "you've freed it"); ended.ID != request.ID || len(ended.Buttons) > 0 {
			t.Errorf("the request wasn't closed in place: %+v", ended)
		}
		if s.Mode != chat.MattermostSocket {
			holds(t, s.Press(s.bob, request, "Keep"), "out of date")
		}
		holds(t, s.Press(s.alice, s.WaitDM(s.alice, "I'm holding it for you"), "Claim"), "rarity:0 is yours")
	})
}

func TestAskingByTyping(t *testing.T) {
	eachMode(t, func(t *testing.T, s *site) {
		l := simlab.FirstSite(time.Now)
		l.Host("rarity").Start(training("bob", 0))
		pid := l.Host("snips").Start(training("bob", 0))
		s.serve(simulated(t, l))
		s.expect(s.bob, "mine", "rarity:0", "snips:0")
		s.expect(s.alice, "Ask rarity:0 Please!", "will pass on the answer")
		s.WaitDM(s.bob, "Please!")
		holds(t, s.Direct(s.bob, "Keep 3 hours “nearly done”."), "you're keeping")
		holds(t, s.WaitDM(s.alice, "still needs rarity:0"), "nearly done")
		s.expect(s.carol, "ask rarity:0", "I won't ask again")

		s.expect(s.carol, "ask snips", "will pass on the answer")
		s.WaitDM(s.bob, "could free snips:0")
		s.expect(s.bob, "done", "Thank you")
		s.WaitDM(s.carol, "is done with snips:0")
		l.Host("snips").Kill(pid)
		s.WaitDM(s.carol, "I'm holding it for you")
		s.WaitDM(s.bob, "Thank you for freeing snips:0")
		s.expect(s.carol, "claim", "snips:0 is yours")
	})
}

func TestAskingAnOwnerWithNoChatAccount(t *testing.T) {
	l, s, mail := simlab.FirstSite(time.Now), newSite(t, chat.SlackHTTP), smtp.Start(t, smtp.Options{})
	pid := l.Host("rarity").Start(training("mel", 0))
	l.Host("snips").Start(training("gone", 0))
	mail.Refuse("gone@example.org", 550, "no such user")
	s.serve(simulated(t, l), fmt.Sprintf("email: {smtp: %q, from: gpubot@example.org}", mail.Addr))

	s.await(s.alice, "ask rarity:0 for a demo", "by e-mail")
	request := mail.Wait(t, "mel@example.org")
	if !strings.Contains(request.Header.Get("Reply-To"), "alice@example.org") || request.Subject != "Could you free rarity:0?" || !strings.Contains(request.Body, "for a demo") {
		t.Errorf("Mel got %+v", request)
	}
	l.Host("rarity").Kill(pid)
	s.WaitDM(s.alice, "I'm holding it for you")
	testbed.Eventually(t, "a line of thanks", func() bool { return len(mail.Mail()) == 2 })
	if thanks := mail.Mail()[1]; !strings.Contains(thanks.Body, "Thank you for freeing rarity:0") {
		t.Errorf("Mel then got %+v", thanks)
	}

	s.await(s.carol, "ask snips:0", "by e-mail")
	s.WaitDM(s.carol, "couldn't be delivered")
}
