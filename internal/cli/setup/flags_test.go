package setup_test

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"gpubot/test/testbed"
	"gpubot/test/testbed/binary"
	"gpubot/test/testbed/chat"
)

func TestFlagsLeadToAWorkingBotInEveryMode(t *testing.T) {
	for _, mode := range chat.Modes {
		t.Run(string(mode), func(t *testing.T) {
			a, host := withGPUs(t)
			c := chat.Start(t, mode)
			alice := c.AddUser(chat.User{Name: "alice"})
			args := []string{"-H", "rarity", "--trust", fingerprint(host.Server), "--admin", "alice@example.org", "--email-domain", "example.org"}
			if mode.Inbound() {
				args = append(args, "--public-url", "http://"+a.listen)
			}
			if mode.Platform() == "slack" {
				file := filepath.Join(t.TempDir(), "token")
				a.must(os.WriteFile(file, []byte(c.BotToken+"\n"), 0o600))
				a.env = []string{"SLACK_BOT_TOKEN_FILE=" + file, "SLACK_APP_TOKEN=" + c.AppToken, "SLACK_SIGNING_SECRET=" + c.SigningSecret}
				args = append(args, "--slack-api-url", c.URL)
			} else {
				c.Uninstall()
				a.env, args = []string{"MATTERMOST_ADMIN_TOKEN=" + c.AdminToken}, append(args, "--mattermost-url", c.URL)
			}
			out := a.init(0, args...)
			a.lacks(out, c.Secrets()...)
			if mode == chat.MattermostSocket {
				a.has(out, "in a direct message", "`free`")
			}
			if c.AdminToken != "" {
				a.lacks(a.files(), c.AdminToken)
			}
			a.config("gpubot.yaml")
			a.env = nil
			a.goesLive(c, alice)
		})
	}
}

func TestAMattermostBotMadeByHandNeedsNoAdminToken(t *testing.T) {
	c, a := chat.Start(t, chat.MattermostHTTP), newAdmin(t, nil)
	a.env = []string{"MATTERMOST_TOKEN=" + c.BotToken, "MATTERMOST_COMMAND_TOKEN=" + c.CommandToken + ", second"}
	a.has(a.init(0, "-H", "localhost", "--mattermost-url", c.URL, "--public-url", "http://"+a.listen), "ok    chat", "ok    callback")
	if tokens := a.config("gpubot.yaml").Mattermost.CommandToken; len(tokens) != 2 || string(tokens[0]) != c.CommandToken {
		t.Error(a.read("gpubot.yaml"))
	}
}

func TestWithoutTokensTheManifestIsPrintedAndTheConfigHasAPlaceForThem(t *testing.T) {
	c, a := chat.Start(t, chat.SlackHTTP), newAdmin(t, nil)
	out := a.init(0, "-H", "localhost", "--slack-api-url", c.URL, "--public-url", "http://"+a.listen)
	a.has(out, "url: http://"+a.listen+"/slack/commands", "Put the tokens in")
	filled := strings.NewReplacer("# slack:", "slack:", "#   ", "  ", "xoxb-...", c.BotToken, `"..."`, c.SigningSecret).Replace(a.read("gpubot.yaml"))
	a.must(os.WriteFile(a.path("gpubot.yaml"), []byte(filled), 0o600))
	a.has(binary.Finish(t, a.command("doctor")).Out, "ok    chat", "No check failed")
}

func TestYesTrustsNoKey(t *testing.T) {
	a, host := withGPUs(t)
	a.has(a.init(1, "--yes", "-H", "rarity", "--trust", "SHA256:another"), "give --trust "+fingerprint(host.Server), "FAIL  hosts")
	a.lacks(a.files(), ".ssh/known_hosts\n")
	a.init(0, "--force", "-H", "rarity", "--trust-new-keys")

	known := a.read(".ssh/known_hosts")
	host.ChangeHostKey()
	host.Restart()
	a.has(a.init(1, "--force", "-H", "rarity", "--trust-new-keys", "--trust", fingerprint(host.Server)), "intercepting")
	if a.read(".ssh/known_hosts") != known {
		t.Error("a changed key was trusted")
	}
}

