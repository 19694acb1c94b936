// Package admin holds what admins have decided from chat: exemptions, hosts out
// of service, and a pause on nudges. Callers check the rights.
package admin

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/record"
	"gpubot/internal/rules"
)

// Kind is what a Setting is about.
type Kind string

// The kinds of setting. The first three exempt their target from nudges.
const (
	User    Kind = "user"
	Host    Kind = "host"
	Program Kind = "program"
	down    Kind = "down"
	pause   Kind = "pause"
)

// Setting is one standing decision. Its JSON form is stored.
type Setting struct {
	Kind   Kind      `json:"kind"`
	Target string    `json:"target,omitempty"`
	Reason string    `json:"reason,omitempty"`
	Until  time.Time `json:"until,omitzero"`
}

func key(kind Kind, target string) string {
	if kind != down {
		target = strings.ToLower(target) // exemptions ignore letter case
	}
	return string(kind) + "/" + target
}

// Admin is the rule.
type Admin struct {
	rules.NoObserve
	rules.NoTick
	rules.NoHolds
	rules.NoGuards
	rules.NoCancel
	rules.NoForget

	settings record.Table[string, Setting]
}

// New opens the rule's table.
func New(set *record.Set) *Admin {
	return &Admin{settings: record.Open[string, Setting](set, "order")}
}

func (a *Admin) put(setting Setting) { a.settings.Put(key(setting.Kind, setting.Target), &setting) }

// Mark implements rules.Rule.
func (a *Admin) Mark(_ *rules.Tx, h *fleet.Host, m *fleet.Marks) {
	if setting := a.settings.Get(key(down, h.Name)); setting != nil {
		m.OutOfService = setting.Reason
	}
}

// Renamed implements rules.Rule. A pattern that no longer covers the host stays, and the new name is exempted beside it.
func (a *Admin) Renamed(_ *rules.Tx, r fleet.Rename) {
	if r.From == r.To {
		return
	}
	if a.matches(Host, nil, r.From) && !a.matches(Host, nil, r.To) {
		a.put(Setting{Kind: Host, Target: r.To})
	}
	if setting := a.settings.Get(key(down, r.From)); setting != nil {
		a.put(Setting{Kind: down, Target: r.To, Reason: setting.Reason})
	}
	a.settings.Delete(key(Host, r.From))
	a.settings.Delete(key(down, r.From))
}

// Paused reports whether nudges are paused.
func (a *Admin) Paused(tx *rules.Tx) bool {
	setting := a.settings.Get(key(pause, ""))
	return setting != nil && (setting.Until.IsZero() || tx.Now.Before(setting.Until))
}

// Spares reports whether the config or an admin exempts a process from nudges.
func (a *Admin) Spares(tx *rules.Tx, host string, p *fleet.Process) bool {
	exempt := tx.Config.Exempt
	return a.matches(User, exempt.Users, p.Owner.Login) || a.matches(Host, exempt.Hosts, host) || a.matches(Program, exempt.Programs, programNames(p)...)
}

func (a *Admin) matches(kind Kind, globs []string, names ...string) bool {
	match := func(glob string) bool { return fleet.Covers(glob, names...) }
	for setting := range a.settings.All() {
		if setting.Kind == kind && match(setting.Target) {
			return true
		}
	}
	return slices.ContainsFunc(globs, match)
}

// Down takes a host out of service.
func (a *Admin) Down(tx *rules.Tx, host, reason string) message.Text {
	a.put(Setting{Kind: down, Target: host, Reason: cmp.Or(reason, "an admin's decision")})
	tx.MarksChanged(host)
	return message.Textf("%s is out of service, and I won't offer its GPUs until `/gpus admin up %s`.", host, host)
}

// Up undoes Down.
func (a *Admin) Up(tx *rules.Tx, host string) message.Text {
	if a.settings.Get(key(down, host)) == nil {
		return message.Textf("%s wasn't out of service.", host)
	}
	a.settings.Delete(key(down, host))
	tx.MarksChanged(host)
	return message.Textf("%s is back in service.", host)
}

// Pause stops all nudges for a while, or with a length of 0 until Resume.
func (a *Admin) Pause(tx *rules.Tx, p *people.Person, length time.Duration) rules.Reply {
	if length == 0 {
		a.put(Setting{Kind: pause})
		return rules.Done.Sayf("Nudges are paused until `/gpus admin resume`.")
	}
	a.put(Setting{Kind: pause, Until: tx.Now.Add(length)})
	return rules.Done.Sayf("Nudges are paused until %s.", tx.Clock(p, tx.Now.Add(length)))
}

// Resume undoes Pause.
func (a *Admin) Resume(tx *rules.Tx) rules.Reply {
	if !a.Paused(tx) {
		return rules.Refused.Sayf("Nudges weren't paused.")
	}
	a.settings.Delete(key(pause, ""))
	return rules.Done.Sayf("Nudges are on again.")
}

// List adds the standing settings to a message.
func (a *Admin) List(tx *rules.Tx, p *people.Person, m *message.Message) {
	m.Say(strayHosts(tx))
	for setting := range a.settings.All() {
		switch {
		case setting.Kind == down:
			m.Sayf("%s is out of service: %s", setting.Target, setting.Reason)
		case setting.Kind != pause:
			m.Say(message.Textf("The %s `%s` is exempt from nudges. ", setting.Kind, setting.Target).Add(coverage(tx, setting.Kind, setting.Target)))
		case setting.Until.IsZero():
			m.Sayf("Nudges are paused.")
		case a.Paused(tx):
			m.Sayf("Nudges are paused until %s.", tx.Clock(p, setting.Until))
		}
	}
}
