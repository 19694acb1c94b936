package intent

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"gpubot/internal/text"

	"gpubot/internal/people"
)

// maxUntil keeps a forgotten request from outliving its purpose.
const maxUntil = 30 * 24 * time.Hour

var clockTime = text.NewPattern(`^(\d{1,2})(?:[:.](\d\d))?(am|pm)?$`)

// until reads a time that is still to come, in now's zone: "18:00", "6pm",
// "tomorrow", "fri 9am", "2026-12-31" or "2h". A day alone means its end.
func until(w words, now time.Time) (time.Time, error) {
	at, err := readTime(w, now)
	switch {
	case err != nil:
		return at, err
	case !at.After(now):
		return at, fmt.Errorf("%s has passed; give a time that is still to come", w)
	case at.Sub(now) > maxUntil:
		return at, tooFar(w.String())
	}
	return at, nil
}

func tooFar(said string) error {
	return fmt.Errorf("%s is more than 30 days away; give an earlier time", said)
}

func readTime(w words, now time.Time) (time.Time, error) {
	if d, n := w.length(); n > 0 && n == len(w) {
		return now.Add(d), nil
	}
	var day time.Time
	var clock string
	for _, x := range w {
		if d, ok := readDay(x.plain, now); ok && day.IsZero() {
			day = d
		} else if x.plain != "at" {
			clock += strings.ReplaceAll(x.plain, ".m", "m")
		}
	}
	minutes, ok := readClock(clock)
	if hour, err := strconv.Atoi(clock); err == nil && hour >= 1 && hour <= 12 {
		return day, fmt.Errorf("is that %[1]dam, %[1]dpm, or in %[1]dh? Please add which", hour)
	}
	switch {
	case clock == "" && !day.IsZero():
		minutes = 24*60 - 1
	case !ok:
		return day, fmt.Errorf("%q isn't a time that I can read; try 18:00, 6pm, tomorrow, friday 9am or 2h", w.String())
	case day.IsZero():
		return people.Next(now, minutes), nil
	}
	return time.Date(day.Year(), day.Month(), day.Day(), 0, minutes, 0, 0, now.Location()), nil
}

var weekdays = strings.Fields("sunday monday tuesday wednesday thursday friday saturday")

func readDay(text string, now time.Time) (time.Time, bool) {
	switch text {
	case "today", "tonight":
		return now, true
	case "tomorrow":
		return now.AddDate(0, 0, 1), true
	}
	// Someone who names today's weekday means the next one.
	for weekday, name := range weekdays {
		if len(text) >= 3 && strings.HasPrefix(name, text) {
			return now.AddDate(0, 0, (weekday-int(now.Weekday())+6)%7+1), true
		}
	}
	if strings.Count(text, "-") != 2 {
		return time.Time{}, false
	}
	day, err := time.ParseInLocation(time.DateOnly, text, now.Location())
	return day, err == nil
}

func readClock(text string) (minutes int, ok bool) {
	if named, ok := map[string]int{"noon": 12 * 60, "midnight": 24*60 - 1, "morning": 9 * 60, "evening": 18 * 60}[text]; ok {
		return named, true
	}
	m := clockTime.FindStringSubmatch(text)
	if m == nil {
		return 0, false
	}
	hour, _ := strconv.Atoi(m[1])
	minute, _ := strconv.Atoi(m[2])
	twelveHour := m[3] != ""
	badHour := hour > 23 || (twelveHour && (hour < 1 || hour > 12))
	if badHour || minute > 59 {
		return 0, false
	}
	if twelveHour {
		hour %= 12
	}
	if m[3] == "pm" {
		hour += 12
	}
	return hour*60 + minute, true
}
