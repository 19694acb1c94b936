package slurm

import (
	"strconv"
	"strings"

	"gpubot/collectors/batch"
	"gpubot/internal/text"
)

// gres is one entry for GPUs, or for shares of them, in a list of generic resources.
type gres struct {
	kind string
	// shared is set for shards and MPS, whose count is not one of devices.
	shared bool
	// count is 1 where the entry has none, as in a request.
	count   int
	counted bool
	// devices are positions in Slurm's own list, if the entry gives them.
	devices []int
	// unmetered is set when Slurm doesn't count the resource's use.
	unmetered bool
}

// gresEntry matches name, type, no_consume, count and the details in brackets.
var gresEntry = text.NewPattern(`^(gpu|shard|mps)(?::(\(null\)|[^:=()]+))??(:no_consume)?(?:[:=](\d{1,9})([KMG])?)?(?:\(([^()]*)\))?$`)

// readGres returns the entries of a list that concern GPUs, and whether it could read them all.
func readGres(list string) (entries []gres, ok bool) {
	ok = true
	for _, item := range text.SplitOutside(list, '(', ')') {
		item = strings.TrimPrefix(strings.TrimPrefix(item, "gres:"), "gres/")
		name := item[:strings.IndexAny(item+":", ":=(")]
		if name != "gpu" && name != "shard" && name != "mps" {
			continue
		}
		if g, read := readEntry(item); read {
			entries = append(entries, g)
		} else {
			ok = false
		}
	}
	return entries, ok
}

func readEntry(item string) (g gres, ok bool) {
	m := gresEntry.FindStringSubmatch(item)
	if m == nil {
		return g, false
	}
	g = gres{kind: orNothing(m[2]), shared: m[1] != "gpu", count: 1, unmetered: m[3] != ""}
	count, details := m[4], m[6]
	if n, found := strings.CutPrefix(details, "CNT:"); found {
		count = n
	}
	if count != "" {
		n, err := strconv.ParseUint(count, 10, 30)
		if err != nil {
			return g, false
		}
		g.count, g.counted = int(n), true
		if m[5] != "" {
			g.count = batch.MaxGPUs + 1
		}
	}
	if indices, found := strings.CutPrefix(details, "IDX:"); found {
		g.devices, ok = readIndices(orNothing(indices))
		return g, ok
	}
	if strings.Contains(details, "/") { // "3/4,0/4": the shares in use on each device
		for i, share := range strings.Split(details, ",") {
			// A dash marks a device that a job holds whole, which the gpu entry counts.
			if !strings.HasPrefix(share, "0/") && !strings.HasPrefix(share, "-/") {
				g.devices = append(g.devices, i)
			}
		}
	}
	return g, true
}

func readIndices(list string) (indices []int, ok bool) {
	if list == "" {
		return nil, true
	}
	ranges := batch.Tasks(list)
	for _, r := range ranges {
		if len(indices)+r.Last-r.First >= batch.MaxGPUs {
			return nil, false
		}
		for i := r.First; i <= r.Last; i++ {
			indices = append(indices, i)
		}
	}
	return indices, len(ranges) == strings.Count(list, ",")+1
}

// inUse is the most devices that an entry of a node's GresUsed can stand for.
func (g gres) inUse() int {
	if g.shared && len(g.devices) > 0 {
		return len(g.devices)
	}
	return max(g.count, len(g.devices))
}

// held is how many devices an entry of a job's allocation touches.
func (g gres) held() int {
	switch {
	case len(g.devices) > 0:
		return len(g.devices)
	case g.shared:
		return min(g.count, 1)
	}
	return min(g.count, batch.MaxGPUs)
}
