package web

import (
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/paste"
	"gpubot/internal/rules/line"
	"gpubot/internal/selector"
	"gpubot/internal/text"
	wording "gpubot/internal/view"
)

const (
	hostsPerPage = 24
	// hostsOnWall is how many hosts' free GPUs a wall screen lists below a map.
	hostsOnWall = 8
)

// summary is the answer at the top of the lab's page.
type summary struct {
	Headline, Detail string
	Free             bool
	Shares           []share
}

// share is the GPUs in one state. X and Width place them in a bar 100 wide.
type share struct {
	State    fleet.State
	Count    int
	X, Width string
}

// reading says how the selector was read, or why it couldn't be.
type reading struct{ As, Error string }

// pick is the best that is free, or else what to do.
type pick struct {
	Name, Title string
	// Paste is copied line by line: pasted together, those after an ssh would run on the wrong machine.
	Paste []string
	// Notify is the command that joins the line, and Hint what else helps.
	Notify, Hint string
}

type pager struct{ Range, Previous, Next string }

func (s *Server) drawLab(f *frame, v view) {
	hosts := s.engine.Hosts()
	wanted, err := selector.Parse(v.Selector, hosts)
	switch {
	case err != nil:
		f.add("reading", "reading", "reading", reading{Error: sentence(err.Error())})
	case v.Selector != "":
		f.add("reading", "reading", "reading", reading{As: wanted.String()})
	}
	matches, free := wanted.List(hosts), wanted.Find(hosts, wanted.Usable)
	top := summarise(matches, free, wanted.Shared)
	f.Title = top.Headline
	f.add("summary", "summary", "summary", top)
	f.drawAge(matches)
	if err == nil {
		f.add("panels", "pick", "pick", f.pick(&wanted, hosts, free))
	}
	if v.FreeOnly {
		matches = free
	}
	if len(matches) > hostsPerPage {
		f.drawMap(matches)
		if v.Wall { // nobody turns its pages
			matches = free[:min(len(free), hostsOnWall)]
		} else {
			matches = f.turnPage(v, matches)
		}
	}
	for _, m := range matches {
		f.add("hosts", "host "+m.Host.Name, "card", s.card(f, m, &wanted))
	}
}

// publicState never calls anybody idle.
func publicState(g *fleet.GPU) fleet.State {
	if g.State == fleet.Idle {
		return fleet.Busy
	}
	return g.State
}

func tally(matches ...selector.Match) (counts map[fleet.State]int, total int) {
	counts = map[fleet.State]int{}
	for _, m := range matches {
		for _, g := range m.GPUs {
			counts[publicState(g)]++
			total++
		}
	}
	return counts, total
}

func summarise(matches, free []selector.Match, shared bool) summary {
	counts, total := tally(matches...)
	_, usable := tally(free...)
	var silent, pending int
	for _, m := range matches {
		if m.Host.Pending {
			pending++
		} else if m.Host.Problem != nil {
			silent++
		}
	}
	top := summary{Free: usable > 0, Detail: text.Count(total, "GPU") + " on " + text.Count(len(matches), "host")}
	switch {
	case usable > 0 && shared:
		top.Headline = "Room on " + text.Count(usable, "GPU")
	case usable == 1:
		top.Headline = "1 GPU is free"
	case usable > 0:
		top.Headline = text.Count(usable, "GPU") + " are free"
	case len(matches) == 0:
		top.Headline, top.Detail = "No GPU matches", ""
	case pending > 0 && pending+silent == len(matches):
		top.Headline = "Waiting for the first poll"
	case silent == len(matches):
		top.Headline = "No host is answering"
	case counts[fleet.Free] > 0:
		top.Headline = "Not enough is free"
	case silent+pending > 0:
		top.Headline = "Nothing in sight is free"
	default:
		top.Headline = "Nothing is free"
	}
	if silent > 0 {
		top.Detail += ", " + strconv.Itoa(silent) + " not answering"
	}
	before := 0
	for _, state := range states {
		if n := counts[state]; n > 0 {
			top.Shares = append(top.Shares, share{state, n, percent(before, total), percent(n, total)})
			before += n
		}
	}
	return top
}

func percent(part, whole int) string {
	return strconv.FormatFloat(100*float64(min(part, whole))/float64(max(whole, 1)), 'f', 2, 64)
}

// drawAge gives the age of the oldest answer that is still trusted.
func (f *frame) drawAge(matches []selector.Match) {
	var oldest time.Time
	for _, m := range matches {
		if h := m.Host; h.Problem == nil && (oldest.IsZero() || h.At.Before(oldest)) {
			oldest = h.At
		}
	}
	f.add("age", "age", "age", f.stamp(oldest))
}

func (f *frame) pick(s *selector.Selector, hosts []*fleet.Host, free []selector.Match) pick {
	if len(free) > 0 {
		h, gpus := free[0].Host, free[0].GPUs[:s.Need()]
		return pick{Name: h.Where(gpus), Title: fleet.Titles(gpus), Paste: paste.Use(*s, h, gpus), Hint: wording.CompetingJobs(h).String()}
	}
	if !line.Possible(*s, hosts) {
		return pick{Hint: line.Impossible(*s, hosts).Plain()}
	}
	p := pick{Notify: "/gpus " + line.JoinCommand(*s)}
	if at, on := s.NextFree(hosts); on != nil && at.After(f.Now) {
		p.Hint = "Time limits will free " + on.Name + " by " + at.In(f.zone).Format("Mon 15:04") + "."
	} else if near, ok := s.Nearest(hosts, s.Usable); ok {
		p.Hint = "The nearest thing that is free is " + near.Host.Where(near.GPUs) + " (" + fleet.Titles(near.GPUs) + ")."
	}
	return p
}

func hostLink(h *fleet.Host) string { return "hosts/" + url.PathEscape(h.Name) }

// turnPage draws the pager, and returns the hosts on the view's page.
func (f *frame) turnPage(v view, matches []selector.Match) []selector.Match {
	pages := slices.Collect(slices.Chunk(matches, hostsPerPage))
	n := min(v.Page, len(pages))
	first := (n - 1) * hostsPerPage
	p := pager{Range: fmt.Sprintf("Hosts %d–%d of %d", first+1, first+len(pages[n-1]), len(matches))}
	if v.Page = n - 1; n > 1 {
		p.Previous = v.link()
	}
	if v.Page = n + 1; n < len(pages) {
		p.Next = v.link()
	}
	f.add("above", "pager above", "pager", p)
	f.add("below", "pager below", "pager", p)
	return pages[n-1]
}

// sentence makes a clause stand alone.
func sentence(clause string) string {
	if clause == "" || !strings.ContainsAny(clause[len(clause)-1:], ".?!") {
		clause += "."
	}
	return text.Capital(clause)
}
