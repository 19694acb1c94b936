package booking

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/rules"
	"gpubot/internal/text"
)

// StampLayout writes a time that no change of the clocks can make ambiguous.
const StampLayout = "2006-01-02T15:04Z07:00"

// Span spells out a slot, in the zone of its start: "Thu 5 Mar, 14:00–16:00 UTC".
func Span(from, until time.Time) string {
	until = until.In(from.Location())
	clock := "15:04"
	if from.Second() != 0 || until.Second() != 0 {
		clock = "15:04:05"
	}
	start, end := "Mon 2 Jan, "+clock, clock+" MST"
	if from.Format("MST") != until.Format("MST") {
		start += " MST"
	}
	if from.Format(time.DateOnly) != until.Format(time.DateOnly) {
		return from.Format(start) + " to " + until.Format("Mon 2 Jan, "+end)
	}
	return from.Format(start) + "–" + until.Format(end)
}

func (b *Booking) span(tx *rules.Tx, reader *people.Person) string {
	return Span(b.From.In(tx.People.Zone(reader)), b.Until)
}

// quotedNote is the end of a sentence about the booking, or empty.
func (b *Booking) quotedNote() string {
	if b.Note == "" {
		return ""
	}
	return ": “" + b.Note + "”"
}

// Instants returns when the clocks of a day's zone show a time since that day's midnight. If
// they show it twice, or skip it, it returns the two instants that could be meant.
func Instants(day time.Time, clock time.Duration) (instants []time.Time, skipped bool) {
	wall := time.Date(day.Year(), day.Month(), day.Day(), 0, 0, 0, 0, time.UTC).Add(clock)
	var near []time.Time
	for _, side := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		_, offset := wall.Add(side).In(day.Location()).Zone()
		at := wall.Add(-time.Duration(offset) * time.Second).In(day.Location())
		near = append(near, at)
		if _, actual := at.Zone(); actual == offset && !slices.ContainsFunc(instants, at.Equal) {
			instants = append(instants, at)
		}
	}
	if len(instants) == 0 {
		return near, true
	}
	return instants, false
}

// Command is what to type for a wish. From must be in the zone of whoever would type it.
func (w Wish) Command() string {
	hour, minute, second := w.From.Clock()
	instants, _ := Instants(w.From, time.Duration((hour*60+minute)*60+second)*time.Second)
	layout, stamp := "2006-01-02 15:04", StampLayout
	if second != 0 {
		layout, stamp = time.DateTime, time.RFC3339
	}
	if len(instants) > 1 {
		layout = stamp
	}
	parts := []string{"book", w.Selector.Typed(), w.From.Format(layout)}
	if w.Length > 0 {
		parts = append(parts, "for", text.ShortDuration(w.Length))
	}
	// A button has room for only so much.
	const longestNote = 60
	parts = append(parts, text.Line(w.Note, longestNote))
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

// List shows the lab's bookings, in the reader's zone.
func (bs *Bookings) List(tx *rules.Tx, reader *people.Person) message.Message {
	all := bs.All()
	if len(all) == 0 {
		return message.Newf("Nothing is booked. To book: `/gpus book 2 v100 thu 14:00-16:00 demo`.")
	}
	const most, longestNote = 30, 40
	var rows [][]string
	for _, b := range all[:min(len(all), most)] {
		rows = append(rows, []string{fmt.Sprintf("#%d", b.ID), b.span(tx, reader), b.Name, tx.People.Name(b.Person), text.Line(b.Note, longestNote)})
	}
	if len(all) > most {
		rows = append(rows, []string{"", fmt.Sprintf("… and %d more", len(all)-most)})
	}
	m := message.Newf("%s, soonest first.", text.Count(len(all), "booking"))
	m.Table(rows)
	return m
}

// Mine adds to a message the person's bookings that aren't yet claims.
func (bs *Bookings) Mine(tx *rules.Tx, p *people.Person, m *message.Message) {
	for _, b := range bs.Of(p) {
		if !b.begun() {
			m.Sayf("You've booked %s for %s%s.", b.Name, b.span(tx, p), b.quotedNote())
			b.cancelButton(m, "Cancel "+b.Name+", "+tx.Clock(p, b.From))
		}
	}
}
