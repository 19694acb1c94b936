package waiting

import (
	"testing"
	"time"

	"gpubot/internal/fleet"
)

// A look is one letter, and they are ten seconds apart: busy, free, unknown,
// held, a repeat of the last poll (=), or free with a job seen by the bot since (j).
func TestAGPUSeenBusyMustStayFree(t *testing.T) {
	for looks, settled := range map[string]bool{
		"f": true, "uf": true, "hf": true,
		"bfff": false, "bffff": true, "fbf": false,
		"bfffbfff": false, "bfffbffff": true,
		"bfffuf": false, "bfffuffff": true,
		"bf=====": false, "bfffj": false, "bfffjfff": true,
	} {
		s, h, g := NewSettler(30*time.Second), &fleet.Host{At: time.Unix(1e9, 0)}, &fleet.GPU{Host: "rarity", Key: "GPU-1"}
		for _, look := range looks {
			if look != '=' {
				h.At = h.At.Add(10 * time.Second)
				g.State = map[rune]fleet.State{'b': fleet.Busy, 'f': fleet.Free, 'j': fleet.Free, 'u': fleet.Unknown, 'h': fleet.Held}[look]
			}
			if look == 'j' {
				g.BusyAt = h.At.Add(-time.Second)
			}
			s.Observe(h, g, g.State == fleet.Free)
		}
		if got := s.Due(h, g).IsZero(); got != settled {
			t.Errorf("after %s: settled is %v", looks, got)
		}
	}
}
