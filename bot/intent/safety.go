package intent

import (
	"cmp"
	"slices"
	"strings"
)

// judge decides whether the sentence is clear enough for its command to change anything.
func (r *Reading) judge(s *sentence, p *pattern, used []mark) {
	cmd := r.Commands[0]
	onlyShows := (cmd.Verb == Quiet && cmd.Hours == nil) || (cmd.Verb == Iam && cmd.Name == "")
	if cmd.Verb.Effect() == Reads || cmd.Verb == Reply || onlyShows {
		r.Unsure = p.Unsure && cmd.Verb == Reply
		return
	}
	// spare reports whether the sentence has a concept that its pattern didn't ask for.
	spare := func(concept string) bool {
		return s.has[concept] && !slices.ContainsFunc(used, func(m mark) bool { return m.concept == concept })
	}
	// "I can't free it until five" negates the freeing, not the keep.
	refusesToFree := cmd.Verb == Keep && s.hasAny("done", "ends", "release", "kill", "stop", "theirs", "free", "notyet")
	r.Negated = spare("not") && s.negates("not", used) && !refusesToFree
	// Neither "I no longer want to wait" nor "stop telling me" starts anything.
	for _, concept := range []string{"noneed", "stop", "cancel"} {
		r.Negated = r.Negated || (cmd.Verb.Effect() == Joins && spare(concept) && s.negates(concept, used))
	}
	// "Ask him not to stop" is the opposite of a request for the GPU.
	if cmd.Verb == Ask && len(used) > 0 {
		r.Negated = r.Negated || slices.ContainsFunc(s.marks, func(m mark) bool {
			return (m.concept == "not" || m.concept == "noneed") && m.clause == used[0].clause && !s.hasAny("when", "doubt")
		})
	}
	r.Unsure = p.Unsure || r.inDoubt(s, p, used, spare)
}

// inDoubt reports whether a sentence holds anything that would make a careful colleague check first.
func (r *Reading) inDoubt(s *sentence, p *pattern, used []mark, spare func(string) bool) bool {
	verb := r.Commands[0].Verb
	// "Maybe two more hours" and "ask whether" are no doubts about the command.
	if s.has["doubt"] && verb != Keep && (verb != Ask || s.comesBefore("doubt", used)) {
		return true
	}
	hasRival := slices.ContainsFunc(strings.Split(vocab().rivals[verb], ", "), spare)
	switch verb {
	case Notify, Watch, WatchAlways:
		// A wait is often asked for after a question: "anything free? If not, ping me".
		opensSentence := len(used) > 0 && used[0].clause == 0
		onlyAsks := s.has["question"] && opensSentence
		// With a colleague's name and no "when", it may be a message for them.
		forColleague := s.has["person"] && !s.hasAny("when", "frees", "join", "watch")
		// "Monitoring" may be a noun, and an ordinary word may be one letter from "track".
		guessed := verb != Notify && (s.corrected || s.has["chatter"]) && !s.hasAny("tell", "my", "place", "pid", "polite") &&
			!slices.Contains(s.words, "watch")
		return forColleague || guessed || (!s.hasAny("tell", "watch") && (onlyAsks || (hasRival && !s.has["join"])))
	case Keep:
		// A bare time may answer whatever was said since.
		onlyATime := !s.hasAny("keep", "still", "need", "notyet", "done", "ends", "extend", "using", "soon", "theirs", "not")
		return s.has["question"] || (onlyATime && s.has[string(Interrupted)])
	case Service, Quiet, Iam:
		return s.has["question"]
	case Ask:
		later := s.hasAny("time", "soon") && r.Commands[0].Note == "" && !s.has["when"]
		// A note that speaks of the owner, and not to them, may be for the bot's ears only.
		private := r.Commands[0].Note != "" && s.hasAny("you", "hog", "write")
		conditional := later || s.comesBefore("when", used)
		return s.has["question"] || s.corrected || private || conditional
	}
	if hasRival {
		return true
	}
	asksLeave := s.has["mayi"] && verb != Claim && verb != Token
	// A reason may well have a "not" in it: "two more hours, it hasn't converged".
	givesReason := verb == Pass || (verb == Claim && s.has[string(Claimed)] && s.has["time"] && s.clauseOf("not") != s.when.clause)
	hedged := spare("when") || (spare("not") && !givesReason)
	if s.has["question"] || asksLeave || hedged {
		return true
	}
	inOwnClause := func(m mark) bool { return len(used) > 0 && m.clause == used[0].clause }
	aboutSomethingElse := slices.ContainsFunc(s.marks, func(m mark) bool { return m.concept == "purpose" && inOwnClause(m) })
	// An answer to the bot's own question may come with chatter, but "done" must stand by itself.
	if first := OpenKind(p.needs[0][0]); first == Asked || first == Offered {
		strangeWord := slices.ContainsFunc(s.marks, func(m mark) bool { return m.concept == "" && inOwnClause(m) })
		// "Have it" may be the writer's.
		if verb == Pass && strangeWord && s.has["i"] && !s.hasAny("pass", "noneed", "no", "not", "notyet", "away") {
			return true
		}
		return verb == Done && (strangeWord || aboutSomethingElse || s.hasAny("count", "asks"))
	}
	if verb == Claim {
		return (len(r.LeftOut) > 1 && !s.has["gpus"] && !s.has["length"]) || len(r.LeftOut) > 3 || s.has["person"]
	}
	qualified := aboutSomethingElse || spare("but") || s.hasAny("time", "soon", "person")
	return qualified || s.corrected || len(r.LeftOut) > 0
}

// comesBefore reports whether a concept stands ahead of all of some marks.
func (s *sentence) comesBefore(concept string, marks []mark) bool {
	return len(marks) > 0 && slices.ContainsFunc(s.marks, func(m mark) bool { return m.concept == concept && m.index < marks[0].index })
}

// negates reports whether a concept such as "not" comes shortly before one of some marks, in its clause.
func (s *sentence) negates(concept string, marks []mark) bool {
	const reach = 6
	return len(marks) > 0 && slices.ContainsFunc(s.marks, func(not mark) bool {
		first := marks[0]
		return not.concept == concept && not.clause == first.clause && not.index < first.index && first.index-not.index <= reach
	})
}

// joinsTwoCommands reports whether an "and" or a "then" stands between two different things to do.
func (s *sentence) joinsTwoCommands() bool {
	var first string
	for _, m := range s.marks {
		if !slices.Contains([]string{"join", "claim", "release", "cancel", "extend"}, m.concept) {
			continue
		}
		joined := slices.Contains([]string{"and", "then"}, s.at(m.index-1))
		if joined && first != "" && first != m.concept {
			return true
		}
		first = cmp.Or(first, m.concept)
	}
	return false
}
