package config

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

func TestEverySectionIsRead(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("HOME", "/home/alice")
	t.Setenv("SLACK_BOT_TOKEN", "xoxb-hush\n")
	got, err := Load(write(t, filepath.Join(dir, "gpubot.yaml"), read(t, "testdata/every-section.yaml")))
	if err != nil {
		t.Fatal(err)
	}
	want := Default()
	want.Path, want.State = filepath.Join(dir, "gpubot.yaml"), filepath.Join(dir, "gpubot.db")
	for name := range strings.FieldsSeq("mistmane node01 node02 node03 node04 node05 node06 node07 node08") {
		want.Hosts = append(want.Hosts, Host{Name: name, Address: name})
	}
	want.Hosts = append(want.Hosts, Host{
		Name: "rarity", Address: "rarity", Tags: []string{"speech"}, Notes: "Scratch is /data", Speed: 2.3,
		Toolkits: map[string]string{"11": "export LD_LIBRARY_PATH=$LD_LIBRARY_PATH:/opt/matlab/bin/glnxa64"},
	})
	want.Slurm = []Slurm{{Name: "hawk", Login: "hawklogin"}}
	want.GridEngine = []GridEngine{{Name: "jhpce", Login: "jhpce01", Resource: "gpu"}}
	want.Azure = []Azure{{Subscription: "00000000-0000-0000-0000-000000000001", ResourceGroups: []string{"cuda"}}}
	want.Prometheus = []Prometheus{{URL: "http://prometheus:9090"}}
	want.SSH.Config, want.Hog.MaxGPUs = "/home/alice/.ssh/config", 6
	want.People = People{EmailDomain: "example.org", Map: map[string]string{"alice": "a.smith@example.org"}}
	want.Slack = &Slack{BotToken: "xoxb-hush", AppToken: "xapp-hush", SigningSecret: "hush", APIURL: "https://slack.example.org/api/"}
	want.Mattermost = &Mattermost{URL: "https://chat.example.org", Token: "hush", CommandToken: []Secret{"hush"}}
	want.Email = &Email{SMTP: "host:587", From: "gpubot@example.org"}
	want.PublicURL, want.Heartbeat, want.Web.Token = "https://gpubot.example.org", "https://ping.example.org/up?key=hush", "hush"
	want.Board.Slack, want.Digest.Mattermost = "C0123ABCD", "abcdefghijklmnopqrstuvwxyz"
	equal(t, got, want)
}

func TestAValueMeansWhatItsKeyNeedsNotWhatYAMLGuesses(t *testing.T) {
	c := mustLoad(t, "hosts:\n  - {name: no, tags: [007, 1e3, on], toolkits: {11.10: x}}\nhog: {max_gpus: 010}\nweb: {token: 0x1F}\nquiet_hours: off")
	equal(t, c.Hosts, []Host{{Name: "no", Address: "no", Tags: []string{"007", "1e3", "on"}, Toolkits: map[string]string{"11.10": "x"}}})
	equal(t, c.Hog.MaxGPUs, 10)
	equal(t, c.Web.Token, "0x1F")
	equal(t, c.QuietHours, QuietHours{})
}

func TestNotesKeepAnyScript(t *testing.T) {
	for _, notes := range []string{"Zoë’s “old” box", "Zoe\u0308", "Миле Тувипа", "计算节点", "계산", "👩\u200d🔧 ✅", "4 ℃, № 56", "see ${HOME} - now", "a\tb"} {
		for _, quote := range []string{"", `"`, "'"} {
			c := mustLoad(t, "hosts:\n  - name: a\n    notes: "+quote+notes+quote)
			equal(t, strings.Fields(c.Hosts[0].Notes), strings.Fields(notes))
		}
	}
}

func TestAValueMayStartOrGoOnBelowItsKey(t *testing.T) {
	for _, notes := range []string{"\n      one two", "one\n      two", "\n     one\n     two", ">\n      one\n      two", "\"one\n      two\""} {
		for _, rest := range []string{"", "\n    speed: 1", "\n\npoll: 1s"} {
			equal(t, mustLoad(t, "hosts:\n  - name: a\n    notes: "+notes+rest).Hosts[0].Notes, "one two")
		}
	}
}

