package config

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"gpubot/internal/text"
)

// An address is "[user@]host[:port]", with nothing in it that a shell or ssh
// would take for more than a name.
type address struct{ user, host, port string }

var (
	safeHost = text.NewPattern(`^\w[\w.+-]{0,252}$`)
	safeUser = text.NewPattern(`^\w[\w.+@-]*$`) // directory logins hold an @
	hostPort = text.NewPattern(`^(?:\[([\da-fA-F:.]+(?:%[\w.-]+)?)\]|([^:]*))(?::(\d+))?$`)
)

func parseAddress(typed string) (address, error) {
	user, rest := text.CutUser(typed)
	a := address{user: user}
	if rest != typed && !safeUser.MatchString(user) {
		return a, fmt.Errorf(`%s has a login that isn't safe to give to ssh; use letters, digits, ".", "_" and "-"`, quote(typed))
	}
	if isIPv6(rest) {
		rest = "[" + rest + "]"
	}
	m := hostPort.FindStringSubmatch(rest)
	switch {
	case strings.ContainsAny(rest, " \t\n"):
		return a, fmt.Errorf(`%s has a space in it; put commas between hosts, or "- " before each, at the same indentation`, quote(typed))
	case m == nil, m[1] != "" && !isIPv6(m[1]):
		return a, fmt.Errorf("%s is not a host; write host, host:port or user@host:port", quote(typed))
	case m[1] == "" && !safeHost.MatchString(m[2]):
		return a, fmt.Errorf(`%s isn't safe to give to ssh; a host has letters, digits, ".", "_" and "-", and starts with a letter or digit`, quote(typed))
	case m[3] != "" && !isPort(m[3], 1):
		return a, fmt.Errorf("%s has no valid port; use 1 to 65535", quote(typed))
	}
	a.host, a.port = m[1]+m[2], m[3]
	return a, nil
}

func (a address) String() string {
	s := a.host
	if strings.Contains(s, ":") {
		s = "[" + s + "]"
	}
	if a.user != "" {
		s = a.user + "@" + s
	}
	if a.port != "" {
		s += ":" + a.port
	}
	return s
}

func isIPv6(typed string) bool {
	ip, err := netip.ParseAddr(typed)
	return err == nil && ip.Is6()
}

func isPort(typed string, least uint64) bool {
	n, err := strconv.ParseUint(typed, 10, 16)
	return err == nil && n >= least
}

// reservedWords mean something else in a selector or a chat command, so no host or tag can be called one.
var reservedWords = []string{"shared", "here", "until"}

const largestCount = 64

// checkSelectable refuses a host name or tag that a selector couldn't name.
func checkSelectable(name string) error {
	n, err := strconv.Atoi(name)
	switch {
	case !safeHost.MatchString(name), strings.HasSuffix(name, "."):
		return fmt.Errorf(`%s is not one word of letters, digits, ".", "_" and "-"`, quote(name))
	case err == nil && n <= largestCount && name[0] != '0':
		return fmt.Errorf("%q would be read as a number of GPUs", name)
	case slices.Contains(reservedWords, strings.ToLower(name)):
		return fmt.Errorf("%q has a meaning of its own in commands", name)
	}
	return nil
}
