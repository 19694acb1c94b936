package nvidia

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gpubot/internal/fleet"
	"gpubot/internal/text"
)

// identity is what stays the same about a card.
type identity struct{ bus, uuid, model, architecture string }

// slot is one physical card, pieced together from the queries, the listing and the errors.
type slot struct {
	gpu
	index int
	names map[int]sliceName
	// read is set if the card's own XML was found, and lost if nvidia-smi printed an error in its place.
	read, lost bool
}

// inventory is a host's physical cards.
type inventory struct {
	driver, cuda string
	slots        []slot
	warnings     []string
	// complete is set when every card was read, is healthy and has its true index.
	complete bool
	// indexUnreliable is set when nvidia-smi counts more cards than it describes, with no
	// error and no listing, so that the document's order is all there is to number them by.
	indexUnreliable bool
}

// maxCards bounds the placeholders for cards that nvidia-smi only counts.
const maxCards = 64

// takeInventory accounts for every card. known is the host's last complete inventory.
func takeInventory(out output, known []identity) *inventory {
	all := out.all
	inv := &inventory{driver: all.driver, cuda: all.cuda}
	gpus, forged := all.genuine()
	inv.slots = make([]slot, len(gpus))
	for i, g := range gpus {
		inv.slots[i] = slot{gpu: g, index: fleet.NoIndex, read: true}
	}
	listing := parseListing(out.list)
	for _, entry := range listing {
		inv.merge(entry, out.single[entry.uuid])
	}
	for _, line := range all.messages {
		if entry, ok := parseLost(line); ok {
			inv.merge(entry, nil)
		} else if strings.Contains(line, "infoROM is corrupted") {
			_, where, _ := strings.Cut(line, "corrupted")
			inv.warnings = append(inv.warnings, text.Line("the infoROM is corrupted"+where, 64))
		}
	}
	if len(inv.slots) == 0 {
		return inv
	}
	if forged {
		for i := range gpus {
			inv.slots[i].index = i
		}
		for i := len(inv.slots); i < min(all.attached.Value, maxCards); i++ {
			inv.slots = append(inv.slots, slot{index: i})
		}
	}
	inv.recall(known, all)
	inv.number(all, len(listing) > 0)
	return inv
}

// genuine returns the cards that no process's name can have made up. A name can
// only add elements, so a forgery shows as too many cards, and then everything
// after the first name is suspect.
func (d *document) genuine() (gpus []gpu, forged bool) {
	first := slices.IndexFunc(d.gpus, func(g gpu) bool { return len(g.processes) > 0 })
	if first < 0 || !d.attached.Known || len(d.gpus) <= d.attached.Value {
		return d.gpus, false
	}
	d.gpus[first].damaged = true
	return d.gpus[:first+1], true
}

// isSubjectOf reports whether a line of the listing, or an error, is about this card.
func (s slot) isSubjectOf(entry slot) bool {
	switch {
	case !entry.lost:
		return !s.lost && s.uuid == entry.uuid && s.index == fleet.NoIndex
	case s.bus != "" && entry.bus != "":
		return s.bus == entry.bus
	}
	return s.lost && s.index == entry.index
}

// merge adds a line of the listing or an error, and the card's own query if there was one.
func (inv *inventory) merge(entry slot, single *query) {
	at := slices.IndexFunc(inv.slots, func(s slot) bool { return s.isSubjectOf(entry) })
	if at < 0 {
		at = len(inv.slots)
		inv.slots = append(inv.slots, entry)
	}
	s := &inv.slots[at]
	if entry.index != fleet.NoIndex {
		s.index, s.names = entry.index, entry.names
	}
	s.fault = cmp.Or(s.fault, entry.fault)
	if single == nil || (s.read && !s.damaged) {
		return
	}
	if len(single.gpus) > 0 && single.gpus[0].uuid == s.uuid {
		s.gpu, s.read = single.gpus[0], true
		s.damaged = s.damaged || len(single.gpus) > 1
		inv.driver, inv.cuda = cmp.Or(inv.driver, single.driver), cmp.Or(inv.cuda, single.cuda)
	}
}

