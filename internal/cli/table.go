package cli

import (
	"cmp"
	"io"
	"os"
	"strings"

	pretty "github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/term"

	"gpubot/bot/terminal"
	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/text"
	"gpubot/internal/view"
)

// size is zero for anything but a terminal.
func size(w io.Writer) (width, height int) {
	file, ok := w.(*os.File)
	if !ok {
		return 0, 0
	}
	width, height, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return 0, 0
	}
	return cmp.Or(width, 80), cmp.Or(height, 24)
}

var stateColours = map[fleet.State]pretty.Color{
	fleet.Free: pretty.FgGreen, fleet.Held: pretty.FgCyan, fleet.Busy: pretty.FgYellow,
	fleet.Idle: pretty.FgMagenta, fleet.Down: pretty.FgRed, fleet.Unknown: pretty.FgRed,
}

// The columns of the status table.
const (
	colGPU = iota
	colModel
	colState
	colBar
	colMemory
	colLoad
	columns
)

// screenWidth counts the columns that a text takes: none for a colour, two for some characters.
var screenWidth = pretty.StringWidthWithoutEscSequences

// statusTable lists GPUs within a width. As that narrows it gives up the figures,
// then the model, then the bar; it always says who has a GPU.
func statusTable(q view.Query, s terminal.Style, width int) string {
	listing := q.Listing()
	var widths [columns]int
	var longest int
	for _, row := range listing.Rows {
		for col, cell := range cells(row, s) {
			widths[col] = max(widths[col], screenWidth(cell))
		}
		for _, detail := range row.Details {
			longest = max(longest, screenWidth(detail))
		}
	}
	used := func() (n int) {
		for _, w := range widths {
			n += w + 2*min(w, 1)
		}
		return n
	}
	const leastDetail = 24
	for _, col := range []int{colMemory, colLoad, colModel, colBar} {
		if used()+min(longest, leastDetail) > width {
			widths[col] = 0
		}
	}

	var b strings.Builder
	b.WriteString(wrap(listing.Summary.String(), width) + "\n")
	indent := strings.Repeat(" ", used())
	for _, row := range listing.Rows {
		var lead string
		for col, cell := range cells(row, s) {
			if widths[col] == 0 {
				continue
			}
			align := pretty.AlignLeft
			if col >= colMemory {
				align = pretty.AlignRight
			}
			lead += align.Apply(cell, widths[col]) + "  "
		}
		for _, detail := range row.Details {
			wrapped := wrapDetail(message.Clean(detail), max(width-len(indent), leastDetail/2))
			for line := range strings.SplitSeq(wrapped, "\n") {
				b.WriteString(snip(strings.TrimRight(lead+line, " "), width) + "\n")
				lead = indent
			}
		}
	}
	for _, fact := range listing.Facts {
		b.WriteString(wrap(message.Clean(fact), width) + "\n")
	}
	return b.String()
}

func cells(gpu view.Row, s terminal.Style) (row [columns]string) {
	colour := stateColours[gpu.State]
	row[colGPU] = message.Clean(gpu.ID)
	row[colModel] = message.Clean(gpu.Model)
	row[colState] = s.Paint(string(gpu.State), colour)
	if gpu.State == fleet.Unknown {
		return row
	}
	row[colLoad] = gpu.Load
	if used, total := gpu.UsedMiB.Value, gpu.TotalMiB.Value; gpu.UsedMiB.Known && total > 0 {
		const length = 10
		least := 0
		if gpu.State == fleet.Busy || gpu.State == fleet.Idle {
			least = 1
		}
		filled := max(least, min((used*length+total/2)/total, length))
		row[colBar] = s.Paint(strings.Repeat("█", filled), colour) + s.Paint(strings.Repeat("░", length-filled), pretty.Faint)
		row[colMemory] = text.Size(used)
	}
	return row
}

// snip cuts a line to a width on screen.
func snip(line string, width int) string {
	if screenWidth(line) <= width {
		return line
	}
	for keep := width - 1; ; keep-- {
		if cut := pretty.Trim(line, keep); keep <= 0 || screenWidth(cut) < width {
			return cut + "…"
		}
	}
}

// wrapDetail would rather break around "(PID 1, 2 GB)" than inside it.
func wrapDetail(detail string, width int) string {
	if i := strings.LastIndex(detail, " ("); i > 0 && screenWidth(detail) > width {
		rest := detail[i+1:]
		if screenWidth(rest) > width {
			rest = strings.Replace(rest, "), ", ")\n", 1)
		}
		detail = detail[:i] + "\n" + rest
	}
	return wrap(detail, width)
}

// wrap breaks lines between words.
func wrap(lines string, width int) string {
	var wrapped []string
	for line := range strings.SplitSeq(lines, "\n") {
		if screenWidth(line) > width {
			line = pretty.WrapSoft(line, width)
		}
		for part := range strings.SplitSeq(line, "\n") {
			wrapped = append(wrapped, strings.TrimRight(part, " "))
		}
	}
	return strings.Join(wrapped, "\n")
}
