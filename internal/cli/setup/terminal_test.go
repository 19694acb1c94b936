package setup_test

import (
	"os"
	"strings"
	"testing"

	"gpubot/test/testbed/chat"
	"gpubot/test/testbed/cluster"
	"gpubot/test/testbed/gpuhost"
	"gpubot/test/testbed/sshd"
)

func TestQuestionsLeadToAWorkingBotOnSlack(t *testing.T) {
	a, host := withGPUs(t)
	c := chat.Start(t, chat.SlackSocket)
	alice := c.AddUser(chat.User{Name: "alice"})
	c.Set(chat.FirstManifest)
	s := a.sitDown("--slack-api-url", c.URL)
	s.sees("1 rarity")
	s.answer("GPU hosts", "a;b")
	s.sees("isn't safe")
	s.answer("GPU hosts", "1")
	s.sees(fingerprint(host.Server))
	s.answer("Trust the key of rarity?", "y")
	s.sees("rarity: 2 GPUs", "socket_mode_enabled: true")
	s.whisper("App-level token", c.AppToken)
	s.whisper("Bot User OAuth Token, xoxb", "xoxb-mistyped")
	s.sees("Slack refused slack.bot_token")
	s.answer("Try again?", "")
	s.whisper("App-level token", "")
	s.whisper("Bot User OAuth Token, xoxb", c.BotToken)
	s.sees("Note: reinstalling the app would let people mention")
	s.answer("the bot's admin", "alicia@example.org")
	s.answer("Try again?", "")
	s.answer("the bot's admin", "alice@example.org")
	s.answer("That domain [example.org]", "")
	s.sees("gpubot serve\r\n", "dry_run: false", "To tell the lab", "`/gpus free`", "gpubot doctor", "No check failed; 1 warning.")
	s.ends(0)
	a.lacks(s.screen.Log(), c.Secrets()...)
	a.lacks(a.files(), ".draft", ".gpubot-init")
	a.config("gpubot.yaml")
	a.goesLive(c, alice)
}

func TestQuestionsLeadToAWorkingBotOnMattermost(t *testing.T) {
	a, _ := withGPUs(t)
	c := chat.Start(t, chat.MattermostHTTP)
	alice := c.AddUser(chat.User{Name: "alice"})
	c.Uninstall()
	c.AddTeam("speech")
	s := a.sitDown()
	s.answer("GPU hosts", "all")
	s.answer("Trust the key", "yes")
	s.answer("Where does the lab chat?", "M")
	s.answer("Mattermost's address, like", "chat")
	s.answer("Mattermost's address, like", c.URL)
	s.answer("The bot's address", "http://"+a.listen)
	s.whisper("Admin token", c.AdminToken)
	s.answer("The teams", "")
	s.sees("several teams", "lab, speech")
	s.answer("Try again?", "")
	s.answer("Mattermost's address, like", "")
	s.answer("The bot's address", "")
	s.whisper("Admin token", "")
	s.answer("The teams", "lab")
	s.sees("@gpubot and /gpus are ready in lab")

	// The bot's new token must outlive an interruption, and the admin's must not.
	s.sees("the bot's admin")
	s.press("\x03")
	s.ends(130)
	a.lacks(a.files()+s.screen.Log(), c.AdminToken)
	s = a.sitDown()
	s.answer("Carry on", "")
	s.answer("the bot's admin", "alice")
	s.answer("That domain", "none")
	s.sees("/gpus iam YOUR-LOGIN", "ok    callback", "No check failed")
	s.ends(0)
	a.goesLive(c, alice)
}

