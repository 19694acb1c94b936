package fleet

import (
	"slices"
	"strings"
)

// Boards lists the UUIDs of the machine's physical cards, by which it is known. The machine may be nil.
func (m *Machine) Boards() []string {
	if m == nil {
		return nil
	}
	var uuids []string
	for i := range m.Cards {
		if uuid := m.Cards[i].board(); uuid != "" && !slices.Contains(uuids, uuid) {
			uuids = append(uuids, uuid)
		}
	}
	return uuids
}

// Likeness is what the last good answers of two hosts have in common.
type Likeness struct {
	// Shared counts the cards that both list. Fewest and Most are the lengths of the two lists.
	Shared, Fewest, Most int
	// Both of these are false if a source doesn't tell the boot.
	SameBoot, OtherBoot bool
}

// Compare finds what two machines have in common. Either may be nil.
func Compare(a, b *Machine) Likeness {
	ofA, ofB := a.Boards(), b.Boards()
	like := Likeness{Fewest: min(len(ofA), len(ofB)), Most: max(len(ofA), len(ofB))}
	for _, uuid := range ofA {
		if slices.Contains(ofB, uuid) {
			like.Shared++
		}
	}
	if a != nil && b != nil && a.Boot != "" && b.Boot != "" {
		like.SameBoot, like.OtherBoot = a.Boot == b.Boot, a.Boot != b.Boot
	}
	return like
}

// SameNow reports whether two hosts that are both polled are one machine. Two kernels are
// two machines, as with a cloned VM or a card that was moved. Where the boot isn't known,
// an old answer may still list a moved card, so one in common counts only if both are fresh.
func (l Likeness) SameNow(bothFresh bool) bool {
	return l.Shared > 0 && !l.OtherBoot && (l.SameBoot || bothFresh || l.Shared == l.Most)
}

// SameAsBefore reports whether a new host is one that has left. It may have been
// rebooted meanwhile, and then it must have most of the same cards.
func (l Likeness) SameAsBefore() bool { return l.Shared > 0 && (l.SameBoot || 2*l.Shared > l.Most) }

// Different reports whether both list cards, and have none in common.
func (l Likeness) Different() bool { return l.Fewest > 0 && l.Shared == 0 }

// Machine is the last good answer that lists the host's cards, or nil.
func (s *HostState) Machine() *Machine {
	for _, r := range []*Reading{s.probe(), s.reading(Prometheus)} {
		if r != nil && r.Machine != nil {
			return r.Machine
		}
	}
	return nil
}

// Answered reports whether any source has ever had a good answer for the host.
func (s *HostState) Answered() bool {
	return slices.ContainsFunc(s.Readings, func(r *Reading) bool { return !r.GoodAt.IsZero() })
}

// SetName renames the host, its probe and its processes.
func (s *HostState) SetName(name string) {
	if r := s.reading(SSH); r != nil {
		r.Source.Name = name
	}
	s.Activity.rename(Rename{From: s.Name, To: name})
	s.Name = name
}

// Inherit moves here the timers that the machine had under another name.
func (s *HostState) Inherit(old *HostState) {
	s.Activity, s.Missing = old.Activity, old.Missing
	old.Activity, old.Missing = Activity{}, nil
	s.Activity.rename(Rename{From: old.Name, To: s.Name})
	if mine, theirs := s.probe(), old.probe(); mine != nil && theirs != nil && mine.Machine == nil {
		mine.Machine, mine.GoodAt = theirs.Machine, theirs.GoodAt
	}
}

func (a *Activity) rename(r Rename) {
	for _, proc := range a.Procs {
		proc.Key = r.Key(proc.Key)
	}
}

// Rename says that a machine, or some of its GPUs, have new names.
type Rename struct {
	// From and To are the host's names. They are equal if only its GPUs were renumbered.
	From, To string
	// Labels gives the new label for each old one that has changed.
	Labels map[string]string
}

// RenameBetween compares two verdicts on one machine.
func RenameBetween(before, now *Host) Rename {
	r := Rename{From: before.Name, To: now.Name}
	for i := range before.GPUs {
		was := &before.GPUs[i]
		g := now.GPU(was.Key)
		if g == nil || g.Label == was.Label {
			continue
		}
		if r.Labels == nil {
			r.Labels = map[string]string{}
		}
		// A card's label also stands for all its slices.
		oldCard, _, _ := strings.Cut(was.Label, ".")
		newCard, _, _ := strings.Cut(g.Label, ".")
		r.Labels[oldCard], r.Labels[was.Label] = newCard, g.Label
	}
	return r
}

// Label is the present label of a GPU of the machine.
func (r Rename) Label(label string) string {
	if now, changed := r.Labels[label]; changed {
		return now
	}
	return label
}

// Key is the present form of a process's key. That of another host's process, or of a job, stays as it is.
func (r Rename) Key(key string) string {
	if rest, here := strings.CutPrefix(key, r.From+"/"); here {
		return r.To + "/" + rest
	}
	return key
}

// Name is the present form of the host's name, or of one such as "thunderlane:0,1". Other names stay as they are.
func (r Rename) Name(name string) string {
	if name == r.From {
		return r.To
	}
	list, here := strings.CutPrefix(name, r.From+":")
	if !here {
		return name
	}
	labels := strings.Split(list, ",")
	for i, label := range labels {
		labels[i] = r.Label(label)
	}
	return r.To + ":" + strings.Join(labels, ",")
}
