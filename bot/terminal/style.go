package terminal

import (
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"

	"gpubot/internal/message"
)

// Style renders messages for a terminal, or without Colour as plain text.
type Style struct{ Colour bool }

// Paint colours text, if the style has colour.
func (s Style) Paint(content string, colours ...text.Color) string {
	if !s.Colour || content == "" {
		return content
	}
	return text.Colors(colours).EscapeSeq() + content + text.EscapeReset
}

// Render writes a message as whole lines, each with an indent. Buttons show what to type.
func (s Style) Render(m message.Message, indent string) string {
	var b strings.Builder
	line := func(content string) { b.WriteString(indent + content + "\n") }
	for _, block := range m.Blocks {
		if len(block.Text) > 0 {
			var prose string
			for _, span := range block.Text {
				if span.Code {
					prose += s.Paint(message.Clean(span.Text), text.FgCyan)
				} else {
					prose += message.Clean(span.Text)
				}
			}
			line(prose)
		}
		for _, row := range message.Align(block.Table) {
			line("  " + row)
		}
		for _, paste := range block.Paste {
			line("  " + s.Paint(message.Clean(paste), text.FgCyan))
		}
	}
	var buttons [][]string
	for _, button := range m.Buttons {
		buttons = append(buttons, []string{"[" + button.Label + "]", "/gpus " + button.Command})
	}
	for _, row := range message.Align(buttons) {
		line(s.Paint(row, text.Faint))
	}
	return b.String()
}
