package answer

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/rules"
	"gpubot/internal/selector"
	"gpubot/internal/text"
)

// Reply is what an owner typed or pressed.
type Reply struct {
	Kind Kind
	// Ref is the question's, if a button was pressed. Otherwise Place, PID and
	// All say which processes are meant; with none, there had better be only one.
	Ref   string
	Place selector.Selector
	PID   int
	All   bool
	// Length is 0 for the usual one.
	Length time.Duration
	Reason string
}

// donePolls is how many polls a `done` has to come true: people press the
// button first and then go to their terminal.
const donePolls = 8

// Give takes an owner's reply.
func (a *Answers) Give(tx *rules.Tx, p *people.Person, r Reply) rules.Reply {
	subjects := a.meant(tx, p, r)
	if len(subjects) == 0 {
		if r.Ref != "" {
			return rules.Refused.Sayf("That has been settled since, so there's nothing to answer.")
		}
		if r.Kind == Done && r.PID == 0 && len(r.Place.Places) == 0 {
			return rules.Refused.Sayf("I haven't asked you about anything, so there's nothing to answer. To give a claim back, say `/gpus release`.")
		}
		m := rules.Refused.Sayf("I haven't asked you about anything like that, and see no such process of yours. `/gpus mine` shows what I see.")
		if len(tx.People.Logins(p)) == 0 {
			m.Sayf("I don't know your Unix login yet: `/gpus iam LOGIN` tells me.")
		}
		return m
	}
	oneGPU := !slices.ContainsFunc(subjects, func(s Subject) bool { return s.Where != subjects[0].Where })
	if !oneGPU && r.Ref == "" && !r.All && len(r.Place.Places) == 0 && !a.askedTogether(tx, p, subjects) {
		return which(r, subjects)
	}

	m := rules.Reply{Outcome: rules.Done}
	var given []*Answer
	for _, s := range subjects {
		k := &Answer{Subject: s, ID: tx.NextID(), Kind: r.Kind, Person: p.ID, Reason: r.Reason}
		m.Say(a.grant(tx, p, k, r.Length))
		a.answers.Put(k.Key, k)
		tx.MarksChanged(k.Host)
		given = append(given, k)
	}
	for _, asker := range a.questioners {
		asker.Answered(tx, given, &m.Message)
	}
	return m
}

// grant sets how long an answer stands, and says so.
func (a *Answers) grant(tx *rules.Tx, p *people.Person, k *Answer, length time.Duration) message.Text {
	limits := tx.Config.Idle
	switch k.Kind {
	case Done:
		k.Until = tx.Now.Add(donePolls * tx.Config.Poll)
		return message.Textf("Thank you. I'll look out for ").Add(k.Title()).Addf(" leaving %s.", k.Where)
	case Service:
		k.Until = tx.Now.Add(limits.Service)
		return message.Textf("Noted: `%s` on %s is a service. I won't ask about it before %s.", k.Name, k.Where, tx.Clock(p, k.Until))
	}
	most, why := limits.Keep, ""
	h := tx.Host(k.Host)
	if use, gpus, _ := rules.Process(h, k.Key); use != nil && a.line.Waiting(tx, h, gpus, k.Login) > 0 {
		most, why = min(most, limits.KeepWaiting), " while someone is waiting"
	}
	k.Until = tx.Now.Add(min(cmp.Or(length, limits.KeepWaiting), most))
	sentence := message.Textf("Noted: you're keeping `%s` on %s until %s.", k.Name, k.Where, tx.Clock(p, k.Until))
	if length > most {
		sentence = sentence.Addf(" That is the longest%s (%s).", why, text.Duration(most))
	}
	return sentence
}

// meant finds the processes that a reply could mean: those that the person was
// asked about, or else have answered for, or else any of their own.
func (a *Answers) meant(tx *rules.Tx, p *people.Person, r Reply) []Subject {
	var subjects []Subject
	add := func(from []Subject) {
		for _, s := range from {
			if r.means(tx, s) && !slices.ContainsFunc(subjects, func(o Subject) bool { return o.Key == s.Key }) {
				subjects = append(subjects, s)
			}
		}
	}
	addAsked := func(settled bool) {
		for _, q := range a.questions(tx, p) {
			if q.Settled == settled && (r.Ref == "" || r.Ref == q.Ref) {
				add(q.Subjects)
			}
		}
	}
	addAsked(false)
	// A bare `done` answers a question. It isn't taken to be about a job in progress.
	named := r.PID != 0 || len(r.Place.Places) > 0
	mayBeAnyOfTheirs := r.Ref == "" && (named || r.Kind != Done)
	saysWhich := mayBeAnyOfTheirs && (named || r.All)
	if len(subjects) == 0 && !saysWhich {
		addAsked(true)
	}
	if len(subjects) == 0 && mayBeAnyOfTheirs {
		add(Running(tx, p))
	}
	return subjects
}

func (a *Answers) questions(tx *rules.Tx, p *people.Person) []Question {
	var all []Question
	for _, asker := range a.questioners {
		all = append(all, asker.Questions(tx, p)...)
	}
	return all
}

// askedTogether reports whether some processes are just those of one request.
func (a *Answers) askedTogether(tx *rules.Tx, p *people.Person, subjects []Subject) bool {
	return slices.ContainsFunc(a.questions(tx, p), func(q Question) bool { return q.Together && slices.Equal(q.Subjects, subjects) })
}

func (r Reply) means(tx *rules.Tx, s Subject) bool {
	if r.Ref != "" {
		return true
	}
	if r.PID != 0 && !s.Numbered(r.PID) {
		return false
	}
	h := tx.Host(s.Host)
	_, gpus, known := rules.Process(h, s.Key)
	if len(r.Place.Places) == 0 || !known {
		return r.Place.Covers(h)
	}
	return slices.ContainsFunc(gpus, func(g *fleet.GPU) bool { return r.Place.Fits(h, g) })
}

func which(r Reply, subjects []Subject) rules.Reply {
	var rest string
	if r.Length > 0 {
		rest = " " + strings.ReplaceAll(text.Duration(r.Length), " ", "")
	}
	if r.Reason != "" {
		rest += " " + r.Reason
	}
	const most = 5
	m := rules.Question.Sayf("Which do you mean?")
	var rows [][]string
	for _, s := range subjects {
		pid := fmt.Sprint("PID ", s.PID)
		if fleet.IsJobKey(s.Key) {
			pid = ""
		}
		rows = append(rows, []string{s.Where, pid, s.Name})
		command := string(r.Kind) + " " + s.Where + rest
		if len(m.Buttons) < most && !slices.ContainsFunc(m.Buttons, func(b message.Button) bool { return b.Command == command }) {
			m.Button(s.Where, command, "")
		}
	}
	m.Table(rows)
	m.Button("All of them", string(r.Kind)+" all"+rest, "")
	return m
}

// Buttons adds the answers to a question. Each names its target, so that
// typing its command means the same.
func Buttons(m *message.Message, q Question, done, waiting bool) {
	target := q.Subjects[0].Where
	if slices.ContainsFunc(q.Subjects, func(s Subject) bool { return s.Where != target }) {
		target = "all"
	}
	if done {
		m.Answer(message.Yes, "Done", "done "+target, q.Ref)
	}
	if waiting {
		m.Button("Keep 2 more hours", "keep "+target+" 2h", q.Ref)
	}
	m.Answer(message.No, "Keep for a day", "keep "+target+" 24h", q.Ref)
	m.Button("It's a service", "service "+target, q.Ref)
}
