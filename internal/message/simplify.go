package message

import "strings"

// Simplified returns the same words as unstyled lines, with what to type in place of
// each button. It is what gets sent when a renderer has failed on the message itself.
func (m Message) Simplified() Message {
	simple := Message{Subject: m.Subject}
	for _, b := range m.Blocks {
		simple.Say(unstyled(b.Text.painted(unpainted)))
		for _, row := range b.Table {
			simple.Say(unstyled(strings.Join(row, "  ")))
		}
		for _, line := range b.Paste {
			simple.Say(unstyled(line))
		}
	}
	for _, b := range m.Buttons {
		simple.Say(unstyled(b.Label + ": /gpus " + b.Command))
	}
	return simple
}

func unstyled(line string) Text {
	if line == "" {
		return nil
	}
	return Text{{Text: line}}
}
