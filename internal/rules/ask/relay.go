package ask

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/rules"
)

// What one person may have relayed in one request.
const (
	// maxRelayLength is in characters.
	maxRelayLength = 1000
	maxUnanswered  = 3
	maxRelays      = 10
)

const relayKind = "ask relay"

// Tally counts what one person has had relayed in a request. Its JSON form is stored.
type Tally struct {
	Total int `json:"total"`
	// Unanswered has a digest of each message since the other side last spoke.
	Unanswered []string `json:"unanswered,omitempty"`
}

// relay follows one person's words to another while the outbox holds them. Its JSON form is stored.
type relay struct {
	ID     int64  `json:"id"`
	Ask    int64  `json:"ask"`
	From   string `json:"from"`
	To     string `json:"to"`
	ToName string `json:"to_name"`
	// Early is set until the request itself has reached the owner.
	Early bool `json:"early,omitempty"`
}

// Relay passes a person's words to the other side of an open request. The ref is
// that request's, or empty if the person didn't point at one.
func (a *Asks) Relay(tx *rules.Tx, p *people.Person, ref, words string) rules.Reply {
	open := a.conversations(tx, p)
	if ref != "" {
		open = slices.DeleteFunc(open, func(c conversation) bool { return c.ask.ref() != ref })
	}
	words = strings.TrimSpace(words)
	length := utf8.RuneCountInString(words)
	switch {
	case len(open) == 0 && ref != "":
		return rules.Refused.Sayf("That request has ended, so I haven't passed that on.")
	case len(open) == 0:
		return rules.Refused.Sayf("I pass words on only while a request for a GPU is open, and you're not part of one.")
	case strings.TrimSpace(message.Clean(words)) == "":
		return rules.Question.Sayf("What should I pass on? Say `/gpus reply TEXT`.")
	case length > maxRelayLength:
		return rules.Refused.Sayf("That's %d characters, and I pass on %d at most, so I haven't sent any of it.", length, maxRelayLength)
	}
	if c, rest, found := addressed(tx, open, words); found {
		return a.pass(tx, p, c, rest)
	}
	// Words that begin with a third person's name may be for a request that has just ended.
	forSomeoneElse := ref == "" && strings.HasPrefix(words, "@")
	choices := distinct(open)
	if len(choices) > 1 || forSomeoneElse {
		return whoFor(choices, words)
	}
	return a.pass(tx, p, choices[0], words)
}

// pass sends the words, if the limits allow, and says what became of them.
func (a *Asks) pass(tx *rules.Tx, p *people.Person, c conversation, words string) rules.Reply {
	k := c.ask
	tally, said := k.Relayed[p.ID], digest(words)
	switch {
	case slices.Contains(tally.Unanswered, said):
		return rules.Refused.Sayf("You've just said that to %s, so I haven't sent it again.", c.names())
	case tally.Total >= maxRelays:
		return rules.Refused.Sayf("I've passed on %d of your messages about %s, which is the limit, so I haven't sent that. Please write to %s yourself.",
			tally.Total, k.Name, c.names())
	case len(tally.Unanswered) >= maxUnanswered:
		return rules.Refused.Sayf("I've taken %d messages in a row for %s with no word back, which is the limit, so I haven't sent that.",
			len(tally.Unanswered), c.names())
	}
	k.spoke(c.asOwner)
	if k.Relayed == nil {
		k.Relayed = map[string]Tally{}
	}
	k.Relayed[p.ID] = Tally{Total: tally.Total + 1, Unanswered: append(tally.Unanswered, said)}
	a.asks.Put(k.ID, k)

	reply := rules.Reply{Outcome: rules.Done}
	for _, to := range c.others {
		r := &relay{ID: tx.NextID(), Ask: k.ID, From: p.ID, To: to.ID, ToName: to.Name, Early: k.Sent.IsZero()}
		a.relays.Put(r.ID, r)
		tx.Tell(to, message.Item{
			Reason: relayKind, Message: k.quote(tx, p, to, words), From: p.ID, ReplyTo: tx.People.Email(p),
			HoldInQuietHours: true, Condition: message.Condition{Kind: relayKind, ID: r.ID},
		})
		reply.Say(r.receipt(tx, p, to))
	}
	return reply
}

// spoke notes a word from one side of a request, after which the other side may write again.
func (k *Ask) spoke(isOwner bool) {
	k.Heard = k.Heard || isOwner
	k.OwnerSpoke = k.OwnerSpoke || isOwner
	for person, tally := range k.Relayed {
		if k.hasAsker(person) == isOwner {
			k.Relayed[person] = Tally{Total: tally.Total}
		}
	}
}

// digest tells a repeat without storing the words. Letter case and spacing don't make it new.
func digest(words string) string {
	plain := strings.Join(strings.Fields(strings.ToLower(words)), " ")
	return fmt.Sprintf("%.4x", sha256.Sum256([]byte(plain)))
}

// quote is what the recipient reads.
func (k *Ask) quote(tx *rules.Tx, from, to *people.Person, words string) message.Message {
	m := message.Newf("%s says, about %s: “%s”", from.Name, k.Name, words)
	m.Subject = "About " + k.Name
	isFirst := k.Relayed[from.ID].Total == 1 && k.Relayed[to.ID].Total == 0
	switch {
	case to.ByMail() && tx.People.Email(from) != "":
		m.Sayf("A reply to this e-mail goes to %s.", from.Name)
	case !to.ByMail() && isFirst:
		m.Sayf("Write back here, and I'll pass it on.")
	}
	return m
}

// receipt tells the sender when the words will arrive.
func (r *relay) receipt(tx *rules.Tx, from, to *people.Person) message.Text {
	switch {
	case tx.People.InQuietHours(to, tx.Now):
		return message.Textf("It's quiet hours for %s, so I'll pass that on at %s.", to.Name, tx.Clock(from, tx.People.QuietEnds(to, tx.Now)))
	case r.Early:
		return message.Textf("I'll pass that on to %s as soon as the request itself has arrived.", to.Name)
	case to.ByMail():
		return message.Textf("I've passed that on to %s by e-mail.", to.Name)
	}
	return message.Textf("I've passed that on to %s.", to.Name)
}

// releaseRelays lets out the words that were waiting for a request to reach its owner.
func (a *Asks) releaseRelays(k *Ask) {
	for _, r := range a.relays.Where(func(r *relay) bool { return r.Ask == k.ID && r.Early }) {
		r.Early = false
		a.relays.Put(r.ID, r)
	}
}

// afterRequest holds words back until the owner has the request, and drops them if they never get it.
func (a *Asks) afterRequest(_ *rules.Tx, id int64) rules.SendDecision {
	r := a.relays.Get(id)
	if r != nil && r.Early && a.asks.Get(r.Ask) != nil {
		return rules.Wait
	}
	return rules.SendIf(r != nil && !r.Early)
}

func (a *Asks) relayed(tx *rules.Tx, id int64, delivery message.Delivery) {
	r := a.relays.Get(id)
	if r == nil {
		return
	}
	a.relays.Delete(id)
	if delivery != message.Delivered && !r.Early {
		m := message.Newf("What you wrote to %s couldn't be delivered, so you'll have to tell them yourself.", r.ToName)
		tx.Tell(tx.People.Person(r.From), message.Item{Reason: "relay undeliverable", Message: m, HoldInQuietHours: true})
	}
}

// IsRef reports whether a button's Ref is that of a request.
func IsRef(ref string) bool { return strings.HasPrefix(ref, askKind+"/") }
