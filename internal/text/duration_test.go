package text

import (
	"errors"
	"math"
	"strings"
	"testing"
	"time"
)

func TestLengthsAreReadAsPeopleWriteThem(t *testing.T) {
	for want, texts := range map[time.Duration][]string{
		0:                      {"0", "0.0", "0s"},
		500 * time.Millisecond: {"500ms", ".5s", "0.5 sec"},
		time.Minute:            {"1m", "1M", "60 seconds"},
		90 * time.Minute:       {"1h30m", "1.5h", "1 h 30 min", "1 hour and 30 minutes", "1 hr, 30 mins"},
		2 * time.Hour:          {"2 hours", " 2\u00a0Hours ", "120m"},
		7 * day:                {"7d", "1 week", "168h"},
		math.MaxInt64:          {"9223372036854775807ns"},
	} {
		for _, text := range texts {
			if got, err := ParseDuration(text); got != want || err != nil {
				t.Errorf("%q gave %v, %v; want %v", text, got, err, want)
			}
		}
	}
}

func TestABadLengthNamesItsCause(t *testing.T) {
	for cause, texts := range map[string][]string{
		"has no unit":          {"2", "1.5"},
		"negative":             {"-1h", "−1h"},
		"not a length of time": {"", "h", "1,5h", "1h30", "1:30", "soon"},
		"unknown unit":         {"1 month", "1y", "1e3s"},
		"largest first":        {"30m1h", "1h 1h"},
		"too long":             {"9223372036854775808ns", "99999999w", strings.Repeat("1", 200) + "s"},
	} {
		for _, text := range texts {
			_, err := ParseDuration(text)
			if err == nil || !strings.Contains(err.Error(), cause) || errors.Is(err, ErrNoUnit) != (cause == "has no unit") {
				t.Errorf("%q gave %v, want %q", text, err, cause)
			}
		}
	}
}

func TestFormatIsBrief(t *testing.T) {
	for d, want := range map[time.Duration]string{-1: "0s", 0: "0s", 90 * time.Minute: "1h30m", 7 * day: "7d", 1500 * time.Millisecond: "1s500ms"} {
		if got := ShortDuration(d); got != want {
			t.Errorf("%v gave %q, want %q", d, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{"1h30m", "2 weeks, 1 day and 3.5 hours", "1.000000001s", "0", "5µs"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := ParseDuration(text)
		if err != nil {
			return
		}
		if again, err := ParseDuration(ShortDuration(d)); again != d || err != nil {
			t.Errorf("%q gave %v, which reads back as %v, %v", text, d, again, err)
		}
		// Package time rounds each term by itself.
		if peer, err := time.ParseDuration(text); err == nil && (peer-d).Abs() > 10 {
			t.Errorf("%q gave %v, but package time reads %v", text, d, peer)
		}
	})
}
