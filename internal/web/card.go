package web

import (
	"net/url"
	"strconv"
	"strings"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/selector"
	"gpubot/internal/view"
)

// card is one host on the lab's page.
type card struct {
	*fleet.Host
	// Hardware is its GPUs' models.
	Link, Hardware string
	Free           int
	Answered       time.Time
	Rows           []row
	Paste          []string
}

// row is one GPU, with its history.
type row struct {
	view.Row
	Graph graph
}

// card shows the GPUs of a match, as the public may see them.
func (s *Server) card(q view.Query, m selector.Match) card {
	h := m.Host.InPublic()
	c := card{
		Host: h, Link: hostLink(h), Hardware: fleet.Titles(m.GPUs), Free: view.TallyOf(m)[fleet.Free],
		Answered: h.At.In(q.Now.Location()), Paste: q.PickOn(h).Paste,
	}
	for _, g := range m.GPUs {
		day := s.History.Sparkline(h.Name, g.Key, q.Now)
		c.Rows = append(c.Rows, row{q.Row(h.GPU(g.Key)), graphOf(day[:], "24 hours")})
	}
	return c
}

func hostLink(h *fleet.Host) string { return "hosts/" + url.PathEscape(h.Name) }

// gb is text.Size in one unit, without it.
func gb(mib int) string {
	decimals := 1
	if mib >= 10<<10 {
		decimals = 0
	}
	return strings.TrimSuffix(strconv.FormatFloat(float64(mib)/1024, 'f', decimals, 64), ".0")
}