func TestARefusedRunChangesNothing(t *testing.T) {
	c, a := chat.Start(t, chat.MattermostHTTP), newAdmin(t, nil)
	a.must(os.WriteFile(a.path("gpubot.yaml"), []byte("mine"), 0o600))
	before := a.files()
	token, mattermost := "MATTERMOST_ADMIN_TOKEN="+c.AdminToken, "--force -H localhost --mattermost-url "+c.URL
	for _, tc := range []struct {
		code            int
		env, args, want string
	}{
		{2, "", "-H localhost", "exists. Give --force"},
		{2, "", "--force", "name the hosts with -H"},
		{2, "", "--force -H a,a", "listed twice"},
		{2, "", "--force -H localhost --chat teams", "slack, mattermost or none"},
		{2, "", "--force -H localhost --chat mattermost", "--mattermost-url"},
		{2, "", "--force -H localhost --ssh-key missing", "missing"},
		{2, "", "--force -H localhost --json", "doctor --json"},
		{2, "", "-H localhost --config .ssh", "is not a file"},
		{2, "", mattermost, "set MATTERMOST_ADMIN_TOKEN"},
		{2, token, mattermost + " --public-url nonsense", "public_url"},
		{2, token, mattermost + " --config gpubot.yaml/below", "can't write"},
		{2, "MATTERMOST_ADMIN_TOKEN_FILE=" + c.AdminToken, mattermost, "MATTERMOST_ADMIN_TOKEN_FILE names"},
		{1, "MATTERMOST_ADMIN_TOKEN=wrong", mattermost, "admin token was refused"},
		{1, token, mattermost + " --teams labs", "the teams are lab"},
	} {
		a.env = strings.Fields(tc.env)
		out := a.init(tc.code, strings.Fields(tc.args)...)
		a.has(out, tc.want)
		a.lacks(out, c.AdminToken, ".gpubot-init")
		if after := a.files(); after != before {
			t.Fatalf("%s left:\n%s", tc.args, after)
		}
	}
}

func TestAFailedRunCanBeRepeatedAndEveryOldConfigIsKept(t *testing.T) {
	c, a := chat.Start(t, chat.MattermostHTTP), newAdmin(t, nil)
	c.Uninstall()
	a.env = []string{"MATTERMOST_ADMIN_TOKEN=" + c.AdminToken}
	args := []string{"--force", "-H", "localhost", "--mattermost-url", c.URL, "--public-url"}
	c.Fail(chat.Fault{After: 6, Status: http.StatusBadGateway})
	a.has(a.init(1, append(args, "http://"+a.listen)...), "no config was written", "502")
	c.Heal()
	a.init(0, append(args, "http://"+a.listen)...)
	first := a.read("gpubot.yaml")

	a.listen = binary.FreeAddress(t)
	a.has(a.init(1, append(args, "http://"+a.listen)...), "--take-command")
	a.init(0, append(args, "http://"+a.listen, "--take-command")...)
	second := a.read("gpubot.yaml")
	a.init(0, "--force", "-H", "localhost")
	if a.read("gpubot.yaml.bak") != first || a.read("gpubot.yaml.bak2") != second {
		t.Errorf("the home has:\n%s", a.files())
	}
}

func TestUserWritesAUnitThatSystemdAccepts(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
	const unit = ".config/systemd/user/gpubot.service"
	a := newAdmin(t, nil)
	a.has(a.init(0, "--user", "-H", "localhost"), "systemctl --user enable --now gpubot", "loginctl enable-linger")
	a.has(a.read(unit), `ExecStart="`+binary.Path(t)+`" serve --config "`+a.config(".config/gpubot/gpubot.yaml").Path+`"`)

	before, odd := a.files(), a.path(`50% "of" $HOME.yaml`)
	a.has(a.init(2, "--user", "-H", "localhost", "--config", odd), "gpubot.service exists")
	if a.files() != before {
		t.Fatal("a refused run wrote something")
	}
	a.init(0, "--user", "-H", "localhost", "--config", odd, "--force")
	a.has(a.read(unit), `50%% \"of\" $$HOME.yaml"`)

	// Given no answers, it adds a unit to the config that is there.
	a.must(os.Remove(a.path(unit)))
	a.lacks(binary.Finish(t, a.command("init", "--user", "--config", odd)).String(), "Wrote "+odd, "exit code 2")

	verify := exec.Command(testbed.Program(t, "systemd-analyze"), "--user", "verify", a.path(unit))
	verify.Env = []string{"HOME=" + a.home, "XDG_RUNTIME_DIR=" + t.TempDir()}
	if r := binary.Finish(t, verify); r.Code != 0 || strings.Contains(r.Err, "gpubot.service") {
		t.Error(r)
	}
}
