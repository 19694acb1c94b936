package view

import (
	"math"
	"slices"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/text"
)

const (
	// lowLoad is the average percentage under which a GPU spends most of its time waiting.
	lowLoad = 50
	// busyCore is the CPU use, in cores, of a thread that never rests.
	busyCore = 0.9
)

// symptom is something that can be seen on a GPU, and that explains a slow run.
type symptom struct {
	shows func(*fleet.GPU) bool
	// say words it for the GPUs of one host that show it.
	say func([]*fleet.GPU) message.Text
}

// faults stand whatever runs on the card.
var faults = []symptom{
	{throttledBy(fleet.TooHot), func(gpus []*fleet.GPU) message.Text {
		return message.Textf("throttled by heat%s. An admin should check the cooling.", fill(", at %s", temperatureOf(gpus)))
	}},
	{throttledBy(fleet.Hardware), func([]*fleet.GPU) message.Text {
		return message.Textf("throttled by its hardware. An admin should check the power supply and the cooling.")
	}},
	{func(g *fleet.GPU) bool { return len(jobsOn(g)) > 1 }, func(gpus []*fleet.GPU) message.Text {
		var runs []string
		for _, g := range gpus {
			for _, use := range jobsOn(g) {
				runs = text.AppendNew(runs, use.Name+" ("+clauses(use.Owner.String(), fill("PID %s", processOf(use).PID))+")")
			}
		}
		return message.Textf("shared by %s, which may slow each other.", text.List(runs, "and", 3))
	}},
}

// waits are the reasons why a card gets little done, surest first. Only the first that it shows is given.
var waits = []symptom{
	{func(g *fleet.GPU) bool { return g.StuckFor > 0 }, func(gpus []*fleet.GPU) message.Text {
		return message.Textf("may be stuck. For %s it has shown full load with no memory traffic and low power, as when one rank waits for another. See whether its log still moves.",
			text.Duration(gpus[0].StuckFor))
	}},
	{func(g *fleet.GPU) bool { return slices.ContainsFunc(g.Work(), isSuspended) }, func([]*fleet.GPU) message.Text {
		return message.Textf("a process there is suspended, as by Ctrl-Z. `fg` in its shell resumes it.")
	}},
	{inState(fleet.Idle), func(gpus []*fleet.GPU) message.Text {
		return message.Textf("%s.", gpus[0].Reason)
	}},
	{func(g *fleet.GPU) bool { return waitingRun(g).Cores.Value >= busyCore }, func(gpus []*fleet.GPU) message.Text {
		run := waitingRun(gpus[0])
		return message.Textf("probably waiting for the CPU. The GPU averages %s load while `%s` keeps %s busy. Look at its data loading first.",
			averageLoad(gpus), run.Name, text.Count(int(math.Round(run.Cores.Value)), "core"))
	}},
	{func(g *fleet.GPU) bool { return waitingRun(g).Load.Known }, func(gpus []*fleet.GPU) message.Text {
		return message.Textf("it averages only %s load, and I can't see what it waits for. It may be a disk, the network or another process.", averageLoad(gpus))
	}},
}

func isSuspended(use fleet.ProcessUse) bool { return use.State == fleet.Suspended }

// jobsOn returns one process of each job on a GPU.
func jobsOn(g *fleet.GPU) (jobs []fleet.ProcessUse) {
	for _, use := range g.Work() {
		if !slices.ContainsFunc(jobs, func(o fleet.ProcessUse) bool { return jobOf(o) == jobOf(use) }) {
			jobs = append(jobs, use)
		}
	}
	return jobs
}

// waitingRun returns the process that uses most CPU on a GPU with a low load, or else the zero
// value. A model server doesn't count: it waits for requests, and may spin a core as it does.
func waitingRun(g *fleet.GPU) (run fleet.ProcessUse) {
	for _, use := range g.Work() {
		waiting := use.Server == "" && use.Load.Known && use.Load.Value < lowLoad
		if waiting && use.Cores.Value >= run.Cores.Value {
			run = use
		}
	}
	return run
}

func averageLoad(gpus []*fleet.GPU) string {
	return spread(gpus, "%", func(g *fleet.GPU) fleet.Maybe[int] { return fleet.Some(int(math.Round(waitingRun(g).Load.Value))) })
}

// diagnosis is what Why has found on some hosts.
type diagnosis struct {
	findings []message.Text
	// well names what was looked at and shows nothing, and notes say what couldn't be seen.
	well  []string
	notes []message.Text
}

