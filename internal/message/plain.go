package message

import (
	"strings"
	"unicode/utf8"

	"gpubot/internal/text"
)

// Clean is text.Clean, which every renderer applies to what it shows.
func Clean(s string) string { return text.Clean(s) }

// Align lays a table out as cleaned lines, with its columns lined up.
func Align(rows [][]string) []string {
	var widths []int
	for _, row := range rows {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			// A row's last cell is free to overhang.
			if i < len(row)-1 {
				widths[i] = max(widths[i], utf8.RuneCountInString(cell))
			}
		}
	}
	lines := make([]string, len(rows))
	for r, row := range rows {
		var b strings.Builder
		for i, cell := range row {
			b.WriteString(Clean(cell))
			if i < len(row)-1 && widths[i] > 0 {
				b.WriteString(strings.Repeat(" ", widths[i]-utf8.RuneCountInString(cell)+2))
			}
		}
		lines[r] = strings.TrimRight(b.String(), " ")
	}
	return lines
}

// String is the text without styles, cleaned.
func (t Text) String() string { return t.painted(unpainted) }

func unpainted(code string) string { return code }

func (t Text) painted(paint func(code string) string) (line string) {
	for _, s := range t {
		if s.Code {
			line += paint(Clean(s.Text))
		} else {
			line += Clean(s.Text)
		}
	}
	return line
}

// Plain is the whole message as plain text, without its buttons.
func (m Message) Plain() string { return strings.Join(m.Lines(unpainted), "\n") }

// Lines lays the message out, without its buttons. paint marks code and lines to paste.
func (m Message) Lines(paint func(code string) string) (lines []string) {
	for _, b := range m.Blocks {
		if len(b.Text) > 0 {
			lines = append(lines, b.Text.painted(paint))
		}
		for _, line := range Align(b.Table) {
			lines = append(lines, "  "+line)
		}
		for _, line := range b.Paste {
			lines = append(lines, "  "+paint(Clean(line)))
		}
	}
	return lines
}
