package remote

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"gpubot/internal/text"
)

// settings are the values that apply to one host, by lower-case keyword.
type settings map[string][]string

func (s settings) get(keyword string) string {
	if values := s[keyword]; len(values) > 0 {
		return values[0]
	}
	return ""
}

// set follows ssh: the first value wins, except that key files add up.
func (s settings) set(keyword string, args ...string) {
	switch {
	case keyword == "identityfile" || keyword == "certificatefile":
		s[keyword] = text.AppendNew(s[keyword], args[0])
	case keyword == "proxyjump" && s["proxycommand"] != nil, keyword == "proxycommand" && s["proxyjump"] != nil:
	case s[keyword] == nil && args[0] != "":
		s[keyword] = args
	}
}

// evaluation applies a config to one address without the help of ssh.
type evaluation struct {
	settings
	alias, localUser string
	// host is what Host lines are matched against.
	host              string
	final, wantsFinal bool
}

func (c *sshConfig) evaluate(a address, key string, me account) (settings, error) {
	e := evaluation{settings: settings{}, alias: a.host, host: a.host, localUser: me.name}
	e.set("user", a.user)
	e.set("port", a.port)
	if key != "" {
		e.set("identityfile", key)
	}
	err := e.apply(c.directives)
	e.settings["hostname"] = []string{strings.ToLower(e.hostName())}
	if err == nil && e.wantsFinal {
		e.final, e.host = true, e.get("hostname")
		err = e.apply(c.directives)
	}
	if mode := e.get("canonicalizehostname"); err == nil && mode != "" && mode != "no" {
		err = fmt.Errorf("CanonicalizeHostname %w", errNeedsSSH)
	}
	return e.settings, err
}

func (e *evaluation) hostName() string {
	if e.final {
		return e.host
	}
	return strings.NewReplacer("%%", "%", "%h", e.alias).Replace(cmp.Or(e.get("hostname"), "%h"))
}

func (e *evaluation) apply(directives []directive) (err error) {
	active := true
	for _, d := range directives {
		switch {
		case d.keyword == "host":
			active = matchList(d.args, e.host)
		case d.keyword == "match":
			active, err = e.match(d)
		case !active:
		case d.keyword == "include":
			err = e.apply(d.included)
		default:
			e.set(d.keyword, d.args...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (e *evaluation) match(d directive) (bool, error) {
	all := true
	for args := d.args; len(args) > 0; args = args[1:] {
		criterion, negated := strings.CutPrefix(strings.ToLower(args[0]), "!")
		holds := true
		switch criterion {
		case "all":
		case "final", "canonical":
			holds = e.final
			e.wantsFinal = e.wantsFinal || criterion == "final"
		default:
			args = args[1:]
			if len(args) == 0 {
				return false, fmt.Errorf("%s: Match %s has no value", d.place, criterion)
			}
			patterns, subject := args[0], ""
			switch criterion {
			case "host":
				patterns, subject = strings.ToLower(patterns), strings.ToLower(e.hostName())
			case "originalhost":
				patterns, subject = strings.ToLower(patterns), strings.ToLower(e.alias)
			case "user":
				subject = cmp.Or(e.get("user"), e.localUser)
			case "localuser":
				subject = e.localUser
			default:
				if all {
					return false, fmt.Errorf("%s: Match %s %w", d.place, criterion, errNeedsSSH)
				}
			}
			holds = matchList(strings.Split(patterns, ","), subject)
		}
		all = all && holds != negated
	}
	return all, nil
}

// matchList reports whether some pattern matches and no negated one does.
func matchList(patterns []string, subject string) bool {
	found := false
	for _, pattern := range patterns {
		if pattern, negated := strings.CutPrefix(pattern, "!"); matchPattern(pattern, subject) {
			if negated {
				return false
			}
			found = true
		}
	}
	return found
}

// literals hides the characters that mean something to path.Match, but not to ssh.
var literals = strings.NewReplacer("/", "\x00", "[", "\x01", `\`, "\x02")

// matchPattern knows only "*" and "?".
func matchPattern(pattern, subject string) bool {
	matches, _ := path.Match(literals.Replace(pattern), literals.Replace(subject)) // no syntax is left to get wrong
	return matches
}
