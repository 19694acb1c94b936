package faults

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"gpubot/internal/config"
	"gpubot/test/testbed/chat"
)

func TestAfterAnOutageWhatIsTrueArrivesAndNothingStale(t *testing.T) {
	t.Parallel()
	outages := map[string]func(*chat.Chat){
		"down": func(c *chat.Chat) { c.SetDown(true) },
		"500":  func(c *chat.Chat) { c.Fail(chat.Fault{Status: http.StatusInternalServerError}) },
		"429": func(c *chat.Chat) {
			c.Fail(chat.Fault{Status: http.StatusTooManyRequests, RetryAfter: size(time.Second, 30*time.Second)})
		},
	}
	for _, mode := range []chat.Mode{chat.SlackSocket, chat.MattermostHTTP} {
		for name, begin := range outages {
			t.Run(string(mode)+"/"+name, func(t *testing.T) {
				s := newSite(t, mode, 1, "")
				// Either way, the outage outlasts the time after which an undelivered offer moves on.
				undelivered := size(2*time.Second, config.Default().Notify.Undelivered)
				s.Configure(fastPoll, fmt.Sprintf("notify: {settle: 200ms, undelivered: %.0fs}", undelivered.Seconds()))
				s.Start()
				staysFree, takenAgain, staysBusy := s.GPU(0), s.GPU(1), s.GPU(2)
				alice, bob, carol := waiter(s, "alice", staysFree), waiter(s, "bob", takenAgain), s.Person("carol")
				s.Expect(carol, "notify "+staysBusy.String()+" 3s", inLine)

				begin(s.Chat)
				end := time.After(size(5*time.Second, 10*time.Minute))
				staysFree.Vacate()
				takenAgain.Vacate()
				s.Wait("both offers to be made", func() bool { return s.Metrics()["gpubot_line_offers"] == 2 })
				takenAgain.Occupy("dave")
				s.WaitState(takenAgain, "busy")
				<-end
				s.Chat.Heal()

				healed := time.Now()
				news := s.Chat.WaitDM(carol, "has run out")
				// After an offer that couldn't be delivered, the GPU is anyone's for as long again.
				for len(s.Chat.DMs(alice)) == 0 && time.Since(healed) < undelivered {
					time.Sleep(100 * time.Millisecond)
				}
				offer := s.Chat.WaitDM(alice, offered)
				waitSent(s)
				if dms := s.Chat.DMs(bob); len(dms) > 0 {
					t.Errorf("bob heard stale news: %s", dms[0].Text)
				}
				if n := len(dmsWith(s, alice, offered)); n > 1 {
					t.Errorf("alice has %d offers", n)
				}
				s.Chat.WaitConnected()
				s.Expect(bob, "queue", "You're 1st "+inLine)
				t.Logf("a waiting message came after %.0f s, and the offer after %.0f s", news.At.Sub(healed).Seconds(), offer.At.Sub(healed).Seconds())
			})
		}
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	t.Parallel()
	for _, mode := range []chat.Mode{chat.SlackSocket, chat.MattermostHTTP} {
		t.Run(string(mode), func(t *testing.T) {
			s := start(t, mode, 1)
			alice := waiter(s, "alice", s.GPU(0))
			s.Chat.Fail(chat.Fault{On: chat.Posting, Times: 2, Status: http.StatusTooManyRequests, RetryAfter: 2 * time.Second})
			s.GPU(0).Vacate()
			s.Chat.WaitDM(alice, offered)
			if n := s.Chat.TooEarly(); n > 0 {
				t.Errorf("%d calls came too early", n)
			}
		})
	}
}

func TestADroppedSocketIsOpenedAgain(t *testing.T) {
	t.Parallel()
	for _, mode := range []chat.Mode{chat.SlackSocket, chat.MattermostSocket} {
		t.Run(string(mode), func(t *testing.T) {
			drops := size(3, 20)
			s := start(t, mode, 1+drops/8)
			for i := range drops {
				u := waiter(s, "p"+string(rune('a'+i)), s.GPU(i))
				s.GPU(i).Vacate()
				s.Chat.DropSockets()
				s.Chat.WaitDM(u, offered)
				s.Chat.WaitConnected()
			}
			wantRequests(t, s, drops)
		})
	}
}
