package azure

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"time"

	"gpubot/internal/fleet"
)

const (
	// lookEvery keeps within Azure's 12 reads a minute of one VM.
	lookEvery = 10 * time.Second
	// longestDeallocation is how long Azure is given to begin.
	longestDeallocation = 5 * time.Minute
)

// Manages reports whether a VM is in the collector's subscription and groups.
func (c *Collector) Manages(vm *fleet.VM) bool {
	groups := c.options.ResourceGroups
	return strings.EqualFold(vm.Subscription, c.options.Subscription) &&
		(len(groups) == 0 || slices.ContainsFunc(groups, func(g string) bool { return strings.EqualFold(g, vm.Group) }))
}

// Deallocate powers a VM off, and returns once Azure shows that its billing has
// ended, which may take minutes. It refuses without AllowPower, and if the VM
// was replaced or started since vm was reported. Calling it twice does no harm.
func (c *Collector) Deallocate(ctx context.Context, vm *fleet.VM) error {
	switch {
	case !c.options.AllowPower:
		return &fleet.Problem{Cause: "gpubot isn't allowed to deallocate VMs", Fix: `An admin can set "allow_power: true" in the config.`}
	case !c.Manages(vm):
		return &fleet.Problem{Cause: "the VM isn't in the resource groups that gpubot follows"}
	}
	ctx, cancel := context.WithTimeout(ctx, longestDeallocation)
	defer cancel()

	now, err := c.look(ctx, vm)
	switch {
	case err != nil:
		return err
	case now.ID != vm.ID:
		return &fleet.Problem{Cause: "the VM has been replaced by another of the same name"}
	case now.Released():
		return nil
	case now.Power == "starting", vm.Power == fleet.Stopped && now.Power == fleet.Running:
		return &fleet.Problem{Cause: "the VM has just been started"}
	case vm.Power == fleet.Stopped && now.Power == "":
		return &fleet.Problem{Cause: "Azure doesn't say whether the VM is still stopped"}
	}
	if _, err := c.arm.send(ctx, about(vm, "deallocate"), ""); err != nil {
		return err
	}
	return c.awaitRelease(ctx, vm)
}

// awaitRelease watches the VM rather than the operation, since reading that
// takes a right on the whole subscription.
func (c *Collector) awaitRelease(ctx context.Context, vm *fleet.VM) error {
	for {
		// A spot VM may be deleted instead.
		if now, err := c.look(ctx, vm); now.Released() || refused(err, http.StatusNotFound) {
			return nil
		}
		select {
		case <-time.After(cmp.Or(c.options.Pause, lookEvery)):
		case <-ctx.Done():
			return &fleet.Problem{
				Cause: "Azure accepted the request, but doesn't show the VM as deallocated yet",
				Fix:   "Check the VM's activity log in the Azure portal.",
			}
		}
	}
}

// look reads a VM's present ID and Power.
func (c *Collector) look(ctx context.Context, vm *fleet.VM) (*fleet.VM, error) {
	what := about(vm, "")
	what.query = "$expand=instanceView"
	m, err := get[machine](ctx, c.arm, what, "")
	return &fleet.VM{ID: key(m.Properties.VMID), Power: m.Properties.InstanceView.power()}, err
}