// recall names lost cards from the last complete inventory, and adds those that
// nvidia-smi counts but leaves out without a word.
func (inv *inventory) recall(known []identity, all *query) {
	place := func(s slot) int {
		return slices.IndexFunc(known, func(id identity) bool {
			if s.uuid != "" {
				return id.uuid == s.uuid
			}
			return id.bus == s.bus && s.bus != ""
		})
	}
	someUnnamed := slices.ContainsFunc(inv.slots, func(s slot) bool { return s.uuid == "" })
	someMissing := len(inv.slots) < all.attached.Value
	if !someUnnamed && !someMissing {
		return
	}
	present := make([]bool, len(known))
	for _, s := range inv.slots {
		at := place(s)
		if at < 0 || present[at] {
			return // The hardware has changed.
		}
		present[at] = true
	}
	sameCount := all.attached.Value == len(known)
	for i := range inv.slots {
		s := &inv.slots[i]
		at := place(*s)
		s.identity = known[at]
		if s.index == fleet.NoIndex && sameCount {
			s.index = at
		}
	}
	for at, id := range known {
		if !present[at] && sameCount {
			missing := slot{gpu: gpu{identity: id}, index: at}
			if all.closed {
				missing.fault = "nvidia-smi counts it, but no longer lists it"
			}
			inv.slots = append(inv.slots, missing)
		}
	}
}

// number gives indices to the cards that lack one, and sorts the cards by index. A missing
// card would shift the others, so it gives none unless every card is accounted for.
func (inv *inventory) number(all *query, hasListing bool) {
	someMissing := len(inv.slots) < all.attached.Value
	ranCleanly := all.closed && all.status == 0 && len(all.messages) == 0
	inv.indexUnreliable = someMissing && ranCleanly && !hasListing

	countKnown := all.attached.Known || all.closed || hasListing
	switch {
	case inv.indexUnreliable:
		inv.fillIndices()
	case countKnown && !someMissing:
		numbered := inv.fillIndices()
		inv.complete = numbered && !slices.ContainsFunc(inv.slots, slot.inDoubt)
	}
	slices.SortStableFunc(inv.slots, func(a, b slot) int { return cmp.Compare(a.rank(), b.rank()) })
}

// fillIndices hands the unused indices, in order, to the cards that lack one.
// If it can't tell which card gets which, it changes nothing and returns false.
func (inv *inventory) fillIndices() bool {
	taken := make([]bool, len(inv.slots))
	var unnumbered []*slot
	for i := range inv.slots {
		s := &inv.slots[i]
		switch {
		case s.index == fleet.NoIndex:
			unnumbered = append(unnumbered, s)
		case s.index < len(taken):
			taken[s.index] = true
		default:
			return false // The host has more cards than were found.
		}
	}
	// nvidia-smi describes cards in order of index, but prints its errors about lost
	// ones apart. Those are placed by bus address, which the indices follow too.
	someLost := slices.ContainsFunc(unnumbered, func(s *slot) bool { return s.lost })
	if someLost && len(unnumbered) > 1 {
		if slices.ContainsFunc(unnumbered, func(s *slot) bool { return s.bus == "" }) {
			return false
		}
		slices.SortStableFunc(unnumbered, func(a, b *slot) int { return strings.Compare(a.bus, b.bus) })
	}
	for _, s := range unnumbered {
		s.index = slices.Index(taken, false)
		taken[s.index] = true
	}
	return true
}

func (s slot) inDoubt() bool { return !s.read || s.damaged || s.fault != "" }

// rank sorts a card with no index after the others: fleet.NoIndex is -1, the largest when unsigned.
func (s slot) rank() uint { return uint(s.index) }

// warn notes counts that disagree. driven is how many GPUs the kernel's driver has.
func (inv *inventory) warn(all *query, driven int) {
	found := len(inv.slots)
	switch {
	case all.attached.Value > found:
		inv.warnings = append(inv.warnings, fmt.Sprintf("nvidia-smi counts %d GPUs but describes only %d", all.attached.Value, found))
	case driven > found:
		inv.warnings = append(inv.warnings, fmt.Sprintf("the driver has %d GPUs but this account sees only %d", driven, found))
	case all.status != 0 && inv.complete && len(inv.warnings) == 0:
		inv.warnings = append(inv.warnings, fmt.Sprintf("nvidia-smi exited with status %d", all.status))
	}
}

// identities returns the cards in order of index.
func (inv *inventory) identities() []identity {
	ids := make([]identity, len(inv.slots))
	for i := range inv.slots {
		ids[i] = inv.slots[i].identity
	}
	return ids
}
