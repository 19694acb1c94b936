package fleet

import "time"

// Policy holds the thresholds of the verdict and of idleness.
type Policy struct {
	// Ignore adds programs to the display servers. Together these may hold
	// IgnoreMiB of a card without making it busy.
	Ignore    []string
	IgnoreMiB int
	// A card is busy when more memory is in use than its processes explain:
	// UnexplainedMiB in general, DesktopMiB on a desktop's card, and UnlistedMiB
	// where the driver lists no processes.
	UnexplainedMiB, DesktopMiB, UnlistedMiB int

	IdleAfter time.Duration
	// Servers adds programs, or globs, to the model servers.
	Servers []string
	// HogAfter is also how much of each card's load history is kept.
	HogAfter time.Duration
	// HogMemoryPercent is the share of a card's memory that counts as most of it.
	HogMemoryPercent int
}

// LongPause is how long work must have done nothing before that means anything:
// longer than a checkpoint or an evaluation takes, though too short to call it
// idle. No line that ends a process is shown for a shorter pause.
func (p *Policy) LongPause() time.Duration { return p.IdleAfter / 4 }
