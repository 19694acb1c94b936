package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"gpubot/test/testbed/binary"
	"gpubot/test/testbed/chat"
	"gpubot/test/testbed/site"
)

// A story is one person's dealings over one GPU.
type story struct {
	plot plot
	user chat.User
	gpu  site.GPU
}

type plot int

const (
	waits plot = iota
	cancels
	claims
	getsOffer // and every later value, to keep sends in flight
	plots     = 8
)

// life is one process of the bot.
type life struct {
	began time.Time
	*binary.Process
}

// mortal is a site whose bot keeps being killed.
type mortal struct {
	*site.Site
	t *testing.T

	mu    sync.Mutex
	lives []life
}

func (m *mortal) launch() {
	m.mu.Lock()
	defer m.mu.Unlock()
	began := time.Now()
	m.Bot.Launch()
	m.lives = append(m.lives, life{began, m.Bot.Process})
}

// insist repeats a command until an answer holds one of some texts.
func (m *mortal) insist(u chat.User, command string, texts ...string) {
	for ; m.t.Context().Err() == nil; time.Sleep(time.Duration(50+rand.N(200)) * time.Millisecond) {
		m.mu.Lock()
		dead := m.lives[len(m.lives)-1].Done()
		m.mu.Unlock()
		answer := make(chan string, 1)
		go func() {
			reply, _ := m.Chat.Server.Command(u, command) // without a bot there is no text
			answer <- reply.Text
		}()
		var text string
		select {
		case text = <-answer:
		case <-dead:
			// The stand-in waits long for an answer that was put off until after the acknowledgement.
			select {
			case text = <-answer:
			case <-time.After(3 * time.Second):
			}
		}
		if slices.ContainsFunc(texts, func(want string) bool { return strings.Contains(text, want) }) {
			return
		}
	}
}

func (m *mortal) play(s story) {
	if s.plot == claims {
		s.gpu.Vacate()
		m.insist(s.user, "claim "+s.gpu.String(), "is yours until")
		return
	}
	m.insist(s.user, "notify "+s.gpu.String(), inLine)
	if s.plot == cancels {
		m.insist(s.user, "cancel", "You've left the line", "nothing to cancel")
	}
	if s.plot != waits {
		s.gpu.Vacate()
	}
}

func TestKillsLoseNothingThatWasConfirmedOrDue(t *testing.T) {
	t.Parallel()
	for mode, kills := range map[chat.Mode]int{chat.SlackSocket: size(12, 200), chat.MattermostHTTP: size(6, 200)} {
		t.Run(string(mode), func(t *testing.T) {
			m := &mortal{Site: newSite(t, mode, kills, ""), t: t}
			m.Configure(size(fastPoll, "poll: 1s"), patientLine, "claim: {unused: 2h}")
			m.launch()
			m.Chat.WaitConnected()
			startUp := time.Since(m.lives[0].began)
			m.WaitAnswering(kills)

			var stories []story
			var playing sync.WaitGroup
			t.Cleanup(playing.Wait)
			random := rand.New(rand.NewPCG(7, 7))
			for range kills {
				for p := range plot(plots) {
					s := story{p, m.Person(fmt.Sprint("p", len(stories))), m.GPU(len(stories))}
					stories = append(stories, s)
					pause := time.Duration(random.Int64N(int64(time.Second)))
					playing.Go(func() { time.Sleep(pause); m.play(s) })
				}
				m.awaitMoment(random, startUp)
				m.Bot.Crash()
				m.launch()
			}
			finished := make(chan struct{})
			go func() { playing.Wait(); close(finished) }()
			select {
			case <-finished:
			case <-time.After(2 * time.Minute):
				t.Fatal("some commands were never confirmed")
			}
			m.checkStories(stories)
			m.checkDuplicates(stories)
		})
	}
}

// awaitMoment returns during start-up, at any time after it, or just as a message is being sent.
func (m *mortal) awaitMoment(random *rand.Rand, startUp time.Duration) {
	kind := random.IntN(4)
	if kind == 0 {
		time.Sleep(time.Duration(random.Int64N(int64(startUp))))
		return
	}
	m.Chat.WaitConnected()
	time.Sleep(time.Duration(random.Int64N(int64(1500 * time.Millisecond))))
	posts := m.Chat.Calls(chat.Posting)
	for limit := time.Now().Add(time.Second); kind == 1 && m.Chat.Calls(chat.Posting) == posts && time.Now().Before(limit); {
		time.Sleep(200 * time.Microsecond)
	}
}

func (m *mortal) checkStories(stories []story) {
	for _, s := range stories {
		if s.plot >= getsOffer {
			m.Chat.WaitDM(s.user, offered)
		}
	}
	waitSent(m.Site)
	// What is checked has been through a restart, and an orderly one repeats nothing.
	posts := m.Chat.Calls(chat.Posting)
	if code := m.Bot.Stop(syscall.SIGTERM); code != 0 {
		m.t.Errorf("SIGTERM gave exit code %d", code)
	}
	m.launch()
	m.Chat.WaitConnected()
	m.WaitAnswering(len(m.Hosts))
	waitSent(m.Site)
	if more := m.Chat.Calls(chat.Posting) - posts; more > 0 {
		m.t.Errorf("a restart caused %d messages", more)
	}
	for _, s := range stories {
		switch s.plot {
		case waits:
			m.Expect(s.user, "mine", "You're 1st "+inLine)
		case cancels:
			m.Expect(s.user, "cancel", "nothing to cancel")
		case claims:
			m.Expect(s.user, "mine", s.gpu.String())
		default:
			m.Expect(s.user, "mine", "I'm holding "+s.gpu.String())
		}
		if dms := m.Chat.DMs(s.user); s.plot < getsOffer && len(dms) > 0 {
			m.t.Errorf("%s was due no message, and got: %s", s.user.Name, dms[0].Text)
		}
	}
}

// checkDuplicates allows a message to be repeated only if the bot was killed while sending it.
func (m *mortal) checkDuplicates(stories []story) {
	const sendsAtOnce = 4
	repeated, offers, total := map[int]int{}, 0, 0
	for _, s := range stories {
		dms := m.Chat.DMs(s.user)
		if len(dms) == 0 {
			continue
		}
		offers++
		for _, dm := range dms[:len(dms)-1] {
			n := slices.IndexFunc(m.lives, func(l life) bool { return l.began.After(dm.At) }) - 1
			if n < 0 || strings.Contains(m.lives[n].Log(), "to="+s.user.String()+" reason=offer outcome=delivered") &&
				m.lives[n+1].began.Before(dms[len(dms)-1].At) {
				m.t.Errorf("%s got a message again that was known to have arrived", s.user.Name)
			}
			if repeated[n]++; repeated[n] > sendsAtOnce {
				m.t.Errorf("kill %d repeated more messages than can be in flight", n+1)
			}
			total++
		}
	}
	m.t.Logf("%d kills, %d people, %d offers, %d of them repeated", len(m.lives)-2, len(stories), offers, total)
}
