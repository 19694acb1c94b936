package intent

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"gpubot/internal/fleet"
	"gpubot/internal/rules"
)

// bookingLab is in London, on Monday 2 March 2026 at 10:00. Its clocks change on the 29th, and on 25 October.
func bookingLab(t testing.TB) Lab {
	zone, err := time.LoadLocation("Europe/London")
	if err != nil {
		t.Fatal(err)
	}
	h := &fleet.Host{}
	h.Name = "wildfire"
	for _, label := range []string{"0", "1", "2"} {
		h.GPUs = append(h.GPUs, fleet.GPU{Card: fleet.Card{Model: "NVIDIA A100"}, Host: h.Name, Label: label, Key: label})
	}
	return Lab{Context: Context{Hosts: []*fleet.Host{h}, Now: time.Date(2026, 3, 2, 10, 0, 0, 0, zone)}}
}

func TestTheTimeOfABooking(t *testing.T) {
	lab := bookingLab(t)
	const question = "?"
	for typed, want := range map[string]string{
		"book 2 a100 thu 14:00-16:00 demo":               "book 2x a100 2026-03-05 14:00 for 2h demo",
		"book wildfire thu 14:00 – 16:00":                "book wildfire 2026-03-05 14:00 for 2h",
		"book wildfire tomorrow 9am for 3h a demo":       "book wildfire 2026-03-03 09:00 for 3h a demo",
		"book wildfire tomorrow 9am for 3h 2 students":   "book wildfire 2026-03-03 09:00 for 3h 2 students",
		"book wildfire in 2h for 1h":                     "book wildfire 2026-03-02 12:00 for 1h",
		"book wildfire in an hour until 3pm":             "book wildfire 2026-03-02 11:00 for 4h",
		"book wildfire:1 in 60s for 30s":                 "book wildfire:1 2026-03-02 10:01 for 30s",
		"book wildfire:1 in 90s for 1m":                  "book wildfire:1 2026-03-02 10:01:30 for 1m",
		"book wildfire 2026-10-25T01:30:20+01:00 for 1h": "book wildfire 2026-10-25T01:30:20+01:00 for 1h",
		"book wildfire thu 2pm UTC for 1h demo":          "book wildfire 2026-03-05 14:00 for 1h demo",
		"book wildfire for 3 hours on friday at 2":       "book wildfire 2026-03-06 14:00 for 3h",
		"book wildfire 14:00-16:00 tomorrow":             "book wildfire 2026-03-03 14:00 for 2h",
		"book wildfire wed 11-1pm":                       "book wildfire 2026-03-04 11:00 for 2h",
		"book wildfire wed 9-5":                          "book wildfire 2026-03-04 09:00 for 8h",
		"book wildfire wed 9:00-9:30":                    "book wildfire 2026-03-04 09:00 for 30m",
		"book wildfire wed 2-4":                          "book wildfire 2026-03-04 14:00 for 2h",
		"book wildfire wed 14-16":                        "book wildfire 2026-03-04 14:00 for 2h",
		"book wildfire wed 10pm-2am":                     "book wildfire 2026-03-04 22:00 for 4h",
		"book wildfire wed 22:00-2:00":                   "book wildfire 2026-03-04 22:00 for 4h",
		"book wildfire wed 20:00-9:00":                   "book wildfire 2026-03-04 20:00 for 13h",
		"book wildfire wed 8pm to midnight":              "book wildfire 2026-03-04 20:00 for 4h",
		"book wildfire sun 18:00 until tue 9am":          "book wildfire 2026-03-08 18:00 for 1d15h",
		"book wildfire mon 14:00":                        "book wildfire 2026-03-02 14:00",
		"book wildfire mon 9am":                          "book wildfire 2026-03-09 09:00",
		"book wildfire next mon 14:00":                   "book wildfire 2026-03-09 14:00",
		"book wildfire 10:00-11:00":                      "book wildfire 2026-03-02 10:00 for 1h",
		"book wildfire thu mar 12th between 2 and 4 pm":  "book wildfire 2026-03-12 14:00 for 2h",
		"book wildfire tomorrow afternoon":               "book wildfire 2026-03-03 13:00 for 5h",
		"book wildfire tonight at 8":                     "book wildfire 2026-03-02 20:00 for 4h",
		"book tomorrow 9am for 1h 2 a100 demo":           "book 2x a100 2026-03-03 09:00 for 1h demo",
		"book 2 gpus thu 9am on wildfire":                "book wildfire 2x 2026-03-05 09:00",
		"book wildfire 28 mar 22:00-06:00":               "book wildfire 2026-03-28 22:00 for 7h",
		"book wildfire 2026-10-25T01:30+01:00 for 1h":    "book wildfire 2026-10-25T01:30+01:00 for 1h",
		"I'd like to reserve an a100 for friday 2-4pm":   "book a100 2026-03-06 14:00 for 2h",
		"tomorrow at 9am, reserve wildfire for 3 hours":  "book wildfire 2026-03-03 09:00 for 3h",
		"book me two a100s thursday 2pm for the seminar": "book 2x a100 2026-03-05 14:00 the seminar",

		"book wildfire":           "claim wildfire",
		"book wildfire for 2h":    "claim wildfire 2h",
		"book wildfire until 6pm": "claim wildfire 8h",

		"book wildfire thu 14:00-16:00 CET":           question,
		"book wildfire 2 apr 14:00 UTC":               question,
		"please reserve wildfire thursday at 2pm pst": question,
		"book wildfire friday":                        question,
		"book wildfire 9am for 2h":                    question,
		"book wildfire yesterday 2pm":                 question,
		"book wildfire thu 14:00-14:00":               question,
		"book wildfire 29 mar 01:30 for 1h":           question,
		"book wildfire 25 oct 01:30 for 1h":           question,
		"book wildfire 25 oct 00:30-01:30":            question,
		"book wildfire thu 25:00 for 1h":              question,
		"book wildfire thu 14:00-26:00 demo":          question,
	} {
		r := Understand(typed, lab.Context, func() Lab { return lab })
		var got string
		switch {
		case r.Err != nil && Explain(r.Err).Outcome == rules.Question:
			got = question
		case r.Err != nil:
			got = r.Err.Error()
		case len(r.Commands) == 1:
			got = r.Commands[0].Words()
		}
		if got != want {
			t.Errorf("%q is read as %q, want %q", typed, got, want)
		}
	}
}

// Whatever is read as a booking is still to come, and its button means the same time.
func FuzzABookingsWordsMeanItsTime(f *testing.F) {
	for _, seed := range []string{"a100 thu 14:00-16:00 demo", "in 2h for 1h", "25 oct 0:30 until mon 2 pm", "tomorrow evening at 7"} {
		f.Add(seed)
	}
	lab := bookingLab(f)
	f.Fuzz(func(t *testing.T, words string) {
		cmd, err := Parse("book "+words, lab.Context)
		if err != nil || cmd.Verb != Book {
			return
		}
		if cmd.From.Before(lab.Now) || cmd.Length < 0 {
			t.Fatalf("%q is read as %s for %s", words, cmd.From, cmd.Length)
		}
		cmd.Note = ""
		again, err := Parse(cmd.Words(), lab.Context)
		sameStart := again.From.Equal(cmd.From.Truncate(time.Second))
		if !strings.Contains(cmd.Words(), "@") && (err != nil || !sameStart || again.Length != cmd.Length) {
			t.Errorf("%q is written as %q, which is read as %q (%v)", words, cmd.Words(), again.Words(), err)
		}
	})
}
