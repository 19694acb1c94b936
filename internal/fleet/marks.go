package fleet

import (
	"slices"
	"time"
)

// Marks are what people have said about a host, as against what was measured.
type Marks struct {
	// OutOfService is an admin's reason for offering none of its GPUs.
	OutOfService string
	Holds        []Hold
	Keeps        []Keep
}

// Hold promises a GPU to someone.
type Hold struct {
	// GPU is the GPU's Key.
	GPU    string
	Reason string
	// Request is the place in line that it is kept for, ahead of an offer.
	Request int64
}

// Keep is an owner's word that a process is still needed.
type Keep struct {
	// Process is the Use's Key.
	Process string
	Until   time.Time
	Reason  string
	Service bool
}

// With returns the host with its marks applied.
func (h *Host) With(m Marks) *Host {
	if m.OutOfService == "" && len(m.Holds) == 0 && len(m.Keeps) == 0 {
		return h
	}
	marked := h.clone()
	for i := range m.Holds {
		if g := marked.GPU(m.Holds[i].GPU); g != nil && g.Hold == nil {
			g.Hold = &m.Holds[i]
			if g.State == Free {
				g.State, g.Reason = Held, g.Hold.Reason
			}
		}
	}
	for i := range marked.GPUs {
		g := &marked.GPUs[i]
		if m.OutOfService != "" && g.State != Unknown {
			g.State, g.Reason = Down, "out of service: "+m.OutOfService
		}
		for k := range m.Keeps {
			if j := slices.IndexFunc(g.Uses, func(u ProcessUse) bool { return u.Key == m.Keeps[k].Process }); j >= 0 {
				g.Uses = slices.Clone(g.Uses)
				g.Uses[j].Keep = &m.Keeps[k]
			}
		}
	}
	return marked
}
