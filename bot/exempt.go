package bot

import (
	"fmt"
	"path"
	"strings"

	"gpubot/bot/intent"
	"gpubot/internal/fleet"
	"gpubot/internal/rules"
	"gpubot/internal/rules/admin"
	"gpubot/internal/rules/iam"
	"gpubot/internal/selector"
	"gpubot/internal/text"
)

func (a action) exempt() rules.Reply {
	targets, refusal := a.exemptionTargets()
	if refusal != nil {
		return *refusal
	}
	guess := a.likelyMeant(targets[0])
	if guess == "" || a.Confirm {
		return a.Engine.Admin.Exempt(a.tx, a.Exemption, targets)
	}
	question := rules.Question.Sayf("I see no %s `%s` at the moment. Did you mean `%s`?", a.Exemption, targets[0], guess)
	question.Button("Exempt "+guess, fmt.Sprint(a.Verb, " ", a.Exemption, " ", guess), "")
	question.Button("Exempt "+targets[0], fmt.Sprint(a.Verb, " ", a.Exemption, " ", targets[0], " confirm"), "")
	return question
}

// unexempt removes what was stored under the very name, even one that exempt would now refuse.
func (a action) unexempt() rules.Reply {
	targets, refusal := a.exemptionTargets()
	if refusal != nil || a.Engine.Admin.IsExempt(a.Exemption, a.Name) {
		targets = []string{a.Name}
	}
	return a.Engine.Admin.Unexempt(a.Exemption, targets)
}

// exemptionTargets returns the one or more targets that the command's name stands for, or a refusal.
func (a action) exemptionTargets() ([]string, *rules.Reply) {
	_, badGlob := path.Match(a.Name, "")
	isMention := strings.HasPrefix(a.Name, "@")
	switch {
	case a.Exemption == admin.User && isMention:
		return a.mentionedLogins()
	case isMention:
		return nil, new(rules.Refused.Sayf("That's a person, not a %s. Try `/gpus admin exempt user %s`.", a.Exemption, a.User))
	case a.Exemption == admin.Host:
		return a.namedHosts()
	case badGlob != nil:
		return nil, new(rules.Refused.Sayf("`%s` is not a valid glob. Check its brackets.", a.Name))
	case a.Exemption == admin.Program && !strings.Contains(a.Name, " "):
		return []string{path.Base(a.Name)}, nil // a process's name has no folders
	case a.Exemption == admin.User && !isGlob(a.Name) && !iam.IsLogin(a.Name):
		return nil, new(rules.Refused.Sayf("`%s` doesn't look like a Unix login. Give one login, a glob or a mention.", a.Name))
	}
	return []string{a.Name}, nil
}

func isGlob(name string) bool { return strings.ContainsAny(name, "*?[") }

func (a action) mentionedLogins() ([]string, *rules.Reply) {
	found := a.tx.People.Named(a.request.From.Address.Platform, a.User)
	var logins []string
	if len(found) == 1 {
		logins = a.tx.People.Logins(found[0])
	}
	if len(logins) == 0 {
		return nil, new(rules.Refused.Sayf("I don't know which Unix login `%s` has. Give the login itself, or link it first with `/gpus admin link`.", a.User))
	}
	for i, login := range logins {
		logins[i] = strings.ToLower(login)
	}
	return logins, nil
}

// namedHosts keeps a glob as it is, so that it covers later hosts too. A tag or a range stands for its present hosts.
func (a action) namedHosts() ([]string, *rules.Reply) {
	expanded, err := text.ExpandHosts(a.Name)
	isRange := err == nil && len(expanded) > 1
	if !isRange && fleet.Covers(a.Name, admin.Known(a.tx, admin.Host)...) {
		return []string{a.Name}, nil
	}
	s, err := selector.Parse(a.Name, a.tx.Hosts())
	if err != nil {
		return nil, new(intent.Explain(err))
	}
	var hosts []string
	wholeHosts := len(s.Places) > 0 && s.Places[0].GPU == ""
	for _, h := range a.tx.Hosts() {
		if wholeHosts && s.Covers(h) {
			hosts = append(hosts, strings.ToLower(h.Name))
		}
	}
	if len(hosts) == 0 {
		return nil, new(rules.Refused.Sayf("Name a whole host, a tag or a glob."))
	}
	return hosts, nil
}

// likelyMeant returns what a target that covers nothing may be a slip for, or "".
func (a action) likelyMeant(target string) string {
	known := admin.Known(a.tx, a.Exemption)
	if isGlob(target) || fleet.Covers(target, known...) {
		return ""
	}
	// A chat name isn't a login, and a program's arguments aren't part of its name.
	if logins, refusal := a.mentionedLogins(); a.Exemption == admin.User && refusal == nil {
		return logins[0]
	}
	if program, _, hasArguments := strings.Cut(target, " "); hasArguments && fleet.Covers(program, known...) {
		return program
	}
	return text.Closest(target, known)
}
