package cli

import (
	"cmp"
	"fmt"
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

// statusTable lists GPUs within a width. As that narrows it gives up the figures,
// then the model, then the bar; it always says who has a GPU.
func statusTable(l view.Query, s terminal.Style, width int) string {
	listed := l.Listed()
	var gpus []*fleet.GPU
	for _, m := range listed {
		gpus = append(gpus, m.GPUs...)
	}
	rows, details := make([][columns]string, len(gpus)), make([][]string, len(gpus))
	var widths [columns]int
	var longest int
	for i, g := range gpus {
		rows[i], details[i] = cells(g, s), l.Details(g)
		for col, cell := range rows[i] {
			widths[col] = max(widths[col], pretty.StringWidthWithoutEscSequences(cell))
		}
		for _, detail := range details[i] {
			longest = max(longest, pretty.StringWidthWithoutEscSequences(detail))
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
	b.WriteString(wrap(l.Summary(listed).String(), width) + "\n")
	indent := strings.Repeat(" ", used())
	for i, row := range rows {
		var lead string
		for col, cell := range row {
			if widths[col] == 0 {
				continue
			}
			align := pretty.AlignLeft
			if col >= colMemory {
				align = pretty.AlignRight
			}
			lead += align.Apply(cell, widths[col]) + "  "
		}
		for _, detail := range details[i] {
			for line := range strings.SplitSeq(wrapDetail(message.Clean(detail), max(width-len(indent), leastDetail/2)), "\n") {
				b.WriteString(snip(strings.TrimRight(lead+line, " "), width) + "\n")
				lead = indent
			}
		}
	}
	if len(listed) == 1 {
		for _, fact := range view.Facts(listed[0].Host) {
			b.WriteString(wrap(message.Clean(fact), width) + "\n")
		}
	}
	return b.String()
}

func cells(g *fleet.GPU, s terminal.Style) (row [columns]string) {
	colour := stateColours[g.State]
	row[colGPU], row[colModel], row[colState] = message.Clean(g.ID()), message.Clean(g.Title()), s.Paint(string(g.State), colour)
	if g.State == fleet.Unknown {
		return row
	}
	if used, total := g.UsedMiB, g.TotalMiB; used.Known && total.Value > 0 {
		const length = 10
		filled := min((used.Value*length+total.Value/2)/total.Value, length)
		if g.InUse() {
			filled = max(filled, 1)
		}
		row[colBar] = s.Paint(strings.Repeat("█", max(filled, 0)), colour) + s.Paint(strings.Repeat("░", length-max(filled, 0)), pretty.Faint)
		row[colMemory] = text.Size(used.Value)
	}
	if g.Util.Known {
		row[colLoad] = fmt.Sprint(g.Util.Value, "%")
	}
	return row
}

// snip cuts a line to a width on screen, where some characters take two columns.
func snip(line string, width int) string {
	if pretty.StringWidthWithoutEscSequences(line) <= width {
		return line
	}
	for keep := width - 1; ; keep-- {
		if cut := pretty.Trim(line, keep); keep <= 0 || pretty.StringWidthWithoutEscSequences(cut) < width {
			return cut + "…"
		}
	}
}

// wrapDetail would rather break before "(PID 1, 2 GB)" than inside it.
func wrapDetail(detail string, width int) string {
	if i := strings.LastIndex(detail, " ("); i > 0 && pretty.StringWidthWithoutEscSequences(detail) > width {
		detail = detail[:i] + "\n" + detail[i+1:]
	}
	return wrap(detail, width)
}

// wrap breaks lines between words.
func wrap(lines string, width int) string {
	var wrapped []string
	for line := range strings.SplitSeq(lines, "\n") {
		if pretty.StringWidthWithoutEscSequences(line) > width {
			line = pretty.WrapSoft(line, width)
		}
		for part := range strings.SplitSeq(line, "\n") {
			wrapped = append(wrapped, strings.TrimRight(part, " "))
		}
	}
	return strings.Join(wrapped, "\n")
}
