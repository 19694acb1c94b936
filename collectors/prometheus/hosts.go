package prometheus

import (
	"cmp"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/text"
)

// target is one exporter, as Prometheus scrapes it.
type target struct{ job, instance string }

func (s *sample) target() target { return target{s.Labels["job"], s.Labels["instance"]} }

// exporter is what is known about a target.
type exporter struct {
	// pod is the exporter's own, which Kubernetes service discovery puts on all its series.
	pod string
	// problem says why none of its series can be trusted.
	problem *fleet.Problem
	// placed is set once a host has been found for it.
	placed bool
}

// host gathers the series of one machine, from however many exporters.
type host struct {
	boards map[string]*board // by UUID
	// problem is why some of its series can't be trusted.
	problem *fleet.Problem
}

var (
	errScrape = &fleet.Problem{
		Cause: "Prometheus can't scrape its GPU exporter",
		Fix:   "Check that the host and the exporter are up; Prometheus's Targets page has the error.",
	}
	errSMI   = &fleet.Problem{Cause: "its GPU exporter can't run nvidia-smi", Fix: "Run nvidia-smi on the host, and check the exporter's log."}
	errEnded = &fleet.Problem{Cause: "its GPU exporter has stopped reporting it", Fix: "Run nvidia-smi on the host, and check the exporter's log."}
	errTwins = &fleet.Problem{Cause: "the series of more than one machine have this name", Fix: "Set prometheus.host_label to a label that tells them apart."}
)

func staleProblem(seconds float64) *fleet.Problem {
	return &fleet.Problem{
		Cause: "its latest sample in Prometheus is " + text.Duration(time.Duration(min(seconds, 1e9)*float64(time.Second))) + " old",
		Fix:   "Check the exporter and its host's clock, or raise prometheus.max_age above the scrape interval.",
	}
}

// exporters says how each target is doing.
func (s *snapshot) exporters() map[target]*exporter {
	exporters := map[target]*exporter{}
	of := func(x *sample) *exporter {
		if exporters[x.target()] == nil {
			exporters[x.target()] = &exporter{}
		}
		return exporters[x.target()]
	}
	for i := range s.current {
		x := &s.current[i]
		e, name := of(x), x.Labels["__name__"]
		badExit := name == smiExitCode && x.value() != 0
		failed := name == smiSucceeded && x.value() != 1
		if badExit || failed {
			e.problem = errSMI
		}
	}
	for i := range s.ended {
		of(&s.ended[i])
	}
	for i := range s.stale {
		if x := &s.stale[i]; x.board() == "" {
			of(x).problem = cmp.Or(of(x).problem, staleProblem(x.value()))
		}
	}
	for i := range s.targets {
		x := &s.targets[i]
		of(x).pod = x.Labels["pod"]
		if x.value() != 1 {
			of(x).problem = errScrape
		}
	}
	return exporters
}

// hosts sorts the series by the full name of their host.
func (s *snapshot) hosts(label string) map[string]*host {
	hosts, exporters := map[string]*host{}, s.exporters()
	place := func(x *sample) (*host, *exporter) {
		name, e := x.host(label), cmp.Or(exporters[x.target()], &exporter{})
		h := hosts[name]
		if h == nil {
			h = &host{boards: map[string]*board{}}
			hosts[name] = h
		}
		h.problem, e.placed = cmp.Or(h.problem, e.problem), true
		return h, e
	}
	for i := range s.current {
		x := &s.current[i]
		h, e := place(x)
		if b := h.board(x); b != nil {
			b.read(x, e)
		}
	}
	for i := range s.stale {
		x := &s.stale[i]
		if h, _ := place(x); h.boards[x.board()] != nil {
			b := h.boards[x.board()]
			b.problem = cmp.Or(b.problem, staleProblem(x.value()))
		}
	}
	// A series also ends when its labels change, as when a pod leaves the card, and
	// when a card is replaced. Only a card that has left a gap is missing.
	for i := range s.ended {
		x := &s.ended[i]
		h, e := place(x)
		if x.board() != "" && h.boards[x.board()] == nil && !h.replaced(x) {
			h.board(x).problem = cmp.Or(e.problem, errEnded)
		}
	}
	for i := range s.targets {
		if e := exporters[s.targets[i].target()]; e.problem != nil && !e.placed {
			place(&s.targets[i])
		}
	}
	delete(hosts, "")
	return hosts
}

