package gpurun

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"gpubot/internal/app"
	"gpubot/internal/cli/exit"
	"gpubot/internal/config"
	"gpubot/internal/fleet"
	"gpubot/internal/text"
)

// openPoller prepares to poll this machine, without SSH. Its name, tags and
// toolkits come from the config, if it is in one.
func (r *runner) openPoller(ctx context.Context) (err error) {
	name, _ := os.Hostname()
	r.hostname = cmp.Or(name, "localhost")
	short, _, _ := strings.Cut(r.hostname, ".")
	cfg, self := r.Config, config.Host{Name: short}
	if i := slices.IndexFunc(cfg.Hosts, r.isThisMachine); i >= 0 {
		self = cfg.Hosts[i]
	}
	if r.HostsFlag && (len(cfg.Hosts) > 1 || self.Address == "") {
		return fmt.Errorf("`gpubot run` uses the GPUs of this machine, %s, and doesn't take -H. Log in to the host first", short)
	}
	self.Address = "localhost"
	cfg.PollOnly([]config.Host{self})
	cfg.SSH = config.SSH{Config: os.DevNull, Timeout: cfg.SSH.Timeout} // no ssh config may send localhost elsewhere
	r.poller, err = app.NewOneShot(ctx, &cfg)
	return err
}

func (r *runner) isThisMachine(h config.Host) bool {
	_, address, port := text.SplitAddress(h.Address)
	byAddress := port == "" && (address == "localhost" || fleet.SameHost(address, r.hostname))
	return byAddress || fleet.SameHost(h.Name, r.hostname)
}

func (r *runner) poll(ctx context.Context) error {
	r.poller.Sweep(ctx, app.SweepOptions{})
	r.host = r.poller.Engine.Hosts()[0]
	return ctx.Err()
}

// firstPoll fails unless the machine has GPUs that can be read.
func (r *runner) firstPoll(ctx context.Context) error {
	err := r.poll(ctx)
	switch {
	case err != nil:
		return err
	case r.host.Problem != nil:
		return exit.Errorf(exit.Silent, "can't read the GPUs of this machine: %s. %s", r.host.Problem.Cause, r.host.Problem.Fix)
	case len(r.host.GPUs) == 0:
		return fmt.Errorf("this machine, %s, has no GPU. Log in to a GPU host first: `gpubot free` finds one", r.host.Name)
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
