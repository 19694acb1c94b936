package rules

import "gpubot/internal/fleet"

// Process finds a process on a host by its key, with the GPUs that it is on.
// Known is false while the host, or a card of it, can't be seen well enough to
// say that the process has gone.
func Process(h *fleet.Host, key string) (use *fleet.ProcessUse, gpus []*fleet.GPU, known bool) {
	if h == nil {
		return nil, nil, true
	}
	if fleet.IsJobKey(key) {
		return h.JobUse(key)
	}
	known = h.Problem == nil && !h.FromFallback
	for i := range h.GPUs {
		g := &h.GPUs[i]
		known = known && g.State != fleet.Unknown
		for j := range g.Uses {
			if g.Uses[j].Key == key {
				use, gpus = &g.Uses[j], append(gpus, g)
				break
			}
		}
	}
	return use, gpus, known || use != nil
}