// Why says what is slowing the reader's runs, or with a selector whatever runs there. It says only what the readings show.
func (q Query) Why() message.Message {
	var d diagnosis
	var examined int
	for _, h := range q.Hosts {
		gpus, concerned := q.toExamine(h)
		if concerned && h.Problem == nil {
			d.examine(h, gpus)
			examined++
		}
	}
	switch {
	case examined == 0 && q.hasSelector():
		return message.Newf("I have no readings for that, so I can't tell.")
	case examined == 0:
		return message.Newf("I see no run of yours on any GPU. `/gpus why HOST` looks at a host.")
	}
	const mostFindings, mostNotes = 8, 3
	var m message.Message
	for _, finding := range d.findings[:min(len(d.findings), mostFindings)] {
		m.Say(finding)
	}
	if len(d.findings) > mostFindings {
		m.Sayf("There is more, which `/gpus why HOST:GPU` shows.")
	}
	if len(d.well) > 0 {
		m.Sayf("I see nothing wrong with %s.", text.List(d.well, "or", 4))
	}
	for _, note := range d.notes[:min(len(d.notes), mostNotes)] {
		m.Say(note)
	}
	if len(d.findings) == 0 && len(d.well) > 0 {
		m.Sayf("I don't measure the speed of disks or the network, and can't see inside a program.")
	}
	return m
}

// toExamine returns the cards of a host that the question is about, and whether it is about that host at all.
func (q Query) toExamine(h *fleet.Host) (cards []*fleet.GPU, concerned bool) {
	meant := q.isReaders
	if q.hasSelector() {
		meant = func(g *fleet.GPU) bool { return q.Selector.Fits(h, g) }
	}
	concerned = slices.ContainsFunc(h.GPUs, func(g fleet.GPU) bool { return meant(&g) })
	physical := h.Physical()
	for i := range physical {
		// Nothing says which card one of a scheduler's counted GPUs is.
		anyCard := h.Scheduled() && q.hasSelector() && concerned
		if anyCard || meant(&physical[i]) {
			cards = append(cards, &physical[i])
		}
	}
	named := q.Selector.OnlyPlaces() && q.Selector.Covers(h)
	return cards, concerned || named || len(cards) > 0
}

func (d *diagnosis) examine(h *fleet.Host, gpus []*fleet.GPU) {
	unread := h.Machine == nil || (h.Scheduled() && len(gpus) == 0)
	if unread {
		d.notes = append(d.notes, message.Textf("I have no readings from the cards on %s, so I can't tell what happens there.", h.Name))
		return
	}
	before := len(d.findings)
	for _, g := range only(gpus, isOutOfOrder) {
		d.findings = append(d.findings, message.Textf("%s is %s: %s.", g.ID(), string(g.State), g.Reason))
	}
	gpus = only(gpus, func(g *fleet.GPU) bool { return !isOutOfOrder(g) })
	for _, s := range faults {
		d.report(s, gpus)
	}
	unexplained := gpus
	for _, s := range waits {
		d.report(s, unexplained)
		unexplained = only(unexplained, func(g *fleet.GPU) bool { return !s.shows(g) })
	}
	if h.Sick() {
		d.findings = append(d.findings, message.Textf("%s", h.Sickness()))
	}
	if len(d.findings) > before {
		return
	}
	inUse := only(gpus, (*fleet.GPU).InUse)
	if len(inUse) == 0 && len(gpus) == len(h.Physical()) {
		d.well = append(d.well, h.Name)
	} else {
		d.well = append(d.well, shortName(gpus)+fill(" (%s)", clauses(fill("%s load", loadOf(inUse)), temperatureOf(inUse))))
	}
	if capped := only(inUse, throttledBy(fleet.PowerCap)); len(capped) > 0 {
		d.notes = append(d.notes, message.Textf("%s is at its power limit, which is normal under load.", shortName(capped)))
	}
	if missing := missingReadings(h, gpus); len(missing) > 0 {
		d.notes = append(d.notes, message.Textf("On %s I have no reading of %s.", h.Name, text.List(missing, "or", len(missing))))
	}
}

func isOutOfOrder(g *fleet.GPU) bool { return g.State == fleet.Down || g.State == fleet.Unknown }

// report adds one finding for all the GPUs that show a symptom.
func (d *diagnosis) report(s symptom, gpus []*fleet.GPU) {
	if showing := only(gpus, s.shows); len(showing) > 0 {
		d.findings = append(d.findings, message.Textf("%s: ", shortName(showing)).Add(s.say(showing)))
	}
}

// missingReadings names what would have had to be known to rule every cause out.
func missingReadings(h *fleet.Host, gpus []*fleet.GPU) (missing []string) {
	need := func(name string, known bool) {
		if !known {
			missing = text.AppendNew(missing, name)
		}
	}
	for _, g := range gpus {
		need("GPU load", g.Util.Known)
		need("temperature", g.TemperatureC.Known)
		need("power", g.PowerW.Known && g.PowerLimitW.Known)
		need("memory traffic", g.MemoryUtil.Known)
		need("processes", g.Listed)
		for _, use := range g.Work() {
			need("recent CPU use", use.Cores.Known)
		}
	}
	need("free RAM", h.Machine.FreeRAMMiB.Known)
	need("CPU load", h.Machine.Load.Known)
	need("disk space", len(h.Machine.Disks) > 0)
	return missing
}
