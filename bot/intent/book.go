package intent

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"gpubot/internal/rules"
	"gpubot/internal/rules/booking"
)

// Wish is what a Book command asks for.
func (c Command) Wish() booking.Wish {
	return booking.Wish{Selector: c.Selector, From: c.From, Length: c.Length, Note: c.Note}
}

// book reads "SELECTOR WHEN [NOTE]". With no time, the words are a sentence, and most likely a claim.
func (p *parser) book(w words) error {
	if len(w) == 0 {
		p.cmd.Verb, p.cmd.Name = Help, string(Book)
		return nil
	}
	t, before, after, found := findWhen(w, p.Context)
	if !found {
		p.cmd.Verb = Glance
		return errNoVerb
	}
	before, after = p.gpusAfterTime(before, after)
	if err := p.selector(before); err != nil {
		return err
	}
	p.cmd.Note = after.after("for").note()
	return p.cmd.setSlot(t, p.Now)
}

// gpusAfterTime moves to the selector the words after the time that say which GPUs, as in "2 gpus thu 9am on rarity".
func (p *parser) gpusAfterTime(before, after words) (gpus, note words) {
	if len(before) > 0 && !after.is(0, "on") {
		return before, after
	}
	const longestSelector = 8
	names := p.Names.Names(p.Hosts)
	for n := min(len(after), longestSelector); n > 0; n-- {
		gpus = slices.Concat(before, after[:n])
		_, err := names.Parse(gpus.String())
		if err == nil && (names.Knows(after[n-1].plain) || after.is(n-1, "gpu", "gpus")) {
			return gpus, after[n:]
		}
	}
	return before, after
}

// bookings reads "[calendar]".
func (p *parser) bookings(w words) error {
	if w.index(calendarWords...) >= 0 {
		p.cmd.Name = Calendar
	}
	return nil
}

// Calendar is the Name of a Bookings command that asks for a file.
const Calendar = "calendar"

var calendarWords = []string{Calendar, "ical", "icalendar", "ics"}

func askWhen(cmd Command) error {
	example := strings.Join(strings.Fields("book "+cmd.Selector.Typed()+" thu 14:00-16:00"), " ")
	return unread{rules.Question.Sayf("From when, and until when? Say it like `/gpus %s`, or with `tomorrow 9am for 3h`.", example)}
}

// setSlot fills in a booking's start and length. Where they are in doubt, its error is a question.
func (c *Command) setSlot(t when, now time.Time) error {
	if !t.hasStart() {
		return askWhen(*c)
	}
	t.length = cmp.Or(t.length, c.Length)
	if t.day.IsZero() {
		t.day = now
	}
	if t.weekday {
		today := t
		today.day = now
		if slots, _ := today.slots(*c); !hasPassed(slots[0].From, now) {
			t = today
		}
	}
	slots, clockChange := t.slots(*c)
	switch first := slots[0]; {
	case t.namesAnotherZone(first.From):
		return unread{rules.Question.Sayf("I book in your own time zone, which is %s. What is that time in %s?", first.From.Format("MST"), first.From.Format("MST"))}
	case first.Length < 0:
		return unread{rules.Question.Sayf("That ends before it starts. From when, and until when?")}
	case hasPassed(slots[len(slots)-1].From, now):
		return t.askAboutPast(first, now)
	case len(slots) > 1:
		question := rules.Question.Sayf("The clocks change then, so %s. Which do you mean?", clockChange)
		for _, slot := range slots {
			question.Button(slotLabel(slot), slot.Words(), "")
		}
		return unread{question}
	}
	c.From, c.Length = slots[0].From, slots[0].Length
	return nil
}

// namesAnotherZone reports whether the time was given in a zone other than that of its start.
// It isn't converted, since a name such as IST or CST stands for several.
func (t when) namesAnotherZone(start time.Time) bool {
	own, offset := start.Zone()
	isUniversal := offset == 0 && (t.zone == "UTC" || t.zone == "GMT")
	return t.zone != "" && t.zone != own && !isUniversal
}

// hasPassed allows for someone who names the present minute.
func hasPassed(start, now time.Time) bool { return start.Before(now.Truncate(time.Minute)) }

// slots returns a command with each start and length that the time could mean. If there
// are several, clockChange says why. A length is negative if the end isn't after the start.
func (t when) slots(cmd Command) (slots []Command, clockChange string) {
	instants := func(day time.Time, clock time.Duration) []time.Time {
		found, skipped := booking.Instants(day, clock)
		said := time.Time{}.Add(clock).Format("15:04")
		if skipped {
			clockChange = "there is no " + said
		} else if len(found) > 1 {
			clockChange = said + " comes twice"
		}
		return found
	}
	starts, day := []time.Time{t.instant}, t.day
	if !t.instant.IsZero() {
		hour, minute, _ := t.instant.Clock()
		day, t.start = t.instant, &clock{sinceMidnight: time.Duration(hour*60+minute) * time.Minute}
	}
	start, end := t.hours()
	if t.instant.IsZero() {
		starts = instants(day, start)
	}
	if end == nil && !t.endDay.IsZero() {
		end = new(wholeDay)
	}
	for _, from := range starts {
		cmd.From, cmd.Length = from, t.length
		if end == nil {
			slots = append(slots, cmd)
			continue
		}
		endDay, clock := day, *end
		if !t.endDay.IsZero() {
			endDay = t.lastDay(day)
		} else if clock < start {
			clock += wholeDay
		}
		for _, until := range instants(endDay, clock) {
			cmd.Length = cmp.Or(until.Sub(from), -1)
			slots = append(slots, cmd)
		}
	}
	possible := slices.DeleteFunc(slices.Clone(slots), func(slot Command) bool { return slot.Length < 0 })
	if len(possible) == 0 {
		return slots, clockChange
	}
	return possible, clockChange
}

