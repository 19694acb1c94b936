package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"gpubot/internal/text"
)

// RequireSource returns an error unless there is something to poll. Any one
// source will do. Load leaves this to its caller, who may have hosts from -H.
func (c Config) RequireSource() error {
	switch {
	case len(c.Hosts)+len(c.Slurm)+len(c.GridEngine)+len(c.Azure)+len(c.Prometheus) > 0:
		return nil
	case c.Path == "":
		return errors.New("there are no hosts to poll. Name some with -H a,b, write a config with `gpubot init`, or try `gpubot demo`")
	}
	return fmt.Errorf("%s names no hosts. Add `hosts`, `slurm`, `gridengine`, `azure` or `prometheus` to it", c.Path)
}

// checkSources finds the sources that are listed twice, whose GPUs would be counted twice.
func (c *Config) checkSources(s section) {
	lines := map[string]int{}
	cluster := func(key string, i int, name string) {
		line := s.entryLine(key, i)
		if first, seen := lines[strings.ToLower(name)]; seen && !s.failed[key] {
			s.failf(line, s.at.child(key, ""), "%s also names the cluster on line %d; give each cluster its own name", quote(name), first)
		}
		lines[strings.ToLower(name)] = line
	}
	for i, slurm := range c.Slurm {
		cluster("slurm", i, slurm.Name)
	}
	for i, grid := range c.GridEngine {
		cluster("gridengine", i, grid.Name)
	}
	checkOverlaps(s, "azure", c.Azure, Azure.overlaps, "give each resource group to one entry")
	checkOverlaps(s, "prometheus", c.Prometheus, Prometheus.overlaps, "remove one")
}

// checkOverlaps reports the first entry of key's list that overlaps an earlier one.
func checkOverlaps[T any](s section, key string, entries []T, overlap func(a, b T) bool, fix string) {
	for i, entry := range entries {
		if s.failed[key] || !s.spend(s.entryLine(key, i), i) {
			return
		}
		if j := slices.IndexFunc(entries[:i], func(other T) bool { return overlap(entry, other) }); j >= 0 {
			s.failf(s.entryLine(key, i), s.at.child(key, ""), "this covers the same machines as the entry on line %d; %s", s.entryLine(key, j), fix)
			return
		}
	}
}

func (c *Slurm) check(s section) {
	checkCluster(s, c.Name, c.Login, c.Setup, c.Flags)
	checkWords(s, "partitions", c.Partitions)
}

func (c *GridEngine) check(s section) {
	checkCluster(s, c.Name, c.Login, c.Setup, c.Flags)
	checkWords(s, "queues", c.Queues)
	s.match("resource", c.Resource, plainWord, "is not the name of a complex; write only the name that qconf -sc lists, like gpu")
}

var plainWord = text.NewPattern(`^\w[\w.-]*$`)

func checkCluster(s section, name, login, setup, flags string) {
	s.need("which is what people call this cluster", "name")
	if err := checkSelectable(name); name != "" && err != nil {
		s.badf("name", "%s; choose another name", withoutSecret(err, name))
	}
	if _, err := parseAddress(login); login != "" && err != nil {
		s.badf("login", "%s is not one host; write host, host:port or user@host:port", quote(login))
	}
	checkShellLine(s, "setup", setup)
	checkShellLine(s, "flags", flags)
}

// checkShellLine checks text that people paste into a shell.
func checkShellLine(s section, key, line string) {
	if strings.Contains(line, "\n") {
		s.badf(key, "must be one line, since people paste it")
	} else if strings.ContainsAny(line, "–—"+curlyQuotes) {
		s.badf(key, `has a long dash or a curly quote, which no shell reads; type - or -- and straight quotes`)
	}
}

// checkWords catches names that have run together, and the * with which sinfo
// marks the default partition. Either would match nothing.
func checkWords(s section, key string, names []string) {
	for _, name := range names {
		if strings.ContainsAny(name, " ,*") {
			s.badEntryf(key, name, "%s is not one name; give each in full, as an entry of its own, with no *", quote(name))
		}
	}
}

// PollOnly makes some hosts the config's only sources.
func (c *Config) PollOnly(hosts []Host) {
	c.Hosts, c.Slurm, c.GridEngine, c.Azure, c.Prometheus = hosts, nil, nil, nil, nil
}
