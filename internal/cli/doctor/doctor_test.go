package doctor_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"gpubot/internal/cli/doctor"
	"gpubot/internal/sim"
	"gpubot/test/testbed"
	"gpubot/test/testbed/binary"
	"gpubot/test/testbed/chat"
	"gpubot/test/testbed/gpuhost"
	"gpubot/test/testbed/simlab"
	"gpubot/test/testbed/smtp"
	"gpubot/test/testbed/sshd"
)

func TestMain(m *testing.M) { binary.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// visit is one run of `gpubot doctor --json`.
type visit struct {
	binary.Result
	t      *testing.T
	checks []doctor.Finding
}

func examine(t *testing.T, b *binary.Bot, code int, args ...string) visit {
	t.Helper()
	v := visit{Result: binary.Run(t, append([]string{"doctor", "--json", "--config", b.Config}, args...)...), t: t}
	var report struct {
		OK     bool
		Checks []doctor.Finding
	}
	if err := json.Unmarshal([]byte(v.Out), &report); err != nil || v.Code != code || report.OK != (code == 0) {
		t.Fatalf("want exit code %d and JSON to match, got %v", code, v.Result)
	}
	v.checks = report.Checks
	return v
}

// finds wants a finding whose "status check subject: detail. fix" matches each pattern.
func (v visit) finds(patterns ...string) visit {
	v.t.Helper()
	var lines []string
	for _, f := range v.checks {
		lines = append(lines, fmt.Sprintf("%s %s %s: %s. %s", f.Status, f.Check, f.Subject, f.Detail, f.Fix))
	}
	for _, pattern := range patterns {
		if !slices.ContainsFunc(lines, regexp.MustCompile("^"+pattern).MatchString) {
			v.t.Errorf("nothing matches %q in:\n%s", pattern, strings.Join(lines, "\n"))
		}
	}
	return v
}

// warnsOfNothing allows only for the RAM, load and disks of the machine that runs the test, which a real probe reads.
func (v visit) warnsOfNothing() visit {
	v.t.Helper()
	for _, f := range v.checks {
		if f.Status == "warning" && !strings.Contains(f.Fix, "offered last") {
			v.t.Errorf("it warns: %+v", f)
		}
	}
	return v
}

func (v visit) omits(texts ...string) {
	v.t.Helper()
	for _, text := range texts {
		if strings.Contains(v.String(), text) {
			v.t.Errorf("%q is in %v", text, v.Result)
		}
	}
}

// here is a host that needs no SSH, and so no root.
const here = "hosts: [localhost]"

func sshLine(t *testing.T, servers map[string]*sshd.Server) string {
	return fmt.Sprintf("ssh: {config: %q}", sshd.WriteClient(t, servers).Config)
}

func TestAHealthyLabPassesWithTheBotStoppedOrRunningAndNothingIsSent(t *testing.T) {
	host := gpuhost.Start(t, "rarity", gpuhost.T4, gpuhost.T4)
	host.Run(sim.Proc{Login: "alice", Command: "python train.py", GPUs: []int{0}, MemoryMiB: 900})
	for _, mode := range chat.Modes {
		t.Run(string(mode), func(t *testing.T) {
			c, b, mail := chat.Start(t, mode), binary.NewBot(t), smtp.Start(t, smtp.Options{})
			alice := c.AddUser(chat.User{Name: "alice"})
			lines := []string{"hosts: [rarity]", sshLine(t, map[string]*sshd.Server{"rarity": host.Server}), c.Config(b.URL),
				"people: {email_domain: example.org, admins: [" + alice.ID + "]}", "email: {smtp: '" + mail.Addr + "', from: gpubot@example.org}"}
			if mode != chat.MattermostHTTP {
				lines = append(lines, "public_url: "+b.URL)
			}
			b.Configure(lines...)
			always := []string{"ok config", `ok hosts rarity: 2 GPUs \(Tesla T4\)`, "ok callback", "ok chat " + mode.Platform(), "ok email", "ok admins .*alice", "ok people alice: found in chat"}
			examine(t, b, 0).finds(always...).finds("ok state .*will create", "ok listen .*isn't running").warnsOfNothing().omits(c.Secrets()...)
			if files, _ := os.ReadDir(filepath.Dir(b.State)); len(files) != 1 {
				t.Errorf("it left files beside the config: %v", files)
			}
			b.Start()
			c.WaitConnected()
			examine(t, b, 0).finds(always...).finds("ok state .*sound", "ok listen .*is running").warnsOfNothing()
			if n := c.Calls(chat.Posting) + len(mail.Mail()); n != 0 {
				t.Errorf("it sent %d messages", n)
			}
			if reply := c.Command(alice, "free"); !strings.Contains(reply.Text, "rarity") {
				t.Errorf("afterwards the bot says %q", reply.Text)
			}
		})
	}
}

func TestASickHostAndAMissingSpeedAreWarnedOf(t *testing.T) {
	lab, b := simlab.NewLab(time.Now), binary.NewBot(t)
	for _, name := range []string{"old", "new"} {
		lab.Add(sim.HostSpec{Name: name, Cards: []sim.CardSpec{gpuhost.T4}, CPUs: 2})
	}
	lab.Host("old").SetCondition(sim.Condition{Load: 190, FreeRAMMiB: 39, FullDisk: true})
	config, stop, err := lab.Serve(t.TempDir())
	must(t, err)
	t.Cleanup(stop)
	ssh := fmt.Sprintf("ssh: {config: %q}", config)
	b.Configure("hosts: [{name: old, speed: 2}, new]", "disks: [/scratch]", ssh)
	examine(t, b, 0).finds("warning hosts old: it has only 39 MB of RAM", "warning hosts old: it has a load of 190 on 2 CPUs",
		`warning hosts old: it has a full disk \(/\)`, "warning config speed: .* not for new,")
	b.Configure("hosts: [{name: new, speed: 2}]", ssh)
	examine(t, b, 0).omits("offered last", "counts as 1")
	b.Configure(here, "disks: ['/my data']")
	examine(t, b, 2).finds("failed config .*is not a plain, absolute path")
}

func TestEachHostAndSourceGetsItsOwnCauseAndFix(t *testing.T) {
	good, changed, shut := gpuhost.Start(t, "good", gpuhost.T4), sshd.Start(t, sshd.Options{}), sshd.Start(t, sshd.Options{})
	good.Run(sim.Proc{Login: "alice", Command: "python", GPUs: []int{0}, MemoryMiB: 900})
	prometheus := httptest.NewServer(http.NotFoundHandler())
	defer prometheus.Close()
	b := binary.NewBot(t)
	b.Configure("hosts: [good, changed, shut]", "slurm: [{name: hawk, login: shut}]", "prometheus: [{url: '"+prometheus.URL+"'}]",
		sshLine(t, map[string]*sshd.Server{"good": good.Server, "changed": changed, "shut": shut}))
	changed.ChangeHostKey()
	changed.Restart()
	shut.Authorize()
	examine(t, b, 1).finds("ok hosts good: 1 GPU", "failed hosts changed: .*ssh-keygen", "failed hosts shut: .*authorized_keys",
		"failed hosts slurm hawk: .*authorized_keys", "failed hosts prometheus http.*prometheus.url", "warning chat")

	text := binary.Run(t, "doctor", "--config", b.Config)
	if text.Code != 1 || !strings.Contains(text.Out, "FAIL  hosts     changed: ") || !strings.HasSuffix(text.Out, "\n4 checks failed; 1 warning.\n") {
		t.Error(text)
	}
}

func TestABrokenCardAndAHiddenOwnerAreWarnings(t *testing.T) {
	model := simlab.NewLab(time.Now).Add(sim.HostSpec{Name: "rarity", Cards: []sim.CardSpec{gpuhost.T4, gpuhost.T4}})
	model.Start(sim.Proc{PID: 4194305, Command: "python", GPUs: []int{0}, MemoryMiB: 900}) // no PID is so high
	model.LoseCard(1)
	host := sshd.Start(t, sshd.Options{Env: []string{"TMPDIR=" + sshd.Dir(t)}, Programs: map[string]string{"nvidia-smi": "#!/bin/sh\ncat <<'END'\n" + model.XML() + "\nEND\n"}})
	b := binary.NewBot(t)
	b.Configure("hosts: [rarity]", sshLine(t, map[string]*sshd.Server{"rarity": host}))
	examine(t, b, 0).finds("warning hosts rarity:1: .*reboot", "warning hosts rarity: .*hidden.*hidepid")
}

func TestConfigFaults(t *testing.T) {
	b := binary.NewBot(t)
	b.Configure(here, "idle: {afer: 2h}", "poll: 15")
	examine(t, b, 2).finds(`failed config .*:2: .*did you mean "after"`, "failed config .*:3: .*no unit")

	b.Configure(here, `web: {token: "${NOT_SET}"}`)
	examine(t, b, 2).finds("failed config .*NOT_SET", "ok hosts localhost")

	const secret = "correct-horse-battery"
	b.Configure(here, "dry_run: true", "web: {token: "+secret+"}")
	examine(t, b, 0).finds("warning config dry_run: .*dry_run: false").omits("chmod")
	must(t, os.Chmod(b.Config, 0o644))
	examine(t, b, 0).finds("warning config .*every account can read it.*chmod").omits(secret)

	must(t, os.WriteFile(b.Config+".token", []byte(secret), 0o600))
	b.Configure(here, "web: {token_file: gpubot.yaml.token}")
	examine(t, b, 0).omits("chmod")

	if r := binary.Run(t, "doctor", "-H", "localhost"); r.Code != 0 || strings.Contains(r.Out, "listen") {
		t.Errorf("with -H there are only hosts to check, got %v", r)
	}
}

func TestStateFaultsLeaveTheFileAlone(t *testing.T) {
	b := binary.NewBot(t)
	b.Configure(here)
	junk := strings.Repeat("not a database ", 100)
	must(t, os.WriteFile(b.State, []byte(junk), 0o600))
	examine(t, b, 1).finds("failed state .*Restore a backup")
	if after, _ := os.ReadFile(b.State); string(after) != junk {
		t.Error("the file was changed")
	}
	b.State = filepath.Join(b.State+".d", "gpubot.db")
	b.Configure(here)
	examine(t, b, 1).finds("failed state .*Create its folder")
}

func TestAnotherAccountsStateIsPointedOut(t *testing.T) {
	testbed.Root(t)
	b := binary.NewBot(t)
	b.Configure(here)
	must(t, os.WriteFile(b.State, nil, 0o600))
	must(t, os.Chown(b.State, 61234, 61234))
	examine(t, b, 0).finds("warning state .*sudo -H -u '#61234' gpubot doctor")
}

func TestChatAndMailFaults(t *testing.T) {
	slack, mattermost := chat.Start(t, chat.SlackSocket), chat.Start(t, chat.MattermostSocket)
	mail := smtp.Start(t, smtp.Options{Username: "gpubot", Password: "right-password"})
	b := binary.NewBot(t)
	b.Configure(here, slack.Config(""), mattermost.Config(""), "email: {smtp: '"+mail.Addr+"', from: gpubot@example.org, username: gpubot, password: wrong-password}")
	slack.Set(func(p *chat.Policy) {
		p.Scopes = slices.DeleteFunc(p.Scopes, func(s string) bool { return s == "im:write" })
	})
	mattermost.Set(func(p *chat.Policy) { p.Revoked = true })
	examine(t, b, 1).finds("failed chat slack: .*lacks the scopes im:write", "failed chat mattermost: .*refused mattermost.token", "failed email .*password", "warning people .*until chat works").
		omits(slices.Concat(slack.Secrets(), mattermost.Secrets(), []string{"wrong-password"})...)
}

func TestASecretThatAServerQuotesIsHidden(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprintf(w, `{"id": "api.context.invalid_param.app_error", "message": %q, "status_code": 400}`, "bad "+r.Header.Get("Authorization"))
	}))
	defer server.Close()
	b := binary.NewBot(t)
	b.Configure(here, "mattermost: {url: '"+server.URL+"', token: a-very-secret-token}")
	examine(t, b, 1).finds(`failed chat .*\[secret\]`).omits("a-very-secret-token")
}

