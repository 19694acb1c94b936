package replay

import (
	"slices"
	"time"
)

// A card is quiet during two hours or more at 2% load or less, with no change in memory.
const (
	quietLoad  = 2
	quietAfter = 2 * time.Hour
)

// serverCommands are the classes that are model servers, each as the probe would name it.
var serverCommands = map[string]string{
	"vllm": "vllm serve", "sglang": "python -m sglang.launch_server", "ollama": "ollama runner", "llama.cpp": "llama-server",
	"tgi": "text-generation-server", "triton": "tritonserver",
}

func (p process) isServer() bool { return serverCommands[p.class] != "" }

func (p process) isPersons() bool { return p.user != "sys" && p.user != "?" }

// truth is what a trace shows with hindsight, whatever the bot made of it.
type truth struct {
	// active and quiet go by the index of a sample. An active one has load, or a change in memory.
	active, quiet []bool
	// quietFor is how long its spell has lasted by then.
	quietFor []time.Duration
	// worked has the times at which each run's cards were active.
	worked map[string][]time.Time
	spells []spell
}

// spell is one card's unbroken quiet time.
type spell struct {
	from, to  time.Time
	processes []process
}

func hindsight(t *trace) *truth {
	n := len(t.samples)
	truth := &truth{active: make([]bool, n), quiet: make([]bool, n), quietFor: make([]time.Duration, n), worked: map[string][]time.Time{}}
	last := map[place]sample{}
	// still has the indexes of each card's samples since it was last active or empty.
	still := map[place][]int{}
	for i, s := range t.samples {
		if s.unreachable {
			continue
		}
		truth.active[i] = !s.util.Known || s.util.Value > quietLoad || s.usedMiB != last[s.place].usedMiB
		last[s.place] = s
		if !truth.active[i] && len(s.processes) > 0 {
			still[s.place] = append(still[s.place], i)
			continue
		}
		truth.endSpell(t, still[s.place])
		still[s.place] = nil
		for _, p := range s.processes {
			truth.worked[p.run] = append(truth.worked[p.run], s.at)
		}
	}
	for _, c := range t.cards {
		truth.endSpell(t, still[c.place])
	}
	return truth
}

func (truth *truth) endSpell(t *trace, samples []int) {
	if len(samples) == 0 {
		return
	}
	first, last := t.samples[samples[0]], t.samples[samples[len(samples)-1]]
	if last.at.Sub(first.at) < quietAfter {
		return
	}
	truth.spells = append(truth.spells, spell{first.at, last.at, last.processes})
	for _, i := range samples {
		truth.quiet[i], truth.quietFor[i] = true, t.samples[i].at.Sub(first.at)
	}
}

// worksWithin reports whether a run is active again within some time after a moment.
func (truth *truth) worksWithin(run string, after time.Time, d time.Duration) bool {
	times := truth.worked[run]
	next, _ := slices.BinarySearchFunc(times, after.Add(time.Second), time.Time.Compare)
	return next < len(times) && times[next].Sub(after) <= d
}

// quietServers are the people's model servers that had a quiet spell.
func (truth *truth) quietServers() map[string]bool {
	runs := map[string]bool{}
	for _, s := range truth.spells {
		for _, p := range s.processes {
			if p.isServer() && p.isPersons() {
				runs[p.run] = true
			}
		}
	}
	return runs
}
