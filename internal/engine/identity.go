package engine

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/rules"
)

// A machine is known by its cards' UUIDs, and a name is only its label. So a host is in one of four states:
//   - shown: it is in fleet.hosts, and published.
//   - a duplicate: it is in fleet.hosts and is polled, but another name for its machine is shown.
//   - away: its name has gone, and a new host that may be the same machine has yet to answer. It is
//     in fleet.former. Rules see it as pending, and so neither act on it nor give it up.
//   - forgotten by the rules: it is still in fleet.former, so that `admin down` follows it if it returns.
const (
	awayFor     = time.Hour
	rememberFor = 30 * 24 * time.Hour
)

// formerHost is a host whose name has gone.
type formerHost struct {
	*host
	// away is how rules see it, and nil once they have given it up.
	away *fleet.Host
}

func (h *host) isDuplicate() bool { return h.state.SameAs != "" }

// leave takes a host out of the fleet. reviewFormer decides how long it is waited for.
func (e *Engine) leave(h *host) {
	name := h.state.Name
	delete(e.fleet.hosts, name)
	e.fleet.gone = append(e.fleet.gone, name)
	if h.isDuplicate() {
		return
	}
	h.state.Left = cmp.Or(h.state.Left, e.fleet.changedAt)
	h.unsaved += saveEvery
	h.judged = h.state.Judge(h.info, e.Now(), &e.policy)
	e.fleet.former[name] = &formerHost{host: h, away: h.judged.Away()}
}

// reviewFormer gives up the hosts that no newcomer can turn out to be.
func (e *Engine) reviewFormer() {
	now := e.Now()
	for name, old := range e.fleet.former {
		gone := now.Sub(old.state.Left)
		// A cloud gives a deleted VM's cards to another.
		knowable := old.judged.VM == nil && len(old.state.Machine().Boards()) > 0
		if old.away != nil && (!knowable || gone > awayFor || !e.hasStranger(old.state.Left)) {
			e.giveUp(old)
		}
		if !knowable || gone > rememberFor {
			e.forgetFormer(name)
		}
	}
}

// hasStranger reports whether a host that was added at or after a time has never answered.
func (e *Engine) hasStranger(since time.Time) bool {
	for _, h := range e.fleet.hosts {
		if !h.added.Before(since) && !h.state.Answered() {
			return true
		}
	}
	return false
}

// giveUp lets the rules see that a host has gone, unless a duplicate can take its place.
func (e *Engine) giveUp(old *formerHost) {
	old.away = nil
	e.fleet.roster++
	if duplicates := e.duplicatesOf(old.state.Name); len(duplicates) > 0 {
		heir := duplicates[0]
		heir.state.SameAs = ""
		e.succeed(heir, old)
		e.publish()
		e.show(heir)
		return
	}
	old.state.Activity = fleet.Activity{}
	old.unsaved += saveEvery
}

func (e *Engine) forgetFormer(name string) {
	delete(e.fleet.former, name)
	e.fleet.gone = append(e.fleet.gone, name)
}

// recognise looks among the former hosts for one whose cards a new host has just listed.
func (e *Engine) recognise(h *host, m *fleet.Machine) {
	for _, name := range slices.Sorted(maps.Keys(e.fleet.former)) {
		if old := e.fleet.former[name]; fleet.Compare(old.state.Machine(), m).SameAsBefore() {
			e.succeed(h, old)
			return
		}
	}
}

// succeed gives a host all that its machine had under a name that has gone.
func (e *Engine) succeed(h *host, old *formerHost) {
	e.options.Log.Info("a host has a new name", "was", old.state.Name, "host", h.state.Name)
	e.forgetFormer(old.state.Name)
	h.state.Inherit(old.state)
	e.handOver(old.host, h)
}

// handOver moves the records and the duplicates of one name for a machine to another.
func (e *Engine) handOver(from, to *host) {
	for _, duplicate := range e.duplicatesOf(from.state.Name) {
		duplicate.state.SameAs = to.state.Name
		duplicate.unsaved += saveEvery
	}
	to.unsaved += saveEvery
	e.listOtherNames()
	e.judge(to, e.Now())
	e.tellRules(fleet.RenameBetween(from.judged, to.judged))
}

// tellRules passes a rename on. It holds even while nothing can be stored, since the
// hosts have their new names either way.
func (e *Engine) tellRules(rename fleet.Rename) {
	e.fleet.renamed = true
	for _, r := range e.all {
		e.updateDeferred(func(tx *rules.Tx) { r.Renamed(tx, rename) })
	}
}

// duplicatesOf lists a name's duplicates, in the order of the config.
func (e *Engine) duplicatesOf(name string) (found []*host) {
	for _, h := range e.fleet.hosts {
		if h.state.SameAs == name {
			found = append(found, h)
		}
	}
	slices.SortFunc(found, compareHosts)
	return found
}

