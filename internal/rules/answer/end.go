package answer

import (
	"slices"
	"strconv"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/paste"
	"gpubot/internal/text"
)

// SayHowToEnd adds a lead, and the lines that end some processes of a host, or one of
// its jobs. A zombie gets advice in place of a line, and the lead goes only with a line.
func SayHowToEnd(m *message.Message, lead message.Text, h *fleet.Host, uses ...fleet.ProcessUse) {
	var lines, zombies []string
	var alive, suspended []int
	for _, use := range uses {
		switch {
		case fleet.IsJobKey(use.Key):
			lines = append(lines, paste.CancelJob(h.Node.Cluster, use.Job))
		case use.State == fleet.Zombie:
			zombies = text.AppendNew(zombies, strconv.Itoa(use.PID))
		case !slices.Contains(alive, use.PID):
			alive = append(alive, use.PID)
			if use.State == fleet.Suspended {
				suspended = append(suspended, use.PID)
			}
		}
	}
	if len(alive) > 0 {
		lines = append(lines, paste.Kill(h, alive...))
	}
	if len(suspended) > 0 {
		lines = append(lines, paste.Continue(h, suspended...))
	}
	if len(lines) > 0 {
		m.Say(lead)
		m.Paste(lines...)
	}
	if len(zombies) > 0 {
		m.Sayf("%s %s on %s %s already exited, so no signal will free the memory. "+
			"Ending the parent program, or any workers left behind, usually does. If not, ask an admin to reset the GPU.",
			text.Plural(len(zombies), "PID", "PIDs"), text.List(zombies, "and", 4), h.Name, text.Plural(len(zombies), "has", "have"))
	}
}

// SayHowToShrink adds the ways in which the model servers among some processes can give memory back and keep running.
func SayHowToShrink(m *message.Message, uses ...fleet.ProcessUse) {
	var said []string
	for _, use := range uses {
		advice := fleet.ServerAdvice(use.Server)
		if advice != "" && !slices.Contains(said, advice) {
			m.Sayf("Tip: %s", advice)
			said = append(said, advice)
		}
	}
}
