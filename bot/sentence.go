package bot

import (
	"cmp"
	"slices"
	"strings"

	"gpubot/bot/intent"
	"gpubot/bot/platform"
	"gpubot/internal/message"
	"gpubot/internal/rules"
	"gpubot/internal/rules/answer"
	"gpubot/internal/rules/ask"
	"gpubot/internal/rules/line"
	"gpubot/internal/rules/prompt"
	"gpubot/internal/selector"
	"gpubot/internal/text"
)

// understand answers what someone wrote.
func (c *call) understand(typed string) Result {
	// A command may be pasted as a code span, with its prefix.
	if strings.HasPrefix(strings.TrimSpace(typed), "`") {
		typed = platform.DirectCommand(typed)
	}
	if i := intent.Choose(typed, c.choices()); i >= 0 && !intent.IsExact(typed, c.context) {
		return c.pressInWords(c.question().Buttons[i])
	}
	r := intent.Understand(typed, c.context, c.lab)
	switch {
	case len(r.Commands) == 0:
		c.notUnderstood.Add(1)
		return c.glanceInstead()
	case r.Exact:
		return c.run(r.Commands[0], r.Err)
	case r.Negated:
		return Result{Reply: rules.Done.Sayf("All right, I've done nothing. `/gpus mine` shows how things stand.")}
	case r.Err != nil:
		return c.run(r.Commands[0], r.Err)
	case len(r.Commands) > 1:
		return Result{Reply: c.offerReadings(r)}
	}
	cmd := r.Commands[0]
	// Words in a channel or after /gpus may have been meant for the bot.
	mayBeForTheBot := cmd.Verb == intent.Reply && !c.request.Direct
	if r.Unsure || mayBeForTheBot {
		return Result{Reply: confirm(cmd)}
	}
	waitedBefore := cmd.Verb == intent.Notify && c.waits(cmd.Selector)
	result := c.run(cmd, nil)
	if r.WaitFor != nil && result.Outcome == rules.Done {
		c.addProspect(cmd.Verb, *r.WaitFor, &result.Message)
	}
	explain(&result.Reply, r, !waitedBefore)
	return result
}

func (c *call) waits(s selector.Selector) (waits bool) {
	c.Engine.View(func(*rules.Tx) { waits = c.Engine.Line.Waits(c.person, s) })
	return waits
}

// explain adds to a reply how its sentence was read, and makes an Undo of the button that takes it back.
func explain(reply *rules.Reply, r intent.Reading, undoable bool) {
	cmd := r.Commands[0]
	acted := cmd.Verb.Effect() == intent.Joins && reply.Outcome == rules.Done
	if r.Ahead {
		reply.Sayf("That is how things stand now. `/gpus bookings` shows what is booked, and `/gpus book` makes sure of a time.")
		offerBooking(reply, r)
	}
	if len(r.LeftOut) > 0 && cmd.Verb != intent.Kill {
		reply.Sayf("I read that as `/gpus %s`, leaving out “%s”.", cmd.Words(), text.Line(strings.Join(r.LeftOut, " "), 80))
	} else if (acted && cmd.Verb != intent.Book) || cmd.Verb == intent.Ask || (r.Corrected && cmd.Verb.IsTyped()) {
		reply.Sayf("I read that as `/gpus %s`.", cmd.Words())
	}
	// A claim's Release keeps its name, since the claim may be an older one that was extended.
	takesBack := func(b message.Button) bool { return strings.HasPrefix(b.Command, string(intent.Cancel)) }
	i := slices.IndexFunc(reply.Buttons, takesBack)
	onlyOne := i >= 0 && !slices.ContainsFunc(reply.Buttons[i+1:], takesBack)
	if acted && undoable && onlyOne {
		reply.Buttons[i].Label, reply.Buttons[i].Answer = "Undo", message.Undo
	}
}

// deeds say what the commands that a sentence can stand for would do.
var deeds = map[intent.Verb]string{
	intent.Notify:      "put you in line",
	intent.Watch:       "watch your runs",
	intent.WatchAlways: "watch all your runs from now on",
	intent.WatchOff:    "stop all news of your runs",
	intent.Cancel:      "end your wait, your booking or your watch",
	intent.Claim:       "claim it for you",
	intent.Book:        "book it for you",
	intent.Pass:        "let the next person have it",
	intent.Release:     "give your claim back",
	intent.Ask:         "send its owner a request with your name",
	intent.Done:        "say that you're ending your process",
	intent.Keep:        "say that you still need it",
	intent.Service:     "call your process a service",
	intent.Quiet:       "change your quiet hours",
	intent.Iam:         "start to link that login",
	intent.Token:       "make a new token, and end your old one",
}

