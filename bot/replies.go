package bot

import (
	"slices"

	"gpubot/bot/intent"
	"gpubot/internal/message"
	"gpubot/internal/rules"
	"gpubot/internal/rules/prompt"
	"gpubot/internal/text"
)

// Short answers: yes, no, ok, undo, and a choice by name.

// openPrompts returns, inside a transaction, copies of the person's prompts whose buttons
// still work. For a reaction, or in the thread of a question, that is the only one.
func (c *call) openPrompts() (open []prompt.Prompt) {
	for _, p := range c.Engine.Prompts.Of(c.person) {
		if c.Engine.Closed(p.Buttons[0].Ref) != "" {
			continue
		}
		if about := c.request.About; about != "" && about == p.Message {
			c.press.Ref = p.Buttons[0].Ref
			only := *p
			only.Interrupted = false
			return []prompt.Prompt{only}
		}
		open = append(open, *p)
	}
	// What they point at asks nothing, so a "yes" to it isn't for some other question.
	if c.request.About != "" {
		return slices.DeleteFunc(open, func(p prompt.Prompt) bool { return c.request.Reaction || !p.InReply })
	}
	return open
}

// question is the bot's question in its last reply, or nil.
func (c *call) question() *prompt.Prompt {
	if i := slices.IndexFunc(c.prompts, func(p prompt.Prompt) bool { return p.InReply }); i >= 0 {
		return &c.prompts[i]
	}
	return nil
}

// choices are the labels of that question's buttons, if it offers a choice.
func (c *call) choices() (labels []string) {
	if q := c.question(); q != nil && q.Buttons[0].Answer == "" {
		for _, b := range q.Buttons {
			labels = append(labels, b.Label)
		}
	}
	return labels
}

// pressInWords does what a press of a button would.
func (c *call) pressInWords(b message.Button) Result {
	c.press = message.Press{Command: b.Command, Ref: b.Ref}
	return c.pressed()
}

var answers = map[intent.Verb]message.Answer{intent.Yes: message.Yes, intent.Okay: message.Yes, intent.No: message.No, intent.Undo: message.Undo}

func didNothing() rules.Reply { return rules.Done.Sayf("All right, I've done nothing.") }

// shortAnswer presses the button that a yes, a no, an ok or an undo stands for.
func (c *call) shortAnswer(cmd intent.Command) rules.Reply {
	if c.press.Command != "" {
		return didNothing() // the No of a confirmation
	}
	answer := answers[cmd.Verb]
	question := c.question()
	var buttons []message.Button
	var interrupted bool
	for _, p := range c.prompts {
		b := p.Button(answer)
		// An older message yields to the bot's last question, and an "ok" may be about whatever it said last.
		superseded := cmd.Verb == intent.Okay || (question != nil && !question.Interrupted && question.Button(answer) != nil)
		// Nor is "ok" a yes to what only suggested something.
		onlySuggests := cmd.Verb == intent.Okay && p.Button(message.No) == nil
		if b == nil || onlySuggests || (p.Interrupted && superseded) {
			continue
		}
		buttons, interrupted = append(buttons, *b), interrupted || p.Interrupted
	}
	switch {
	case len(buttons) == 1 && !interrupted:
		return c.pressInWords(buttons[0]).Reply
	case question != nil && cmd.Verb == intent.No && question.Button(message.Undo) == nil:
		return didNothing()
	case len(buttons) > 0 && interrupted && c.request.Direct && c.inConversation():
		// It may answer what the other person in a request has just written.
		return whichButton(append(buttons, message.Button{Label: labels[intent.Reply], Command: string(intent.Reply) + " " + c.request.Text}))
	case len(buttons) > 0:
		return whichButton(buttons)
	case len(c.choices()) > 0 && cmd.Verb == intent.Yes:
		return whichButton(question.Buttons)
	case cmd.Verb != intent.Undo && c.request.Direct && c.inConversation():
		return c.update(intent.Command{Verb: intent.Reply, Note: c.request.Text}, action.reply)
	case cmd.Verb == intent.Okay:
		return rules.Done.Sayf("All right. Write to me whenever you need a GPU.")
	case cmd.Verb == intent.Undo:
		return rules.Refused.Sayf("There's nothing that I can undo. `/gpus mine` shows what you have, and how to give it up.")
	}
	return rules.Refused.Sayf("I haven't asked you anything, so I've done nothing. `/gpus mine` shows how things stand.")
}

func (c *call) inConversation() (in bool) {
	c.Engine.View(func(tx *rules.Tx) { in = c.Engine.Asks.InConversation(tx, c.person) })
	return in
}

// whichButton asks what a short answer was for.
func whichButton(buttons []message.Button) rules.Reply {
	question := rules.Question.Sayf("Which do you mean?")
	if len(buttons) == 1 {
		question = rules.Question.Sayf("Do you mean `/gpus %s`?", buttons[0].Command)
	}
	for _, b := range buttons {
		label := b.Label
		if b.Answer != "" {
			label = text.Capital(b.Command) // out of its message, "Done" doesn't say with what
		}
		question.Button(label, b.Command, b.Ref)
	}
	return question
}

// remember notes the questions that a reply ends and asks. It returns the function
// that ties a new one to the reply once that is posted, or nil.
func (c *call) remember(reply rules.Reply) func(message.Ref) {
	var id int64
	c.Engine.UpdateIfNeeded(func(tx *rules.Tx) {
		if reply.Outcome == rules.Done {
			c.Engine.Prompts.Answered(c.person, c.press.Command, c.press.Ref)
		}
		if tx.People.Person(c.person.ID) != nil { // they may just have erased themselves
			id = c.Engine.Prompts.Replied(tx, c.person, reply, !c.exactOnly)
		}
	})
	if id == 0 {
		return nil
	}
	return func(ref message.Ref) {
		c.Engine.UpdateDeferred(func(*rules.Tx) { c.Engine.Prompts.Posted(id, ref) })
	}
}
