package intent

import (
	"strings"
	"testing"
	"time"
)

func TestCommandsAreReadAsPhonesTypeThem(t *testing.T) {
	for typed, want := range map[string]string{
		"Free Rarity.":                                "free rarity",
		"/GPUS  notify\u00a0‘rarity’ .":               "notify rarity",
		"free “v100”!":                                "free v100",
		"quiet 22:00–08:00":                           "quiet 22:00-08:00",
		"status compute—117":                          "status compute-117",
		"status rar\u200bity":                         "status rarity",
		"status `rarity:0`":                           "status rarity:0",
		"free <http://a.example.org|a.example.org>:1": "free a.example.org:1",
		"free [a.example.org](http://a.example.org)":  "free a.example.org",
		"free http://a.example.org/":                  "free a.example.org",
		"free <https://a.example.org>.":               "free a.example.org",
		"\n":                                          "",
	} {
		if got := split(typed).String(); got != want {
			t.Errorf("%q was read as %q", typed, got)
		}
	}
}

func TestANoteKeepsItsCaseAndIsCutToLength(t *testing.T) {
	if got := split("“It’s for NeurIPS.”").note(); got != "It’s for NeurIPS." {
		t.Errorf("got %q", got)
	}
	if got := []rune(split(strings.Repeat("é", 300)).note()); len(got) != maxNote || got[maxNote-1] != '…' {
		t.Errorf("got %q", string(got))
	}
}

func TestLengthsOfTime(t *testing.T) {
	for text, want := range map[string]struct {
		length time.Duration
		words  int
	}{
		"2h please": {2 * time.Hour, 1}, "for 2 more hours": {2 * time.Hour, 4}, "a day": {24 * time.Hour, 2},
		"another hour then": {time.Hour, 2}, "1 h 30 min": {90 * time.Minute, 4}, "2 v100": {}, "for now": {}, "0h": {},
	} {
		if length, n := split(text).length(); length != want.length || n != want.words {
			t.Errorf("%q is %v, in %d words", text, length, n)
		}
	}
}

// It is a Saturday afternoon in New York, and the clocks go forward that night.
func saturday(t testing.TB) time.Time {
	zone, err := time.LoadLocation("America/New_York")
	if err != nil {
		t.Fatal(err)
	}
	return time.Date(2026, 3, 7, 15, 0, 0, 0, zone)
}

func TestUntil(t *testing.T) {
	for text, want := range map[string]string{
		"18:00": "Sat 7 18:00", "6pm": "Sat 7 18:00", "6 p.m.": "Sat 7 18:00", "18.30": "Sat 7 18:30", "18": "Sat 7 18:00",
		"9am": "Sun 8 09:00", "12am": "Sun 8 00:00", "noon": "Sun 8 12:00", "midnight": "Sat 7 23:59", "tonight": "Sat 7 23:59",
		"tomorrow": "Sun 8 23:59", "tomorrow morning": "Sun 8 09:00", "Mon at 9:15": "Mon 9 09:15", "saturday": "Sat 14 23:59",
		"2026-03-20": "Fri 20 23:59", "24h": "Sun 8 16:00",
		"": "isn't a time", "6": "6am, 6pm", "25:00": "isn't a time", "13pm": "isn't a time", "today 9am": "has passed", "40d": "30 days",
	} {
		at, err := until(split(text), saturday(t))
		if err == nil && at.Format("Mon 2 15:04") != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, %v", text, at, err)
		}
	}
}

func FuzzUntilIsSoonOrAnError(f *testing.F) {
	for _, seed := range []string{"6pm", "fri 9am", "2026-03-31", "1.5 hours", "99999999999w"} {
		f.Add(seed)
	}
	now := saturday(f)
	f.Fuzz(func(t *testing.T, text string) {
		if at, err := until(split(text), now); err == nil && (!at.After(now) || at.Sub(now) > maxUntil) {
			t.Errorf("%q is %v", text, at)
		}
	})
}
