// Package ask carries a colleague's request for GPUs to their owner, the owner's
// answer back, and whatever else the two write while the request is open.
package ask

import (
	"maps"
	"slices"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/record"
	"gpubot/internal/rules"
	"gpubot/internal/rules/answer"
	"gpubot/internal/rules/line"
)

// Ask is an open request to one owner for some GPUs of one host. Its JSON form is stored.
//
// It waits for the owner's quiet hours to end, is then Queued, and then Sent. While it is
// Kept it asks nothing, and only carries words. It ends when the owner has Left the GPUs,
// when a keep runs out, when no asker is in line any more, or when it expires.
type Ask struct {
	ID   int64  `json:"id"`
	Host string `json:"host"`
	// GPU is the first one's key, and Name what people were told: "thunderlane:1,2".
	GPU      string   `json:"gpu"`
	MoreGPUs []string `json:"more_gpus,omitempty"`
	Name     string   `json:"name"`
	Login    string   `json:"login"`
	// Owner is a person's id, and OwnerName what to call them.
	Owner     string           `json:"owner"`
	OwnerName string           `json:"owner_name"`
	Subjects  []answer.Subject `json:"subjects"`
	Askers    []Asker          `json:"askers"`
	Made      time.Time        `json:"made"`

	// Queued is set while the message is in the outbox, and Sent once it has left or been answered.
	Queued bool      `json:"queued,omitempty"`
	Sent   time.Time `json:"sent,omitzero"`
	// Idle is set while the message calls the work idle and shows how to end it.
	Idle bool `json:"idle,omitempty"`
	// Heard is set once the askers have had word: an answer, or news of silence.
	Heard bool `json:"heard,omitempty"`
	// Left is when the owner was first seen to be off the GPU.
	Left time.Time `json:"left,omitzero"`

	// Kept is set while the owner's answer is a keep or a service.
	Kept bool `json:"kept,omitempty"`
	// Told is by process key.
	Told map[string]Told `json:"told,omitempty"`
	// OwnerSpoke is set once the owner has answered, in any words.
	OwnerSpoke bool `json:"owner_spoke,omitempty"`
	// Relayed is by the id of the person who wrote.
	Relayed map[string]Tally `json:"relayed,omitempty"`
}

// Asker is one person's part in an Ask.
type Asker struct {
	Person string `json:"person"`
	// Request is their place in line.
	Request int64  `json:"request"`
	Note    string `json:"note,omitempty"`
}

// attempt counts towards the daily limits.
type attempt struct {
	Person string    `json:"person"`
	Login  string    `json:"login"`
	At     time.Time `json:"at"`
}

// Asks is the rule.
type Asks struct {
	rules.NoHolds
	rules.NoMarks
	rules.NoCancel

	line     *line.Line
	answers  *answer.Answers
	asks     record.Table[int64, Ask]
	attempts record.Table[int64, attempt]
	relays   record.Table[int64, relay]
}

// New opens the rule's tables.
func New(set *record.Set, l *line.Line, answers *answer.Answers) *Asks {
	a := &Asks{
		line: l, answers: answers,
		asks:     record.Open[int64, Ask](set, "ask"),
		attempts: record.Open[int64, attempt](set, "ask_attempt"),
		relays:   record.Open[int64, relay](set, "ask_relay"),
	}
	answers.Register(a)
	return a
}

const (
	askKind = "ask"
	day     = 24 * time.Hour
	// fresh is how long a request is tried for, before it is worded anew.
	fresh = 10 * time.Minute
)

func (k *Ask) ref() string { return rules.Ref(askKind, k.ID) }

// Open returns the open requests. The values must not be changed.
func (a *Asks) Open() []*Ask { return slices.Collect(a.asks.All()) }

// Asked reports whether someone is asking for a process's GPU, and hasn't been turned down.
func (a *Asks) Asked(_ *rules.Tx, use *fleet.ProcessUse) bool {
	return a.asks.Any(func(k *Ask) bool { return !k.Kept && k.isAbout(use.Key) })
}

func (k *Ask) isAbout(process string) bool {
	return slices.ContainsFunc(k.Subjects, func(s answer.Subject) bool { return s.Key == process })
}

func (k *Ask) owner(tx *rules.Tx) *people.Person { return tx.People.Person(k.Owner) }

