package intent

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"gpubot/internal/fleet"
	"gpubot/internal/selector"
	"gpubot/internal/text"
)

// match finds the first pattern that a sentence fits. With answering, it is read as an answer even if nothing was asked.
func match(typed string, w words, lab Lab, answering bool) Reading {
	lab.names = lab.Names.Names(lab.Hosts)
	s := read(typed, w, lab)
	gpus, err := s.selector(lab, anyClause)
	if err != nil && s.has["ask"] {
		// In "he has six, ask him for three", only the request's own count stands.
		s.gpus = slices.DeleteFunc(s.gpus, func(m mark) bool { return isNumber(m.word) && m.clause != s.clauseOf("ask") })
		gpus, err = s.selector(lab, anyClause)
	}
	s.noteSelector(gpus, err)
	for _, open := range lab.Open {
		s.has[string(open.Kind)] = s.has[string(open.Kind)] || open.Kind == Talking || open.Kind == Interrupted || overlap(gpus, open.GPUs, lab.Hosts)
	}
	s.has[string(Asked)] = s.has[string(Asked)] || (answering && !s.has[string(Claimed)])

	p, verbs := s.pattern()
	r := Reading{Corrected: s.corrected, hasKeep: s.has["keep"], when: s.when.words}
	r.extends, r.asksWhat = s.hasAny("extend", "keep", "still") || !s.has["claim"], s.hasAny("what", "who", "show", "free", "claimed")
	if p == nil {
		return r
	}
	used := s.marksOf(p)
	inUsedClause := func(clause int) bool {
		return len(used) == 0 || slices.ContainsFunc(used, func(m mark) bool { return m.clause == clause })
	}
	r.LeftOut = s.unknown(inUsedClause)
	if own, ok := s.ownSelector(lab, gpus, inUsedClause); ok {
		gpus, err = own, nil
	}
	// In "my deadline is Friday, put me in line" and "he has six, ask him", the first clause only gives a reason.
	if verbs[0] == Notify && !s.when.ends && len(used) > 0 && s.when.clause < used[0].clause && !inUsedClause(s.when.clause) {
		s.has["time"] = false
	}
	if verbs[0] == Ask && !slices.ContainsFunc(s.gpus, func(m mark) bool { return isNumber(m.word) && m.clause == s.clauseOf("ask") }) {
		gpus.Count = 0
	}
	if verbs[0] == Why && len(gpus.Places) == 0 {
		gpus.Count = 0 // its numbers are about speed
	}
	if s.has["whole"] && gpus.Count == 0 && (verbs[0] == Notify || verbs[0] == Claim) {
		gpus.Count = mostOnOneHost(gpus, lab.Hosts)
	}
	if verbs[0] == Ask && !s.has["gpus"] && s.has["third"] {
		gpus = lab.awaited() // "ask her"
	}
	for _, verb := range verbs {
		r.add(s, verb, gpus)
	}
	if verbs[0].takesSelector() {
		r.Err = cmp.Or(r.Err, err)
	}
	aboutTheirOwn := verbs[0] == Claim && s.hasAny(string(Offered), string(Claimed))
	if slices.Contains([]Verb{Free, Status, Why, Notify, Claim, Ask}, verbs[0]) && !aboutTheirOwn {
		r.Err = cmp.Or(r.Err, s.missingName(lab, inUsedClause))
	}
	if s.has["pid"] && !slices.Contains([]Verb{Kill, Watch, Done, Keep, Service, Mine, Reply}, verbs[0]) {
		r.LeftOut = append(r.LeftOut, strconv.FormatInt(s.pid, 10))
	}
	if verbs[0] == Usage && s.has["gpus"] {
		r.LeftOut = append(r.LeftOut, strings.ReplaceAll(gpus.Words(), "@", ""))
	}
	if s.joinsTwoCommands() && verbs[0].Effect() != Reads && verbs[0] != Reply {
		r.twoThings = true
		r.Err = refusef("That sounds like two things, so I've done neither. Please give me one at a time.")
	}
	if verbs[0] == Claim {
		r.extend(s, lab)
	}
	r.judge(s, p, used)
	r.needs = s.has["need"] && !s.hasAny("free", "question", "what", "not", "doubt", "when")
	r.clearlyAsked = verbs[0].Effect() != Reads && s.hasAny("tell", "join", "ask", "claim", "release", "cancel")
	// "Take snips" may be advice for the other person in a request.
	mayBeAdvice := s.has[string(Talking)] && !s.hasAny("tell", "i", "my", "mayi", string(Offered))
	if mayBeAdvice && len(r.Commands) == 1 && verbs[0].Effect() == Joins {
		r.add(s, Reply, gpus)
	}
	return r
}

