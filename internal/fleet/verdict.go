package fleet

import (
	"cmp"
	"slices"
	"strings"

	"gpubot/internal/text"
)

// State is the verdict on one GPU.
type State string

// The states. A GPU has the first that applies.
const (
	Unknown State = "unknown"
	Down    State = "down"
	Idle    State = "idle"
	Busy    State = "busy"
	Held    State = "held"
	Free    State = "free"
)

// displayServers draw a desktop. They sit on a card for as long as the machine
// is up, and don't keep anyone from computing on it.
var displayServers = []string{
	"X", "Xorg", "Xorg.bin", "Xwayland", "Xvnc", "gnome-shell", "mutter", "mutter-x11-frames",
	"kwin", "kwin_x11", "kwin_wayland", "plasmashell", "cinnamon", "compiz", "xfwm4", "marco",
	"cosmic-comp", "sway", "Hyprland", "weston", "gdm", "gdm3", "lightdm", "sddm-greeter",
	"sddm-greeter-qt6", "dwm.exe", "explorer.exe",
}

const (
	mpsServer = "nvidia-cuda-mps-server"
	// idleMPSMiB is above what an MPS server holds for itself. Before Volta its
	// clients aren't listed, and show only as more memory under its name.
	idleMPSMiB = 100
)

// display reports whether a process is on the ignore list. A display server's
// name on a compute-only process doesn't count: anyone can choose a name.
func (p *Policy) display(proc *Process) bool {
	return slices.Contains(p.Ignore, proc.Program) || (proc.Type != "C" && slices.Contains(displayServers, proc.Program))
}

// background reports whether a process belongs to the machine rather than to somebody's work.
func (p *Policy) background(proc *Process) bool {
	return proc.Program == mpsServer || p.display(proc)
}

// cause says what makes a card busy.
type cause int

const (
	byNothing cause = iota
	byWork
	byDisplay
	byMPS
	byMemory
)

// occupancy judges a card by its own reading alone: Unknown, Down, Busy or Free.
// Where there is both work and memory that it doesn't explain, the cause is the
// memory, since ending the work would not free the card.
func occupancy(c *Card, p *Policy) (State, cause) {
	switch {
	case c.Fault != "", c.Mode == Prohibited && c.UnreliableReason == "":
		return Down, byNothing
	case c.UnreliableReason != "":
		return Unknown, byNothing
	}
	var work, mps, unsized bool
	var displayMiB int
	limit := p.UnexplainedMiB
	if c.Desktop {
		limit = p.DesktopMiB
	}
	for i := range c.Processes {
		proc := &c.Processes[i]
		switch {
		case proc.Program == mpsServer:
			mps = mps || !proc.MemoryMiB.Known || proc.MemoryMiB.Value > idleMPSMiB
		case p.display(proc):
			displayMiB += proc.MemoryMiB.Value
			if !slices.Contains(p.Ignore, proc.Program) && drawsDesktop(proc) {
				limit = p.DesktopMiB
			}
		default:
			work, unsized = true, unsized || !proc.MemoryMiB.Known
		}
	}
	if !c.Listed {
		limit = p.UnlistedMiB
	}
	switch {
	case !c.Unified && !unsized && c.unexplainedMiB() > limit:
		return Busy, byMemory
	case work:
		return Busy, byWork
	case mps:
		return Busy, byMPS
	case displayMiB > p.IgnoreMiB:
		return Busy, byDisplay
	case !c.UsedMiB.Known && !c.Unified, c.Unified && !c.Listed:
		return Unknown, byNothing
	}
	return Free, byNothing
}

// drawsDesktop tells a display server with a screen to draw from the few MiB
// that Xorg keeps on every card of a headless server.
func drawsDesktop(proc *Process) bool {
	const headlessMiB = 32
	return !proc.MemoryMiB.Known || proc.MemoryMiB.Value > headlessMiB
}

func (c *Card) unexplainedMiB() int {
	mib := c.UsedMiB.Value
	for i := range c.Processes {
		mib -= c.Processes[i].MemoryMiB.Value
	}
	return mib
}

// judgeCard gives a card from a fresh reading its state and reason. Without
// activity, nothing on it is idle.
func judgeCard(g *GPU, a *Activity, p *Policy) {
	var why cause
	g.State, why = occupancy(&g.Card, p)
	idle := why == byWork
	for i := range g.Processes {
		use := ProcessUse{Process: &g.Processes[i], Background: p.background(&g.Processes[i])}
		if proc := a.Procs[use.PID]; proc != nil {
			use.Key, use.IdleFor = proc.Key, proc.Idle.Observed()
			use.Idle = !use.Background && proc.Idle.Lasts(p.IdleAfter)
		}
		idle = idle && (use.Idle || use.Background)
		g.Uses = append(g.Uses, use)
	}
	history := cmp.Or(a.Cards[g.Key], &CardActivity{})
	g.BusyAt = history.BusyAt

	switch {
	case g.Fault != "":
		g.Reason = g.Fault
	case g.State == Down:
		g.Reason = "its compute mode is Prohibited"
	case g.UnreliableReason != "":
		g.Reason = g.UnreliableReason
	case g.State == Unknown:
		g.Reason = "nvidia-smi can't tell whether this card is in use"
	case idle:
		g.State, g.Reason = Idle, "no activity for "+text.Duration(g.IdleFor())
	case why == byWork, why == byMemory && len(g.Work()) > 0:
		g.Reason = g.inUseBy()
	case why == byMemory && !g.Listed:
		g.Reason = text.Size(g.UsedMiB.Value) + " is in use, and no process list is available"
	case why == byMemory:
		g.Reason = text.Size(g.unexplainedMiB()) + " is in use by no listed process"
		if history.LastOwner != "" {
			g.Reason += " (last used by " + history.LastOwner + ")"
		}
	case why == byMPS:
		g.Reason = "its MPS server holds memory for clients"
	case why == byDisplay:
		g.Reason = "the desktop holds more than " + text.Size(p.IgnoreMiB)
	case len(g.Processes) > 0:
		g.Reason = "only " + g.Processes[0].Program + " is on it"
	default:
		g.Reason = "nothing runs on it"
	}
}

func (g *GPU) inUseBy() string {
	var names []string
	for _, use := range g.Work() {
		if use.Owner.Login != "" {
			names = text.AppendNew(names, use.Owner.String())
		}
	}
	if len(names) == 0 {
		return "in use, owner hidden"
	}
	return "in use by " + strings.Join(names, ", ")
}
