package selector

// Reach is a set of GPUs: those that a selector could be given, if all were free.
// It has a bit for each GPU of a Catalog, and never changes.
type Reach struct {
	// edition is the catalog's, when it numbered the GPUs.
	edition int
	// words leave out the first few, which are zero. So one host's GPUs take one or two.
	skipped int
	words   []uint64
}

const wordBits = 64

// add takes GPUs in rising order.
func (r *Reach) add(gpu int) {
	if r.Empty() {
		r.skipped = gpu / wordBits
	}
	word := gpu/wordBits - r.skipped
	for len(r.words) <= word {
		r.words = append(r.words, 0)
	}
	r.words[word] |= 1 << (gpu % wordBits)
}

// Empty reports whether no host could meet the selector.
func (r *Reach) Empty() bool { return len(r.words) == 0 }

// Overlaps reports whether two reaches from one catalog have a GPU in common.
func (r *Reach) Overlaps(other *Reach) bool {
	end := min(r.skipped+len(r.words), other.skipped+len(other.words))
	for i := max(r.skipped, other.skipped); i < end; i++ {
		if r.words[i-r.skipped]&other.words[i-other.skipped] != 0 {
			return true
		}
	}
	return false
}

// Includes reports whether a reach has every GPU of another from the same catalog.
func (r *Reach) Includes(other *Reach) bool {
	for i, word := range other.words {
		at := i + other.skipped - r.skipped
		if at < 0 || at >= len(r.words) || word&^r.words[at] != 0 {
			return false
		}
	}
	return true
}