// mostOnOneHost is the count that "all of them" stands for. It is 0 if they aren't named.
func mostOnOneHost(gpus selector.Selector, hosts []*fleet.Host) (most int) {
	if len(gpus.Places)+len(gpus.Models) == 0 {
		return 0
	}
	for _, m := range gpus.List(hosts) {
		most = max(most, len(m.GPUs))
	}
	return most
}

// selector parses the selector words of some clauses.
func (s *sentence) selector(lab Lab, inClause func(int) bool) (selector.Selector, error) {
	var words []string
	for _, m := range s.gpus {
		if inClause(m.clause) {
			words = append(words, m.word)
		}
	}
	return lab.names.Parse(strings.Join(words, " "))
}

// ownSelector returns the selector of the request's own clauses, if that replaces the whole sentence's: as
// in "snips is too slow, put me in line for a v100", but not in "any free? 24 GB at least".
func (s *sentence) ownSelector(lab Lab, whole selector.Selector, inClause func(int) bool) (selector.Selector, bool) {
	if len(s.gpus) == 0 || inClause(s.gpus[0].clause) || !inClause(s.gpus[len(s.gpus)-1].clause) {
		return whole, false
	}
	own, err := s.selector(lab, inClause)
	placeWontDo := len(whole.Places) == 0 || s.has["not"] || s.has["health"]
	return own, err == nil && (len(own.Places)+len(own.Models) > 0 || (own.MemoryGB > 0 && placeWontDo))
}

// noteSelector sets the terms that say what the sentence names.
func (s *sentence) noteSelector(gpus selector.Selector, err error) {
	s.has["gpus"] = err != nil || gpus.Words() != ""
	s.has["place"] = len(gpus.Places) > 0
	s.has["person"] = len(gpus.Owners) > 0
	s.has["count"] = gpus.Count > 1
	s.has["chatter"] = len(s.unknown(anyClause)) > 0 || s.has["purpose"]
}

// missingName returns the selector's error for an unknown word that stands where a host's name would.
func (s *sentence) missingName(lab Lab, inClause func(int) bool) error {
	if s.has["gpus"] || s.has["gpu"] {
		return nil
	}
	for _, m := range s.marks {
		if m.concept == "" && inClause(m.clause) && slices.Contains([]string{"on", "is", "when", "if", "once", "ask"}, s.at(m.index-1)) {
			_, err := lab.names.Parse(m.word)
			return err
		}
	}
	return nil
}

// overlap reports whether the GPUs that a sentence names, if any, include one of some others.
func overlap(named, others selector.Selector, hosts []*fleet.Host) bool {
	named.Count, named.Owners, others.Count = 0, nil, 0
	return named.Words() == "" || slices.ContainsFunc(hosts, func(h *fleet.Host) bool {
		return others.Pick(h, func(g *fleet.GPU) bool { return named.Fits(h, g) }) != nil
	})
}

// pattern returns the first pattern that fits, and the verbs that it could mean.
func (s *sentence) pattern() (*pattern, []Verb) {
	has := func(term string) bool { return s.has[term] }
	lacks := func(terms []string) bool { return !slices.ContainsFunc(terms, has) }
	for i := range vocab().patterns {
		p := &vocab().patterns[i]
		if slices.ContainsFunc(p.needs, lacks) || slices.ContainsFunc(p.bars, has) || (p.Close && !s.inOneClause(p)) {
			continue
		}
		var verbs []Verb
		for _, meaning := range p.Means {
			open, verb, _ := strings.Cut(meaning, " ")
			if !strings.HasPrefix(meaning, "@") {
				verbs = text.AppendNew(verbs, Verb(meaning))
			} else if has(open) {
				verbs = text.AppendNew(verbs, Verb(verb))
			}
		}
		if len(verbs) > 0 {
			return p, verbs
		}
	}
	return nil, nil
}

// inOneClause reports whether some clause has all the concepts that a pattern needs.
func (s *sentence) inOneClause(p *pattern) bool {
	marks := s.marksOf(p)
	return slices.ContainsFunc(marks, func(first mark) bool {
		return !slices.ContainsFunc(p.needs, func(terms []string) bool {
			isConcept := func(m mark) bool { return slices.Contains(terms, m.concept) }
			beside := func(m mark) bool { return isConcept(m) && m.clause == first.clause }
			return slices.ContainsFunc(marks, isConcept) && !slices.ContainsFunc(marks, beside)
		})
	})
}

// marksOf returns the marks that a pattern asked for.
func (s *sentence) marksOf(p *pattern) []mark {
	needed := slices.Concat(p.needs...)
	return slices.DeleteFunc(slices.Clone(s.marks), func(m mark) bool { return !slices.Contains(needed, m.concept) })
}
