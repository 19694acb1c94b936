package nudge

import (
	"slices"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/rules"
	"gpubot/internal/rules/answer"
	"gpubot/internal/text"
)

// forgottenAfter is how long a model server that nobody waits for is left alone.
// Most are used again within that time, which covers a weekend.
const forgottenAfter = 72 * time.Hour

// asServerCase turns the finding that a server is idle into a request while
// its GPUs are wanted, or else into the one note that it may ever get.
func (n *Nudges) asServerCase(tx *rules.Tx, f finding) (finding, bool) {
	if f.wanted() {
		f.kind = IdleServer
		return f, true
	}
	f.kind = ForgottenServer
	count := n.counts.Get(tallyKey(tx, f.processes[0].use.Key))
	noted := count != nil && count.Noted
	return f, f.due && f.lasted >= forgottenAfter && !noted
}

// addCase adds a finding to a login's cases. The workers of one server make one case.
func addCase(cases []finding, f finding) []finding {
	p := f.processes[0]
	i := slices.IndexFunc(cases, func(c finding) bool {
		other := c.processes[0]
		return c.kind == f.kind && other.host == p.host && other.use.Family == p.use.Family && c.server == f.server
	})
	if f.server == "" || p.use.Family == "" || i < 0 {
		return append(cases, f)
	}
	c := &cases[i]
	c.processes = append(c.processes, p)
	c.gpus = slices.Clone(c.gpus)
	for _, g := range f.gpus {
		c.gpus = text.AppendNew(c.gpus, g)
	}
	c.waiting, c.lasted, c.due = max(c.waiting, f.waiting), min(c.lasted, f.lasted), c.due || f.due
	return cases
}

// serverAmong names a server that one of some processes on a scheduler's node belongs to, or returns "".
func serverAmong(h *fleet.Host, pids []int) string {
	for i := range h.Cards {
		for _, use := range h.Cards[i].Uses {
			if use.Server != "" && slices.Contains(pids, use.PID) {
				return use.Server
			}
		}
	}
	return ""
}

// describeServer says only what was seen. A line that ends the server comes only while somebody waits.
func describeServer(m *message.Message, f finding, waiting, them string) {
	p := f.processes[0]
	isJob := fleet.IsJobKey(p.use.Key)
	var holds message.Text
	switch {
	case isJob:
		holds = message.Textf("Your %s (`%s`) runs a model server, and holds %s on %s.",
			p.use.Name, p.use.Program, text.Count(len(f.gpus), "GPU"), text.List(hostsOf(f.gpus), "and", 4))
	case len(f.processes) > 1:
		holds = message.Textf("Your model server `%s` (PID %d and %d more) holds %s.", p.use.Name, p.use.PID, len(f.processes)-1, holding(f.gpus, f.processes...))
	default:
		holds = message.Textf("Your model server `%s` (PID %d) holds %s.", p.use.Name, p.use.PID, holding(f.gpus, p))
	}
	m.Say(holds.Addf(" I've seen no GPU activity for %s, though I can miss a short request. %s", text.Duration(f.lasted), waiting))
	if !isJob { // A job keeps its GPUs however little memory it holds.
		answer.SayHowToShrink(m, *p.use)
	}
	if f.kind == ForgottenServer {
		m.Sayf("If you still use it, there's nothing to do. I'll only mention it again if someone is waiting.")
		return
	}
	uses := []fleet.ProcessUse{*p.use}
	if !isJob {
		for _, worker := range f.processes[1:] {
			uses = append(uses, *worker.use)
		}
	}
	answer.SayHowToEnd(m, message.Textf("If you can do without the server for now, this frees %s:", them), p.host, uses...)
}

// noLongerWanted reports whether it is known that nobody waits for a server's GPUs any more.
func (n *Nudges) noLongerWanted(tx *rules.Tx, c *Case) bool {
	return !slices.ContainsFunc(c.Subjects, func(s answer.Subject) bool {
		h := tx.Host(s.Host)
		use, gpus, _ := rules.Process(h, s.Key)
		if use == nil {
			return true
		}
		queued := h.Scheduled() && h.Node.CompetingJobs() > 0
		return queued || n.line.Waiting(tx, h, gpus, s.Login) > 0
	})
}
