package selector

import (
	"fmt"
	"slices"
	"strings"

	"gpubot/internal/text"
)

// beforeExcluded may come between a negation and what it leaves out: "not on the T4s".
var beforeExcluded = strings.Fields("on in at from the a an any of")

// exclude reads the places and models that follow a negation. The list runs on
// over "or", and over more of the same kind, so "not snips, rarity" leaves out both
// hosts, while "not snips, v100" asks for a V100.
func (p *parser) exclude(negation string) error {
	for {
		for slices.Contains(beforeExcluded, p.peek()) && p.resolve(p.peek()) == nil {
			p.take()
		}
		word := p.take()
		kind := p.kindOf(word)
		if err := p.excludeOne(negation, word, kind); err != nil {
			return err
		}
		if !p.listGoesOn(kind) {
			p.skipUnit()
			return nil
		}
	}
}

// wordKind is what a negation can apply to.
type wordKind int

const (
	otherKind wordKind = iota
	placeKind
	modelKind
)

func (p *parser) kindOf(word string) wordKind {
	if word == "" || word == "shared" || slices.Contains(fillers, word) && p.resolve(word) == nil {
		return otherKind
	}
	if places, err := p.places(word); places != nil || err != nil {
		return placeKind
	}
	isFigure := bareLabel.MatchString(word) || memoryWord.MatchString(word)
	if !isFigure && p.isModel(p.singular(word)) {
		return modelKind
	}
	return otherKind
}

func (p *parser) excludeOne(negation, word string, kind wordKind) error {
	switch {
	case kind == placeKind:
		places, err := p.places(word)
		p.s.NotPlaces = append(p.s.NotPlaces, places...)
		return err
	case kind == modelKind:
		p.s.NotModels = text.AppendNew(p.s.NotModels, p.model(word))
		return nil
	case word == "" || startsWithDigit(word) || Connects(word) || p.Knows(word):
		return fmt.Errorf("%q needs a host, tag or model after it, as in not t4", negation)
	}
	return p.unknown(word)
}

// listGoesOn reports whether more is excluded after something of one kind, and
// if so takes the word that joins them.
func (p *parser) listGoesOn(kind wordKind) bool {
	joiner := p.peek()
	if joiner != "or" && joiner != "and" {
		return joiner != "gpu" && p.kindOf(joiner) == kind
	}
	rest := p.words[1:]
	for len(rest) > 1 && slices.Contains(beforeExcluded, rest[0]) {
		rest = rest[1:]
	}
	if len(rest) == 0 {
		return false
	}
	next := p.kindOf(rest[0])
	goesOn := next == kind || (joiner == "or" && next != otherKind)
	if goesOn {
		p.take()
	}
	return goesOn
}
