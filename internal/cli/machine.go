package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"gpubot/internal/app"
	"gpubot/internal/config"
	"gpubot/internal/fleet"
	"gpubot/internal/paste"
	"gpubot/internal/selector"
	"gpubot/internal/text"
)

// machine polls the host that gpubot runs on, without SSH.
type machine struct {
	*app.Poller
	cfg      config.Config
	hostname string
	// host is from the latest poll.
	host *fleet.Host
}

// thisMachine takes its name, tags and toolkits from the config, if it is in one.
func (c *cli) thisMachine(ctx context.Context, t *timing) (*machine, error) {
	cfg, err := c.readIfAny()
	if err != nil {
		return nil, err
	}
	m := &machine{cfg: cfg, hostname: "localhost"}
	if name, err := os.Hostname(); err == nil && name != "" {
		m.hostname = name
	}
	short, _, _ := strings.Cut(m.hostname, ".")
	self := config.Host{Name: short}
	if i := slices.IndexFunc(cfg.Hosts, m.is); i >= 0 {
		self = cfg.Hosts[i]
	}
	if len(c.hosts) > 0 && (len(cfg.Hosts) > 1 || self.Address == "") {
		return nil, fmt.Errorf("`gpubot run` uses the GPUs of this machine, %s, and doesn't take -H. Log in to the host first", short)
	}
	self.Address = "localhost"
	t.apply(&m.cfg)
	only(&m.cfg, []config.Host{self})
	m.cfg.SSH = config.SSH{Config: os.DevNull, Timeout: cfg.SSH.Timeout} // no ssh config may send localhost elsewhere
	m.Poller, err = app.NewOneShot(ctx, &m.cfg)
	return m, err
}

func (m *machine) is(h config.Host) bool {
	_, address := text.CutUser(h.Address)
	return address == "localhost" || fleet.SameHost(address, m.hostname) || fleet.SameHost(h.Name, m.hostname)
}

func (m *machine) poll(ctx context.Context) error {
	m.Sweep(ctx, app.SweepOptions{})
	m.host = m.Engine.Hosts()[0]
	return ctx.Err()
}

// firstPoll fails unless the machine has GPUs that can be read.
func (m *machine) firstPoll(ctx context.Context) error {
	switch err := m.poll(ctx); {
	case err != nil:
		return err
	case m.host.Problem != nil:
		return exit{exitSilent, fmt.Errorf("can't read the GPUs of this machine: %s. %s", m.host.Problem.Cause, m.host.Problem.Fix)}
	case len(m.host.GPUs) == 0:
		return fmt.Errorf("this machine, %s, has no GPU. Log in to a GPU host first: `gpubot free` finds one", m.host.Name)
	}
	return nil
}

// allotted is false for a GPU outside the Slurm job that gpubot runs in. Anywhere
// else CUDA_VISIBLE_DEVICES is most likely left from an earlier paste.
func allotted(g *fleet.GPU) bool {
	if os.Getenv("SLURM_JOB_ID") == "" {
		return true
	}
	devices := strings.Split(os.Getenv("CUDA_VISIBLE_DEVICES"), ",")
	return slices.Contains(devices, g.Label) || slices.Contains(devices, g.Key)
}

// setupLine sets up the toolkit that a selector wants, if it wants one.
func (m *machine) setupLine(s *selector.Selector) string {
	if lines := paste.Use(*s, m.host, nil); len(lines) > 1 {
		return lines[0]
	}
	return ""
}
