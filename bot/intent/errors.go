package intent

import (
	"errors"
	"strings"

	"gpubot/internal/rules"
	"gpubot/internal/text"
)

// unread is the error for words that couldn't be read, with the reply that says so.
type unread struct{ rules.Reply }

func (u unread) Error() string { return u.Plain() }

func refusef(format string, args ...any) error { return unread{rules.Refused.Sayf(format, args...)} }

// whichUnit asks what a bare number meant. It stood between two parts of a command.
func whichUnit(before, number, after string) error {
	question := rules.Question.Sayf("%s minutes, hours or days?", number)
	for _, unit := range []string{"minutes", "hours", "days"} {
		command := strings.TrimSpace(before) + " " + number + unit[:1] + " " + after
		question.Button(number+" "+unit, strings.TrimSpace(command), "")
	}
	return unread{question}
}

// An error that opens with any other word opens with a name, whose letter case must stay.
var commonOpening = text.NewPattern(`^(there|that|is|which|a|no) `)

// Explain words an error from reading what someone typed.
func Explain(err error) rules.Reply {
	if u, ok := errors.AsType[unread](err); ok {
		return u.Reply
	}
	sentence := err.Error()
	if commonOpening.MatchString(sentence) {
		sentence = text.Capital(sentence)
	}
	if !strings.HasSuffix(sentence, "?") && !strings.HasSuffix(sentence, ".") {
		sentence += "."
	}
	return rules.Refused.Sayf("%s", sentence)
}
