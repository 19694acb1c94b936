package text

import (
	"net/netip"
	"strings"
)

// IsLoopback reports whether a host's name or IP address means this machine only.
func IsLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host) // zero for a name
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}