func (k *Ask) isOwner(tx *rules.Tx, p *people.Person) bool {
	return k.Owner == p.ID || tx.People.Owns(p, k.Login)
}

func (k *Ask) hasAsker(person string) bool {
	return slices.ContainsFunc(k.Askers, func(asker Asker) bool { return asker.Person == person })
}

// stillWaits sends news that is true only while the asker is waiting in line.
func (asker Asker) stillWaits(tx *rules.Tx, reason string, m message.Message) {
	waiting := message.Condition{Kind: waitingKind, ID: asker.Request}
	tx.Tell(tx.People.Person(asker.Person), message.Item{Reason: reason, Message: m, HoldInQuietHours: true, Condition: waiting})
}

func (k *Ask) tellAskers(tx *rules.Tx, item message.Item) {
	for _, asker := range k.Askers {
		tx.Tell(tx.People.Person(asker.Person), item)
	}
}

// Tick implements rules.Rule.
func (a *Asks) Tick(tx *rules.Tx) {
	a.attempts.DeleteFunc(func(at *attempt) bool { return tx.Now.Sub(at.At) >= day })
	for k := range a.asks.All() {
		waiting := slices.ContainsFunc(k.Askers, func(asker Asker) bool { return a.line.Has(asker.Request) })
		expired := tx.Now.Sub(k.Made) >= tx.Config.Ask.Expire
		keepOver := k.Kept && k.Left.IsZero() && len(a.keeps(tx, k)) == 0
		switch {
		case !waiting && !k.Left.IsZero():
			a.thank(tx, k)
		case !waiting || tx.Host(k.Host) == nil || k.owner(tx) == nil:
			a.end(tx, k, message.Newf("%s asked for %s, and no longer needs %s. There's nothing to do.", k.names(tx), k.Name, k.it()))
		case keepOver || (k.Kept && expired):
			a.endSilently(tx, k)
		case expired:
			m := message.Newf("%s, so I've closed your request to %s. You keep your place in line.", k.stillInUse(), k.OwnerName)
			for _, asker := range k.Askers {
				asker.stillWaits(tx, "ask expired", m)
			}
			a.end(tx, k, message.Newf("%s asked for %s. That request has run out, so there's nothing to do.", k.names(tx), k.Name))
		case k.Sent.IsZero():
			a.send(tx, k)
		case !k.Heard && k.Left.IsZero() && tx.Now.Sub(k.Sent) >= tx.Config.Ask.Silence:
			k.Heard = true
			a.asks.Put(k.ID, k)
			k.tellAskers(tx, message.Item{
				Reason: "ask unanswered", Message: k.silence(tx), HoldInQuietHours: true, Condition: message.Condition{Kind: silenceKind, ID: k.ID},
			})
		}
	}
}

// Renamed implements rules.Rule. Each subject's Where stays as the owner was told it,
// so that the message is found to be outdated, and is written anew.
func (a *Asks) Renamed(_ *rules.Tx, r fleet.Rename) {
	for _, k := range a.asks.Where(func(k *Ask) bool { return k.Host == r.From }) {
		k.Host, k.Name = r.To, r.Name(k.Name)
		for i, s := range k.Subjects {
			k.Subjects[i].Key, k.Subjects[i].Host = r.Key(s.Key), r.To
		}
		for key, told := range maps.Clone(k.Told) {
			delete(k.Told, key)
			k.Told[r.Key(key)] = told
		}
		a.asks.Put(k.ID, k)
	}
}

// Forget implements rules.Rule.
func (a *Asks) Forget(tx *rules.Tx, p *people.Person) {
	for k := range a.asks.All() {
		k.Askers = slices.DeleteFunc(k.Askers, func(asker Asker) bool { return asker.Person == p.ID })
		delete(k.Relayed, p.ID)
		a.asks.Put(k.ID, k)
		if len(k.Askers) == 0 || k.Owner == p.ID {
			a.endSilently(tx, k)
		}
	}
	a.relays.DeleteFunc(func(r *relay) bool { return r.From == p.ID || r.To == p.ID })
	a.attempts.DeleteFunc(func(at *attempt) bool { return at.Person == p.ID || tx.People.Owns(p, at.Login) })
}