func TestAnchorsAndMergesWork(t *testing.T) {
	c := mustLoad(t, "x-t4: &t4 {tags: [t4], speed: 1}\nhosts:\n  - {<<: *t4, name: a}\n  - speed: 2\n    <<: *t4\n    name: b")
	equal(t, c.Hosts, []Host{{Name: "a", Address: "a", Tags: []string{"t4"}, Speed: 1}, {Name: "b", Address: "b", Tags: []string{"t4"}, Speed: 2}})
}

func TestAShortLongestClaimLowersTheDefault(t *testing.T) {
	equal(t, mustLoad(t, "claim: {max: 1h}").Claim.Default, time.Hour)
}

func TestASlipInTheYAMLNamesItsLineAndCause(t *testing.T) {
	refuses(t, []refusal{
		{"poll: 1s\nhots: [a]", "2", `did you mean "hosts"`},
		{"dry-run: true", "1", `did you mean "dry_run"`},
		{"idle:\nafter: 2h", "2", "under idle"},
		{"idle.after: 2h", "1", "under idle"},
		{"ssh:\n  user: a\n  poll: 1s", "3", "at the top level"},
		{"poll: 1s\n\npoll: 2s", "3", "already set on line 1"},
		{"people:\n  map:\n    a: U012\n    a: U013", "4", "already set on line 3"},
		{"poll: 1s\nquiet_hours: “22:00-08:00”", "2", "curly quotes"},
		{"hosts:\n\t- a", "2", "tab"},
		{"poll: 1s\nstate: caf\xe9.db", "2", "not UTF-8"},
		{"poll: 1s\nhosts: [node[01-08]]", "2", "in quotes"},
		{"poll: 1s\nweb: {token: ${A}}", "2", "in quotes"},
		{"hosts: [a]\npoll:15s", "2", "space after"},
		{"hosts: [a]\npoll = 15s", "2", `"key: value"`},
		{"hosts:\n  - a\n    - b", "3", "indentation"},
		{"hosts:\n  - a\n  -\n  - b", "3", "empty entry"},
		{"exempt:\n  programs: *ollama", "2", "in quotes"},
		{"state: !include x", "1", "YAML tag"},
		{"exempt:\n  hosts:\n  programs:[ollama]\npoll: 1s", "3", "a colon and a space"},
		{"hosts:\n  - {name: a, notes: old speed: 2}", "2", "a comma between"},
		{"ssh: yes", "1", `"key: value"`},
		{"- a\n- b", "1", `"key: value"`},
		{"slurm:\n  name: hawk", "2", `"- "`},
		{"poll: [1s]", "1", "single value"},
		{"hosts: " + strings.Repeat("[", 100_000), "1", "nested"},
		{"hosts:\n  - name: a\n    notes: |\n      one\n\n      two\n\n  - name: b\n    notes: \"x\n      y\"\npol: 1s", "11", `"poll"`},
	})
}

func TestABadValueNamesItsLineAndCause(t *testing.T) {
	refuses(t, []refusal{
		{"poll: 15", "1", "15s, 15m or 15h"},
		{"poll: 100ms", "1", "500ms or more"},
		{"poll:", "1", "has no value"},
		{"idle:\n  after: -2h", "2", "negative"},
		{"idle:\n  after: 9999d", "2", "too large"},
		{"dry_run: maybe", "1", "neither true nor false"},
		{"hog:\n  memory_percent: 75%", "2", "whole number"},
		{"hog:\n  max_gpus: 99999999999999999999", "2", "too large"},
		{"hosts:\n  - name: a\n    speed: 2,3", "3", "like 2.3"},
		{"hosts:\n  - name: a\n    speed: .nan", "3", "like 2.3"},
		{"ssh: {transport: putty}", "1", "native or openssh"},
		{"ssh: {user: -oX}", "1", "isn't safe"},
		{"state: $HOME/gpubot.db", "1", "environment"},
		{"time_zone: London", "1", "Europe/London"},
		{"listen: 8080", "1", ":8080"},
		{"public_url: gpubot.example.org", "1", "https://"},
		{"claim:\n  max: 1h\n  default: 2h", "3", "claim.max"},
		{"busy:\n  ignore:\n    - Xvnc\n    - jupyter*", "4", "in full"},
		{"exempt:\n  users: alice bob", "2", "commas"},
		{"exempt:\n  programs: ['a[']", "2", "glob"},
		{"idle:\n  servers: ['a[']", "2", "glob"},
		{"people:\n  email_domain: a@example.org", "2", "not a domain"},
		{"people:\n  map:\n    bob: U012\n    alice: Alice Smith", "4", "chat user id"},
		{"people:\n  admins:\n    - U012\n    - '@alice'", "4", "anyone can take"},
	})
}

