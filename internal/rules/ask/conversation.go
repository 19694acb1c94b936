package ask

import (
	"cmp"
	"slices"
	"strings"
	"unicode"

	"gpubot/internal/people"
	"gpubot/internal/rules"
	"gpubot/internal/text"
)

// maxButtonText is how many bytes of someone's words fit in a button's token, beside its other fields.
const maxButtonText = 320

// conversation is an open request, as one of its people sees it.
type conversation struct {
	ask     *Ask
	asOwner bool
	// others are on the other side: the owner, or the askers who are still in line.
	others []*people.Person
}

// InConversation reports whether Relay has anyone to pass the person's words to.
func (a *Asks) InConversation(tx *rules.Tx, p *people.Person) bool {
	return len(a.conversations(tx, p)) > 0
}

// conversations lists a person's, newest first. An owner has no part in a request until it has reached them.
func (a *Asks) conversations(tx *rules.Tx, p *people.Person) []conversation {
	var open []conversation
	for k := range a.asks.All() {
		owner, askers := k.owner(tx), a.waiting(tx, k)
		switch {
		case owner == nil || len(askers) == 0:
		case slices.ContainsFunc(askers, func(asker *people.Person) bool { return asker.ID == p.ID }):
			// Someone who is reached by mail is stored as a bare address.
			named := *owner
			named.Name = k.OwnerName
			open = append(open, conversation{ask: k, others: []*people.Person{&named}})
		case k.isOwner(tx, p) && !k.Sent.IsZero():
			open = append(open, conversation{ask: k, asOwner: true, others: askers})
		}
	}
	slices.Reverse(open)
	return open
}

// waiting returns the askers who are still in line.
func (a *Asks) waiting(tx *rules.Tx, k *Ask) []*people.Person {
	var askers []*people.Person
	for _, asker := range k.Askers {
		p := tx.People.Person(asker.Person)
		if p != nil && a.line.Has(asker.Request) {
			askers = append(askers, p)
		}
	}
	return askers
}

func (c conversation) names() string { return namesOf(c.others) }

func namesOf(some []*people.Person) string {
	var names []string
	for _, p := range some {
		names = append(names, p.Name)
	}
	return text.List(names, "and", 3)
}

// distinct keeps the first conversation with each set of people.
func distinct(open []conversation) []conversation {
	var kept []conversation
	for _, c := range open {
		samePeople := func(o conversation) bool {
			return slices.EqualFunc(c.others, o.others, func(a, b *people.Person) bool { return a.ID == b.ID })
		}
		if !slices.ContainsFunc(kept, samePeople) {
			kept = append(kept, c)
		}
	}
	return kept
}

// addressed reads "@name TEXT". It returns the conversation with that person alone, and the text.
func addressed(tx *rules.Tx, open []conversation, words string) (c conversation, rest string, found bool) {
	end := strings.IndexFunc(words, unicode.IsSpace)
	if end < 0 || words[0] != '@' {
		return conversation{}, "", false
	}
	name := strings.TrimRight(words[1:end], ":,")
	for _, c := range open {
		for _, p := range c.others {
			if strings.EqualFold(name, c.handle(p)) || goesBy(tx, p, name) {
				c.others = []*people.Person{p}
				return c, strings.TrimSpace(words[end:]), true
			}
		}
	}
	return conversation{}, "", false
}

// handle is what to type after "@" for someone on the other side.
func (c conversation) handle(p *people.Person) string {
	if c.asOwner {
		return cmp.Or(p.Username, p.Address().ID)
	}
	return c.ask.Login
}

func goesBy(tx *rules.Tx, p *people.Person, name string) bool {
	names := append(tx.People.Logins(p), p.Username)
	for _, address := range p.Addresses {
		names = append(names, address.ID)
	}
	return name != "" && slices.ContainsFunc(names, func(n string) bool { return strings.EqualFold(n, name) })
}

// whoFor asks which conversation some words belong to.
func whoFor(choices []conversation, words string) rules.Reply {
	m := rules.Question.Sayf("Who is that for? I haven't sent it yet.")
	for _, c := range choices {
		m.Sayf("For %s, about %s, say `/gpus reply @%s TEXT`.", c.others[0].Name, c.ask.Name, c.handle(c.others[0]))
		if len(words) <= maxButtonText {
			m.Button("Send to "+c.names(), "reply "+words, c.ask.ref())
		}
	}
	return m
}