func TestThePublicURLMustLeadToThisBot(t *testing.T) {
	c, b := chat.Start(t, chat.SlackHTTP), binary.NewBot(t)
	target, err := url.Parse(b.URL)
	must(t, err)
	through := func(paths ...string) string {
		mux := http.NewServeMux()
		for _, path := range paths {
			mux.Handle(path, httputil.NewSingleHostReverseProxy(target))
		}
		proxy := httptest.NewServer(mux)
		t.Cleanup(proxy.Close)
		return proxy.URL
	}
	use := func(publicURL string) { b.Configure(here, c.Config(b.URL), "public_url: "+publicURL) }
	for _, running := range []bool{false, true} {
		if use(through("/slack/")); running {
			b.Start()
		}
		examine(t, b, 0).finds("ok callback")
		use(through("/slack/commands"))
		examine(t, b, 1).finds("failed callback .*/slack/actions gets HTTP status 404")
		use("http://" + binary.FreeAddress(t))
		examine(t, b, 1).finds("failed callback .*refused.*Point public_url")
	}
	b.Configure(here, c.Config(b.URL))
	examine(t, b, 0).finds("warning callback .*no public_url")
}

func TestListenAndHealth(t *testing.T) {
	b := binary.NewBot(t)
	b.Configure(here)
	health := func(bot *binary.Bot, code int) {
		t.Helper()
		if r := binary.Run(t, "health", "--config", bot.Config); r.Code != code {
			t.Errorf("want exit code %d, got %v", code, r)
		}
	}
	health(b, 1)
	b.Start()
	health(b, 0)

	neighbour := binary.NewBot(t)
	neighbour.URL = b.URL
	neighbour.Configure(here)
	examine(t, neighbour, 1).finds("failed listen .*in use.*set listen")

	b.URL = "http://" + binary.FreeAddress(t)
	b.Configure(here)
	examine(t, b, 1).finds("failed listen .*restart the bot")
	b.Stop(syscall.SIGTERM)
	examine(t, b, 0).finds("ok listen .*isn't running")

	other := httptest.NewServer(http.NotFoundHandler())
	defer other.Close()
	b.URL = other.URL
	b.Configure(here)
	health(b, 1)
}