func TestAllProblemsComeAtOnceInLineOrderUpToALimit(t *testing.T) {
	_, err := loadText("listen: x\npoll: 1\nhosts:\n" + strings.Repeat("  - a b\n", 30))
	lines := strings.Split(err.Error(), "\n")
	if len(lines) != 21 || !strings.HasPrefix(lines[0], "gpubot.yaml:1: listen") || lines[20] != "gpubot.yaml: and 12 more" {
		t.Error(err)
	}
}

func TestAliasesCannotMultiplyWithoutBound(t *testing.T) {
	text := "x-a: &a [" + strings.Repeat("a,", 2000) + "a]\nx-b: &b {name: s, partitions: *a}\nslurm: [" + strings.Repeat("*b, ", 2000) + "*b]"
	if _, err := loadText(text); err == nil || !strings.Contains(err.Error(), "repeat too much") {
		t.Errorf("got %v", err)
	}
}

func TestAFileThatCannotBeReadIsNamed(t *testing.T) {
	dir := t.TempDir()
	huge := write(t, filepath.Join(dir, "huge.yaml"), strings.Repeat("#", maxFileMiB<<20+1))
	for path, cause := range map[string]string{dir: "is a directory", dir + "/none.yaml": "no such file", huge: "larger than"} {
		if _, err := Load(path); err == nil || !strings.Contains(err.Error(), path) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%s gave %v", path, err)
		}
	}
}

func TestFindTakesTheMostSpecificFile(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	t.Setenv("HOME", dir)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("GPUBOT_CONFIG", "")
	finds := func(flag, want string) {
		t.Helper()
		if got, err := find(flag, dir+"/etc"); got != want || err != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
	finds("", "")
	finds("", write(t, dir+"/etc/gpubot/gpubot.yaml", ""))
	finds("", write(t, dir+"/.config/gpubot/gpubot.yaml", ""))
	t.Setenv("XDG_CONFIG_HOME", dir+"/xdg")
	finds("", write(t, dir+"/xdg/gpubot/gpubot.yaml", ""))
	finds("", write(t, "gpubot.yaml", ""))
	t.Setenv("GPUBOT_CONFIG", "env.yaml")
	finds("", write(t, "env.yaml", ""))
	finds("~/flag.yaml", write(t, dir+"/flag.yaml", ""))

	if err := os.Remove("env.yaml"); err != nil {
		t.Fatal(err)
	}
	if _, err := Find(""); err == nil || !strings.Contains(err.Error(), "GPUBOT_CONFIG names env.yaml") {
		t.Errorf("a missing file gave %v", err)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(read(f, "testdata/every-section.yaml"))
	f.Add(read(f, "../../configs/lab.yaml"))
	f.Add("x-a: &a {tags: [b]}\nhosts:\n- <<: *a\n  name: n[1-2]\n  notes: |\n    text\n- ? name\n  : !!str c\n---\n")
	placed := regexp.MustCompile(`^gpubot\.yaml(:\d+)?: \S`)
	f.Fuzz(func(t *testing.T, text string) {
		c, err := fromText("gpubot.yaml", decodeText([]byte(text)), false)
		if err != nil {
			for line := range strings.Lines(err.Error()) {
				if !placed.MatchString(line) {
					t.Fatalf("a line of the error has no place: %q", err)
				}
			}
			return
		}
		checkHosts(t, c.Hosts)
		if c.Poll < 500*time.Millisecond || c.Claim.Default > c.Claim.Max || !filepath.IsAbs(c.State) {
			t.Errorf("accepted %v", c)
		}
	})
}
