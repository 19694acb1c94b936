package text

import (
	"net"
	"strings"
)

// CutUser splits "[user@]host[:port]" at its last "@", since a user's name may hold one.
func CutUser(address string) (user, hostPort string) {
	at := strings.LastIndexByte(address, '@')
	return address[:max(at, 0)], address[at+1:]
}

// SplitAddress takes "[user@]host[:port]" apart, and checks nothing. Missing parts
// are empty, and an IPv6 address loses its brackets.
func SplitAddress(address string) (user, host, port string) {
	user, rest := CutUser(address)
	if host, port, err := net.SplitHostPort(rest); err == nil {
		return user, host, port
	}
	if strings.HasPrefix(rest, "[") && strings.HasSuffix(rest, "]") {
		rest = rest[1 : len(rest)-1]
	}
	return user, rest, ""
}
