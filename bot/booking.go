package bot

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	ics "github.com/arran4/golang-ical"

	"gpubot/bot/intent"
	"gpubot/bot/platform"
	"gpubot/internal/message"
	"gpubot/internal/rules"
	"gpubot/internal/rules/booking"
)

func (a action) book() rules.Reply {
	return a.Engine.Bookings.Book(a.tx, a.person, a.Wish(), a.isAdmin)
}

func (a action) bookings() rules.Reply {
	mine := a.Engine.Bookings.Of(a.person)
	if a.Name != intent.Calendar {
		m := a.Engine.Bookings.List(a.tx, a.person)
		if len(mine) > 0 {
			m.Button("Mine, as a calendar file", "bookings "+intent.Calendar, "")
		}
		return rules.Done.With(m)
	}
	if len(mine) == 0 {
		return rules.Refused.Sayf("You have no bookings to put in a calendar.")
	}
	file := calendar(mine, a.tx.Now)
	if a.sendCalendar(file) {
		return rules.Done.Sayf("I'm sending you `%s`. Open it to add your bookings to your calendar.", calendarFile)
	}
	return rules.Done.With(calendarAsText(file))
}

const calendarFile = "bookings.ics"

// calendar writes bookings as iCalendar. Each keeps its UID, so a second import adds no copy.
func calendar(bookings []*booking.Booking, now time.Time) string {
	file := ics.NewCalendarFor("gpubot")
	file.SetMethod(ics.MethodPublish)
	for _, b := range bookings {
		event := file.AddEvent(fmt.Sprintf("booking-%d-%d@gpubot", b.ID, b.Made.Unix()))
		event.SetDtStampTime(now)
		event.SetStartAt(b.From)
		event.SetEndAt(b.Until)
		event.SetSummary(cmp.Or(b.Note, "GPU booking"))
		event.SetLocation(b.Name)
	}
	return file.Serialize(ics.WithNewLineWindows)
}

// sendCalendar uploads in the background, and reports whether it is doing so.
func (c *call) sendCalendar(file string) bool {
	to := c.request.From.Address
	uploader, ok := c.Adapters[to.Platform].(platform.Uploader)
	return ok && c.tasks.Go(to.String(), func(ctx context.Context) {
		err := platform.Retry(ctx, func() error { return uploader.Upload(ctx, to, calendarFile, "GPU bookings", []byte(file)) })
		if err == nil {
			return
		}
		// A server may forbid files, and the calendar has been promised.
		c.Log.Warn("a calendar wasn't uploaded, so it goes as text", "to", to, "error", err)
		c.Engine.UpdateDeferred(func(tx *rules.Tx) {
			tx.Tell(tx.People.At(to), message.Item{Reason: "calendar", Message: calendarAsText(file)})
		})
	})
}

func calendarAsText(file string) message.Message {
	m := message.Newf("I can't send a file here, so save these lines as `%s`:", calendarFile)
	m.Paste(strings.Split(strings.TrimSpace(file), "\r\n")...)
	return m
}

// offerBooking adds a button that books the time which a sentence named, if it named one.
func offerBooking(reply *rules.Reply, r intent.Reading) {
	if r.Booking != nil {
		reply.Button("Book "+r.Booking.From.Format("Mon 2 Jan, 15:04"), r.Booking.Words(), "")
	}
}

func (c *call) hasBooking() (has bool) {
	c.Engine.View(func(*rules.Tx) { has = len(c.Engine.Bookings.Of(c.person)) > 0 })
	return has
}
