// Package rules is what the rules under notify have in common. A rule is given a
// Turn, changes its own tables, and says things. It does no I/O and never reads
// the clock. The engine commits a turn's changes and messages together, or neither.
package rules

import (
	"fmt"
	"time"

	"gpubot/internal/config"
	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/selector"
)

// An Observer is shown each host after each report on it.
type Observer interface {
	Observe(tx *Tx, h *fleet.Host)
}

// A Ticker is called at least once a second, for what falls due.
type Ticker interface {
	Tick(tx *Tx)
}

// A Marker adds to a host's marks. It changes nothing else.
type Marker interface {
	Mark(tx *Tx, h *fleet.Host, m *fleet.Marks)
}

// A Voucher answers for the messages that carry its kinds of condition.
type Voucher interface {
	Kinds() []string
	// Check says whether the message is still true. It changes nothing.
	Check(tx *Tx, c message.Condition) SendDecision
	// Settled hears what became of the message.
	Settled(tx *Tx, c message.Condition, o message.Delivery)
}

// A Forgetter erases what it holds about a person and their logins.
type Forgetter interface {
	Forget(tx *Tx, p *people.Person)
}

// A Canceller does things for people until they say `cancel`.
type Canceller interface {
	Cancellable(tx *Tx, p *people.Person) []Cancellable
}

// Cancellable is something that the bot is doing for a person.
type Cancellable struct {
	ID       int64
	Ref      string
	Selector selector.Selector
	// What is a noun phrase: "the line for 1 GPU on rarity".
	What string
	// Cancel ends it, in the turn that listed it, and says so.
	Cancel func() message.Text
}

// SendDecision is what to do with a message that is about to be sent.
type SendDecision int

// The verdicts.
const (
	Drop SendDecision = iota
	// Wait is for when it can't be told just now whether the message is true.
	Wait
	Send
)

// Env is the engine, as a rule sees it.
type Env interface {
	// Host returns nil for a host that no source knows any more. Holds and keeps
	// on a host are as they stood when the turn began.
	Host(name string) *fleet.Host
	Hosts() []*fleet.Host
	// Activity is never nil, and must not be changed.
	Activity(host string) *fleet.Activity
	// NextID returns a number greater than any it has returned before.
	NextID() int64
	// Post puts an item in the outbox.
	Post(item message.Item)
	// MarksChanged says that a host's marks have changed.
	MarksChanged(host string)
	// PollAt asks for one extra poll of a host.
	PollAt(host string, at time.Time)
	// RetireButtons retires the buttons with a Ref. Pressing one then gets the sentence.
	RetireButtons(ref, sentence string)
	// RecordWait notes how long a person stood in line before their first offer.
	RecordWait(person string, d time.Duration)
	// Log notes a decision that no message shows, once it is committed.
	Log(line string)
}

// Tx is one event: a report, a command or a tick, at one instant.
type Tx struct {
	Env
	Now    time.Time
	Config *config.Config
	Policy *fleet.Policy
	People *people.Directory
}

// DefaultLife is how long a message is tried for, unless its rule knows better.
const DefaultLife = 3 * 24 * time.Hour

// Tell sends an item to a person, who may have been erased and be nil.
func (tx *Tx) Tell(p *people.Person, item message.Item) {
	if p != nil {
		item.To, item.Person = tx.People.Address(p), p.ID
		tx.Post(item)
	}
}

// TellAdmins sends a message to each admin, outside their quiet hours.
func (tx *Tx) TellAdmins(reason string, m message.Message) {
	for _, admin := range tx.People.Admins() {
		tx.Tell(admin, message.Item{Reason: reason, Message: m, HoldInQuietHours: true})
	}
}

// Clock writes a time for a person.
func (tx *Tx) Clock(p *people.Person, at time.Time) string { return tx.People.Clock(p, at, tx.Now) }

// Ref names one thing that messages and buttons are about, such as "offer/12".
func Ref(kind string, id int64) string { return fmt.Sprintf("%s/%d", kind, id) }

// Process finds a process on a host by its key, with the GPUs that it is on.
// Known is false while the host, or a card of it, can't be seen well enough to
// say that the process has gone.
func Process(h *fleet.Host, key string) (use *fleet.ProcessUse, gpus []*fleet.GPU, known bool) {
	if h == nil {
		return nil, nil, true
	}
	if fleet.IsJobKey(key) {
		return h.JobUse(key)
	}
	known = h.Problem == nil && !h.FromFallback
	for i := range h.GPUs {
		g := &h.GPUs[i]
		known = known && g.State != fleet.Unknown
		for j := range g.Uses {
			if g.Uses[j].Key == key {
				use, gpus = &g.Uses[j], append(gpus, g)
				break
			}
		}
	}
	return use, gpus, known || use != nil
}

// People counts people as a sentence does.
func People(n int) string {
	if n == 1 {
		return "one person is"
	}
	return fmt.Sprintf("%d people are", n)
}