func TestPeopleAreFoundAsTheBotFindsThem(t *testing.T) {
	host := gpuhost.Start(t, "rarity", gpuhost.T4)
	for _, login := range []string{"alice", "bob", "carol"} {
		host.Run(sim.Proc{Login: login, Command: "python", GPUs: []int{0}, MemoryMiB: 900})
	}
	c, b, mail := chat.Start(t, chat.MattermostHTTP), binary.NewBot(t), smtp.Start(t, smtp.Options{})
	alice, robert := c.AddUser(chat.User{Name: "alice"}), c.AddUser(chat.User{Name: "robert"})
	lab := []string{"hosts: [rarity]", sshLine(t, map[string]*sshd.Server{"rarity": host.Server}), c.Config(b.URL)}
	with := func(more ...string) { b.Configure(slices.Concat(lab, more)...) }

	with("people: {email_domain: example.org, admins: [alice@example.org, nobody@example.org]}")
	examine(t, b, 1).finds("ok people alice: found", "warning people bob and carol: .*can't be reached",
		"warning admins alice@example.org: .*no admin rights.*"+alice.ID, "failed admins nobody@example.org")

	people := "people: {email_domain: example.org, admins: [" + alice.ID + "]}"
	with(people)
	b.Start()
	c.WaitConnected()
	c.Command(robert, "help")
	c.Command(alice, "admin link bob @robert")
	examine(t, b, 0, "--test-dm", "bob").finds("ok people alice and bob: found", "warning people carol", "ok test_dm bob: sent to robert")
	c.WaitDM(robert, "This is a test")
	examine(t, b, 1, "--test-dm", "carol").finds("failed test_dm carol: no chat account")

	c.Deactivate(robert)
	with(people, "exempt: {users: ['car*']}")
	examine(t, b, 0).finds("warning people bob: ").omits("carol")

	with(people, "email: {smtp: '"+mail.Addr+"', from: gpubot@example.org}")
	examine(t, b, 0, "--test-dm", "carol").finds("ok people bob and carol: .*e-mail", "ok test_dm carol: .*by mail")
	mail.Wait(t, "carol@example.org")
}

