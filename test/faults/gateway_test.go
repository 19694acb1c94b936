package faults

import (
	"strings"
	"syscall"
	"testing"
	"time"

	"gpubot/test/testbed"
	"gpubot/test/testbed/chat"
)

func TestAFalseAnswerCostsNoMessageAndNoPlaceEvenAcrossARestart(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		mode  chat.Mode
		fault chat.Fault
	}{
		"slack/maintenance":      {chat.SlackSocket, chat.GatewayAnswers[0]},
		"mattermost/maintenance": {chat.MattermostHTTP, chat.GatewayAnswers[0]},
		"mattermost/403":         {chat.MattermostHTTP, chat.NoPermissions},
		"mattermost/401":         {chat.MattermostHTTP, chat.NoSessions},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, c.mode, 1)
			alice := waiter(s, "alice", s.GPU(0))
			s.Chat.Fail(c.fault)
			s.GPU(0).Vacate()
			waitLog(t, s, "a message wasn't delivered, and will be tried again", 1)
			s.Bot.Stop(syscall.SIGTERM)
			s.Bot.Start()
			waitLog(t, s, "not connected; trying again", 2)
			time.Sleep(size(time.Second, time.Minute))

			s.Chat.Heal()
			s.Chat.WaitDM(alice, offered)
			s.Chat.WaitConnected()
			s.Expect(alice, "claim "+s.GPU(0).String(), "is yours")
			if strings.Contains(s.Bot.Log(), "panic") {
				t.Errorf("the log has a panic:\n%s", s.Bot.Log())
			}
		})
	}
}

func TestAPlatformThatIsRefusedAtTheStartJoinsLater(t *testing.T) {
	s := newSite(t, chat.SlackSocket, 1, "")
	late := chat.Start(t, chat.MattermostSocket)
	late.Fail(chat.NoSessions)
	s.Configure(fastPoll, late.Config(""))
	s.Start()
	waitLog(t, s, "Mattermost refused mattermost.token", 1)
	late.Heal()
	late.WaitConnected()
	if answer := late.Direct(late.AddUser(chat.User{Name: "alice"}), "notify "+s.GPU(0).String()); !strings.Contains(answer.Text, inLine) {
		t.Errorf("the answer is %q", answer.Text)
	}
}

func TestATokenThatHasNeverWorkedEndsTheBotWithItsFix(t *testing.T) {
	s := start(t, chat.MattermostSocket, 1)
	s.Bot.Stop(syscall.SIGTERM)
	s.Bot.Configure("hosts: ["+s.Hosts[0]+"]", "ssh: {"+strings.Join(s.SSH, ", ")+"}", "mattermost: {url: "+s.Chat.URL+", token: mistyped}")
	s.Bot.Launch()
	testbed.Eventually(t, "the bot to end", func() bool {
		select {
		case <-s.Bot.Done():
			return true
		default:
			return false
		}
	})
	if code := s.Bot.Cmd.ProcessState.ExitCode(); code != 2 || !strings.Contains(s.Bot.Log(), "create a new access token") {
		t.Errorf("it ended with %d:\n%s", code, s.Bot.Log())
	}
}
