package platform

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"gpubot/internal/message"
)

// allowance is how much of each part of a message to keep.
type allowance struct {
	buttons int
	pastes  int // lines to paste, in all
	width   int // characters in a line of prose; a cell gets a fifth of it
	blocks  int // prose and tables, besides the first block and the last
	rows    int // rows in each table
}

// Fit returns m if fits accepts it, and otherwise as much of m as it accepts.
// The biggest tables are shortened first, then lines are left out of the middle.
// The first and last blocks always stay. Lines to paste and buttons go last, and
// are never cut in two. Every omission leaves a visible "… and N more".
func Fit(m message.Message, fits func(message.Message) bool) message.Message {
	// fits lays the message out, which is slow for a long one, so that is tried whole only at the end.
	lines := countLines(m)
	if lines <= fewLines && fits(m) {
		return m
	}
	var pastes, rows int
	for _, b := range m.Blocks {
		pastes += len(b.Paste)
		rows = max(rows, len(b.Table))
	}
	// Start from next to nothing, and find by binary search the most that each part can have.
	a := allowance{width: 200, rows: 3}
	grow := func(part *int, most int) {
		good, bad := *part, most+1
		for good+1 < bad {
			*part = (good + bad) / 2
			if bad > most { // no limit is known yet
				*part = min(most, max(4*good, fewLines))
			}
			if fits(a.apply(m)) {
				good = *part
			} else {
				bad = *part
			}
		}
		*part = good
	}
	grow(&a.buttons, len(m.Buttons))
	grow(&a.pastes, pastes)
	grow(&a.width, 1000)
	grow(&a.blocks, len(m.Blocks))
	grow(&a.rows, rows)
	cut := a.apply(m)
	if lines > fewLines && 2*countLines(cut) > lines && fits(m) {
		return m
	}
	return cut
}

const fewLines = 100

func countLines(m message.Message) (n int) {
	for _, b := range m.Blocks {
		n += max(1, len(b.Table)+len(b.Paste))
	}
	return n
}

func (a allowance) apply(m message.Message) message.Message {
	out := message.Message{Subject: m.Subject, Buttons: m.Buttons[:a.buttons]}
	omitted, notice := 0, 0
	omit := func(lines int) {
		if omitted == 0 && lines > 0 {
			notice = len(out.Blocks)
			out.Blocks = append(out.Blocks, message.Block{})
		}
		omitted += lines
	}
	for i, b := range m.Blocks {
		if len(b.Paste) > 0 {
			n := min(a.pastes, len(b.Paste))
			a.pastes -= n
			out.Paste(b.Paste[:n]...)
			omit(len(b.Paste) - n)
			continue
		}
		if i > 0 && i < len(m.Blocks)-1 {
			a.blocks--
			if a.blocks < 0 {
				omit(max(1, len(b.Table)))
				continue
			}
		}
		out.Say(clipText(b.Text, a.width))
		out.Table(a.clipTable(b.Table))
	}
	if omitted > 0 {
		out.Blocks[notice].Text = message.Text{{Text: more(omitted)}}
	}
	if n := len(m.Buttons) - a.buttons; n > 0 {
		out.Sayf("%s choices", more(n))
	}
	return out
}

func more(n int) string { return fmt.Sprintf("… and %d more", n) }

func (a allowance) clipTable(table [][]string) [][]string {
	keep := len(table)
	if keep > a.rows+1 { // the notice takes a row itself
		keep = a.rows
	}
	out := make([][]string, keep, keep+1)
	for r, row := range table[:keep] {
		for _, cell := range row {
			out[r] = append(out[r], Clip(cell, a.width/5))
		}
		if line := strings.Join(out[r], "  "); utf8.RuneCountInString(line) > a.width {
			out[r] = []string{Clip(line, a.width)}
		}
	}
	if keep < len(table) {
		out = append(out, []string{more(len(table) - keep)})
	}
	return out
}

func clipText(t message.Text, width int) message.Text {
	for i, s := range t {
		n := utf8.RuneCountInString(s.Text)
		if n > width {
			return append(t[:i:i], message.Span{Text: Clip(s.Text, max(width, 1)), Code: s.Code})
		}
		width -= n
	}
	return t
}

// Clip shortens s to at most n characters, of which the last is then "…".
func Clip(s string, n int) string {
	if utf8.RuneCountInString(s) <= n {
		return s
	}
	return string([]rune(s)[:n-1]) + "…"
}
