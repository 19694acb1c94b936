package remote

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"gpubot/test/testbed"
)

func TestHostsResolveAsWithSSH(t *testing.T) {
	testbed.Program(t, "ssh")
	dir := t.TempDir()
	write(t, dir+"/conf.d/1", "Host gpu1\n Port 2201\nHost other\n Port 1\n")
	write(t, dir+"/conf.d/2", "User included\nHost *\n Port 2202\n")
	write(t, dir+"/conf.d/.1.swp", "Port 666\n")
	for name, config := range map[string]string{
		"empty":                  "",
		"first value wins":       "Host gpu1\n User a\nHost gpu*\n User b\n Port 2200\nHost *\n Port 2300\n",
		"patterns":               "Host gpu?\t!gpu2 [x]\n User a\nHost !gpu1\n User b\nHost *.example.org gpu1?\n User c\n",
		"letter case":            "HOST GPU1\n hostNAME Big.Example.ORG\n HostKeyAlias MiXed\nHost gpu1\n Port 9\n",
		"syntax":                 "Host=gpu1 # comment\r\n\tUser = \"a\"\r\n Port=2200 # more\n IdentityFile \"/my keys/a\"\n IdentityFile /my\\ keys/b\n",
		"tokens":                 "Host gpu*\n HostName %h.example.org\n UserKnownHostsFile /k/%h-%p-%r-%n-%u-%i-%L-%%_%k ~/k\n IdentityAgent ${HOME}/%l\n",
		"keys add up":            "Host gpu1\n IdentityFile /a\n CertificateFile /c\nHost *\n IdentityFile ~/b-%h\n IdentityFile /a\n IdentitiesOnly yes\n",
		"proxies":                "Host gpu1\n ProxyCommand nc -X 5 \"%h\" %p\nHost *\n ProxyJump a@b:2,c\n ProxyCommand other\n",
		"no jump":                "Host gpu2\n ProxyJump none\nHost *\n ProxyJump b\n",
		"no jump, but a command": "Host gpu2\n ProxyJump none\nHost *\n ProxyCommand other\n",
		"no proxy command":       "Host gpu1\n ProxyCommand none\nHost *\n ProxyJump b\n",
		"switches":               "StrictHostKeyChecking off\nHashKnownHosts yes\nAddressFamily inet\nConnectTimeout 1m\nIdentityAgent none\nBindAddress 127.0.0.1\n",
		"include":                "Include " + dir + "/conf.d/* " + dir + "/missing\nHostKeyAlias top\n",
		"include in block":       "Host gpu2\n Include " + dir + "/conf.d/*\n HostKeyAlias two\n",
		"match":                  "Host gpu1\n HostName a.example.org\nMatch host *.example.org,!b.* !user bob\n Port 5\nMatch originalhost gpu2 localuser *\n User z\nMatch all\n Port 6\n",
		"match final":            "Host gpu1\n HostName a.example.org\nMatch final host a.*\n Port 7\nHost a.example.org\n User late\n",
	} {
		t.Run(name, func(t *testing.T) {
			file := write(t, filepath.Join(t.TempDir(), "config"), config)
			ours, theirs := newPool(t, Options{ConfigFile: file}).resolver, newPool(t, Options{ConfigFile: file, OpenSSH: true}).resolver
			if name != "no jump, but a command" { // which depends on the version of ssh
				ours.ssh = ""
			}
			for _, text := range []string{"gpu1", "gpu2", "GPU1", "bob@gpu12:2222", "x.example.org", "[2001:db8::1]:23"} {
				a, err := parseAddress(text)
				must(t, err)
				got, err := ours.resolve(patient(t), a)
				must(t, err)
				want, err := theirs.resolve(patient(t), a)
				must(t, err)
				// ssh's own defaults vary by version, in these obsolete kinds.
				obsolete := cmpopts.IgnoreSliceElements(func(path string) bool {
					return strings.HasSuffix(path, "/id_xmss") || strings.HasSuffix(path, "/id_dsa")
				})
				if diff := cmp.Diff(want, got, obsolete, cmp.AllowUnexported(address{})); diff != "" {
					t.Errorf("%s (-ssh +ours):\n%s", text, diff)
				}
			}
		})
	}
}

func TestSSHIsAskedOnlyWhenNeededAndOnlyOnce(t *testing.T) {
	t.Parallel()
	testbed.Program(t, "ssh")
	dir := t.TempDir()
	r := newPool(t, Options{ConfigFile: write(t, dir+"/config", "Include "+dir+"/*.conf\nPort 2200\n")}).resolver
	port := func() string {
		hops, err := r.route(patient(t), address{host: "gpu"})
		must(t, err)
		return hops.last().Port
	}
	ssh := r.ssh
	r.ssh = "/nonexistent"
	if got := port(); got != "2200" {
		t.Errorf("port %s", got)
	}
	r.ssh = ssh
	write(t, dir+"/new.conf", fmt.Sprintf("Match exec \"echo asked >>%s/log\"\nPort 2300\n", dir))
	if got := port() + port() + read(t, dir+"/log"); got != "23002300asked\n" {
		t.Errorf("got %q", got)
	}
	r.ssh = ""
	r.forget(route{{Given: address{host: "gpu"}}})
	_, err := r.route(patient(t), address{host: "gpu"})
	_ = wantError(t, err, "new.conf line 1: Match exec needs the OpenSSH client")
}

