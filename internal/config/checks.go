package config

import (
	"errors"
	"maps"
	"net"
	"net/mail"
	"path"
	"slices"
	"strings"
	"time"
	_ "time/tzdata" // small images have no zone files

	"gpubot/internal/message"
	"gpubot/internal/text"
)

func (c *Config) check(s section) {
	if _, err := time.LoadLocation(c.TimeZone); err != nil {
		s.badf("time_zone", "%s is not a time zone; write it like Europe/London or UTC", quote(c.TimeZone))
	}
	host, port, err := net.SplitHostPort(c.Listen)
	badHost := host != "" && !isHost(host)
	if err != nil || badHost || !isPort(port, 0) {
		s.badf("listen", "%s is not an address and a port; write it like 127.0.0.1:8080, or :8080 for every address", quote(c.Listen))
	}
	c.PublicURL = strings.TrimRight(c.PublicURL, "/")
	if _, ok := webAddress(string(c.Heartbeat)); c.Heartbeat != "" && !ok {
		s.badf("heartbeat", "%v", errNotURL)
	}
	c.checkDisks(s)
	c.checkSources(s)
	c.Board.needPlatforms(s, "board")
	c.Digest.needPlatforms(s, "digest")
}

var diskPath = text.NewPattern(`^/[\w./+@-]{0,199}$`)

func (c *Config) checkDisks(s section) {
	const most = 30
	if len(c.Disks) > most {
		s.badf("disks", "has %d paths; list %d at most", len(c.Disks), most)
	}
	for _, disk := range c.Disks {
		if !diskPath.MatchString(disk) {
			s.badEntryf("disks", disk, "%s is not a plain, absolute path; write it like /scratch, with no spaces or wildcards", quote(disk))
		}
	}
}

func isHost(s string) bool { return safeHost.MatchString(s) || isIPv6(s) }

const unsafeUser = `isn't safe to give to ssh; use letters, digits, ".", "_" and "-"`

func (c *SSH) check(s section) { s.match("user", c.User, safeUser, unsafeUser) }

func (c *Claim) check(s section) {
	if !s.has("default") {
		c.Default = min(c.Default, c.Max)
	} else if c.Default > c.Max && !s.failed["max"] {
		s.badf("default", "%s is longer than claim.max, %s; shorten it, or raise claim.max", text.ShortDuration(c.Default), text.ShortDuration(c.Max))
	}
}

func (b *Busy) check(s section) {
	for _, program := range b.Ignore {
		if strings.ContainsAny(program, "*?,") {
			s.badEntryf("ignore", program, "%s is not one program's name; list each name in full", quote(program))
		}
	}
}

func (i *Idle) check(s section) { i.Servers = globs(s, "servers", i.Servers) }

func (e *Exempt) check(s section) {
	names := func(key string, entries []string) []string {
		for _, entry := range entries {
			if strings.Contains(entry, " ") && !strings.Contains(entry, ",") {
				s.badEntryf(key, entry, "%s has a space in it; put commas between names", quote(entry))
			}
		}
		return globs(s, key, entries)
	}
	e.Users, e.Hosts, e.Programs = names("users", e.Users), names("hosts", e.Hosts), globs(s, "programs", e.Programs)
}

// globs checks a list of globs. It expands "a, b" and node[01-08] as the list
// of hosts does: as a glob, the latter would match node0 but not node01.
func globs(s section, key string, entries []string) []string {
	var all []string
	for _, entry := range entries {
		expanded, err := text.ExpandHosts(entry)
		if err != nil && !errors.Is(err, text.ErrTooManyHosts) {
			expanded = []string{entry}
			if _, err := path.Match(entry, ""); err != nil {
				s.badEntryf(key, entry, "%s is not a valid glob; check its brackets", quote(entry))
			}
		}
		all = append(all, expanded...)
		if len(all) > text.MaxHosts || errors.Is(err, text.ErrTooManyHosts) {
			s.badf(key, "%v", text.ErrTooManyHosts)
			return nil
		}
	}
	return all
}

var (
	// chatName matches what people.map looks up as a user name: "@name", and two forms that look like ids but are no platform's.
	chatName = text.NewPattern(`^(@[^\s@]+|[UW][A-Z\d_]{2,}|terminal:[\w.-]+)$`)
	login    = text.NewPattern(`^[^\s:,@-][^\s:,]*$`)
)

func isMailbox(s string) bool {
	a, err := mail.ParseAddress(s)
	return err == nil && a.Address == s
}

func (p *People) check(s section) {
	p.EmailDomain = strings.TrimPrefix(p.EmailDomain, "@")
	if p.EmailDomain != "" && !isMailbox("a@"+p.EmailDomain) {
		s.badf("email_domain", "%s is not a domain; write what follows the @, like example.org", quote(p.EmailDomain))
	}
	for _, name := range slices.Sorted(maps.Keys(p.Map)) {
		to := p.Map[name]
		_, isID := message.ParseUserID(to)
		if !login.MatchString(name) {
			s.badEntryf("map", name, "%s is not a Unix login; write the login before the colon", quote(name))
		} else if !isMailbox(to) && !isID && !chatName.MatchString(to) {
			s.badEntryf("map", name, `%s is not an e-mail address or a chat user id; for a chat user name write "@name", in quotes`, quote(to))
		}
	}
	for _, admin := range p.Admins {
		_, isID := message.ParseUserID(admin)
		if strings.HasPrefix(admin, "@") {
			s.badEntryf("admins", admin, "%s is a chat user name, which anyone can take; give the chat user id or the Unix login", quote(admin))
		} else if !isID && !chatName.MatchString(admin) && !login.MatchString(admin) {
			s.badEntryf("admins", admin, "%s is not a chat user id, a Unix login or an e-mail address; give one for each entry", quote(admin))
		}
	}
}

// checkTokens catches a placeholder, and a token that has run into other text.
func checkTokens(s section, key string, tokens ...Secret) {
	for _, token := range tokens {
		if strings.ContainsFunc(string(token), func(c rune) bool { return c <= ' ' || c > '~' || c == '"' || c == ',' }) {
			s.badf(key, "has a space or another character that no token has; copy the token again, by itself")
		}
	}
}

func (c *Email) check(s section) {
	s.need("the mail server, like smtp.example.org:587", "smtp")
	s.need("the address that mail comes from", "from")
	host, port, err := net.SplitHostPort(c.SMTP)
	wellFormed := err == nil && isHost(host) && isPort(port, 1)
	if c.SMTP != "" && !wellFormed {
		s.badf("smtp", "is not a host and a port; write it like smtp.example.org:587")
	}
	if _, err := mail.ParseAddress(c.From); c.From != "" && err != nil {
		s.badf("from", "%s is not an e-mail address; write it like gpubot@example.org", quote(c.From))
	}
	checkSignIn(s)
	if s.has("password") && c.TLS == "none" && !text.IsLoopback(host) {
		s.badf("tls", "none would send the password over the network in plain text; use starttls or tls")
	}
}

// checkSignIn wants both a username and a password, or neither.
func checkSignIn(s section) {
	if s.has("username") {
		s.need("to go with username", "password")
	}
	if s.has("password") {
		s.need("to go with password", "username")
	}
}

func (c *Web) check(s section) { checkTokens(s, "token", c.Token) }
