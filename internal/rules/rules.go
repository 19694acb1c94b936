// Package rules is the contract between the engine and the rules, which each have
// a folder below this one. A rule is given a transaction (Tx), changes its own
// tables, and posts messages. It does no I/O and never reads the clock. The engine
// stores a transaction's changes and messages together, or neither.
package rules

import (
	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/selector"
)

// Rule is what the engine asks of every rule. A rule with no use for a method says
// so by embedding its No… type, so one that is forgotten or misspelt fails to build.
type Rule interface {
	// Observe is shown a host after each report on it.
	Observe(tx *Tx, h *fleet.Host)
	// Tick does what has fallen due. It is called at least once a second.
	Tick(tx *Tx)
	// Holds lists the GPUs of a host that the rule has promised to people, now or later.
	Holds(tx *Tx, host string) fleet.Holds
	// Mark adds whatever else the rule has to show on a host. It changes no record.
	Mark(tx *Tx, h *fleet.Host, m *fleet.Marks)
	// Guards has a guard for each kind of condition that the rule puts on its messages.
	Guards() Guards
	// Cancellable lists what `cancel` could end for a person.
	Cancellable(tx *Tx, p *people.Person) []Cancellable
	// Renamed moves what the rule stores about a machine and its GPUs to their new names. It
	// hands nothing out, since other rules have yet to move their marks. Observe follows it.
	Renamed(tx *Tx, r fleet.Rename)
	// Forget erases what the rule stores about a person and their logins.
	Forget(tx *Tx, p *people.Person)
}

// Guards are keyed by message.Condition's Kind.
type Guards map[string]SendGuard

// SendGuard watches over the messages with one kind of condition. Its functions are
// given the condition's ID.
type SendGuard struct {
	// StillTrue is asked just before the message is sent. It changes no record.
	StillTrue func(tx *Tx, id int64) SendDecision
	// OnDelivery, if set, hears what became of the message.
	OnDelivery func(tx *Tx, id int64, delivery message.Delivery)
}

// SendDecision is what to do with a message that is about to be sent.
type SendDecision int

// The decisions.
const (
	Drop SendDecision = iota
	// Wait is for when it can't be told just now whether the message is true.
	Wait
	Send
)

// SendIf is Send for a message that is true, and Drop for one that isn't.
func SendIf(isTrue bool) SendDecision {
	if isTrue {
		return Send
	}
	return Drop
}

// Cancellable is something that the bot is doing for a person.
type Cancellable struct {
	ID       int64
	Ref      string
	Selector selector.Selector
	// Name is set for what its person has named, and can cancel by that name.
	Name string
	// What is a noun phrase without its article: "line for 1 GPU on rarity".
	What string
	// Cancel ends it, in the transaction that listed it, and says so.
	Cancel func() message.Text
}

//revive:disable:exported The one comment below covers them all.

// A rule embeds these to do without a method of Rule.
type (
	NoObserve struct{}
	NoTick    struct{}
	NoHolds   struct{}
	NoMarks   struct{}
	NoGuards  struct{}
	NoCancel  struct{}
	NoRename  struct{}
	NoForget  struct{}
)

func (NoObserve) Observe(*Tx, *fleet.Host)                     {}
func (NoTick) Tick(*Tx)                                        {}
func (NoHolds) Holds(*Tx, string) fleet.Holds                  { return nil }
func (NoMarks) Mark(*Tx, *fleet.Host, *fleet.Marks)            {}
func (NoGuards) Guards() Guards                                { return nil }
func (NoCancel) Cancellable(*Tx, *people.Person) []Cancellable { return nil }
func (NoRename) Renamed(*Tx, fleet.Rename)                     {}
func (NoForget) Forget(*Tx, *people.Person)                    {}
