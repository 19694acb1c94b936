package ask

import (
	"strings"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/paste"
	"gpubot/internal/people"
	"gpubot/internal/rules"
	"gpubot/internal/rules/answer"
	"gpubot/internal/text"
)

func (k *Ask) names(tx *rules.Tx) string {
	var names []string
	for _, asker := range k.Askers {
		names = append(names, tx.People.Name(asker.Person))
	}
	return text.List(names, "and", 3)
}

// message is what the owner reads. Only idle work comes with a `kill` line.
func (k *Ask) message(tx *rules.Tx) message.Message {
	h, first := tx.Host(k.Host), k.Subjects[0]
	verb := "asks"
	if len(k.Askers) > 1 {
		verb = "ask"
	}
	m := message.Newf("%s %s whether you could free %s, where you're running `%s` (PID %d).", k.names(tx), verb, k.Name, first.Name, first.PID)
	m.Subject = "Could you free " + k.Name + "?"
	for _, asker := range k.Askers {
		if asker.Note != "" {
			m.Sayf("%s says: “%s”", tx.People.Name(asker.Person), asker.Note)
		}
	}
	if uses := k.uses(h.GPU(k.GPU)); k.Idle && len(uses) > 0 {
		quiet, pids := uses[0].IdleFor, []int{}
		for _, use := range uses {
			quiet, pids = min(quiet, use.IdleFor), append(pids, use.PID)
		}
		m.Sayf("Your process has shown no activity for %s. If you're finished, this frees it:", text.Duration(quiet))
		m.Paste(paste.Kill(h, pids...))
	}
	if owner := k.owner(tx); owner != nil && owner.ByMail() {
		m.Sayf("If you still need it, that's fine. %s", k.replyHint(tx))
		return m
	}
	m.Sayf("If you still need it, that's fine: say so, and I'll pass it on.")
	answer.Buttons(&m, answer.Question{Ref: k.ref(), Subjects: k.Subjects}, true, true)
	return m
}

func (k *Ask) replyHint(tx *rules.Tx) string {
	if p := tx.People.Person(k.Askers[0].Person); p != nil && tx.People.Email(p) != "" {
		return "A reply to this e-mail goes to " + p.Name + "."
	}
	return "Please let " + k.names(tx) + " know."
}

// progress tells an asker what has become of a new request.
func (k *Ask) progress(tx *rules.Tx, asker Asker) message.Text {
	owner, p := k.owner(tx), tx.People.Person(asker.Person)
	switch {
	case tx.People.InQuietHours(owner, tx.Now):
		return message.Textf("It's quiet hours for %s, so I'll ask for %s at %s.", k.OwnerName, k.Name, tx.Clock(p, tx.People.QuietEnds(owner, tx.Now)))
	case owner.ByMail() && tx.People.Email(p) != "":
		return message.Textf("I'm asking %s for %s by e-mail. A reply will go to %s.", k.OwnerName, k.Name, tx.People.Email(p))
	case owner.ByMail():
		return message.Textf("I'm asking %s for %s by e-mail.", k.OwnerName, k.Name)
	}
	return message.Textf("I'm asking %s for %s, and will pass on the answer.", k.OwnerName, k.Name)
}

func (k *Ask) silence(tx *rules.Tx) message.Message {
	if k.owner(tx).ByMail() {
		return message.Newf("I e-mailed %s %s ago, and %s is still in use. You keep your place in line.", k.OwnerName, text.Duration(tx.Config.Ask.Silence), k.Name)
	}
	return message.Newf("%s hasn't answered about %s in %s. The request stays open, and you keep your place in line.",
		k.OwnerName, k.Name, text.Duration(tx.Config.Ask.Silence))
}

// relay passes an owner's answer to an asker.
func (k *Ask) relay(tx *rules.Tx, to *people.Person, given *answer.Answer) message.Message {
	switch given.Kind {
	case answer.Done:
		return message.Newf("%s is done with %s%s. I'll message you once it's really free and it's your turn.", k.OwnerName, k.Name, because(given.Reason))
	case answer.Service:
		return message.Newf("%s says that %s runs a service%s, so it won't be freed soon. You keep your place in line.", k.OwnerName, k.Name, because(given.Reason))
	}
	return message.Newf("%s still needs %s, until %s%s. You keep your place in line.", k.OwnerName, k.Name, tx.Clock(to, given.Until), because(given.Reason))
}

func because(reason string) string {
	if reason == "" {
		return ""
	}
	return " (“" + reason + "”)"
}

func propose(tx *rules.Tx, g *fleet.GPU, note string) message.Message {
	use, owners := g.Work()[0], text.List(g.Owners(), "and", 3)
	var m message.Message
	if g.IdleFor() >= tx.Policy.LongPause() {
		m.Sayf("The best one to ask for is %s (%s): %s's `%s` has shown no activity for %s.", g.ID(), g.Title(), owners, use.Name, text.Duration(g.IdleFor()))
	} else {
		m.Sayf("All of those are at work. You could still ask for %s (%s), where %s runs `%s`.", g.ID(), g.Title(), owners, use.Name)
	}
	m.Button("Ask "+owners, strings.TrimSpace("ask "+g.ID()+" "+note), "")
	return m
}

func tellAdmins(tx *rules.Tx, login, gpu string) {
	tx.TellAdmins("owner unreachable", message.Newf(
		"Someone asked for %s, and I have no way to reach `%s`, who is using it. `/gpus admin link %s @USER` or `people.map` would fix that.", gpu, login, login))
}
