package web

import (
	"slices"
	"strconv"
	"strings"

	"gpubot/internal/fleet"
	"gpubot/internal/paste"
	"gpubot/internal/selector"
	"gpubot/internal/text"
)

// card is one host on the lab's page.
type card struct {
	Name, Link string
	// Hardware is its GPUs' models, and Places its tags, cluster and partitions.
	Hardware string
	Places   []string
	Free     int
	Trouble  *trouble
	Rows     []row
	Paste    []string
}

// trouble is why a host can't be seen.
type trouble struct {
	Cause, Fix string
	Answered   *stamp
}

// row is one GPU.
type row struct {
	ID, Label string
	State     fleet.State
	// Who is the owners, and What their programs or else the reason for the state.
	Who, What string
	// Model is set where the host's GPUs differ.
	Model string
	// Memory is in words, and Filled in percent. Filled and Load are empty if they aren't known.
	Memory, Filled, Load string
	Graph                graph
}

// card shows the GPUs of a match, as the public may see them.
func (s *Server) card(f *frame, m selector.Match, wanted *selector.Selector) card {
	h := m.Host.InPublic()
	c := card{Name: h.Name, Link: hostLink(h), Places: h.Tags}
	if h.Node != nil {
		c.Places = slices.Concat(h.Tags, []string{h.Node.Cluster.Name}, h.Node.Partitions)
	}
	if h.Problem != nil {
		c.Trouble = &trouble{Cause: sentence(h.Problem.Cause), Fix: h.Problem.Fix, Answered: f.stamp(h.At)}
	}
	if len(m.GPUs) > 0 {
		c.Hardware = fleet.Titles(m.GPUs)
	}
	for _, shown := range m.GPUs {
		g := h.GPU(shown.Key)
		r := rowOf(g)
		if r.Model == c.Hardware {
			r.Model = ""
		}
		if h.Problem != nil {
			r.What = ""
		}
		if s.history != nil {
			day := s.history.Sparkline(h.Name, g.Key, f.Now)
			r.Graph = graphOf(day[:], "24 hours")
		}
		if g.State == fleet.Free {
			c.Free++
		}
		c.Rows = append(c.Rows, r)
	}
	if gpus := wanted.Pick(h, wanted.Usable); gpus != nil {
		c.Paste = paste.Use(*wanted, h, gpus[:wanted.Need()])
	}
	return c
}

// rowOf takes a GPU of a host that is InPublic.
func rowOf(g *fleet.GPU) row {
	r := row{ID: g.ID(), Label: g.Label, State: g.State, What: g.Reason, Model: g.Title()}
	var owners, programs []string
	for _, use := range g.Work() {
		owners, programs = appendNew(owners, use.Owner.String()), appendNew(programs, use.Name)
	}
	switch {
	case g.State == fleet.Free:
		r.What = ""
	case g.State != fleet.Busy:
	case g.Job != nil:
		r.Who, r.What = g.Job.Login, "job "+g.Job.ID
	case len(owners) > 0:
		r.Who, r.What = text.List(owners, "and", 2), text.List(programs, "and", 2)
	}
	if g.UsedMiB.Known && g.TotalMiB.Known {
		r.Memory, r.Filled = gb(g.UsedMiB.Value)+" / "+gb(g.TotalMiB.Value)+" GB", percent(g.UsedMiB.Value, g.TotalMiB.Value)
	}
	if g.Util.Known {
		r.Load = strconv.Itoa(g.Util.Value) + "%"
	}
	return r
}

// gb is text.Size in one unit, without it.
func gb(mib int) string {
	decimals := 1
	if mib >= 10<<10 {
		decimals = 0
	}
	return strings.TrimSuffix(strconv.FormatFloat(float64(mib)/1024, 'f', decimals, 64), ".0")
}

func appendNew(list []string, text string) []string {
	if text == "" || slices.Contains(list, text) {
		return list
	}
	return append(list, text)
}