// confirm asks once before a command that wasn't unmistakable.
func confirm(cmd intent.Command) rules.Reply {
	question := rules.Question.Sayf("Do you mean `/gpus %s`? That would %s.", cmd.Words(), deeds[cmd.Verb])
	if cmd.Verb == intent.Reply {
		question = rules.Question.Sayf("Shall I pass that on, word for word?")
	}
	question.Answer(message.Yes, "Yes", cmd.Words(), "")
	question.Answer(message.No, "No", string(intent.No), "")
	return question
}

var labels = map[intent.Verb]string{
	intent.Free: "What's free", intent.Status: "Who runs what", intent.Queue: "See the line", intent.Notify: "Join the line",
	intent.Cancel: "Stop waiting or watching", intent.Release: "Release my claim", intent.Pass: "Pass, and keep my place",
	intent.Reply: "Pass my words on",
}

// offerReadings asks which of a few commands was meant.
func (c *call) offerReadings(r intent.Reading) rules.Reply {
	question := rules.Question.Sayf("Which do you mean?")
	switch first := r.Commands[0]; {
	case r.Ahead:
		question = rules.Question.Sayf("A place in line starts now, and a booking later. Which would you like?")
	case first.Verb == intent.Free && first.Selector.Words() != "":
		question = rules.Question.Sayf("What would you like to know about %s?", first.Selector.Subject())
	}
	if len(r.LeftOut) > 0 {
		c.notUnderstood.Add(1)
	}
	for _, cmd := range r.Commands {
		label := cmp.Or(labels[cmd.Verb], text.Capital(cmd.Words()))
		if cmd.Verb == intent.Cancel && c.hasBooking() {
			label = "Cancel a booking or a wait"
		}
		if cmd.Length > 0 {
			label += " for " + text.Duration(cmd.Length)
		}
		question.Button(label, cmd.Words(), "")
	}
	offerBooking(&question, r)
	return question
}

func (c *call) glanceInstead() Result {
	reply := rules.Refused.Sayf("I didn't understand that, so here is the lab at a glance.")
	reply.Blocks = append(reply.Blocks, c.look(intent.Command{}, look.glance).Blocks...)
	return Result{Reply: reply}
}

// lab gathers what a sentence is read against.
func (c *call) lab() intent.Lab {
	lab := intent.Lab{Context: c.context}
	c.Engine.View(func(tx *rules.Tx) {
		lab.People = tx.People.LoginsByName(c.request.From.Address.Platform)
		lab.Open = c.open(tx)
	})
	return lab
}

// open lists what the person has, or has been asked about. In the thread of an offer
// or a question, the others don't count.
func (c *call) open(tx *rules.Tx) (open []intent.Open) {
	add := func(kind intent.OpenKind, s selector.Selector) { open = append(open, intent.Open{Kind: kind, GPUs: s}) }
	on := func(host string) selector.Selector { return selector.Selector{Places: []selector.Place{{Name: host}}} }
	inThread := func(ref string) bool { return c.press.Ref == "" || c.press.Ref == ref }
	e, p := c.Engine, c.person
	for _, o := range e.Line.OffersTo(tx, p) {
		if inThread(o.Ref()) {
			add(intent.Offered, on(o.Host))
		}
	}
	for _, q := range e.Answers.Questions(tx, p) {
		for _, s := range q.Subjects {
			if inThread(q.Ref) {
				add(intent.Asked, on(s.Host))
			}
		}
	}
	for _, claim := range e.Line.Claims() {
		if claim.Person == p.ID {
			open = append(open, intent.Open{Kind: intent.Claimed, GPUs: claim.Selector(tx), Left: claim.Until.Sub(tx.Now)})
		}
	}
	for _, place := range slices.Concat(e.Line.Cancellable(tx, p), e.Runs.Cancellable(tx, p)) {
		add(intent.InLine, place.Selector)
	}
	for _, booked := range e.Bookings.Cancellable(tx, p) {
		add(intent.Booked, booked.Selector)
	}
	for _, watch := range e.Watches.Cancellable(tx, p) {
		add(intent.Watching, watch.Selector)
	}
	if e.Watches.WatchesAlways(p) {
		add(intent.WatchingAlways, selector.Selector{})
	}
	for _, s := range answer.Running(tx, p) {
		add(intent.Running, on(s.Host))
	}
	if slices.ContainsFunc(c.prompts, func(p prompt.Prompt) bool { return !p.InReply && !p.Interrupted && line.IsRequestRef(p.Buttons[0].Ref) }) {
		add(intent.Started, selector.Selector{})
	}
	if slices.ContainsFunc(c.prompts, func(p prompt.Prompt) bool { return p.Interrupted && ask.IsRef(p.Buttons[0].Ref) }) {
		add(intent.Interrupted, selector.Selector{})
	}
	if e.Asks.InConversation(tx, p) {
		add(intent.Talking, selector.Selector{})
	}
	return open
}
