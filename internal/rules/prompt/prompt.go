// Package prompt remembers the questions that the bot has put to each person, so
// that a typed "yes", a choice by name or a reaction can stand for one of their buttons.
package prompt

import (
	"slices"
	"time"

	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/record"
	"gpubot/internal/rules"
)

// How long a question can be answered in words. Its buttons last longer.
const (
	// replyLife is for a question in a reply. The person's next command also ends it.
	replyLife = 15 * time.Minute
	// messageLife is for one that the bot sent unasked, which may be read the next morning.
	messageLife = 24 * time.Hour
)

// Prompt is a message whose buttons can be pressed in words. Its JSON form is stored.
type Prompt struct {
	ID      int64            `json:"id"`
	Person  string           `json:"person"`
	Buttons []message.Button `json:"buttons"`
	Until   time.Time        `json:"until"`
	// Message is the platform's handle on it, once that is known.
	Message message.Ref `json:"message,omitempty"`
	// InReply is set if it answered a command. Then its buttons can also be chosen by name.
	InReply bool `json:"in_reply,omitempty"`
	// Interrupted is set once the person has written or been sent something else, after which
	// a bare "yes" may not be about this.
	Interrupted bool `json:"interrupted,omitempty"`
}

// Button returns the button for a short answer, or nil.
func (p *Prompt) Button(answer message.Answer) *message.Button {
	if i := slices.IndexFunc(p.Buttons, func(b message.Button) bool { return b.Answer == answer }); i >= 0 {
		return &p.Buttons[i]
	}
	return nil
}

// Prompts is the rule.
type Prompts struct {
	rules.NoObserve
	rules.NoHolds
	rules.NoMarks
	rules.NoGuards
	rules.NoCancel
	rules.NoRename

	prompts  record.Table[int64, Prompt]
	byPerson record.Index[int64, Prompt]
}

// New opens the rule's table.
func New(set *record.Set) *Prompts {
	prompts := record.Open[int64, Prompt](set, "prompt")
	return &Prompts{prompts: prompts, byPerson: prompts.IndexBy(func(p *Prompt) string { return p.Person })}
}

// Of returns a person's prompts, oldest first. The values must not be changed.
func (ps *Prompts) Of(p *people.Person) []*Prompt {
	return ps.byPerson.Get(p.ID)
}

// add stores a prompt. It takes no id from the engine, since people see those.
func (ps *Prompts) add(tx *rules.Tx, p *Prompt) int64 {
	for p.ID = tx.Now.UnixMicro(); ps.prompts.Get(p.ID) != nil; {
		p.ID++
	}
	ps.prompts.Put(p.ID, p)
	return p.ID
}

func answerable(m message.Message) bool {
	return slices.ContainsFunc(m.Buttons, func(b message.Button) bool { return b.Answer != "" })
}

// Delivered hears that a message has reached a person, or has replaced an earlier one.
func (ps *Prompts) Delivered(tx *rules.Tx, item *message.Item, ref message.Ref) {
	earlier := ps.prompts.Find(func(o *Prompt) bool { return o.Person == item.Person && o.Message == ref })
	if earlier != nil && item.Replaces != "" {
		ps.prompts.Delete(earlier.ID)
	}
	if !item.EditOnly {
		ps.interrupt(item.Person)
	}
	if answerable(item.Message) {
		interrupted := item.EditOnly && (earlier == nil || earlier.Interrupted)
		ps.add(tx, &Prompt{Person: item.Person, Buttons: item.Message.Buttons, Until: tx.Now.Add(messageLife), Message: ref, Interrupted: interrupted})
	}
}

func (ps *Prompts) interrupt(person string) {
	for _, p := range ps.prompts.Where(func(p *Prompt) bool { return p.Person == person && !p.Interrupted }) {
		p.Interrupted = true
		ps.prompts.Put(p.ID, p)
	}
}

// Replied hears the reply to a person's command, which ends the question of the reply
// before it. It returns the id of the new reply's prompt, or 0 if that has none.
func (ps *Prompts) Replied(tx *rules.Tx, p *people.Person, reply rules.Reply, choosable bool) int64 {
	ps.prompts.DeleteFunc(func(old *Prompt) bool { return old.Person == p.ID && old.InReply })
	ps.interrupt(p.ID)
	isChoice := choosable && reply.Outcome == rules.Question && len(reply.Buttons) > 0
	if !isChoice && !answerable(reply.Message) {
		return 0
	}
	buttons := slices.Clone(reply.Buttons)
	if isChoice && len(buttons) == 1 {
		buttons[0].Answer = message.Yes
	}
	if !isChoice {
		buttons = slices.DeleteFunc(buttons, func(b message.Button) bool { return b.Answer == "" })
	}
	return ps.add(tx, &Prompt{Person: p.ID, Buttons: buttons, Until: tx.Now.Add(replyLife), InReply: true})
}

// Posted notes the platform's handle on a reply.
func (ps *Prompts) Posted(id int64, ref message.Ref) {
	if p := ps.prompts.Get(id); p != nil {
		p.Message = ref
		ps.prompts.Put(id, p)
	}
}

// Answered ends the prompts that have a button that was just pressed.
func (ps *Prompts) Answered(p *people.Person, command, ref string) {
	pressed := func(b message.Button) bool { return b.Command == command && b.Ref == ref }
	for _, o := range ps.Of(p) {
		if slices.ContainsFunc(o.Buttons, pressed) {
			ps.prompts.Delete(o.ID)
		}
	}
}

// Tick implements rules.Rule.
func (ps *Prompts) Tick(tx *rules.Tx) {
	ps.prompts.DeleteFunc(func(p *Prompt) bool { return !tx.Now.Before(p.Until) })
}

// Forget implements rules.Rule. Other people's buttons may have the person's name on them.
func (ps *Prompts) Forget(_ *rules.Tx, p *people.Person) {
	ps.prompts.DeleteFunc(func(o *Prompt) bool { return o.Person == p.ID || o.InReply })
}
