package web

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/rules/line"
	"gpubot/internal/selector"
	"gpubot/internal/text"
	"gpubot/internal/view"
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

type pager struct{ Range, Previous, Next string }

func (s *Server) drawLab(f *frame, q view.Query, spec pageSpec) {
	wanted, err := s.names.Parse(spec.Selector, q.Hosts)
	if err != nil {
		f.add("reading", "reading", "misread", err.Error())
	} else if spec.Selector != "" {
		f.add("reading", "reading", "reading", reading(wanted))
	}
	q.Selector = wanted
	listed, available := q.Listed(), q.Availability()
	top := summarise(listed, available, wanted.Shared)
	f.Title = top.Headline
	f.add("summary", "summary", "summary", top)
	f.drawAge(listed)
	if err == nil {
		f.drawAdvice(q, available)
	}
	if spec.FreeOnly {
		listed = available.Matches
	}
	if len(listed) > hostsPerPage {
		f.drawMap(listed)
		if spec.Wall { // nobody turns its pages
			listed = available.Matches[:min(len(available.Matches), hostsOnWall)]
		} else {
			listed = f.drawPager(spec, listed)
		}
	}
	for _, m := range listed {
		key := partOf("card", m)
		key.paste = strings.Join(q.PickOn(m.Host).Paste, "\n")
		f.put("hosts", "host "+m.Host.Name, f.share(key, func() string { return f.render("card", s.card(q, m)) }))
	}
}

// reading says how the box was read. The page lists what fits, so only a count or an order makes it a request.
func reading(s selector.Selector) string {
	if s.Order != "" {
		return s.String()
	}
	return s.Subject()
}

func summarise(listed []selector.Match, available view.Availability, shared bool) summary {
	tally := view.TallyOf(listed...)
	total := tally.Total()
	tally[fleet.Busy] += tally[fleet.Idle] // the page calls nobody idle
	delete(tally, fleet.Idle)
	var silent, pending int
	for _, m := range listed {
		if m.Host.Pending {
			pending++
		} else if m.Host.Problem != nil {
			silent++
		}
	}
	top := summary{Free: len(available.Matches) > 0, Detail: text.Count(total, "GPU") + " on " + text.Count(len(listed), "host")}
	switch {
	case top.Free && shared:
		top.Headline = "Room on " + text.Count(view.TallyOf(available.Matches...).Total(), "GPU")
	case top.Free:
		top.Headline = available.Headline
	case len(listed) == 0:
		top.Headline, top.Detail = "No GPU matches", ""
	case pending > 0 && pending+silent == len(listed):
		top.Headline = "Waiting for the first poll"
	case silent == len(listed):
		top.Headline = "No host is answering"
	case tally[fleet.Free] > 0:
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
	for _, state := range view.States {
		if n := tally[state]; n > 0 {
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
		older := oldest.IsZero() || m.Host.At.Before(oldest)
		if older && m.Host.Problem == nil {
			oldest = m.Host.At
		}
	}
	f.add("age", "age", "age", oldest.In(f.Now.Location()))
}

// notify is the command that joins the line, and what else could do.
type notify struct {
	Command string
	Hints   []message.Text
}

// drawAdvice shows the best pick, or else what to do.
func (f *frame) drawAdvice(q view.Query, available view.Availability) {
	switch {
	case len(q.Selector.Owners) > 0: // what someone runs is no search for a free GPU
	case len(available.Picks) > 0:
		f.add("panels", "pick", "pick", available.Picks[0])
	case line.Possible(q.Selector, q.Hosts):
		f.add("panels", "pick", "notify", notify{"/gpus " + line.JoinCommand(q.Selector), available.Hints})
	default:
		f.add("panels", "pick", "impossible", line.Impossible(q.Selector, q.Hosts).Plain())
	}
}

// drawPager draws the links to other pages, and returns the hosts on this one.
func (f *frame) drawPager(spec pageSpec, matches []selector.Match) []selector.Match {
	pages := slices.Collect(slices.Chunk(matches, hostsPerPage))
	n := min(spec.Page, len(pages))
	first := (n - 1) * hostsPerPage
	p := pager{Range: fmt.Sprintf("Hosts %d–%d of %d", first+1, first+len(pages[n-1]), len(matches))}
	if n > 1 {
		p.Previous = spec.linkTo(n - 1)
	}
	if n < len(pages) {
		p.Next = spec.linkTo(n + 1)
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
