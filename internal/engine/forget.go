package engine

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/rules"
)

// Forget erases a person, inside a transaction.
func (e *Engine) Forget(tx *rules.Tx, p *people.Person) {
	names := namesOf(p, tx.People.Logins(p))
	for _, r := range e.all {
		r.Forget(tx, p)
	}
	e.outbox.items.DeleteFunc(func(item *message.Item) bool { return item.Person == p.ID || item.From == p.ID })
	e.outbox.sent.DeleteFunc(func(s *sent) bool { return slices.Contains(p.Addresses, s.To) })
	e.aside.DeleteFunc(func(s *SetAside) bool { return names.inRecord(s.Key + " " + s.Body) })
	// The sentence goes whole, since it may hold their words as well.
	e.closed.Each(func(ref string, c *expiring) {
		if names.word.MatchString(c.Text) {
			e.closed.Put(ref, &expiring{Text: "It has ended.", Until: c.Until})
		}
	})
	// Messages to others are still owed.
	for item := range e.outbox.items.All() {
		if names.removeFrom(&item.Message) {
			e.outbox.items.Put(item.ID, item)
		}
	}
	e.people.Forget(p)
}

// names are all that a person goes by.
type names struct {
	all []string
	// word matches any of them as a whole word, with the character before it and the one after.
	word *regexp.Regexp
}

func namesOf(p *people.Person, logins []string) names {
	all := slices.Concat([]string{p.ID, p.Name, p.Username, p.Email}, logins, p.Former)
	for _, a := range p.Addresses {
		all = append(all, a.ID)
	}
	all = slices.DeleteFunc(all, func(name string) bool { return name == "" })
	slices.SortFunc(all, func(a, b string) int { return len(b) - len(a) }) // "Ada Byron" must match before "Ada"
	var patterns []string
	for _, name := range all {
		patterns = append(patterns, regexp.QuoteMeta(strings.ToValidUTF8(name, "\uFFFD")))
	}
	return names{all, regexp.MustCompile(`(^|[^\pL\pN])(?:` + strings.Join(patterns, "|") + `)([^\pL\pN]|$)`)}
}

// inRecord reports whether a name is in some JSON, which may be malformed.
func (n names) inRecord(body string) bool {
	return n.word.MatchString(body) || slices.ContainsFunc(n.all, func(name string) bool {
		quoted, _ := json.Marshal(name) // a string always has a JSON form
		escaped := string(quoted[1 : len(quoted)-1])
		return escaped != name && strings.Contains(body, escaped)
	})
}

// removeFrom puts "someone" in place of the names in a message's prose, and reports whether there were any.
func (n names) removeFrom(m *message.Message) (found bool) {
	remove := func(text *string) {
		found = found || n.word.MatchString(*text)
		// One match uses up the character that parts it from the next.
		for range 2 {
			*text = n.word.ReplaceAllString(*text, "${1}someone${2}")
		}
	}
	// Several items may share one message's slices.
	m.Blocks, m.Buttons = slices.Clone(m.Blocks), slices.Clone(m.Buttons)
	remove(&m.Subject)
	for i := range m.Blocks {
		block := &m.Blocks[i]
		block.Text = slices.Clone(block.Text)
		for j := range block.Text {
			remove(&block.Text[j].Text)
		}
	}
	for i := range m.Buttons {
		remove(&m.Buttons[i].Label)
	}
	return found
}