func TestBadConfigsAreNamed(t *testing.T) {
	t.Parallel()
	file := filepath.Join(t.TempDir(), "config")
	for config, cause := range map[string]string{
		"\nUser \"a":      "line 2: a quote is not closed",
		"User":            "has no value",
		"Include " + file: "Include goes round in a circle",
		"ProxyJump gate":  "ProxyJump goes round in a circle at gate",
		"ProxyJump -oX":   "not an SSH address",
		"Port 99999":      "is not a port",
	} {
		p, err := NewPool(Options{ConfigFile: write(t, file, config)})
		if err == nil {
			_, err = p.PublicKeys(patient(t), "gpu")
			must(t, p.Close())
		}
		_ = wantError(t, err, cause)
	}
}

func TestNewPoolRefusesWhatItCannotUse(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("PATH", dir)
	for cause, options := range map[string]Options{
		"ssh config " + dir + "/x: no such file":       {ConfigFile: dir + "/x"},
		"SSH key " + dir + ": is a directory":          {Key: dir},
		"known_hosts file " + os.Getenv("HOME") + "/x": {KnownHosts: "~/x"},
		"is not a private key":                         {Key: write(t, dir+"/key", "text")},
		"is not a user name":                           {User: "-oX"},
		"no ssh on PATH":                               {OpenSSH: true},
	} {
		_, err := NewPool(options)
		_ = wantError(t, err, cause)
	}
}

func TestConfiguredHostsAreTheConcreteAliases(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	write(t, home+"/.ssh/config", "Host rarity snips gpu* !old\nInclude lab/*\nHost rarity\n")
	write(t, home+"/.ssh/lab/a", "host=mistmane node?\n")
	if got, want := ConfiguredHosts("~/.ssh/config"), []string{"mistmane", "rarity", "snips"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := ConfiguredHosts(home + "/missing"); len(got) != 0 {
		t.Errorf("got %q from no file", got)
	}
}

func TestAddressesAreTakenApartOrRefused(t *testing.T) {
	for text, want := range map[string]address{
		"gpu_1.example.org": {host: "gpu_1.example.org"}, "a.b@ad.example.org@gpu:022": {"a.b@ad.example.org", "gpu", "22"},
		"::1": {host: "::1"}, "[::1]": {host: "::1"}, "me@[fe80::1%eth0]:2": {"me", "fe80::1%eth0", "2"},
	} {
		if got, err := parseAddress(text); got != want {
			t.Errorf("%s: got %+v (%v)", text, got, err)
		}
	}
	for _, text := range []string{"", "-oProxyCommand=x", "-l@gpu", "me@-x", "a b", "gpu\n", "a;b", "$(id)", "`id`@gpu", "gpu*", "gpu:", "gpu:0", "gpu:65536", "@gpu", "a:b:c", "::1%$(id)", "%h"} {
		_ = wantError(t, CheckAddress(text), "not an SSH address")
	}
}

func FuzzAcceptedAddressesAreSafeInAShell(f *testing.F) {
	plainWord := regexp.MustCompile(`^[A-Za-z0-9_@%+=:,./-]+$`)
	f.Add("me@[fe80::1%eth0]:22")
	f.Fuzz(func(t *testing.T, text string) {
		a, err := parseAddress(text)
		if err == nil && (!plainWord.MatchString(a.user+a.host+a.port) || a.host[0] == '-' || strings.HasPrefix(a.user, "-")) {
			t.Errorf("accepted %q", text)
		}
	})
}

func FuzzAnyConfigEvaluatesOrFails(f *testing.F) {
	f.Add("Host g* !x\nProxyJump a,b\nMatch final !host \"a b\"\nIdentityAgent ${X}%h")
	f.Fuzz(func(t *testing.T, text string) {
		var c sshConfig
		for line := range strings.Lines(text) {
			if d, err := parseDirective(line); err == nil && d.keyword != "" && d.keyword != "port" {
				c.directives = append(c.directives, d)
			}
		}
		a, me := address{user: "me", host: "gpu"}, account{home: "/home/me"}
		if s, err := c.evaluate(a, "", me); err == nil {
			if got, err := newTarget(a, s, me); err != nil || got.User != "me" {
				t.Errorf("got %+v (%v)", got, err)
			}
		}
	})
}