// board finds or adds the card that a series is about, if it is about one.
func (h *host) board(x *sample) *board {
	uuid := x.board()
	if uuid == "" {
		return nil
	}
	if h.boards[uuid] == nil {
		h.boards[uuid] = &board{uuid: uuid, index: fleet.NoIndex, parts: map[int]*part{}}
	}
	h.boards[uuid].identify(x)
	return h.boards[uuid]
}

// replaced reports whether another card now sits in the slot of an ended series.
func (h *host) replaced(x *sample) bool {
	for _, b := range h.boards {
		if b.live && b.bus != "" && b.bus == x.Labels["pci_bus_id"] {
			return true
		}
	}
	return false
}

var notInName = text.NewPattern(`[^\w.:-]+`)

// host names the machine of a series. The instance is trusted before dcgm-exporter's
// own label, which in a container is the container's name.
func (s *sample) host(label string) string {
	name := hostPart(s.Labels[label])
	if name == "" {
		name = hostPart(s.Labels["instance"])
		if name == "" || name == "localhost" || isIP(name) {
			name = cmp.Or(s.Labels["Hostname"], s.Labels["hostname"], name)
		}
	}
	return strings.Trim(notInName.ReplaceAllString(name, "-"), "-.")
}

func hostPart(address string) string {
	if host, _, err := net.SplitHostPort(address); err == nil {
		return host
	}
	return address
}

func isIP(name string) bool {
	_, err := netip.ParseAddr(name)
	return err == nil
}

func short(name string) string {
	if isIP(name) {
		return name
	}
	first, _, _ := strings.Cut(name, ".")
	return first
}

func (s *snapshot) reports(o *Options) []fleet.Report {
	hosts := s.hosts(o.HostLabel)
	sharing := map[string]int{}
	for name := range hosts {
		sharing[short(name)]++
	}
	reports := make([]fleet.Report, 0, len(hosts))
	for name, h := range hosts {
		if !o.FullNames && sharing[short(name)] == 1 {
			name = short(name)
		}
		reports = append(reports, h.report(name))
	}
	slices.SortFunc(reports, func(a, b fleet.Report) int { return strings.Compare(a.Host, b.Host) })
	return reports
}

// report gives a Problem in place of a Machine when no card can be judged.
func (h *host) report(name string) fleet.Report {
	boards := slices.SortedFunc(maps.Values(h.boards), func(a, b *board) int {
		return cmp.Or(cmp.Compare(a.index, b.index), strings.Compare(a.uuid, b.uuid))
	})
	m, problem := &fleet.Machine{}, h.problem
	var uuids []string
	var usable bool
	taken := map[int]bool{}
	for _, b := range boards {
		if b.live && b.index != fleet.NoIndex && b.problem == nil {
			if taken[b.index] {
				return fleet.Report{Host: name, Problem: errTwins}
			}
			taken[b.index] = true
		}
		usable, problem = usable || b.problem == nil || b.health.fault() != "", cmp.Or(problem, b.problem)
		m.Driver, m.CUDA = cmp.Or(m.Driver, b.driver), cmp.Or(m.CUDA, b.cuda)
		m.Cards, uuids = append(m.Cards, b.cards()...), append(uuids, b.uuid)
	}
	if !usable && problem != nil {
		return fleet.Report{Host: name, Problem: problem}
	}
	m.Boot = fingerprint(uuids)
	return fleet.Report{Host: name, Machine: m}
}
