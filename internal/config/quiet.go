package config

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"gpubot/internal/text"
)

const clockSyntax = `(\d{1,2})(?:[:.h](\d\d)|h)? ?(?:([ap])\.?m\.?)?`

var quietSyntax = text.NewPattern(`^(?:from )?` + clockSyntax + ` ?(?:[\p{Pd}−]+|to|until) ?` + clockSyntax + `$`)

// ParseQuietHours reads a daily span such as "22:00-08:00", "22-8" or
// "10pm–8am", or "off". It refuses a span that could mean two things, as "10-8" does.
func ParseQuietHours(s string) (QuietHours, error) {
	text := strings.ToLower(strings.Join(strings.Fields(s), " "))
	switch text {
	case "off", "none", "never", "no", "false": // YAML tools rewrite off as false
		return QuietHours{}, nil
	}
	const fix = "write it like 22:00-08:00 or 10pm-8am, or off"
	m := quietSyntax.FindStringSubmatch(strings.NewReplacer("midnight", "12am", "noon", "12pm").Replace(text))
	if m == nil {
		return QuietHours{}, fmt.Errorf("%.40q is not a span of the day; %s", s, fix)
	}
	from, to := clock{m[1], m[2], m[3]}, clock{m[4], m[5], m[6]}
	q := QuietHours{From: from.minutes(), To: to.minutes()}
	written24 := len(from.hour+from.minute+to.hour+to.minute) == 8
	endIsVague := from.half != "" && to.vague() && to.minute == ""
	wraps12 := q.From > q.To && !written24
	startIsVague := from.vague() && (to.half != "" || wraps12)
	switch {
	case q.From < 0 || q.To < 0:
		return QuietHours{}, fmt.Errorf("%q has a time that no clock shows; %s", s, fix)
	case endIsVague, startIsVague:
		return QuietHours{}, fmt.Errorf("%q could mean morning or evening; %s", s, fix)
	case q.From == q.To:
		return QuietHours{}, fmt.Errorf("%q starts when it ends; %s", s, fix)
	}
	return q, nil
}

// A clock is a time of day as written. half is "a", "p" or empty.
type clock struct{ hour, minute, half string }

// minutes counts from midnight, or is -1 if there is no such time.
func (c clock) minutes() int {
	hour, _ := strconv.Atoi(c.hour)
	minute, _ := strconv.Atoi(cmp.Or(c.minute, "0"))
	switch {
	case minute > 59, hour*60+minute > 24*60, c.half != "" && (hour < 1 || hour > 12):
		return -1
	case c.half == "a":
		hour %= 12
	case c.half == "p":
		hour = hour%12 + 12
	}
	return hour%24*60 + minute
}

// vague reports whether c might be on a 12-hour clock without saying which half.
func (c clock) vague() bool {
	hour, _ := strconv.Atoi(c.hour)
	return c.half == "" && c.hour[0] != '0' && hour <= 12
}

// String is "22:00-08:00" or "off", as ParseQuietHours reads it.
func (q QuietHours) String() string {
	if q.From == q.To {
		return "off"
	}
	return fmt.Sprintf("%02d:%02d-%02d:%02d", q.From/60, q.From%60, q.To/60, q.To%60)
}

// MarshalText writes q as String does.
func (q QuietHours) MarshalText() ([]byte, error) { return []byte(q.String()), nil }

// UnmarshalText reads text as ParseQuietHours does.
func (q *QuietHours) UnmarshalText(text []byte) (err error) {
	*q, err = ParseQuietHours(string(text))
	return err
}
