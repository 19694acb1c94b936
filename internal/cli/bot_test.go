package cli_test

import (
	"encoding/csv"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"gpubot/internal/sim"
	"gpubot/test/testbed"
	"gpubot/test/testbed/binary"
	"gpubot/test/testbed/chat"
)

func TestServerAnswersWithItsClaims(t *testing.T) {
	t.Parallel()
	l, c := startLab(t), chat.Start(t, chat.SlackSocket)
	bob := c.AddUser(chat.User{Name: "bob"})
	bot := l.serve("thunderlane", c.Config(""))
	c.WaitConnected()
	c.Command(bob, "claim thunderlane:0")
	ask := func(token string, args ...string) binary.Result {
		return binary.Finish(t, with(gpubot(t, append(args, "--server", bot.URL)...), "GPUBOT_TOKEN="+token))
	}
	equal(t, states(t, ask(readToken, "status", "--json").Out), "thunderlane:0 held, thunderlane:1 free, thunderlane:2 busy")
	expect(t, ask(readToken, "status", "thunderlane"), 0, "bob", "alice: python train.py", "Driver 450.51.06")
	expect(t, ask(readToken, "free"), 0, "CUDA_VISIBLE_DEVICES=1")
	expect(t, ask(readToken, "free", "2"), 1)
	expect(t, ask(readToken, "wait", "2", "--timeout", "0"), 1)
	for _, verb := range []string{"free", "status", "status -w", "wait"} {
		expect(t, ask("", strings.Fields(verb)...), 2, "/gpus token")
		expect(t, ask("wrong", strings.Fields(verb)...), 2, "token")
	}

	wait := binary.Start(t, with(gpubot(t, "wait", "2", "--poll", "500ms", "--server", bot.URL), "GPUBOT_TOKEN="+readToken))
	watch := binary.Start(t, with(gpubot(t, "status", "-w", "--poll", "500ms", "--server", bot.URL), "GPUBOT_TOKEN="+readToken))
	says(t, wait, "Waiting for 2 GPUs")
	says(t, watch, "1 held")
	bot.Crash()
	says(t, wait, "Still waiting, but can't reach the bot")
	says(t, watch, "can't reach the bot")
	for _, verb := range []string{"free", "status", "status -w", "wait"} {
		expect(t, ask(readToken, strings.Fields(verb)...), 3, "gpubot serve")
	}
	bot.Start()
	c.WaitConnected()
	c.Command(bob, "release")
	ends(t, wait, 0, "CUDA_VISIBLE_DEVICES=0,1")
	says(t, watch, "2 free")
}

// site is a box that a bot knows as rarity. Bob has a token.
type site struct {
	*box
	chat       *chat.Chat
	bot        *binary.Bot
	alice, bob chat.User
	token      string
}

func startSite(t *testing.T, cards int) *site {
	s := &site{box: newBox(t, cards), chat: chat.Start(t, chat.SlackSocket), bot: binary.NewBot(t)}
	s.alice, s.bob = s.chat.AddUser(chat.User{Name: "alice"}), s.chat.AddUser(chat.User{Name: "bob"})
	s.bot.Configure(s.chat.Config(""), `hosts: [{name: rarity, address: localhost, toolkits: {"7": "echo from the bot"}}]`, "poll: 500ms",
		"notify: {settle: 500ms}", `quiet_hours: "off"`, "web: {token: "+readToken+"}")
	s.bot.Process = binary.Start(t, s.on(gpubot(t, "serve", "--config", s.bot.Config)))
	s.chat.WaitConnected()
	s.shows(`"state":"free"`)
	s.chat.Command(s.bob, "token")
	dm := s.chat.WaitDM(s.bob, "Here is your token")
	s.token = regexp.MustCompile(`GPUBOT_TOKEN=(\S+)`).FindStringSubmatch(dm.Text + strings.Join(dm.Fixed, "\n"))[1]
	return s
}

func (s *site) shows(text string) {
	testbed.Eventually(s.t, "the bot to show "+text, func() bool {
		_, body := s.bot.Get("/api/v1/status", readToken)
		return strings.Contains(body, text)
	})
}

func (s *site) join(options, script string) *binary.Process {
	return binary.Start(s.t, with(s.command(options+" --server "+s.bot.URL, script), "GPUBOT_TOKEN="+s.token))
}

func TestRunWaitsBehindAnEarlierNotifyThenStartsUnattended(t *testing.T) {
	t.Parallel()
	s := startSite(t, 1)
	stop := s.occupy(0)
	s.shows(`"state":"busy"`)
	s.chat.Command(s.alice, "notify rarity")
	script := writeFile(t, s.dir, "train.sh", showDevices, untilFile("go"), "exit 7")
	p := binary.Start(t, with(s.on(gpubot(t, "run", "rarity", "--server", s.bot.URL, "--", "sh", script, "hunter2")), "GPUBOT_TOKEN="+s.token))
	says(t, p, "number 2 in the bot's line")

	stop()
	offer := s.chat.WaitDM(s.alice, "rarity:0")
	expect(t, binary.Finish(t, with(gpubot(t, "free", "--server", s.bot.URL), "GPUBOT_TOKEN="+s.token)), 1)
	time.Sleep(2 * time.Second) // it asks every second
	lacks(t, p.Log(), "got")
	s.chat.Press(s.alice, offer, "Pass")
	says(t, p, "got 0.")
	has(t, s.chat.WaitDM(s.bob, "has started on rarity:0").Text, "sh train.sh")
	expect(t, s.run("--timeout 0", showDevices), 1) // a run with no bot sees the lock

	writeFile(t, s.dir, "go")
	ends(t, p, 7)
	lacks(t, p.Log(), "can't see claims")
	lacks(t, s.chat.WaitDM(s.bob, "exit status 7").Text, "hunter2")
}

