package month

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"gpubot/internal/message"
)

const (
	bookingsKept promise = "every booking begins, or its person hears why not"
	warnedOnce   promise = "one notice of a booking, and not at night"
)

// In this run some people also book, on top of the usual demand. The usual audit goes on
// beside the one of bookings, and a GPU that is promised twice breaks onePerson in either.
func TestTenDaysWithBookings(t *testing.T) {
	t.Parallel()
	var b *bookingAudit
	l := runLab(t, plan{seed: 7, days: 10, prepare: func(l *lab) { b = newBookingAudit(l) }})
	for _, booked := range b.bookings {
		if !booked.heard {
			l.audit.fail(bookingsKept, "%s never heard of the booking of %s for %s", booked.person.Name, booked.cards[0].id, booked.from)
		}
	}
	if left := l.bot.Engine.Bookings.All(); len(left) > 0 {
		l.audit.fail(bookingsKept, "%d bookings are left", len(left))
	}
	l.audit.report(t, "With bookings")
	for _, event := range []string{"bookings", "clashes", "bookings begun", "bookings moved", "bookings delayed", "no-shows", "warnings", "claims cut short"} {
		t.Log(event, l.audit.counts[event])
		if l.audit.counts[event] == 0 {
			t.Errorf("the audit saw no %s", event)
		}
	}
}

// booked is a booking as its person has been told it.
type booked struct {
	person      *person
	cards       []*card
	from, until time.Time
	// heard is set by any news of it. claim is the Ref of the claim that it has become.
	heard bool
	claim string
}

// bookingAudit has some people book, and checks that nobody else is promised their GPUs.
type bookingAudit struct {
	*audit
	dice     dice
	bookings []*booked
	notices  map[string]bool
}

func newBookingAudit(l *lab) *bookingAudit {
	b := &bookingAudit{audit: &l.audit, dice: newDice(l.seed, 900), notices: map[string]bool{}}
	l.overhear = b.received
	for _, p := range l.people[:8] {
		for range l.days {
			l.after(b.dice.between(0, time.Duration(l.days)*day), func() { p.chat(0, func() { b.book(p) }) })
		}
	}
	b.keepChecking()
	return b
}

var (
	bookedCards = regexp.MustCompile(`^You've booked (\S+)`)
	bookedSlot  = regexp.MustCompile(`(\d{4}-\d\d-\d\d \d\d:\d\d) for (\w+)`)
	noticeOf    = regexp.MustCompile(`^\S+ has booked \S+ for .*?, and your`)
)

// book asks for a slot in the next two days, and after a clash takes the first thing offered.
func (b *bookingAudit) book(p *person) {
	what := []string{"1 oak", "1 oak:0", "2 cedar", "1 a100", "2 t4"}[b.dice.IntN(5)]
	from := b.lab.now.Add(b.dice.between(time.Hour, 2*day)).Truncate(time.Hour).Add(time.Hour).In(p.zone)
	command := fmt.Sprintf("book %s %s for %dh", what, from.Format("2006-01-02 15:04"), 1+b.dice.IntN(6))
	reply := p.say(command)
	if other, _, clashed := button(reply, "book ", ""); clashed {
		b.count("clashes")
		command, reply = other.Command, p.press(other)
	}
	cards, slot := bookedCards.FindStringSubmatch(reply.Plain()), bookedSlot.FindStringSubmatch(command)
	if cards == nil {
		return
	}
	if slot == nil {
		b.lab.t.Fatalf("can't read the time of %q", command)
	}
	from, _ = time.ParseInLocation("2006-01-02 15:04", slot[1], p.zone)
	length, _ := time.ParseDuration(slot[2])
	mine := &booked{person: p, cards: b.lab.cardsNamed(cards[1]), from: from, until: from.Add(length)}
	b.count("bookings")
	b.checkAgainstBookings(mine, from)
	b.bookings = append(b.bookings, mine)
}

// checkAgainstBookings checks a booking's cards, from a time until its end, against every other booking.
func (b *bookingAudit) checkAgainstBookings(mine *booked, from time.Time) {
	for _, other := range b.bookings {
		if other != mine && overlap(other.cards, mine.cards) && other.from.Before(mine.until) && from.Before(other.until) && b.kept(other) {
			b.fail(onePerson, "%s is booked by %s and by %s", mine.cards[0].id, mine.person.Name, other.person.Name)
		}
	}
}

