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
)

// An Observer is shown each host after each report on it.
type Observer interface {
	Observe(t *Turn, h *fleet.Host)
}

// A Ticker is called at least once a second, for what falls due.
type Ticker interface {
	Tick(t *Turn)
}

// A Marker adds to a host's marks. It changes nothing else.
type Marker interface {
	Mark(t *Turn, h *fleet.Host, m *fleet.Marks)
}

// A Voucher answers for the messages that carry its kinds of condition.
type Voucher interface {
	Kinds() []string
	// Check says whether the message is still true. It changes nothing.
	Check(t *Turn, c message.Condition) Verdict
	// Settled hears what became of the message.
	Settled(t *Turn, c message.Condition, o message.Outcome)
}

// A Forgetter erases what it holds about a person and their logins.
type Forgetter interface {
	Forget(t *Turn, p *people.Person)
}

// A Canceller does things for people until they say `cancel`.
type Canceller interface {
	Cancellable(t *Turn, p *people.Person) []Errand
}

// Errand is something that the bot is doing for a person.
type Errand struct {
	ID       int64
	Ref      string
	Selector fleet.Selector
	// What is a noun phrase: "the line for 1 GPU on rarity".
	What string
	// Cancel ends it, in the turn that listed it, and says so.
	Cancel func() message.Text
}

// Verdict is what to do with a message that is about to be sent.
type Verdict int

// The verdicts.
const (
	Drop Verdict = iota
	// Wait is for when it can't be told just now whether the message is true.
	Wait
	Send
)

// World is the engine, as a rule sees it.
type World interface {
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
	// Touch says that a host's marks have changed.
	Touch(host string)
	// PollAt asks for one extra poll of a host.
	PollAt(host string, at time.Time)
	// Close retires the buttons with a Ref. Pressing one then gets the sentence.
	Close(ref, sentence string)
	// Waited notes how long a person stood in line before their first offer.
	Waited(person string, d time.Duration)
	// Log notes a decision that no message shows, once it is committed.
	Log(line string)
}

// Turn is one event: a report, a command or a tick, at one instant.
type Turn struct {
	World
	Now    time.Time
	Config *config.Config
	People *people.Directory
}

// DefaultLife is how long a message is tried for, unless its rule knows better.
const DefaultLife = 3 * 24 * time.Hour

// Tell sends an item to a person, who may have been erased and be nil.
func (t *Turn) Tell(p *people.Person, item message.Item) {
	if p != nil {
		item.To, item.Person = t.People.Address(p), p.ID
		t.Post(item)
	}
}

// TellAdmins sends a message to each admin, outside their quiet hours.
func (t *Turn) TellAdmins(reason string, m message.Message) {
	for _, admin := range t.People.Admins() {
		t.Tell(admin, message.Item{Reason: reason, Message: m, Courteous: true})
	}
}

// Clock writes a time for a person.
func (t *Turn) Clock(p *people.Person, at time.Time) string { return t.People.Clock(p, at, t.Now) }

// Ref names one thing that messages and buttons are about, such as "offer/12".
func Ref(kind string, id int64) string { return fmt.Sprintf("%s/%d", kind, id) }

// Process finds a process on a host by its key, with the GPUs that it is on.
// Known is false while the host, or a card of it, can't be seen well enough to
// say that the process has gone.
func Process(h *fleet.Host, key string) (use *fleet.Use, gpus []*fleet.GPU, known bool) {
	if h == nil {
		return nil, nil, true
	}
	if fleet.IsJobKey(key) {
		return h.JobUse(key)
	}
	known = h.Problem == nil && !h.StandIn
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

// Kill is the line that ends processes on a host.
func Kill(h *fleet.Host, pids ...int) string {
	line := "kill"
	if h.Login != "" {
		line = h.Login + " kill"
	}
	for _, pid := range pids {
		line += fmt.Sprint(" ", pid)
	}
	return line
}

// People counts people as a sentence does.
func People(n int) string {
	if n == 1 {
		return "one person is"
	}
	return fmt.Sprintf("%d people are", n)
}