func TestRunTurnsDownAGPUThatIsLockedHere(t *testing.T) {
	t.Parallel()
	s := startSite(t, 2)
	s.hideLocksFromTheProbe()
	holder, release := s.hold("")
	says(t, holder, "got 0.")
	ends(t, s.join("", showDevices), 0, "got 1.")
	both := s.join("2", showDevices)
	says(t, both, "something here has just taken")
	release()
	ends(t, both, 0, "got 0,1.")
}

func TestRunLeavesTheBotsLineWhenItGivesUp(t *testing.T) {
	t.Parallel()
	s := startSite(t, 1)
	s.occupy(0)
	s.shows(`"state":"busy"`)
	ends(t, s.join("--timeout 1s", "true"), 1, "timed out after 1s")
	p := s.join("", "true")
	says(t, p, "number 1")
	p.Signal(syscall.SIGTERM)
	ends(t, p, 143)
	has(t, s.chat.Command(s.alice, "notify rarity").Text, "1st")

	ends(t, s.join("2", "true"), 2, "can never")
	ends(t, s.join("cuda7", "true"), 2, "Set it up in your shell")
	p = s.join("", "true")
	says(t, p, "number 2")
	s.chat.Command(s.bob, "cancel")
	ends(t, p, 2, "cancelled in chat")
	s.token = readToken
	ends(t, s.join("", "true"), 2, "/gpus token")
	s.bot.Crash()
	ends(t, s.join("", "true"), 3, "can't reach the bot")
}

func TestChatAnswersPipedLines(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	talk := func(args ...string) string {
		cmd := l.command("thunderlane", append(args, "chat")...)
		cmd.Stdin = strings.NewReader("bob: /gpus claim thunderlane:0\n\nalice: /gpus mine\n/gpus free\n")
		out := expect(t, binary.Finish(t, cmd), 0).Out
		equal(t, exists(filepath.Join(cmd.Dir, "gpubot.db")), false)
		return out
	}
	text := talk()
	has(t, text, "python train.py", "CUDA_VISIBLE_DEVICES=1")
	lacks(t, text, "\x1b")

	var to []string
	for line := range strings.Lines(talk("--json")) {
		var m struct {
			To, Kind, Text string
			Buttons        []string
		}
		must(t, json.Unmarshal([]byte(line), &m))
		if to = append(to, m.Kind+" "+m.To); m.Text == "" || m.Buttons == nil {
			t.Errorf("incomplete: %s", line)
		}
	}
	equal(t, strings.Join(to, ", "), "reply bob, reply alice, reply tester")
}

func TestUsageAndBackupWorkWhileTheBotServes(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	l.Host("rarity").Start(sim.Proc{Login: "bob", Command: "python", GPUs: []int{0}, MemoryMiB: 500})
	bot := l.serve("thunderlane, rarity")
	l.polled("rarity", 4)
	equal(t, bot.Stop(syscall.SIGTERM), 0) // which writes the history out
	bot.Start()

	names := func(config string) (names []string) {
		rows, err := csv.NewReader(strings.NewReader(expect(t, binary.Run(t, "usage", "--csv", "--config", config), 0).Out)).ReadAll()
		must(t, err)
		equal(t, strings.Join(rows[0][:2], ","), "kind,name")
		for _, row := range rows[1:] {
			names = append(names, row[1])
		}
		return names
	}
	dir := t.TempDir()
	copied := filepath.Join(dir, "copy.db")
	expect(t, binary.Run(t, "backup", copied, "--config", bot.Config), 0, "Copied")
	expect(t, binary.Run(t, "backup", copied, "--config", bot.Config), 2, "exists")
	info, err := os.Stat(copied)
	must(t, err)
	equal(t, info.Mode().Perm(), 0o600)
	for _, config := range []string{bot.Config, writeFile(t, dir, "copy.yaml", "state: copy.db")} {
		for _, name := range []string{"thunderlane", "rarity", "alice", "bob"} {
			if got := names(config); !slices.Contains(got, name) {
				t.Errorf("%s: %s is missing from %q", config, name, got)
			}
		}
	}
	expect(t, binary.Run(t, "usage", "--config", bot.Config), 0, "thunderlane")
	equal(t, json.Valid([]byte(binary.Run(t, "usage", "--json", "--config", bot.Config).Out)), true)
	expect(t, binary.Run(t, "usage", "whenever", "--config", bot.Config), 2, "whenever")
	expect(t, binary.Run(t, "serve", "--config", bot.Config), 2)
}
