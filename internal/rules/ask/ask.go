// Package ask carries a colleague's request for a GPU to its owner, and the
// owner's answer back.
package ask

import (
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

// Ask is an open request to one owner for one GPU. Its JSON form is stored.
//
// It waits for the owner's quiet hours to end, is then Queued, and then Sent. It ends when
// the owner has Left the GPU or keeps it, when no asker is in line any more, or when it expires.
type Ask struct {
	ID   int64  `json:"id"`
	Host string `json:"host"`
	// GPU is the key, and Name what people were told: "thunderlane:2".
	GPU   string `json:"gpu"`
	Name  string `json:"name"`
	Login string `json:"login"`
	// Owner is a person's id, and OwnerName what to call them.
	Owner     string           `json:"owner"`
	OwnerName string           `json:"owner_name"`
	Subjects  []answer.Subject `json:"subjects"`
	Askers    []Asker          `json:"askers"`
	Made      time.Time        `json:"made"`

	// Queued is set while the message is in the outbox, and Sent once it has left.
	Queued bool      `json:"queued,omitempty"`
	Sent   time.Time `json:"sent,omitzero"`
	// Idle is set while the message calls the work idle and shows how to end it.
	Idle bool `json:"idle,omitempty"`
	// Heard is set once the askers have had word: an answer, or news of silence.
	Heard bool `json:"heard,omitempty"`
	// Left is when the owner was first seen to be off the GPU.
	Left time.Time `json:"left,omitzero"`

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
	asks     *record.Table[int64, Ask]
	attempts *record.Table[int64, attempt]
	relays   *record.Table[int64, relay]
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

// Asked reports whether someone is asking for a process's GPU.
func (a *Asks) Asked(_ *rules.Tx, use *fleet.ProcessUse) bool {
	for k := range a.asks.All() {
		if slices.ContainsFunc(k.Subjects, func(s answer.Subject) bool { return s.Key == use.Key }) {
			return true
		}
	}
	return false
}

// uses returns the owner's work on the GPU, which may be nil.
func (k *Ask) uses(g *fleet.GPU) []fleet.ProcessUse {
	if g == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(g.Work()), func(u fleet.ProcessUse) bool { return u.Owner.Login != k.Login })
}

func (k *Ask) subjects(g *fleet.GPU) []answer.Subject {
	var subjects []answer.Subject
	for _, use := range k.uses(g) {
		subjects = append(subjects, answer.SubjectOf(&use, []*fleet.GPU{g}))
	}
	return subjects
}

func allIdle(uses []fleet.ProcessUse) bool {
	return len(uses) > 0 && !slices.ContainsFunc(uses, func(u fleet.ProcessUse) bool { return !u.Idle })
}

// Observe implements rules.Rule.
func (a *Asks) Observe(tx *rules.Tx, h *fleet.Host) {
	for k := range a.asks.All() {
		g := h.GPU(k.GPU)
		seen := g != nil && !h.FromFallback && (g.InUse() || g.Vacant())
		if k.Host != h.Name || !seen {
			continue
		}
		subjects := k.subjects(g)
		// Work whose owner can't be told just now may still be theirs.
		unclear := g.InUse() && (len(g.Work()) == 0 || slices.ContainsFunc(g.Work(), func(u fleet.ProcessUse) bool { return u.Owner.Login == "" }))
		switch {
		case len(subjects) > 0:
			a.follow(tx, k, g, subjects)
		case unclear:
		case k.Left.IsZero():
			k.Left = h.At
			a.asks.Put(k.ID, k)
		case h.SettlesAt(k.Left, tx.Config.Notify.Settle).IsZero():
			a.thank(tx, k)
		}
	}
}

// follow keeps a request true while its owner is still on the GPU.
func (a *Asks) follow(tx *rules.Tx, k *Ask, g *fleet.GPU, subjects []answer.Subject) {
	// One that is still in the outbox is checked by its guard instead.
	revise := k.outdated(g) && !k.Queued
	if revise {
		k.Subjects = subjects
		a.revise(tx, k)
	}
	if revise || !k.Left.IsZero() {
		k.Left = time.Time{}
		a.asks.Put(k.ID, k)
	}
}

// revise edits the owner's message, if it has gone out, to say what is true now.
func (a *Asks) revise(tx *rules.Tx, k *Ask) {
	if k.Sent.IsZero() && !k.Queued {
		return
	}
	g := tx.Host(k.Host).GPU(k.GPU)
	k.Idle = k.Idle && allIdle(k.uses(g))
	tx.Revise(k.owner(tx), k.ref(), "ask revised", k.message(tx))
}

func (k *Ask) owner(tx *rules.Tx) *people.Person { return tx.People.Person(k.Owner) }

func (k *Ask) isOwner(tx *rules.Tx, p *people.Person) bool {
	return k.Owner == p.ID || tx.People.Owns(p, k.Login)
}

func (k *Ask) hasAsker(person string) bool {
	return slices.ContainsFunc(k.Askers, func(asker Asker) bool { return asker.Person == person })
}

func (a *Asks) thank(tx *rules.Tx, k *Ask) {
	thanks := message.Newf("Thank you for freeing %s for %s.", k.Name, k.names(tx))
	thanks.Subject = "Thank you for freeing " + k.Name
	if !k.Sent.IsZero() {
		tx.Tell(k.owner(tx), message.Item{Reason: "thanks", Message: thanks, HoldInQuietHours: true, Expires: tx.Now.Add(day)})
	}
	for _, asker := range k.Askers {
		g := tx.Host(k.Host).GPU(k.GPU)
		aboutToBeOffered := g != nil && g.Hold != nil && g.Hold.ID == asker.Request
		if a.stillWaiting(tx, asker.Request) == rules.Send && !aboutToBeOffered {
			asker.stillWaits(tx, "ask granted", message.Newf("%s has left %s, but it isn't your turn yet. You keep your place in line.", k.OwnerName, k.Name))
		}
	}
	a.end(tx, k, message.Newf("%s asked for %s, and you've freed it.", k.names(tx), k.Name))
}

// end closes a request, and puts how it ended in place of the owner's message.
func (a *Asks) end(tx *rules.Tx, k *Ask, how message.Message) {
	a.asks.Delete(k.ID)
	tx.RetireButtons(k.ref(), how.Plain())
	if k.Queued || !k.Sent.IsZero() {
		tx.Revise(k.owner(tx), k.ref(), "ask ended", how)
	}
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
		switch {
		case !waiting && !k.Left.IsZero():
			a.thank(tx, k)
		case !waiting || tx.Host(k.Host) == nil || k.owner(tx) == nil:
			a.end(tx, k, message.Newf("%s asked for %s, and no longer needs it. There's nothing to do.", k.names(tx), k.Name))
		case tx.Now.Sub(k.Made) >= tx.Config.Ask.Expire:
			m := message.Newf("%s is still in use, so I've closed your request to %s. You keep your place in line.", k.Name, k.OwnerName)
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

// Questions implements answer.Questioner.
func (a *Asks) Questions(tx *rules.Tx, p *people.Person) []answer.Question {
	var questions []answer.Question
	for k := range a.asks.All() {
		if k.isOwner(tx, p) {
			questions = append(questions, answer.Question{Ref: k.ref(), Subjects: k.Subjects})
		}
	}
	return questions
}

// Answered implements answer.Questioner.
func (a *Asks) Answered(tx *rules.Tx, answers []*answer.Answer, reply *message.Message) {
	for k := range a.asks.All() {
		i := slices.IndexFunc(answers, func(given *answer.Answer) bool {
			return slices.ContainsFunc(k.Subjects, func(s answer.Subject) bool { return s.Key == given.Key })
		})
		if i < 0 {
			continue
		}
		for _, asker := range k.Askers {
			p := tx.People.Person(asker.Person)
			item := message.Item{Reason: "ask answered", Message: k.relay(tx, p, answers[i]), Expires: tx.Now.Add(tx.Config.Ask.Expire)}
			tx.Tell(p, item)
		}
		reply.Sayf("I've told %s.", k.names(tx))
		k.spoke(true)
		a.asks.Put(k.ID, k)
		if answers[i].Kind != answer.Done {
			a.end(tx, k, message.Newf("%s asked for %s, and you're keeping it until %s.", k.names(tx), k.Name, tx.Clock(k.owner(tx), answers[i].Until)))
		}
	}
}

// Forget implements rules.Rule.
func (a *Asks) Forget(tx *rules.Tx, p *people.Person) {
	for k := range a.asks.All() {
		k.Askers = slices.DeleteFunc(k.Askers, func(asker Asker) bool { return asker.Person == p.ID })
		delete(k.Relayed, p.ID)
		a.asks.Put(k.ID, k)
		if len(k.Askers) == 0 || k.Owner == p.ID {
			a.asks.Delete(k.ID)
			tx.RetireButtons(k.ref(), "That request has ended.")
		}
	}
	a.relays.DeleteFunc(func(r *relay) bool { return r.From == p.ID || r.To == p.ID })
	a.attempts.DeleteFunc(func(at *attempt) bool { return at.Person == p.ID || tx.People.Owns(p, at.Login) })
}