// listOtherNames gives each host the names of its duplicates in the config. A duplicate whose
// machine is unheard of, as after a crash, is shown again. The hosts must then be judged.
func (e *Engine) listOtherNames() {
	for _, h := range e.fleet.hosts {
		h.info.OtherNames = nil
	}
	for _, h := range e.fleet.hosts {
		shown := e.fleet.hosts[h.state.SameAs]
		switch {
		case !h.isDuplicate():
		case shown == nil && e.fleet.former[h.state.SameAs] != nil:
		case shown == nil || shown.isDuplicate():
			h.state.SameAs = ""
		case h.info.Name != "":
			shown.info.OtherNames = append(shown.info.OtherNames, h.state.Name)
			slices.Sort(shown.info.OtherNames)
		}
	}
}

// followCards takes in what a host's latest answer says of its identity. The machine and
// the verdict are from before that answer.
func (e *Engine) followCards(h *host, machine *fleet.Machine, verdict *fleet.Host) {
	if like := fleet.Compare(machine, h.state.Machine()); like.Shared < like.Most {
		e.indexCards(h)
		e.fleet.roster++
	}
	if rename := fleet.RenameBetween(verdict, h.judged); len(rename.Labels) > 0 {
		h.unsaved += saveEvery
		e.tellRules(rename)
	}
	if h.isDuplicate() && !e.stillDuplicate(h) {
		h.state.SameAs, h.unsaved = "", h.unsaved+saveEvery
		e.listOtherNames()
		e.judgeAll(func(*host) bool { return true })
	}
	if !h.isDuplicate() {
		e.findDuplicates(h, machine == nil)
	}
}

// indexCards lets other hosts find h by its cards.
func (e *Engine) indexCards(h *host) {
	for _, uuid := range h.state.Machine().Boards() {
		if !slices.Contains(e.fleet.cards[uuid], h) {
			e.fleet.cards[uuid] = append(e.fleet.cards[uuid], h)
		}
	}
}

// stillDuplicate takes no notice of the boot, since the two names hear of a reboot at different polls.
func (e *Engine) stillDuplicate(h *host) bool {
	shown := e.fleet.hosts[h.state.SameAs]
	if shown == nil {
		return true // It is away.
	}
	return !fleet.Compare(shown.state.Machine(), h.state.Machine()).Different() && h.authority() <= shown.authority()
}

// authority decides which of a machine's names is shown: first the one that a scheduler
// knows, since it has the last word, and then the one that a cloud does.
func (h *host) authority() int {
	switch {
	case h.has(fleet.Source.Schedules):
		return 2
	case h.judged.VM != nil:
		return 1
	}
	return 0
}

// findDuplicates hides all but one of the hosts that are the same machine as h.
func (e *Engine) findDuplicates(h *host, firstAnswer bool) {
	machine := h.state.Machine()
	for _, uuid := range machine.Boards() {
		for _, other := range e.fleet.cards[uuid] {
			if other == h || other.isDuplicate() || e.fleet.hosts[other.state.Name] != other {
				continue
			}
			bothFresh := h.judged.Problem == nil && other.judged.Problem == nil
			if !fleet.Compare(machine, other.state.Machine()).SameNow(bothFresh) {
				continue
			}
			if cmp.Or(cmp.Compare(h.authority(), other.authority()), compareHosts(other, h)) < 0 {
				e.hide(h, other)
				return
			}
			if firstAnswer {
				h.state.Inherit(other.state)
			}
			e.hide(other, h)
		}
	}
}

// hide makes a host a duplicate of the one that is shown.
func (e *Engine) hide(duplicate, shown *host) {
	e.options.Log.Warn("two hosts are one machine", "host", shown.state.Name, "duplicate", duplicate.state.Name)
	duplicate.state.SameAs = shown.state.Name
	duplicate.unsaved += saveEvery
	e.handOver(duplicate, shown)
	e.publish()
	e.show(shown)
}

// adoptNodes renames the hosts that a scheduler, a cloud or Prometheus knows, where the config
// now lists them by another form of the name. Left as they were, each would be two hosts.
func (e *Engine) adoptNodes(listed []fleet.Info) (renames []fleet.Rename) {
	f := &e.fleet
	isListed := map[string]bool{}
	for _, info := range listed {
		isListed[info.Name] = true
	}
	found := map[string][]*host{}
	for name, h := range f.hosts {
		present := h.state.Left.IsZero() && h.state.Answered()
		if present && !isListed[name] && h.has(func(s fleet.Source) bool { return f.sources[s] }) {
			found[shortName(name)] = append(found[shortName(name)], h)
		}
	}
	for _, info := range listed {
		alike := slices.DeleteFunc(slices.Concat(found[shortName(info.Name)], found[shortName(info.Alias)]), func(h *host) bool {
			same := fleet.SameHost(h.state.Name, info.Name) || fleet.SameHost(h.state.Name, info.Alias)
			return isListed[h.state.Name] || !same
		})
		alike = slices.Compact(alike)
		if f.hosts[info.Name] != nil || len(alike) != 1 {
			continue
		}
		h, old := alike[0], alike[0].state.Name
		delete(f.hosts, old)
		delete(f.former, info.Name)
		h.state.SetName(info.Name)
		h.unsaved += saveEvery
		f.hosts[info.Name], f.gone = h, append(f.gone, old)
		renames = append(renames, fleet.Rename{From: old, To: info.Name})
	}
	return renames
}
