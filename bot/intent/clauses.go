package intent

import (
	"slices"
	"strings"

	"gpubot/internal/text"
)

// People wrap a request in its reasons: "my advisor wants numbers, find me a GPU".
// The reasons' words can look like another command, so the request is also read alone.

var (
	clauseEnd = text.NewPattern(`(?i)[,;:.!?] | - | because `)
	// requestStart matches the first words of a question or an order.
	requestStart = text.NewPattern(`(?i)^\W*((so|but|and|ok|just|pls|please) )*` +
		`(what|whats|which|who|whos|where|how|is|are|any|anything|(do|am|have|did) (i|we)|find|show|list)\b`)
)

// longestWrapped bounds the work: a longer text isn't read twice.
const longestWrapped = 400

// matchSentence reads a whole sentence, unless its one question, or its opening "no", reads better alone.
func matchSentence(typed string, w words, lab Lab, answering bool) Reading {
	whole := match(typed, w, lab, answering)
	if len(typed) > longestWrapped || whole.clearlyAsked {
		return whole
	}
	clauses := clauseEnd.Split(typed, -1)
	if lab.isOpen(Offered, Asked, Talking, Started) {
		return answerAlone(whole, typed, clauses, lab)
	}
	requests := slices.DeleteFunc(slices.Clone(clauses), func(c string) bool { return !requestStart.MatchString(c) })
	if len(clauses) < 2 || len(requests) != 1 {
		return whole
	}
	request := strings.TrimRight(requests[0], "?") + "?"
	alone := match(request, split(request), lab, false)
	understood := len(alone.Commands) == 1 && alone.Err == nil && len(alone.LeftOut) == 0
	if !understood || alone.Commands[0].Verb.Effect() != Reads {
		return whole
	}
	if len(whole.Commands) == 1 && whole.Commands[0].Verb == Why {
		return whole // the complaint is the question
	}
	if len(whole.Commands) == 1 && whole.Commands[0].Verb == Help && alone.Commands[0].Verb != Help {
		return whole // "if I pass, do I lose my place?"
	}
	agrees := len(whole.Commands) == 1 && whole.Err == nil && whole.Commands[0].Verb == alone.Commands[0].Verb
	if agrees && alone.Commands[0].Verb != Help {
		return whole // it may have more of the selector
	}
	alone.Commands[0].Text = typed
	return alone
}

// answerAlone takes "no, it's still loading" for a no, if the whole seems only to look at something and is no question.
func answerAlone(whole Reading, typed string, clauses []string, lab Lab) Reading {
	looks := len(whole.Commands) == 0 || slices.Contains([]Verb{Free, Status, Mine, Queue, Usage, Help}, whole.Commands[0].Verb)
	asks := strings.Contains(typed, "?") || slices.ContainsFunc(clauses, requestStart.MatchString)
	if !looks || asks || len(clauses) < 2 {
		return whole
	}
	first := match(clauses[0], split(clauses[0]), lab, false)
	if len(first.Commands) != 1 {
		return whole
	}
	switch first.Commands[0].Verb {
	case No, Keep, Pass:
		return first
	case Yes:
		// What follows may take it back, so a yes that gives something up is confirmed.
		if lab.isOpen(Asked) && !lab.isOpen(Offered) {
			return Reading{Commands: []Command{{Verb: Done, Text: typed}}, Unsure: true}
		}
	}
	return whole
}
