package bot

import (
	"slices"

	"gpubot/bot/intent"
	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/rules"
	"gpubot/internal/rules/answer"
)

// What people say that is no command, but deserves an answer.

func (a action) hello() rules.Reply {
	reply := rules.Done.Sayf("Hello, %s. Ask me in plain words: “any free GPUs?”, “who is on the A100s?”, “tell me when one is free”.", a.person.Name)
	reply.Button("What's free", string(intent.Free), "")
	reply.Button("What else you can do", string(intent.Help), "")
	return reply
}

func (action) thanks() rules.Reply { return rules.Done.Sayf("You're welcome.") }

// mute offers the ways to hear less.
func (a action) mute() rules.Reply {
	reply := rules.Question.Sayf("Sorry to bother you. I can leave a process alone, or keep quiet at set hours, as in `/gpus quiet 18:00-09:00`.")
	if len(a.Engine.Answers.Questions(a.tx, a.person)) > 0 || len(answer.Running(a.tx, a.person)) > 0 {
		reply.Button("Keep for a week", "keep all 7d", "")
		reply.Button("It's a service", "service", "")
	}
	if len(a.Engine.Cancellable(a.tx, a.person)) > 0 {
		reply.Button("Stop waiting and watching", "cancel all", "")
	}
	reply.Button("Quiet 18:00–09:00", "quiet 18:00-09:00", "")
	return reply
}

// kill gives the person the lines that end their own work, since gpubot signals no process.
func (a action) kill() rules.Reply {
	meant := slices.DeleteFunc(answer.Running(a.tx, a.person), func(s answer.Subject) bool {
		h := a.tx.Host(s.Host)
		_, gpus, _ := rules.Process(h, s.Key)
		fits := slices.ContainsFunc(gpus, func(g *fleet.GPU) bool { return a.Selector.Fits(h, g) })
		return !fits || (a.Number != 0 && !s.Numbered(int(a.Number)))
	})
	// "Kill it" is about what they were asked about, if anything.
	if asked := a.asked(meant); len(asked) > 0 && a.Number == 0 {
		meant = asked
	}
	reply := rules.Done.Sayf("I never kill anything.")
	switch {
	case len(a.context.Logins) == 0:
		reply.Sayf("I don't know your Unix login yet, so I can't tell which runs are yours. `/gpus iam LOGIN` tells me.")
	case len(meant) == 0:
		reply.Sayf("I see no such process of yours. For somebody else's, `/gpus ask HOST:GPU` asks its owner.")
	}
	const most = 5
	for _, s := range meant[:min(len(meant), most)] {
		h := a.tx.Host(s.Host)
		use, _, _ := rules.Process(h, s.Key)
		answer.SayHowToEnd(&reply.Message, message.Textf("To end your ").Add(s.Title()).Addf(" on %s yourself:", s.Where), h, *use)
	}
	if len(meant) > most {
		reply.Sayf("You have %d more. Name a host or a PID for their lines.", len(meant)-most)
	}
	return reply
}

// asked returns those of some processes that the person has been asked about.
func (a action) asked(subjects []answer.Subject) (asked []answer.Subject) {
	questions := a.Engine.Answers.Questions(a.tx, a.person)
	for _, s := range subjects {
		same := func(other answer.Subject) bool { return other.Key == s.Key }
		if slices.ContainsFunc(questions, func(q answer.Question) bool { return slices.ContainsFunc(q.Subjects, same) }) {
			asked = append(asked, s)
		}
	}
	return asked
}
