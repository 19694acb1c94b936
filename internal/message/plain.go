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
func (t Text) String() string {
	var b strings.Builder
	for _, s := range t {
		b.WriteString(Clean(s.Text))
	}
	return b.String()
}

// Plain is the whole message as plain text, without its buttons.
func (m Message) Plain() string {
	var lines []string
	for _, b := range m.Blocks {
		if len(b.Text) > 0 {
			lines = append(lines, b.Text.String())
		}
		for _, line := range Align(b.Table) {
			lines = append(lines, "  "+line)
		}
		for _, line := range b.Paste {
			lines = append(lines, "  "+Clean(line))
		}
	}
	return strings.Join(lines, "\n")
}
