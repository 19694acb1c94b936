package month

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // the results must not depend on the machine's zone files being there
)

const day = 24 * time.Hour

// opening is the first day. Clocks change on 8 March in America, and on the 29th in Europe.
var opening = time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)

var zones = []string{"Europe/London", "Europe/London", "America/New_York", "Europe/London", "Asia/Kolkata", "America/Los_Angeles", "Europe/London"}

// newHosts makes the lab's 40 GPUs.
func newHosts() []*host {
	return []*host{
		newHost("alder", "NVIDIA A100", 8), newHost("birch", "Tesla V100", 8), newHost("cedar", "Tesla V100", 4), newHost("elm", "Tesla V100", 4),
		newHost("fir", "Tesla T4", 4), newHost("hazel", "Tesla T4", 4), newHost("larch", "Tesla T4", 4),
		newHost("oak", "Quadro P5000", 2), newHost("pine", "Quadro P5000", 2),
	}
}

// want is somebody's need for GPUs. All of it is drawn before the month begins,
// so that the demand is the same whatever the bot does.
type want struct {
	at    time.Time
	count int
	// where is a model, a host, or empty for any.
	where string
	*workload
	// runs is how many runs it makes, with a short pause between them, and length how long they take together.
	runs   int
	length time.Duration
	// forgotten is how long it then sits on the GPUs, unless its owner is reminded.
	forgotten time.Duration
	patience  time.Duration
}

func (w *want) words() string { return strings.TrimSpace(fmt.Sprint(w.count, " ", w.where)) }

func (w *want) suits(h *host) bool {
	return w.where == h.name || strings.Contains(strings.ToLower(h.model), w.where)
}

// demand draws one person's wants for some days.
func demand(d dice, p *person, days int) []*want {
	var wants []*want
	perDay := d.within(1, 3.6)
	for range int(perDay * float64(days)) {
		w := &want{at: opening.Add(d.between(0, time.Duration(days)*day)), count: 1, runs: 1, patience: d.between(day, 4*day)}
		for !p.awake(w.at) {
			w.at = opening.Add(d.between(0, time.Duration(days)*day))
		}
		w.where = []string{"", "", "", "", "", "", "v100", "v100", "a100", "cedar"}[d.IntN(10)]
		forgets := 0.05
		switch kind := d.Float64(); {
		case kind < 0.30:
			w.workload, w.length, forgets = notebook, d.between(time.Hour, 6*time.Hour), 0.4
		case kind < 0.36:
			w.workload, w.length, forgets = server, d.between(2*time.Hour, 12*time.Hour), 0.4
		case kind < 0.46:
			w.workload, w.length, w.runs, forgets = training, d.between(2*time.Hour, 12*time.Hour), 2+d.IntN(10), 0
		case kind < 0.49:
			w.workload, w.length, w.count = tensorFlow, d.between(2*time.Hour, 12*time.Hour), 2
		default:
			w.workload = []*workload{training, pausing, spinning}[d.IntN(3)]
			w.length, w.count = 30*time.Minute+d.around(9*time.Hour), []int{1, 1, 1, 1, 1, 1, 2, 2, 2, 4}[d.IntN(10)]
		}
		if d.chance(forgets) {
			w.forgotten = d.around(day)
		}
		wants = append(wants, w)
	}
	slices.SortFunc(wants, func(a, b *want) int { return cmp.Compare(a.at.UnixNano(), b.at.UnixNano()) })
	return wants
}
