package remote

import (
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"gpubot/internal/text"
)

// address is "[user@]host[:port]", taken apart. Missing parts are empty.
type address struct{ user, host, port string }

// Names reach ssh's command line and, through tokens, a ProxyCommand's shell.
var (
	hostSyntax = text.NewPattern(`^[A-Za-z0-9_][A-Za-z0-9_.+-]{0,252}$`)
	userSyntax = text.NewPattern(`^[A-Za-z0-9_][A-Za-z0-9_.+@-]{0,252}$`)
)

// CheckAddress returns an *Error unless given is "[user@]host[:port]" and is safe
// on a command line. An IPv6 address needs brackets only before a port.
func CheckAddress(given string) error {
	_, err := parseAddress(given)
	return err
}

func parseAddress(given string) (address, error) {
	bad := func(why string) (address, error) {
		return address{}, &Error{
			Cause: fmt.Sprintf("%.80q is not an SSH address: %s", given, why),
			Fix:   "Write it as host, user@host, host:port or user@[2001:db8::1]:port.",
		}
	}
	const allowed = ` may hold only letters, digits and "_.+-", and can't be empty or start with ".", "+" or "-"`
	user, host, port := text.SplitAddress(given)
	if strings.Contains(given, "@") && !userSyntax.MatchString(user) {
		return bad("a user name" + allowed)
	}
	emptyPort := strings.HasSuffix(given, ":") && !strings.HasSuffix(host, ":")
	if port != "" || emptyPort {
		number, err := strconv.ParseUint(port, 10, 16)
		if err != nil || number == 0 {
			return bad("the port must be a number from 1 to 65535")
		}
		port = strconv.FormatUint(number, 10)
	}
	ip, err := netip.ParseAddr(host)
	isIP := err == nil && (ip.Zone() == "" || hostSyntax.MatchString(ip.Zone()))
	if !isIP && !hostSyntax.MatchString(host) {
		return bad("a host name" + allowed)
	}
	return address{user, host, port}, nil
}

// sshArgs names the address on ssh's command line.
func (a address) sshArgs() []string {
	var args []string
	if a.user != "" {
		args = append(args, "-l", a.user)
	}
	if a.port != "" {
		args = append(args, "-p", a.port)
	}
	return append(args, "--", a.host)
}
