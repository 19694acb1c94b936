package history

import (
	"encoding/csv"
	"io"
	"strconv"
	"time"

	"gpubot/internal/text"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
)

// formula finds what a spreadsheet would run: at the start of a cell, or of
// what becomes a cell where the separator is taken to be a semicolon.
var formula = text.NewPattern(`(^|[;,])([\pZ\p{Cf}"]*[-=+@－＝＋＠])`)

// WriteCSV writes the total, then a line for each model, host, login and step.
// A figure that doesn't apply is left empty. No cell can become a formula.
func (r *Report) WriteCSV(w io.Writer) error {
	lines := [][]string{{
		"kind", "name", "from", "to", "available_hours", "used_hours", "idle_hours", "waits", "median_wait_seconds", "p90_wait_seconds", "server_idle_hours",
	}}
	add := func(kind, name string, from, to time.Time, h Hours) []string {
		line := []string{
			kind, formula.ReplaceAllString(message.Clean(name), "$1'$2"), from.Format(time.RFC3339), to.Format(time.RFC3339),
			decimal(h.Available), decimal(h.Used), decimal(h.Idle), "", "", "", decimal(h.ServerIdle),
		}
		lines = append(lines, line)
		return line
	}
	const availableColumn, waitsColumn = 4, 7
	from, to := r.Period.From, r.Period.To
	total := add("total", "", from, to, r.Total)
	copy(total[waitsColumn:], []string{strconv.Itoa(r.Waits.Count), known(r.Waits.Median), known(r.Waits.P90)})
	for _, row := range r.Models {
		add("model", row.Name, from, to, row.Hours)
	}
	for _, row := range r.Hosts {
		add("host", row.Name, from, to, row.Hours)
	}
	for _, p := range r.People {
		line := add("login", p.Login, from, to, p.hours())
		line[availableColumn] = ""
	}
	for i, s := range r.Timeline {
		end := to
		if i+1 < len(r.Timeline) {
			end = r.Timeline[i+1].Start
		}
		add(string(r.Period.Step), "", s.Start, end, s.Hours)
	}
	return csv.NewWriter(w).WriteAll(lines)
}

func decimal(v float64) string { return strconv.FormatFloat(v, 'f', 3, 64) }

func known(v fleet.Maybe[float64]) string {
	if !v.Known {
		return ""
	}
	return strconv.FormatFloat(v.Value, 'f', 0, 64)
}