func TestAnInterruptionKeepsTheOldConfigTheAnswersAndTheEcho(t *testing.T) {
	c, a := chat.Start(t, chat.SlackSocket), newAdmin(t, nil)
	old := "hosts: [localhost]\nstate: elsewhere.db\nlisten: " + a.listen + "\n"
	a.must(os.WriteFile(a.path("gpubot.yaml"), []byte(old), 0o600))

	s := a.sitDown()
	s.answer("exists. Replace it", "")
	s.sees("No check failed")
	s.ends(0)

	s = a.sitDown("--slack-api-url", c.URL)
	s.answer("exists. Replace it", "y")
	s.answer("GPU hosts [localhost]", "")
	s.whisper("App-level token", c.AppToken)
	s.awaitSecret("Bot User OAuth Token, xoxb")
	s.press("\x03")
	s.sees("Run gpubot init again")
	s.ends(130)
	if !s.echoes() || a.read("gpubot.yaml") != old {
		t.Fatalf("the echo is %v, and the config:\n%s", s.echoes(), a.read("gpubot.yaml"))
	}

	s = a.sitDown()
	s.answer("exists. Replace it", "y")
	s.answer("Carry on", "")
	s.whisper("Bot User OAuth Token, xoxb", c.BotToken)
	s.answer("the bot's admin", "")
	s.answer("That domain", "")
	s.ends(0)
	if cfg := a.config("gpubot.yaml"); string(cfg.Slack.AppToken) != c.AppToken || cfg.State != a.path("elsewhere.db") || a.read("gpubot.yaml.bak") != old {
		t.Errorf("the home has:\n%s", a.files())
	}
}

func TestHostKeysAreTrustedOnlyWhenConfirmedAJumpHostsFirst(t *testing.T) {
	gate, inner, other := sshd.Start(t, sshd.Options{}), gpuhost.Start(t, "inner", gpuhost.T4), sshd.Start(t, sshd.Options{})
	a := newAdmin(t, map[string]*sshd.Server{"gate": gate, "inner": inner.Server, "other": other}, "Host inner", "  ProxyJump gate")
	s := a.sitDown("--chat", "none")
	s.answer("GPU hosts", "2-3")
	s.sees(fingerprint(gate), fingerprint(other))
	s.answer("Trust them?", "")
	s.sees("Try again?")
	if known := a.read(".ssh/known_hosts"); known != "" {
		t.Fatalf("Enter trusted %s", known)
	}
	s.press("\n")
	s.answer("GPU hosts [inner, other]", "")
	s.answer("Trust them?", "each")
	s.answer("Trust the key of gate?", "y")
	s.answer("Trust the key of other?", "n")
	s.sees(fingerprint(inner.Server))
	s.answer("Trust the key of inner?", "y")
	s.sees("inner: 1 GPU", "FAIL  hosts     other")
	s.answer("Try again?", "n")
	s.ends(1)
	if known := a.read(".ssh/known_hosts"); strings.Count(known, "\n") != 2 || len(a.config("gpubot.yaml").Hosts) != 2 {
		t.Errorf("the home has:\n%s", a.files())
	}
}

func TestAnAccountWithNoKeyGetsOne(t *testing.T) {
	a, host := withGPUs(t)
	a.must(os.RemoveAll(a.path(".ssh")))
	s := a.sitDown("-H", host.Address(), "--trust", fingerprint(host.Server), "--chat", "none", "-F", os.DevNull, "--ssh-user", sshd.User)
	s.answer("has no SSH key", "")
	s.sees("authorized_keys", "Press Enter")
	public := strings.TrimSpace(a.read(".ssh/id_ed25519.pub"))
	a.has(s.screen.Log(), public)
	host.Authorize(public)
	s.press("\n")
	s.sees("2 GPUs", "No check failed")
	s.ends(0)
}

func TestAClusterNeedsNoHosts(t *testing.T) {
	for kind, start := range map[string]func(testing.TB) *cluster.Cluster{
		"slurm": func(t testing.TB) *cluster.Cluster { return cluster.Slurm(t) }, "gridengine": cluster.GridEngine,
	} {
		t.Run(kind, func(t *testing.T) {
			a := newAdmin(t, map[string]*sshd.Server{"hawk.example.org": start(t).Login})
			s := a.sitDown("--trust-new-keys", "--chat", "none")
			s.answer("GPU hosts", kind)
			s.answer("runs "+kind+"'s commands", "hawk.example.org")
			s.sees("ok    hosts     "+kind+" hawk: ", " GPUs on ", "No check failed")
			s.ends(0)
			a.lacks(a.read("gpubot.yaml"), "hosts:")
		})
	}
}