func (b *bookingAudit) received(p *person, m message.Message) {
	said, now := m.Plain(), b.lab.now
	if notice := noticeOf.FindString(said); notice != "" {
		b.count("warnings")
		if b.notices[p.Name+notice] || p.quiet(now) {
			b.fail(warnedOnce, "%s was told %q", p.Name, said)
		}
		b.notices[p.Name+notice] = true
	}
	// Whoever gives up on a want may cancel everything.
	if strings.Contains(said, "I've cancelled your booking") {
		b.bookings = slices.DeleteFunc(b.bookings, func(mine *booked) bool {
			if c := b.claims[mine.claim]; c != nil && mine.person == p && now.Before(mine.until) {
				c.until = now
			}
			return mine.person == p && now.Before(mine.until)
		})
	}
	if !strings.HasPrefix(said, "Your booking") && !strings.HasPrefix(said, "Sorry, your booking") {
		return
	}
	mine := b.meant(p, said)
	if mine == nil {
		b.fail(bookingsKept, "%s has no booking that is due, and was told %q", p.Name, said)
		return
	}
	mine.heard = true
	if release, name, begun := button(m, "release", "claim"); begun {
		mine.claim = release.Ref
		b.begin(mine, b.lab.cardsNamed(name))
	} else if strings.Contains(said, "can't begin yet") {
		b.count("bookings delayed")
	}
}

// meant finds the booking that some news is about, by the time at which it ends.
func (b *bookingAudit) meant(p *person, said string) *booked {
	var found *booked
	for _, mine := range b.bookings {
		ends := mine.until.In(p.zone).Format("15:04")
		due := mine.person == p && mine.claim == "" && !b.lab.now.Before(mine.from)
		isOver := !b.lab.now.Before(mine.until)
		if due && strings.Contains(said, ends) && isOver == strings.HasPrefix(said, "Sorry") {
			// Of two that end together, it is the one whose GPUs are named.
			if found == nil || strings.Contains(said, mine.cards[0].id) {
				found = mine
			}
		}
	}
	return found
}

// begin checks the cards that a booking has been given. Four times in five, its person then uses them.
func (b *bookingAudit) begin(mine *booked, cards []*card) {
	l := b.lab
	b.count("bookings begun")
	if !slices.Equal(cards, mine.cards) {
		b.count("bookings moved")
	}
	mine.cards = cards
	// While chat was down, the claim may have aged, and the cards been taken.
	sentAtOnce := l.now.Sub(l.chatBack) > slack
	b.claims[mine.claim] = &claim{person: mine.person, cards: cards, until: mine.until, used: l.now, lapsed: !sentAtOnce}
	b.checkAgainstBookings(mine, l.now)
	b.checkKept(mine, 0)
	for _, c := range cards {
		seenInUse := func(run *process) bool { return run.login != mine.person.Username && !c.seenBusy.Before(run.since) }
		if slices.ContainsFunc(c.processes, seenInUse) && sentAtOnce {
			b.fail(reallyFree, "%s went to %s's booking, and is in use", c.id, mine.person.Name)
		}
	}
	if length := mine.until.Sub(l.now) - slack; b.dice.chance(0.8) && l.usable(cards...) && length > 0 {
		l.launch(mine.person, &want{workload: training, length: length, runs: 1}, cards, 1)
		return
	}
	b.count("no-shows")
	// An earlier job of theirs may be on one of the cards, but that doesn't keep the others.
	unused := b.claims[mine.claim]
	l.after(claimUnused-2*slack, func() { unused.lapsed = true })
}

// kept reports whether a booking still has its cards. Once it has begun, they go with its claim.
func (b *bookingAudit) kept(mine *booked) bool {
	c := b.claims[mine.claim]
	return b.lab.now.Before(mine.until) && (mine.claim == "" || (c != nil && c.stands(b.lab.now)))
}

func (b *bookingAudit) keepChecking() {
	l := b.lab
	for _, mine := range b.bookings {
		// A booking that is moved while chat is down gives its cards up before its person hears.
		upToDate := l.chatUp() && l.now.Sub(later(l.botBack, l.chatBack)) > slack
		if upToDate && !l.now.Before(mine.from) && b.kept(mine) {
			b.checkKept(mine, slack)
		}
	}
	l.after(0, b.keepChecking)
}

// checkKept checks that nobody else has an offer or a claim on a booking's cards. A claim may take a while to end.
func (b *bookingAudit) checkKept(mine *booked, grace time.Duration) {
	now := b.lab.now
	for _, r := range b.requests {
		if o := r.offer; o != nil && o.open(now) && overlap(o.cards, mine.cards) {
			b.fail(onePerson, "%s is booked by %s, and on offer to %s", mine.cards[0].id, mine.person.Name, r.person.Name)
		}
	}
	for ref, c := range b.claims {
		if ref == mine.claim || !now.Before(c.until) || !overlap(c.cards, mine.cards) || now.Sub(mine.from) < grace {
			continue
		}
		isIt := func(left message.Button) bool {
			return left.Ref == ref && overlap(b.lab.cardsNamed(strings.TrimPrefix(left.Command, "release ")), mine.cards)
		}
		if slices.ContainsFunc(b.lab.bot.Type(c.person.Account, "mine").Buttons, isIt) {
			b.fail(onePerson, "%s is booked by %s, and claimed by %s", mine.cards[0].id, mine.person.Name, c.person.Name)
		}
		// The usual audit takes every claim to last the usual time.
		c.until = now
		b.count("claims cut short")
	}
}
