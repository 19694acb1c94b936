package rules

import "gpubot/internal/message"

// Outcome is how a command ended.
type Outcome string

// The outcomes.
const (
	Done Outcome = "done"
	// Refused means that the command can't or mayn't be carried out, and the reply says why.
	Refused Outcome = "refused"
	// Question means that the reply asks for a choice or a confirmation first.
	Question Outcome = "question"
	// Failed means that gpubot itself is at fault.
	Failed Outcome = "failed"
)

// Reply is a command's outcome, and the message that reports it.
type Reply struct {
	Outcome Outcome
	message.Message
}

// With returns a reply with this outcome.
func (o Outcome) With(m message.Message) Reply { return Reply{o, m} }

// Sayf returns a reply of one line with this outcome, formatted as by message.Textf.
func (o Outcome) Sayf(format string, args ...any) Reply { return o.With(message.Newf(format, args...)) }