func TestChannelsArePostedToOnlyOnRequest(t *testing.T) {
	for _, mode := range []chat.Mode{chat.SlackSocket, chat.MattermostSocket} {
		c, b := chat.Start(t, mode), binary.NewBot(t)
		private := c.AddChannel(chat.Channel{Name: "staff", Private: true})
		b.Configure(here, c.Config(""), fmt.Sprintf("board: {%s: %s}\ndigest: {%[1]s: %[3]s}", mode.Platform(), c.Lab.ID, private.ID))
		examine(t, b, 0).finds("ok channels board", "warning admins : there are none")
		if posts := c.Posts(c.Lab); len(posts) > 0 {
			t.Errorf("it posted %v", posts)
		}
		examine(t, b, 1, "--test-channels").finds("ok channels board.*posted", "failed channels digest.*private")
		c.WaitPost(c.Lab, "can post its board here")
	}
}

func TestASlackAppFromTheFirstManifestGetsOnlyANote(t *testing.T) {
	c, b := chat.Start(t, chat.SlackSocket), binary.NewBot(t)
	b.Configure(here, c.Config(b.URL))
	examine(t, b, 0).finds("ok chat slack: the bot can sign in").omits("reinstall")
	c.Set(chat.FirstManifest)
	examine(t, b, 0).finds("ok chat slack: the bot can sign in", "ok chat slack: reinstalling the app would let people mention .*reactions:read .*reaction_added")
}

