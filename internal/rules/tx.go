package rules

import (
	"fmt"
	"time"

	"gpubot/internal/config"
	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/wait"
)

// Tx is a transaction: one report, command or tick, at one instant.
type Tx struct {
	Env
	Now    time.Time
	Config *config.Config
	Policy *fleet.Policy
	People *people.Directory
}

// Env is the engine, as a rule sees it.
type Env interface {
	// Host returns nil for a host that no source knows any more, unless it is one of Away.
	// A host's marks are as they stood when the transaction began.
	Host(name string) *fleet.Host
	Hosts() []*fleet.Host
	// Away returns the hosts that have left, and may yet answer under new names. Each is Pending.
	Away() []*fleet.Host
	// Roster is a number that grows whenever a host comes or goes, or gets other cards.
	Roster() int
	// Holds returns every rule's holds on a host, as they stand at this moment.
	Holds(host string) fleet.Holds
	// Activity is never nil, and must not be changed.
	Activity(host string) *fleet.Activity
	// NextID returns a number greater than any it has returned before.
	NextID() int64
	// Post puts an item in the outbox.
	Post(item message.Item)
	// MarksChanged has a host's holds and marks worked out again when the transaction ends.
	MarksChanged(host string)
	// PollAt asks for one extra poll of a host.
	PollAt(host string, at time.Time)
	// PollNow is PollAt for GPUs that stand empty until they have been seen free. A healthy host gets no rest first.
	PollNow(host string)
	// RetireButtons ends the buttons with a Ref. Whoever presses one is told the sentence.
	RetireButtons(ref, sentence string)
	// RecordWait adds to the history a wait in line that has ended.
	RecordWait(w wait.Record)
	// RecentWaits returns the last few waits of a kind, from memory.
	RecentWaits(kind wait.Kind) []wait.Record
	// Log notes a decision that no message shows, once it is committed.
	Log(line string)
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

// Revise silently replaces the text of a message that a person was sent under a key.
func (tx *Tx) Revise(p *people.Person, key, reason string, m message.Message) {
	tx.Tell(p, message.Item{Reason: reason, Message: m, Replaces: key, EditOnly: true})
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
