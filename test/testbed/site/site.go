// Package site is the built bot between a simulated lab and a chat stand-in.
package site

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"gpubot/internal/sim"
	"gpubot/test/testbed"
	"gpubot/test/testbed/binary"
	"gpubot/test/testbed/chat"
	"gpubot/test/testbed/simlab"
)

const token = "a-token-for-the-test-bed-0123456789"

// Site is safe for concurrent use, but for Configure and starting the bot.
type Site struct {
	Lab  *simlab.Lab
	Chat *chat.Chat
	Bot  *binary.Bot
	// Hosts and SSH are what Configure writes: at first the hosts with a GPU,
	// and the keys of `ssh` that reach them.
	Hosts, SSH []string

	t testing.TB
}

// New serves the lab and starts the stand-in, without Slack's rate limits. Call Configure, then Start.
func New(t testing.TB, lab *simlab.Lab, mode chat.Mode) *Site {
	t.Helper()
	config, stop, err := lab.Serve(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stop)
	s := &Site{Lab: lab, Chat: chat.Start(t, mode), Bot: binary.NewBot(t), SSH: []string{"config: " + config}, t: t}
	s.Chat.Set(func(p *chat.Policy) { p.Unmetered = true })
	for _, h := range lab.Hosts() {
		if len(h.UUIDs()) > 0 {
			s.Hosts = append(s.Hosts, h.Name())
		}
	}
	return s
}

// Configure writes the config, with some more lines.
func (s *Site) Configure(lines ...string) {
	s.t.Helper()
	s.Bot.Configure(append([]string{
		"hosts: [" + strings.Join(s.Hosts, ", ") + "]", "ssh: {" + strings.Join(s.SSH, ", ") + "}",
		"web: {token: " + token + "}", `quiet_hours: "off"`, s.Chat.Config(s.Bot.URL),
	}, lines...)...)
}

// Start starts the bot, and waits until it is in the chat and has tried every host.
func (s *Site) Start() {
	s.t.Helper()
	s.Bot.Start()
	s.Chat.WaitConnected()
}

// Person adds a chat account.
func (s *Site) Person(name string) chat.User { return s.Chat.AddUser(chat.User{Name: name}) }

// Expect types a command, and ends the test unless the answer holds some text.
func (s *Site) Expect(u chat.User, command, text string) {
	s.t.Helper()
	if answer := s.Chat.Command(u, command).Text; !strings.Contains(answer, text) {
		s.t.Fatalf("%s typed %q, and wanted %q in:\n%s", u.Name, command, text, answer)
	}
}

// GPU is one card of the lab.
type GPU struct {
	Host  *simlab.Host
	Index int
}

// GPU returns the nth card of a lab whose hosts have eight each.
func (s *Site) GPU(n int) GPU { return GPU{s.Lab.Hosts()[n/8], n % 8} }

func (g GPU) String() string { return fmt.Sprintf("%s:%d", g.Host.Name(), g.Index) }

// Vacate ends the processes on the card.
func (g GPU) Vacate() {
	for _, p := range g.Host.Procs() {
		if slices.Contains(p.GPUs, g.Index) {
			g.Host.Kill(p.PID)
		}
	}
}

// Occupy starts a working process on the card, in place of any other.
func (g GPU) Occupy(login string) {
	g.Vacate()
	g.Host.Start(sim.Proc{Login: login, Command: "python train.py", GPUs: []int{g.Index}, MemoryMiB: 30000, Util: 90, CPU: 1})
}

// Status is what the API says.
type Status struct {
	Hosts []struct {
		Name, Error string
		GPUs        []struct{ ID, State string }
	}
}

// Status asks the API. It has no hosts if nothing answers.
func (s *Site) Status() (status Status) {
	if code, body := s.Bot.Get("/api/v1/status", token); code == http.StatusOK {
		if err := json.Unmarshal([]byte(body), &status); err != nil {
			s.t.Error(err)
		}
	}
	return status
}

// State is a card's state, or empty if it isn't listed.
func (st Status) State(g GPU) string {
	id := g.String()
	for _, h := range st.Hosts {
		for _, listed := range h.GPUs {
			if listed.ID == id {
				return listed.State
			}
		}
	}
	return ""
}

// Answering counts the hosts with no error.
func (st Status) Answering() (n int) {
	for _, h := range st.Hosts {
		if h.Error == "" {
			n++
		}
	}
	return n
}

// WaitState waits until the bot gives a card a state.
func (s *Site) WaitState(g GPU, state string) {
	s.t.Helper()
	s.Wait(fmt.Sprintf("%s to be %s", g, state), func() bool { return s.Status().State(g) == state })
}

// WaitAnswering waits until the bot can see just so many hosts.
func (s *Site) WaitAnswering(n int) {
	s.t.Helper()
	s.Wait(fmt.Sprintf("%d hosts to answer", n), func() bool {
		status := s.Status()
		return len(status.Hosts) > 0 && status.Answering() == n
	})
}

// Wait is testbed.Eventually for a condition that costs the bot some work to answer.
func (s *Site) Wait(what string, done func() bool) {
	s.t.Helper()
	testbed.Eventually(s.t, what, func() bool {
		met := done()
		if !met {
			time.Sleep(150 * time.Millisecond)
		}
		return met
	})
}

// Metrics scrapes the bot, and sums each metric's series.
func (s *Site) Metrics() map[string]float64 {
	_, body := s.Bot.Get("/metrics", token)
	sums := map[string]float64{}
	for line := range strings.Lines(body) {
		value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' ')+1:]), 64)
		if end := strings.IndexAny(line, "{ "); err == nil && end > 0 {
			sums[line[:end]] += value
		}
	}
	return sums
}