func TestAKeyLockedToAnEarlierProbePollsAndGetsANote(t *testing.T) {
	model := simlab.NewLab(time.Now).Add(sim.HostSpec{Name: "rarity", Cards: []sim.CardSpec{gpuhost.T4}})
	host := sshd.Start(t, sshd.Options{
		KeyOptions: sshd.ReleasedKeyOptions(), Env: []string{"TMPDIR=" + sshd.Dir(t)},
		Programs: map[string]string{"nvidia-smi": "#!/bin/sh\ncat <<'END'\n" + model.XML() + "\nEND\n"},
	})
	b := binary.NewBot(t)
	b.Configure("hosts: [rarity]", sshLine(t, map[string]*sshd.Server{"rarity": host}))
	examine(t, b, 0).finds("ok hosts rarity: 1 GPU", "warning hosts rarity: .*another release's probe.*gpubot authorized-key")
}

func TestTwoNamesForOneMachineAreFound(t *testing.T) {
	lab, b := simlab.Campus(time.Now, 2, ""), binary.NewBot(t)
	config, stop, err := lab.Serve(t.TempDir())
	must(t, err)
	t.Cleanup(stop)
	first, second := lab.Hosts()[0].Name(), lab.Hosts()[1].Name()
	b.Configure(fmt.Sprintf("hosts: [%s, %s, {name: gpubox, address: %[1]s}]", first, second), fmt.Sprintf("ssh: {config: %q}", config))
	examine(t, b, 0).finds("ok hosts "+first, "ok hosts "+second, "warning hosts gpubox: it is the same machine as "+first)
}