// lastDay is the day of the end. In "fri 18:00 to tue 9:00" that comes after the first, whatever today is.
func (t when) lastDay(first time.Time) time.Time {
	if t.endsOnWeekday {
		return first.AddDate(0, 0, int(t.endDay.Weekday()-first.Weekday()+7)%7)
	}
	return t.endDay
}

func slotLabel(slot Command) string {
	if slot.Length == 0 {
		return slot.From.Format("Mon 2 Jan, 15:04 MST")
	}
	return booking.Span(slot.From, slot.From.Add(slot.Length))
}

// askAboutPast offers the same hours on the next day that has them still to come.
func (t when) askAboutPast(past Command, now time.Time) error {
	question := rules.Question.Sayf("%s has passed. When do you mean?", past.From.Format("Mon 2 Jan, 15:04 MST"))
	if t.start == nil || !t.endDay.IsZero() {
		return unread{question}
	}
	for _, day := range []time.Time{now, now.AddDate(0, 0, 1)} {
		t.day = day
		if slots, _ := t.slots(past); !hasPassed(slots[0].From, now) {
			question.Button(slotLabel(slots[0]), slots[0].Words(), "")
			break
		}
	}
	return unread{question}
}

// readSentence is matchSentence for words that may say when something is to start. Those
// are taken out and the rest is read: a claim for a time to come is a booking.
func readSentence(typed string, w words, lab Lab, answering bool) Reading {
	whole := matchSentence(typed, w, lab, answering)
	if len(typed) > longestWrapped {
		return whole.withoutSlot()
	}
	t, before, after, found := findWhen(w, lab.Context)
	saysBook := slices.ContainsFunc(w, func(x word) bool {
		return strings.HasPrefix(x.plain, "book") || strings.HasPrefix(x.plain, "reserv")
	})
	isAnswer := lab.isOpen(Offered, Asked, Talking) && !saysBook
	meansNow := !t.hasStart() && t.day.YearDay() == lab.Now.YearDay()
	if !found || isAnswer || meansNow {
		return whole.withoutSlot()
	}

	namesHour := strings.ContainsAny(w[len(before):len(w)-len(after)].String(), "0123456789")
	var note string
	names := lab.Names.Names(lab.Hosts)
	if after.is(0, "for") && !slices.ContainsFunc(after, func(x word) bool { return names.Knows(x.plain) || x.plain == "me" }) {
		note, after = strings.TrimRight(after[1:].note(), "?.!"), nil
	}
	rest := slices.Concat(before, after).note()
	if strings.HasSuffix(typed, "?") && !strings.HasSuffix(rest, "?") {
		rest += "?"
	}
	r := match(rest, split(rest), lab, false)
	if len(r.Commands) == 0 {
		return whole.withoutSlot()
	}
	first := r.Commands[0]
	cmd := Command{Verb: Book, Text: typed, Selector: first.Selector, Note: note}
	if first.Verb == Claim {
		cmd.Length = first.Length
	}
	err := cmd.setSlot(t, lab.Now)
	wantsClaim := (first.Verb == Claim && !r.extends) || (first.Verb == Free && saysBook && !r.asksWhat)
	// "I need it tomorrow from 9 for three hours" can only be a booking.
	needsSlot := first.Verb == Free && r.needs && namesHour && err == nil && cmd.Length > 0 && cmd.Selector.Words() != ""
	switch {
	case wantsClaim || needsSlot:
		r.Unsure = r.Unsure || (first.Verb != Claim && !needsSlot)
		r.Commands, r.Err, r.Ahead = []Command{cmd}, cmp.Or(r.Err, err), false
		return r
	case first.Verb == Free && len(r.Commands) == 1 && len(whole.Commands) == 1 && whole.Commands[0].Verb == Free:
		// Its hours may have been taken for counts.
		whole, whole.Ahead = r, true
	}
	if whole.Ahead && err == nil && r.Err == nil {
		whole.Booking = &cmd
	}
	return whole.withoutSlot()
}

// withoutSlot has a reading that is a booking ask for its time, which couldn't be read.
func (r Reading) withoutSlot() Reading {
	if len(r.Commands) > 0 && r.Commands[0].Verb == Book {
		r.Commands, r.Err = r.Commands[:1], cmp.Or(r.Err, askWhen(r.Commands[0]))
	}
	return r
}
