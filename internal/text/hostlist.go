package text

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
)

// MaxHosts is the most hosts that one pattern may stand for.
const MaxHosts = 100_000

// maxHostName bounds one expanded name, and with MaxHosts the size of a result.
const maxHostName = 512

// ErrTooManyHosts matches the error for a pattern of more than MaxHosts hosts.
var ErrTooManyHosts = errors.New("more than 100,000 hosts; check the ranges in brackets")

// A part of a name is literal text followed by the numbers of one bracket group, if any.
type part struct {
	text  string
	spans []span
}

type span struct {
	first, last int64
	width       int
}

// ExpandHosts returns the names that a comma-separated pattern stands for, in order,
// duplicates included. A name may have several bracket groups, and the last
// varies fastest. Numbers are padded with zeros to the width of their range's
// start. A bracketed IPv6 address is left alone. Blank entries are skipped. A
// pattern of more than MaxHosts hosts is refused before anything is expanded.
func ExpandHosts(pattern string) ([]string, error) {
	var names [][]part
	var total int64
	for _, entry := range SplitHosts(pattern) {
		parts, err := parseHostPattern(entry)
		total += countHosts(parts)
		if err == nil && total > MaxHosts {
			err = ErrTooManyHosts
		}
		if err != nil {
			return nil, fmt.Errorf("%.80q: %w", entry, err)
		}
		names = append(names, parts)
	}
	hosts := make([]string, 0, total)
	for _, parts := range names {
		hosts = expand(hosts, make([]byte, 0, 64), parts)
	}
	return hosts, nil
}

// SplitHosts is SplitOutside for a list such as "a[1,3], b".
func SplitHosts(list string) []string { return SplitOutside(list, '[', ']') }

// SplitOutside cuts a list at the commas outside brackets, trims the entries and drops blank ones.
func SplitOutside(list string, opening, closing byte) []string {
	var entries []string
	start, inside := 0, false
	for i := 0; i <= len(list); i++ {
		switch {
		case i == len(list), list[i] == ',' && !inside:
			if entry := strings.TrimSpace(list[start:i]); entry != "" {
				entries = append(entries, entry)
			}
			start = i + 1
		case list[i] == opening, list[i] == closing:
			inside = list[i] == opening
		}
	}
	return entries
}

func parseHostPattern(entry string) ([]part, error) {
	var parts []part
	for length := 0; entry != ""; {
		text, rest, opened := strings.Cut(entry, "[")
		group, rest, closed := strings.Cut(rest, "]")
		if strings.Contains(text, "]") || strings.Contains(group, "[") || opened != closed {
			return nil, errors.New("its brackets don't pair up; write a range like node[01-08]")
		}
		p, widest := part{text: text}, 0
		if addr, err := netip.ParseAddr(group); err == nil && addr.Is6() {
			p.text += "[" + group + "]"
		} else if opened {
			for field := range strings.SplitSeq(group, ",") {
				s, err := parseSpan(strings.TrimSpace(field))
				if err != nil {
					return nil, err
				}
				p.spans = append(p.spans, s)
				widest = max(widest, s.width, len(strconv.FormatInt(s.last, 10)))
			}
		}
		length += len(p.text) + widest
		if length > maxHostName {
			return nil, fmt.Errorf("a name is longer than %d characters", maxHostName)
		}
		parts, entry = append(parts, p), rest
	}
	return parts, nil
}

var spanSyntax = NewPattern(`^(\d{1,18})(?: *- *(\d{1,18}))?$`)

func parseSpan(field string) (span, error) {
	m := spanSyntax.FindStringSubmatch(field)
	if m == nil {
		return span{}, fmt.Errorf("%.40q is not a number or a range; write it like node[01-08,12]", field)
	}
	from, to := m[1], cmp.Or(m[2], m[1])
	s := span{width: len(from)}
	s.first, _ = strconv.ParseInt(from, 10, 64) // 18 digits always fit
	s.last, _ = strconv.ParseInt(to, 10, 64)
	if s.first > s.last {
		return span{}, fmt.Errorf("the range %s runs backwards; write %s-%s", field, to, from)
	}
	if to[0] == '0' && len(to) > len(from) {
		return span{}, fmt.Errorf("the range %s pads only its end; write %0*d-%s", field, len(to), s.first, to)
	}
	return s, nil
}

// countHosts is how many names parts stand for, or MaxHosts+1 if that is more.
func countHosts(parts []part) int64 {
	product := int64(1)
	for _, p := range parts {
		var sum int64
		for _, s := range p.spans {
			sum = min(sum+s.last-s.first+1, MaxHosts+1)
		}
		product = min(product*max(sum, 1), MaxHosts+1)
	}
	return product
}

func expand(hosts []string, prefix []byte, parts []part) []string {
	if len(parts) == 0 {
		return append(hosts, string(prefix))
	}
	prefix = append(prefix, parts[0].text...)
	if len(parts[0].spans) == 0 {
		return expand(hosts, prefix, parts[1:])
	}
	for _, s := range parts[0].spans {
		for n := s.first; n <= s.last; n++ {
			hosts = expand(hosts, fmt.Appendf(prefix, "%0*d", s.width, n), parts[1:])
		}
	}
	return hosts
}
