package config

import "gpubot/internal/fleet"

// Policy returns the thresholds that the verdict and the idle timers go by.
func (c Config) Policy() fleet.Policy {
	return fleet.Policy{
		Ignore:           c.Busy.Ignore,
		IgnoreMiB:        c.Busy.IgnoreMiB,
		UnexplainedMiB:   c.Busy.UnexplainedMiB,
		DesktopMiB:       c.Busy.DesktopMiB,
		UnlistedMiB:      c.Busy.UnlistedMiB,
		IdleAfter:        c.Idle.After,
		Servers:          c.Idle.Servers,
		HogAfter:         c.Hog.After,
		HogMemoryPercent: c.Hog.MemoryPercent,
	}
}
