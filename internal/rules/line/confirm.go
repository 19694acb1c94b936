package line

import (
	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/rules"
)

// confirmed reports whether a host's GPUs may be handed out now. If an overdue
// poll is what stands in the way, it asks for one.
func confirmed(tx *rules.Tx, h *fleet.Host) bool {
	if h.Overdue {
		tx.PollAt(h.Name, tx.Now)
	}
	return h.Confirmed()
}

// notConfirmed refuses a claim on a host that isn't confirmed.
func notConfirmed(h *fleet.Host) rules.Reply {
	if h.Overdue {
		return rules.Refused.Sayf("%s is late with its answer, so I can't say what is still free there. I've asked it again; try again shortly.", h.Name)
	}
	return rules.Refused.With(message.Of(silentScheduler(h)))
}

func silentScheduler(h *fleet.Host) message.Text {
	return message.Textf("%s hasn't told me its nodes, and %s may be one of them, so I can't hand out its GPUs yet.", h.SilentScheduler, h.Name)
}
