package admin

import (
	"slices"
	"strings"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/rules"
	"gpubot/internal/text"
)

// listed is how many names a sentence gives before it counts the rest.
const listed = 4

// Exempt stops nudges for users, hosts or programs, and says what that covers now.
func (a *Admin) Exempt(tx *rules.Tx, kind Kind, targets []string) rules.Reply {
	for _, target := range targets {
		a.put(Setting{Kind: kind, Target: target})
	}
	reply := rules.Done.Sayf("There will be no nudges for the %s `%s`.", noun(kind, targets), text.List(targets, "and", listed))
	reply.Say(coverage(tx, kind, targets...))
	return reply
}

// IsExempt reports whether an admin has exempted exactly this target.
func (a *Admin) IsExempt(kind Kind, target string) bool {
	return a.settings.Get(key(kind, target)) != nil
}

// Unexempt undoes Exempt.
func (a *Admin) Unexempt(kind Kind, targets []string) rules.Reply {
	exempt := slices.DeleteFunc(slices.Clone(targets), func(target string) bool { return !a.IsExempt(kind, target) })
	if len(exempt) == 0 {
		return rules.Refused.Sayf("No admin has exempted the %s `%s`. Exemptions in the config file are changed there.",
			noun(kind, targets), text.List(targets, "and", listed))
	}
	for _, target := range exempt {
		a.settings.Delete(key(kind, target))
	}
	return rules.Done.Sayf("The %s `%s` %s no longer exempt.", noun(kind, exempt), text.List(exempt, "and", listed), text.Plural(len(exempt), "is", "are"))
}

func noun(kind Kind, targets []string) string {
	return text.Plural(len(targets), string(kind), string(kind)+"s")
}

// Known lists the names of a kind that the bot can see now, in lower case.
func Known(tx *rules.Tx, kind Kind) (known []string) {
	if kind == User {
		known = tx.People.Linked()
		for login := range tx.Config.People.Map {
			known = append(known, login)
		}
	}
	for _, h := range tx.Hosts() {
		if kind == Host {
			known = append(known, h.Name)
			continue
		}
		for _, p := range processes(h) {
			known = append(known, namesOf(kind, h.Name, p)...)
		}
	}
	for i, name := range known {
		known[i] = strings.ToLower(name)
	}
	slices.Sort(known)
	return slices.Compact(known)
}

// namesOf returns the names by which an exemption of a kind can cover a process.
func namesOf(kind Kind, host string, p *fleet.Process) []string {
	switch kind {
	case User:
		return []string{p.Owner.Login}
	case Host:
		return []string{host}
	}
	return programNames(p)
}

func programNames(p *fleet.Process) []string {
	return slices.Collect(fleet.ProgramNames(p.Name, p.Program))
}

// processes lists the work on a host's GPUs, with each process once.
func processes(h *fleet.Host) (all []*fleet.Process) {
	seen := map[string]bool{}
	add := func(uses []fleet.ProcessUse) {
		for _, use := range uses {
			if !seen[use.Key] {
				seen[use.Key] = true
				all = append(all, use.Process)
			}
		}
	}
	for _, gpus := range [][]fleet.GPU{h.GPUs, h.Cards} {
		for i := range gpus {
			add(gpus[i].Work())
		}
	}
	add(h.Jobs)
	return all
}

// coverage says what some exemptions cover at present.
func coverage(tx *rules.Tx, kind Kind, targets ...string) message.Text {
	covers := func(names ...string) bool {
		return slices.ContainsFunc(targets, func(target string) bool { return fleet.Covers(target, names...) })
	}
	var hosts, programs []string
	count := 0
	for _, h := range tx.Hosts() {
		before := count
		for _, p := range processes(h) {
			if covers(namesOf(kind, h.Name, p)...) {
				count++
				programs = text.AppendNew(programs, p.Name)
			}
		}
		if count > before || (kind == Host && covers(h.Name)) {
			hosts = append(hosts, h.Name)
		}
	}
	switch where := text.List(hosts, "and", listed); {
	case kind == Host && len(hosts) == 0:
		return message.Textf("That covers none of my hosts.")
	case kind == Host && count == 0:
		return message.Textf("That covers %s, where nothing is on a GPU now.", where)
	case kind == Host:
		return message.Textf("That covers %s, with %d %s now.", where, count, text.Plural(count, "process", "processes"))
	case count == 0:
		return message.Textf("That covers nothing that is on a GPU now.")
	default:
		return message.Textf("That covers %d %s now, on %s: `%s`.", count, text.Plural(count, "process", "processes"), where, text.List(programs, "and", listed))
	}
}

// strayHosts warns of the entries in the config's exempt.hosts that cover no host.
func strayHosts(tx *rules.Tx) message.Text {
	hosts := Known(tx, Host)
	stray := slices.DeleteFunc(slices.Clone(tx.Config.Exempt.Hosts), func(target string) bool {
		_, exact := slices.BinarySearch(hosts, strings.ToLower(target))
		return exact || fleet.Covers(target, hosts...)
	})
	if len(stray) == 0 {
		return nil
	}
	return message.Textf("`exempt.hosts` in my config has `%s`, but I have no such host.", text.List(stray, "and", listed))
}
