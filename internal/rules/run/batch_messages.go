package run

import (
	"fmt"
	"slices"
	"strings"

	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/text"
)

// failureRows is how many failures a message describes. It gives the numbers of the rest.
const failureRows = 10

// Mine adds a line for each of the person's batches to a message.
func (rs *Runs) Mine(person *people.Person, m *message.Message) {
	for _, p := range rs.going(person) {
		m.Say(p.standing())
		p.cancelButton(m)
	}
}

// report is the message that is edited as a batch goes.
func (p progress) report() message.Message {
	m := message.Of(p.standing())
	if p.Closed {
		return m // the summary follows it
	}
	p.addTroubles(&m)
	m.Sayf("I'll keep this up to date, and message you when all have ended.")
	p.cancelButton(&m)
	return m
}

func (p progress) summary() message.Message {
	m := message.Newf("Your batch `%s` has ended after %s: %s.", p.Name, text.Duration(p.Drained.Sub(p.Began).Abs()), p.counts())
	if len(p.lost) > 0 {
		m = message.Newf("I hear nothing more from your batch `%s`: %s.", p.Name, p.counts())
	}
	p.addTroubles(&m)
	return m
}

func (p progress) standing() message.Text {
	return message.Textf("Your batch `%s` of %s: %s.", p.Name, text.Count(p.Size, "run"), p.counts())
}

// counts is such as "2 running, 5 waiting, 1 failed".
func (p progress) counts() string {
	var parts []string
	rest := p.Size
	add := func(n int, what string) {
		rest -= n
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", what))
		}
	}
	add(len(p.running), "running")
	add(len(p.waiting), "waiting")
	add(p.Succeeded, "finished")
	add(p.Failed, "failed")
	add(len(p.CutOff), "cut off")
	add(len(p.lost), "out of touch")
	add(rest, "cancelled or timed out")
	return strings.Join(parts, ", ")
}

// addTroubles names the runs that failed or went silent, by the numbers that their terminal printed.
func (p progress) addTroubles(m *message.Message) {
	var rows [][]string
	var others []int
	for _, f := range p.Failures {
		if len(rows) == failureRows {
			others = append(others, f.Number)
			continue
		}
		how := fmt.Sprintf("exit status %d after %s", f.ExitCode, text.Duration(f.Took))
		rows = append(rows, []string{fmt.Sprint("#", f.Number), f.Where, how, f.Name})
	}
	m.Table(rows)
	if len(others) > 0 {
		m.Sayf("Also failed: %s.", numbers(others, p.Failed-failureRows))
	}
	if len(p.CutOff) > 0 {
		m.Sayf("The connection to %s dropped. What still runs there keeps its GPUs, and I can't say how it ends.", numbers(p.CutOff, len(p.CutOff)))
	}
	var lost []int
	for _, r := range p.lost {
		lost = append(lost, r.Number)
	}
	if len(lost) > 0 {
		m.Sayf("I've lost touch with %s, and hold nothing for %s. I'll carry on if I hear more.", numbers(lost, len(lost)), text.Plural(len(lost), "it", "them"))
	}
}

// numbers lists some of a total of runs: "#3, #7 and 2 more".
func numbers(known []int, total int) string {
	known = slices.Sorted(slices.Values(known))
	var words []string
	for _, n := range known[:min(len(known), failuresKept)] {
		words = append(words, fmt.Sprint("#", n))
	}
	if total > len(words) {
		words = append(words, fmt.Sprint(total-len(words), " more"))
	}
	return text.List(words, "and", len(words))
}

func (p progress) cancelButton(m *message.Message) {
	if len(p.waiting) > 0 {
		m.Button("Cancel the rest of "+p.Name, fmt.Sprint("cancel #", p.ID), "")
	}
}
