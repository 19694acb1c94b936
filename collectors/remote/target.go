package remote

import (
	"cmp"
	"crypto/sha1"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"gpubot/internal/text"
)

// target is all that is needed to log in to one host or jump host.
type target struct {
	// Given is the address before the ssh config was applied.
	Given            address
	Host, Port, User string
	// ConfigFile is Options.ConfigFile, for the commands that errors suggest.
	ConfigFile string

	// Jumps is ProxyJump. Proxy is ProxyCommand, and ProxyTemplate is the same
	// before its tokens were expanded.
	Jumps                []string
	Proxy, ProxyTemplate string
	Network, BindAddress string
	ConnectTimeout       time.Duration
	ControlPath          string

	Identities, Certificates []string
	IdentitiesOnly           bool
	Agent                    string

	KeyAlias                     string
	KnownHosts, GlobalKnownHosts []string
	AcceptNew, HashKnownHosts    bool
}

var defaultIdentities = []string{
	"~/.ssh/id_rsa", "~/.ssh/id_ecdsa", "~/.ssh/id_ecdsa_sk", "~/.ssh/id_ed25519", "~/.ssh/id_ed25519_sk",
}

// newTarget fills in ssh's defaults, and expands tokens, variables and "~".
func newTarget(given address, s settings, me account) (*target, error) {
	word := func(keyword string) string { return strings.ToLower(s.get(keyword)) }
	yes := func(keyword string) bool { return word(keyword) == "yes" || word(keyword) == "true" }
	optional := func(keyword string) string {
		if word(keyword) == "none" {
			return ""
		}
		return s.get(keyword)
	}
	port, err := net.LookupPort("tcp", cmp.Or(s.get("port"), "22"))
	if err != nil || port == 0 {
		return nil, fmt.Errorf("%q is not a port", s.get("port"))
	}
	t := &target{
		Given: given, Host: s.get("hostname"), Port: strconv.Itoa(port), User: cmp.Or(s.get("user"), me.name),
		ProxyTemplate:  optional("proxycommand"),
		Network:        cmp.Or(map[string]string{"inet": "tcp4", "inet6": "tcp6"}[word("addressfamily")], "tcp"),
		BindAddress:    s.get("bindaddress"),
		ControlPath:    optional("controlpath"),
		IdentitiesOnly: yes("identitiesonly"),
		KeyAlias:       word("hostkeyalias"),
		AcceptNew:      slices.Contains([]string{"accept-new", "no", "off", "false"}, word("stricthostkeychecking")),
		HashKnownHosts: yes("hashknownhosts"),
	}
	t.ConnectTimeout, err = time.ParseDuration(word("connecttimeout"))
	if err != nil {
		t.ConnectTimeout, _ = time.ParseDuration(word("connecttimeout") + "s")
	}
	tokens := t.tokens(me)
	t.Proxy = tokens.Replace(t.ProxyTemplate)
	if jumps := optional("proxyjump"); jumps != "" {
		t.Jumps = strings.Split(strings.ReplaceAll(tokens.Replace(jumps), "ssh://", ""), ",")
	}
	path := func(value string) string {
		return me.path(variable.ReplaceAllStringFunc(tokens.Replace(value), func(v string) string { return os.Getenv(v[2 : len(v)-1]) }))
	}
	paths := func(keyword string, defaults ...string) (all []string) {
		if s[keyword] != nil {
			defaults = s[keyword]
		}
		for _, value := range defaults {
			if value != "none" {
				all = append(all, path(value))
			}
		}
		return all
	}
	t.Identities = paths("identityfile", defaultIdentities...)
	t.Certificates = paths("certificatefile")
	t.KnownHosts = paths("userknownhostsfile", "~/.ssh/known_hosts", "~/.ssh/known_hosts2")
	t.GlobalKnownHosts = paths("globalknownhostsfile", "/etc/ssh/ssh_known_hosts", "/etc/ssh/ssh_known_hosts2")
	switch agent := path(s.get("identityagent")); {
	case agent == "none":
	case agent == "" || agent == "SSH_AUTH_SOCK":
		t.Agent = os.Getenv("SSH_AUTH_SOCK")
	case agent[0] == '$':
		t.Agent = os.Getenv(agent[1:])
	default:
		t.Agent = agent
	}
	return t, nil
}

var variable = text.NewPattern(`\$\{\w+\}`)

// tokens expands those of ssh_config(5).
func (t *target) tokens(me account) *strings.Replacer {
	local, _ := os.Hostname()
	short, _, _ := strings.Cut(local, ".")
	return strings.NewReplacer(
		"%%", "%", "%h", t.Host, "%n", t.Given.host, "%p", t.Port, "%r", t.User,
		"%k", cmp.Or(t.KeyAlias, t.Given.host), "%d", me.home, "%u", me.name,
		"%i", strconv.Itoa(os.Getuid()), "%l", local, "%L", short,
		"%C", fmt.Sprintf("%x", sha1.Sum([]byte(local+t.Host+t.Port+t.User))),
	)
}

func (t *target) hostPort() string { return net.JoinHostPort(t.Host, t.Port) }

// route is the jump hosts in the order they are crossed, then the host.
type route []*target

func (r route) last() *target { return r[len(r)-1] }
func (r route) before() route { return r[:len(r)-1] }

// id is the same for routes that can share a connection.
func (r route) id() string {
	var b strings.Builder
	for _, t := range r {
		fmt.Fprintln(&b, t.Given.host, t.User, t.hostPort(), t.Proxy)
	}
	return b.String()
}
