// Package message is the platform-neutral form of everything gpubot says.
//
// No string in a message is markup. A renderer shows each one literally, so a
// process name can neither ping anybody nor break a layout.
package message

import (
	"fmt"
	"strings"
)

// Message is one reply, DM, post or e-mail. Its JSON form is stored.
type Message struct {
	// Subject heads an e-mail. Chat platforms don't show it.
	Subject string   `json:"subject,omitempty"`
	Blocks  []Block  `json:"blocks"`
	Buttons []Button `json:"buttons,omitempty"`
}

// Block is one line or group of lines. Exactly one field is set.
type Block struct {
	// Text is a line of prose.
	Text Text `json:"text,omitempty"`
	// Table is rows of cells, shown in aligned columns of fixed-width type.
	Table [][]string `json:"table,omitempty"`
	// Paste is lines for a shell, which must survive copying unchanged.
	Paste []string `json:"paste,omitempty"`
}

// Text is a run of prose.
type Text []Span

// Span is literal text in one style.
type Span struct {
	Text string `json:"text"`
	// Code asks for fixed-width type.
	Code bool `json:"code,omitempty"`
	// Link marks Text as a URL made by gpubot itself. No other text is linked.
	Link bool `json:"link,omitempty"`
}

// Button runs a command as if its recipient had typed it.
type Button struct {
	Label string `json:"label"`
	// Command is what could be typed instead, without "/gpus": "claim rarity:0".
	Command string `json:"command"`
	// Ref names the offer, nudge or request that the button answers, so that
	// an old button can't answer a newer one.
	Ref string `json:"ref,omitempty"`
	// Answer is the word that does what a press does, if there is one.
	Answer Answer `json:"answer,omitempty"`
	// Token is the signed form of the above, bound to the recipient. It is set
	// just before sending, and is all that a platform hands back on a press.
	Token string `json:"-"`
}

// Answer is a short answer to a message.
type Answer string

// The short answers. They are stored.
const (
	Yes  Answer = "yes"
	No   Answer = "no"
	Undo Answer = "undo"
)

// Textf formats prose. Parts of format between backticks become code spans;
// backticks in the arguments are only characters.
func Textf(format string, args ...any) Text {
	if false {
		_ = fmt.Sprintf(format, args...) // lets vet check callers
	}
	var text Text
	for i, part := range strings.Split(format, "`") {
		n := min(strings.Count(part, "%")-2*strings.Count(part, "%%"), len(args))
		if s := fmt.Sprintf(part, args[:n]...); s != "" {
			text = append(text, Span{Text: s, Code: i%2 == 1})
		}
		args = args[n:]
	}
	return text
}

// Add returns t followed by more.
func (t Text) Add(more Text) Text { return append(t[:len(t):len(t)], more...) }

// Addf returns t followed by more prose, formatted as by Textf.
func (t Text) Addf(format string, args ...any) Text { return t.Add(Textf(format, args...)) }

// Of returns a message of one line.
func Of(line Text) Message { return Message{Blocks: []Block{{Text: line}}} }

// Newf returns a message of one line, formatted as by Textf.
func Newf(format string, args ...any) Message {
	return Message{Blocks: []Block{{Text: Textf(format, args...)}}}
}

// Sayf adds a line, formatted as by Textf.
func (m *Message) Sayf(format string, args ...any) { m.Say(Textf(format, args...)) }

// Say adds a line, unless it is empty.
func (m *Message) Say(t Text) {
	if len(t) > 0 {
		m.Blocks = append(m.Blocks, Block{Text: t})
	}
}

// Table adds a table, unless it is empty.
func (m *Message) Table(rows [][]string) {
	if len(rows) > 0 {
		m.Blocks = append(m.Blocks, Block{Table: rows})
	}
}

// Paste adds lines for a shell, unless there are none.
func (m *Message) Paste(lines ...string) {
	if len(lines) > 0 {
		m.Blocks = append(m.Blocks, Block{Paste: lines})
	}
}

// Button adds a button.
func (m *Message) Button(label, command, ref string) {
	m.Buttons = append(m.Buttons, Button{Label: label, Command: command, Ref: ref})
}

// Answer adds a button that a short answer, typed or as a reaction, also presses.
func (m *Message) Answer(answer Answer, label, command, ref string) {
	m.Buttons = append(m.Buttons, Button{Label: label, Command: command, Ref: ref, Answer: answer})
}
