package config

import (
	"strings"
	"testing"
)

const id = "00000000-0000-0000-0000-00000000000a"

func TestAnyOneSourceIsEnough(t *testing.T) {
	for _, text := range []string{
		"hosts: a", "slurm: [{name: hawk}]", "gridengine: [{name: jhpce}]",
		"azure: [{subscription: " + id + "}]", "prometheus: [{url: 'http://p.example.org'}]",
	} {
		if err := mustLoad(t, text).RequireSource(); err != nil {
			t.Errorf("%q: %v", text, err)
		}
	}
	for _, text := range []string{"", "# nothing", "hosts: []\nslurm:"} {
		if err := mustLoad(t, text).RequireSource(); err == nil || !strings.Contains(err.Error(), "gpubot.yaml names no hosts") {
			t.Errorf("%q gave %v", text, err)
		}
	}
	if c, err := Load(""); err != nil || !strings.Contains(c.RequireSource().Error(), "-H") {
		t.Errorf("no file gave %v, then %v", err, c.RequireSource())
	}
}

func TestABadSourceNamesItsLineAndCause(t *testing.T) {
	refuses(t, []refusal{
		{"slurm:\n  - name: a\n  - login: b", "3", "needs name"},
		{"gridengine: [{}, {name: a}]", "1", "needs name"},
		{"slurm:\n  - nam: a", "2", `did you mean "name"`},
		{"slurm:\n  - name: hawk\n  - name: Hawk", "3", "cluster on line 2"},
		{"slurm:\n  - name: hawk\ngridengine:\n  - name: hawk", "4", "cluster on line 2"},
		{"slurm:\n  - name: big cluster", "2", "one word"},
		{"slurm:\n  - name: a\n    login: l[1-2]", "3", "not one host"},
		{"slurm:\n  - name: a\n    flags: —account=x", "3", "long dash"},
		{"slurm:\n  - name: a\n    flags: |\n      -A x\n      -q y", "3", "one line"},
		{"slurm:\n  - name: a\n    partitions: gpu*, gpu_v100", "3", "with no *"},
		{"gridengine:\n  - name: a\n    queues: gpu all.q", "3", "not one name"},
		{"gridengine:\n  - name: a\n    setup: . “/opt/sge/settings.sh”", "3", "curly quote"},
		{"gridengine:\n  - name: a\n    resource: gpu=1", "3", "complex"},
		{"azure:\n  - allow_power: true", "2", "needs subscription"},
		{"azure:\n  - subscription: My Lab", "2", "az account show"},
		{"azure:\n  - subscription: " + id + "\n    resource_groups: [a/b]", "3", "resource group"},
		{"azure:\n  - subscription: " + id + "\n  - {subscription: " + id + ", resource_groups: a}", "3", "entry on line 2"},
		{"azure:\n  - {subscription: " + id + ", resource_groups: [a, b]}\n  - {subscription: " + id + ", resource_groups: B}", "3", "entry on line 2"},
		{"azure:\n  - subscription: " + id + "\n    currency: €", "3", "currency code"},
		{"azure:\n  - subscription: " + id + "\n    prefix: az/", "3", "host's name"},
		{"azure:\n  - subscription: " + id + "\n    user: a b", "3", "isn't safe"},
		{"azure:\n  - subscription: " + id + "\n    sizes:\n      NC6: {gpu: 1}", "4", `did you mean "gpus"`},
		{"prometheus:\n  - url: http://p\n    filter: cluster=hawk", "3", "label matchers"},
		{"prometheus:\n  - url: http://p\n    filter: a=\"b\"} or up{c=\"d\"", "3", "label matchers"},
		{"prometheus:\n  - url: http://p\n    host_label: a-b", "3", "label's name"},
		{"prometheus:\n  - url: http://p\n    token: t\n    username: u", "3", "one way to sign in"},
		{"prometheus:\n  - url: http://p\n    password: p", "2", "needs username"},
		{"prometheus:\n  - poll: 1m", "2", "needs url"},
		{"prometheus:\n  - url: prometheus:9090", "2", "web address"},
		{"prometheus:\n  - url: http://p\n  - url: http://p/", "3", "entry on line 2"},
	})
	mustLoad(t, "azure:\n  - {subscription: "+id+", resource_groups: a}\n  - {subscription: "+id+", resource_groups: b, allow_power: true}")
	mustLoad(t, "prometheus:\n  - url: http://p\n    filter: a=\"b\", c=~'d.*'\n  - url: http://p\n    filter: '{a!=\"b\"}'")
}

func TestABadPlatformNamesItsLineAndCause(t *testing.T) {
	const (
		slack = "slack: {bot_token: xoxb-1, app_token: xapp-1}\n"
		email = "email:\n  from: a@example.org\n  smtp: smtp.example.org:25\n"
	)
	refuses(t, []refusal{
		{"slack:\n  bot_token: xoxb-1", "2", "app_token or signing_secret"},
		{"slack:\n  bot_token: xapp-1\n  signing_secret: s", "2", "goes in app_token"},
		{"slack:\n  bot_token: xoxb-1\n  app_token: xoxb-2", "3", "goes in bot_token"},
		{"slack:\n  bot_token: xoxb-1\n  app_token: …", "3", "copy the token again"},
		{"mattermost:\n  token: t", "2", "needs url"},
		{"email:\n  from: a@example.org\n  smtp: smtp.example.org", "3", "a host and a port"},
		{"email:\n  from: gpubot\n  smtp: a:25", "2", "e-mail address"},
		{email + "  username: u", "2", "needs password"},
		{email + "  username: u\n  password: p\n  tls: none", "6", "plain text"},
		{"web:\n  token: two words", "2", "copy the token again"},
		{"heartbeat: ping.example.org/up", "1", "web address"},
		{slack + "board:\n  slack: #gpus", "3", "channel's id"},
		{slack + "digest:\n  slack: general", "3", "channel's id"},
		{slack + "board:\n  mattermost: abcdefghijklmnopqrstuvwxyz", "3", "no mattermost section"},
		{"digest:\n  slack: C0123", "2", "no slack section"},
	})
	mustLoad(t, email+"  tls: none")
	mustLoad(t, "email: {from: a@example.org, smtp: '127.0.0.1:25', username: u, password: p, tls: none}")
}

func TestExemptHostsTakePatternsAndGlobs(t *testing.T) {
	equal(t, mustLoad(t, "exempt:\n  hosts: n[01-02], web*, gpu[ab]").Exempt.Hosts, []string{"n01", "n02", "web*", "gpu[ab]"})
}
