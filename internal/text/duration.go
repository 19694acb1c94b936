package text

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"
)

// ErrNoUnit matches the error for a bare number, such as "2".
var ErrNoUnit = errors.New("has no unit")

const (
	day              = 24 * time.Hour
	maxDurationText  = 100
	durationExamples = "write it like 90s, 10m, 1h30m or 3d"
)

type durationUnit struct {
	size  time.Duration
	names []string // the first is the one that ShortDuration writes
}

var durationUnits = []durationUnit{
	{7 * day, []string{"w", "wk", "wks", "week", "weeks"}},
	{day, []string{"d", "day", "days"}},
	{time.Hour, []string{"h", "hr", "hrs", "hour", "hours"}},
	{time.Minute, []string{"m", "min", "mins", "minute", "minutes"}},
	{time.Second, []string{"s", "sec", "secs", "second", "seconds"}},
	{time.Millisecond, []string{"ms", "msec", "millisecond", "milliseconds"}},
	{time.Microsecond, []string{"us", "µs", "μs"}},
	{time.Nanosecond, []string{"ns"}},
}

const durationNumber = `(\d+(?:\.\d+)?|\.\d+)`

var (
	bare = NewPattern(`^` + durationNumber + `$`)
	term = NewPattern(`^` + durationNumber + ` ?(\pL+)(?:,? and |, ?| )?`)
)

// ParseDuration reads one or more numbers with units, largest unit first, in any letter
// case: "500ms", "1h30m", "1.5h", "2 hours", "1 h 30 min", "3d", "1 week".
// "m" is always minutes, and a day is 24 hours. Negative and overflowing values
// are refused. A bare number other than 0 gives an error matching ErrNoUnit.
func ParseDuration(s string) (time.Duration, error) {
	if len(s) > maxDurationText {
		return 0, errors.New("that is too long for a length of time; " + durationExamples)
	}
	rest := strings.ToLower(strings.Join(strings.Fields(s), " "))
	switch {
	case bare.MatchString(rest) && strings.Trim(rest, "0.") == "":
		return 0, nil
	case bare.MatchString(rest):
		return 0, fmt.Errorf("%q %w; write %[3]ss, %[3]sm or %[3]sh", s, ErrNoUnit, rest)
	case strings.HasPrefix(rest, "-"), strings.HasPrefix(rest, "−"):
		return 0, fmt.Errorf("%q is negative; %s", s, durationExamples)
	}
	total, previous := new(big.Rat), -1
	for rest != "" || previous < 0 {
		m := term.FindStringSubmatch(rest)
		if m == nil {
			return 0, fmt.Errorf("%q is not a length of time; %s", s, durationExamples)
		}
		i := slices.IndexFunc(durationUnits, func(u durationUnit) bool { return slices.Contains(u.names, m[2]) })
		if i < 0 {
			return 0, fmt.Errorf("%q has the unknown unit %q; use ms, s, m, h, d or w", s, m[2])
		}
		if i <= previous {
			return 0, fmt.Errorf("%q must give each unit once, the largest first, as in 1h30m", s)
		}
		n, _ := new(big.Rat).SetString(m[1])
		total.Add(total, n.Mul(n, big.NewRat(int64(durationUnits[i].size), 1)))
		rest, previous = rest[len(m[0]):], i
	}
	nanoseconds := new(big.Int).Quo(total.Num(), total.Denom())
	if !nanoseconds.IsInt64() {
		return 0, fmt.Errorf("%q is too long; the most is 292 years", s)
	}
	return time.Duration(nanoseconds.Int64()), nil
}

// ShortDuration writes d exactly and briefly, as ParseDuration reads it: "1h30m", "7d". A
// value below zero is written "0s".
func ShortDuration(d time.Duration) string {
	if d <= 0 {
		return "0s"
	}
	var b strings.Builder
	for _, u := range durationUnits[1:] {
		if d >= u.size {
			fmt.Fprintf(&b, "%d%s", d/u.size, u.names[0])
			d %= u.size
		}
	}
	return b.String()
}
