package faults

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"gpubot/test/testbed"
	"gpubot/test/testbed/binary"
	"gpubot/test/testbed/chat"
	"gpubot/test/testbed/simlab"
	"gpubot/test/testbed/site"
)

func TestMain(m *testing.M) { binary.Main(m) }

// size chooses between the short suite's value and the full one's.
func size[T any](short, full T) T {
	if os.Getenv("GPUBOT_FULL") != "" {
		return full
	}
	return short
}

const (
	fastPoll = "poll: 500ms"
	// patientLine lets no offer lapse, or move on for want of delivery.
	patientLine = "notify: {settle: 200ms, hold: 2h, undelivered: 2h}"

	inLine  = "in line for"
	offered = "I'm holding it for you"
)

// newSite is a campus with every GPU in use, for a test that runs beside others.
func newSite(t *testing.T, mode chat.Mode, hosts int, bastion string) *site.Site {
	t.Helper()
	t.Parallel()
	s := site.New(t, simlab.Campus(time.Now, hosts, bastion), mode)
	for n := 79; n < hosts*8; n += 80 {
		s.GPU(n).Occupy("user000")
	}
	if os.Getenv("GPUBOT_RACE") != "" {
		s.Bot.Binary = binary.RacePath(t)
	}
	return s
}

func start(t *testing.T, mode chat.Mode, hosts int) *site.Site {
	t.Helper()
	s := newSite(t, mode, hosts, "")
	s.Configure(fastPoll, patientLine)
	s.Start()
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// waiter puts a new person in line for a GPU.
func waiter(s *site.Site, name string, g site.GPU) chat.User {
	u := s.Person(name)
	s.Expect(u, "notify "+g.String(), inLine)
	return u
}

// dmsWith returns those of a person's DMs that now hold some text.
func dmsWith(s *site.Site, u chat.User, text string) (found []chat.Message) {
	for _, m := range s.Chat.DMs(u) {
		if strings.Contains(m.Text, text) {
			found = append(found, m)
		}
	}
	return found
}

func waitLog(t *testing.T, s *site.Site, text string, times int) {
	t.Helper()
	testbed.Eventually(t, fmt.Sprintf("%q in the log", text), func() bool { return strings.Count(s.Bot.Log(), text) >= times })
}

func waitSent(s *site.Site) {
	s.Wait("the outbox to empty", func() bool {
		n, ok := s.Metrics()["gpubot_outbox_messages"]
		return ok && n == 0
	})
}

// crowd keeps putting new people in line, and has each ask what is free.
type crowd struct {
	stop func()

	mu        sync.Mutex
	confirmed int
}

// startCrowd starts a crowd that waits for a GPU, and must have every command answered.
func startCrowd(t *testing.T, s *site.Site, g site.GPU) *crowd {
	quit, done := make(chan struct{}), make(chan struct{})
	c := &crowd{stop: sync.OnceFunc(func() { close(quit); <-done })}
	t.Cleanup(c.stop)
	go func() {
		defer close(done)
		for i := 0; ; i++ {
			u := s.Person(fmt.Sprint("crowd", i))
			for _, step := range [][2]string{{"free", "free"}, {"notify " + g.String(), inLine}} {
				if m, err := s.Chat.Server.Command(u, step[0]); err != nil || !strings.Contains(m.Text, step[1]) {
					t.Errorf("%q got %q, %v", step[0], m.Text, err)
					return
				}
			}
			c.mu.Lock()
			c.confirmed++
			c.mu.Unlock()
			select {
			case <-quit:
				return
			case <-time.After(50 * time.Millisecond):
			}
		}
	}()
	return c
}

func (c *crowd) size() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.confirmed
}

// grown waits for one more person to join, and returns how many have.
func (c *crowd) grown(t *testing.T) int {
	t.Helper()
	before := c.size()
	testbed.Eventually(t, "someone to join the line", func() bool { return c.size() > before })
	return c.size()
}

func wantRequests(t *testing.T, s *site.Site, want int) {
	t.Helper()
	if got := int(s.Metrics()["gpubot_line_requests"]); got != want {
		t.Errorf("%d requests are in line, and %d were confirmed", got, want)
	}
}
