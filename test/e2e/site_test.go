package e2e

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"gpubot/test/testbed"
	"gpubot/test/testbed/binary"
	"gpubot/test/testbed/chat"
)

func TestMain(m *testing.M) { binary.Main(m) }

// brisk makes the bot act within seconds, at any hour.
const brisk = `
poll: 500ms
notify: {settle: 1s}
quiet_hours: "off"
dry_run: false
people: {email_domain: example.org}
`

// example reads a config in configs, with pairs of old and new text replaced.
func example(t *testing.T, name string, pairs ...string) string {
	text, err := os.ReadFile("../../configs/" + name + ".yaml")
	if err != nil {
		t.Fatal(err)
	}
	return strings.NewReplacer(pairs...).Replace(string(text))
}

var section = regexp.MustCompile(`(?m)^([a-z_]+):.*(?:\n[ #].*)*`)

// merge joins configs. A later top-level key replaces an earlier one, and with no value removes it.
func merge(configs ...string) string {
	sections := map[string]string{}
	for _, found := range section.FindAllStringSubmatch(strings.Join(configs, "\n"), -1) {
		if sections[found[1]] = found[0]; found[0] == found[1]+":" {
			delete(sections, found[1])
		}
	}
	var lines []string
	for _, text := range sections {
		lines = append(lines, text)
	}
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// site is `gpubot serve` and a chat workspace with three members.
type site struct {
	*chat.Chat
	t                 *testing.T
	bot               *binary.Bot
	alice, bob, carol chat.User
}

func newSite(t *testing.T, mode chat.Mode) *site {
	s := &site{t: t, Chat: chat.Start(t, mode), bot: binary.NewBot(t)}
	s.alice, s.bob, s.carol = s.AddUser(chat.User{Name: "alice"}), s.AddUser(chat.User{Name: "bob"}), s.AddUser(chat.User{Name: "carol"})
	return s
}

// config is a base, such as an example, made brisk, put on this workspace, and then changed.
func (s *site) config(base string, changes ...string) string {
	return merge(append([]string{base, brisk, "slack:\nemail:", s.Config(s.bot.URL)}, changes...)...)
}

func (s *site) serve(base string, changes ...string) {
	s.bot.Configure(s.config(base, changes...))
	s.bot.Start()
	s.WaitConnected()
	s.t.Cleanup(func() {
		for _, secret := range s.Secrets() {
			if strings.Contains(s.bot.Log(), secret) {
				s.t.Error("the log holds a secret")
			}
		}
	})
}

func (s *site) restart(signal syscall.Signal) {
	s.t.Helper()
	if code := s.bot.Stop(signal); signal == syscall.SIGTERM && code != 0 {
		s.t.Errorf("SIGTERM ended the bot with exit code %d", code)
	}
	s.bot.Start()
	s.WaitConnected()
}

// expect types a command, and fails unless the reply holds each part.
func (s *site) expect(u chat.User, command string, parts ...string) chat.Message {
	s.t.Helper()
	return holds(s.t, s.Command(u, command), parts...)
}

// await types a command that changes nothing until its reply holds a part.
func (s *site) await(u chat.User, command, part string) (m chat.Message) {
	s.t.Helper()
	s.Set(func(p *chat.Policy) { p.Unmetered = true })
	defer func() {
		if !strings.Contains(m.Text, part) {
			s.t.Log("the last reply was:", m.Text)
		}
	}()
	patiently(s.t, command+" to say "+part, func() bool {
		m = s.Command(u, command)
		return strings.Contains(m.Text, part)
	})
	return m
}

// patiently is Eventually at a pace that the bot doesn't take for a flood.
func patiently(t *testing.T, what string, done func() bool) {
	t.Helper()
	calls := 0
	testbed.Eventually(t, what, func() bool { calls++; return calls%25 == 1 && done() })
}

func holds(t *testing.T, m chat.Message, parts ...string) chat.Message {
	t.Helper()
	text := strings.Join(strings.Fields(m.Text), " ")
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is missing from:\n%s", part, m.Text)
		}
	}
	return m
}

func eachMode(t *testing.T, test func(*testing.T, *site)) {
	for _, mode := range chat.Modes {
		t.Run(string(mode), func(t *testing.T) {
			t.Parallel()
			test(t, newSite(t, mode))
		})
	}
}
