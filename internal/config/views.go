package config

import "time"

// Web says who may see the page, the API and the metrics.
type Web struct {
	// Token is a read-only bearer token for scripts.
	Token Secret `yaml:"token"`
	// Open turns sign-in off.
	Open bool `yaml:"open"`
}

// Board names, by channel id, where the pinned board is kept.
type Board struct {
	Slack      string `yaml:"slack"`
	Mattermost string `yaml:"mattermost"`
}

// Digest names, by channel id, where the past week's totals go each Monday.
type Digest struct {
	Slack      string `yaml:"slack"`
	Mattermost string `yaml:"mattermost"`
}

// Alerts tunes what admins hear about hosts and cards.
type Alerts struct {
	// After is how long a fault must last before admins are told.
	After time.Duration `yaml:"after"`
}

// PollOnly makes some hosts the config's only sources.
func (c *Config) PollOnly(hosts []Host) {
	c.Hosts, c.Slurm, c.GridEngine, c.Azure, c.Prometheus = hosts, nil, nil, nil, nil
}
