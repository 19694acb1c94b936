package history

import (
	"slices"

	"gpubot/internal/fleet"
	"gpubot/internal/store"
)

// reading is what history keeps of the verdict on an available GPU.
type reading struct {
	key, model string
	used, idle bool
	// servers is set if all its work is model servers'.
	servers bool
	load    fleet.Maybe[int]
	// owners share a used GPU evenly. An empty login stands for all who aren't known.
	owners []string
}

func (g *reading) amount(ms int64) store.Amount {
	a := store.Amount{Available: ms}
	if g.used {
		a.Used = ms
	}
	if g.idle {
		a.Idle = ms
	}
	if g.idle && g.servers {
		a.ServerIdle = ms
	}
	return a
}

// readings returns the host's available GPUs, and the physical cards behind
// those of a scheduler, which are drawn but not counted a second time.
func readings(h *fleet.Host) (counted, cards []reading) {
	counted, cards = read(h.GPUs), read(h.Cards)
	// A scheduler can't see idleness, so each idle card marks a GPU of its owner's job.
	for _, card := range cards {
		if !card.idle {
			continue
		}
		find := func(logins ...string) int {
			return slices.IndexFunc(counted, func(g reading) bool { return g.used && !g.idle && slices.Contains(logins, g.owners[0]) })
		}
		i := find(card.owners...)
		if i < 0 {
			i = find("")
		}
		if i >= 0 {
			counted[i].idle, counted[i].servers = true, card.servers
		}
	}
	return counted, cards
}

func read(gpus []fleet.GPU) []reading {
	all := make([]reading, 0, len(gpus))
	for i := range gpus {
		g := &gpus[i]
		if !g.InUse() && !g.Vacant() {
			continue
		}
		r := reading{key: g.Key, model: g.Title(), load: g.Util}
		if g.InUse() && !g.Unallocated {
			r.used, r.idle, r.owners = true, g.State == fleet.Idle, owners(g)
			r.servers = r.idle && g.OnlyServers()
		}
		all = append(all, r)
	}
	return all
}

func owners(g *fleet.GPU) []string {
	logins := g.Owners()
	unknown := func(u fleet.ProcessUse) bool { return !u.Background && !slices.Contains(logins, u.Owner.Login) }
	if len(logins) == 0 || slices.ContainsFunc(g.Uses, unknown) {
		logins = append(logins, "")
	}
	return logins
}
