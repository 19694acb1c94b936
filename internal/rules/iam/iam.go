// Package iam lets people prove which Unix login is theirs, by leaving a
// one-time code in a file that only that login could own.
package iam

import (
	"crypto/rand"
	"slices"
	"strings"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/record"
	"gpubot/internal/rules"
	"gpubot/internal/text"
)

// Challenge is a proof that is awaited. Its JSON form is stored.
type Challenge struct {
	Address message.Address `json:"address"`
	Login   string          `json:"login"`
	Code    string          `json:"code"`
	Until   time.Time       `json:"until"`
}

// IAM is the rule.
type IAM struct {
	rules.NoHolds
	rules.NoMarks
	rules.NoGuards
	rules.NoCancel
	rules.NoRename

	// challenges are keyed by address, so each account has one at a time.
	challenges record.Table[string, Challenge]
}

// New opens the rule's table.
func New(set *record.Set) *IAM {
	return &IAM{challenges: record.Open[string, Challenge](set, "challenge")}
}

const life = 15 * time.Minute

var loginPattern = text.NewPattern(`^[\pL\d_][\pL\d_.@\\$-]*$`)

// IsLogin reports whether text could be a Unix login, directory services' forms included.
func IsLogin(text string) bool { return len(text) <= 128 && loginPattern.MatchString(text) }

// Claim starts the proof that the account at an address owns a login.
func (l *IAM) Claim(tx *rules.Tx, from message.Address, login string) rules.Reply {
	if !IsLogin(login) {
		return rules.Refused.Sayf("`%s` doesn't look like a Unix login. Give the name that `whoami` prints on a GPU host.", login)
	}
	if tx.People.Proved(from, login) {
		return rules.Done.Sayf("I already know that you're `%s`.", login)
	}
	if why := refusal(tx, from, login); why != nil {
		return rules.Refused.With(message.Of(why))
	}
	i := slices.IndexFunc(tx.Hosts(), func(h *fleet.Host) bool { return h.Source.Kind == fleet.SSH && h.Problem == nil })
	if i < 0 {
		return rules.Refused.Sayf(
			"I can't reach any host by SSH just now, so I couldn't check a proof. An admin can link you with `/gpus admin link %s @USER`.", login)
	}
	c := &Challenge{Address: from, Login: login, Code: strings.ToLower(rand.Text()[:16]), Until: tx.Now.Add(life)}
	l.challenges.Put(from.String(), c)
	m := rules.Done.Sayf("To show that you're `%s`, run this as that user on a GPU host, such as %s, within %s. I'll message you once I see it.",
		login, tx.Hosts()[i].Name, text.Duration(life))
	m.Paste("echo " + c.Code + " > " + c.file() + " && chmod 644 " + c.file())
	return m
}

func (c *Challenge) file() string { return "/tmp/gpubot-iam-" + c.Code }

// refusal says why a login can't be given to an account, or returns nil.
func refusal(tx *rules.Tx, from message.Address, login string) message.Text {
	holder, held := tx.People.Holder(login, from.Platform)
	switch {
	case tx.People.Mapped(login) && holder.Address == from:
		return message.Textf("The config already says that you're `%s`.", login)
	case tx.People.Mapped(login):
		return message.Textf("The config gives `%s` to someone else. If that's wrong, ask an admin to change `people.map`.", login)
	case held && holder.Address != from:
		return message.Textf("`%s` is linked to someone else. If that's wrong, an admin can undo it with `/gpus admin unlink %s`.", login, login)
	}
	return nil
}

// Observe implements rules.Rule.
func (l *IAM) Observe(tx *rules.Tx, h *fleet.Host) {
	if h.Machine == nil || len(h.Machine.Proofs) == 0 {
		return
	}
	for c := range l.challenges.All() {
		i := slices.IndexFunc(h.Machine.Proofs, func(p fleet.Proof) bool { return p.Code == c.Code && strings.EqualFold(p.Login, c.Login) })
		if i < 0 || !tx.Now.Before(c.Until) {
			continue
		}
		l.challenges.Delete(c.Address.String())
		login := h.Machine.Proofs[i].Login
		text := refusal(tx, c.Address, login)
		if text == nil {
			tx.People.Link(login, people.Link{Address: c.Address, How: people.ByProof})
			text = message.Textf("Thank you: I now know that you're `%s`. You can remove `%s` from %s.", login, c.file(), h.Name)
		}
		tx.Tell(tx.People.At(c.Address), message.Item{Reason: "linked", Message: message.Of(text)})
	}
}

// Tick implements rules.Rule.
func (l *IAM) Tick(tx *rules.Tx) {
	for c := range l.challenges.All() {
		if !tx.Now.Before(c.Until) {
			l.challenges.Delete(c.Address.String())
			tx.Tell(tx.People.At(c.Address), message.Item{Reason: "proof expired", HoldInQuietHours: true, Message: message.Newf(
				"I didn't find the file, owned by `%s`, on any host, so nothing is linked. `/gpus iam %s` gives you a new code.", c.Login, c.Login)})
		}
	}
}

// Forget implements rules.Rule.
func (l *IAM) Forget(_ *rules.Tx, p *people.Person) {
	l.challenges.DeleteFunc(func(c *Challenge) bool { return slices.Contains(p.Addresses, c.Address) })
}
