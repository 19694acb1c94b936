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
	for _, content := range m.Lines(func(code string) string { return s.Paint(code, text.FgCyan) }) {
		line(content)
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
