package azure_test

import (
	"context"
	"slices"
	"testing"

	"gpubot/collectors/azure"
	"gpubot/internal/fleet"
	"gpubot/test/testbed"
	bed "gpubot/test/testbed/azure"
)

func allowPower(o *azure.Options) { o.AllowPower = true }

func TestDeallocateReturnsOnceBillingHasEndedAndCanBeRepeated(t *testing.T) {
	s := bed.Start(t, bed.VM{Name: "gpu1", Power: fleet.Stopped, Slow: 3}, bed.VM{Name: "gpu2"})
	c := open(t, s, allowPower)
	vm := collect(t, c)["gpu1"]
	for range 2 {
		if err := c.Deallocate(t.Context(), vm); err != nil {
			t.Fatal(err)
		}
		if vms := collect(t, c); vms["gpu1"].Power != fleet.Deallocated || !slices.Equal(s.Deallocated(), []string{"gpu1"}) {
			t.Errorf("got %+v after deallocating %q", vms["gpu1"], s.Deallocated())
		}
	}
}

func TestDeallocateRefusesWhatWasNotAgreedTo(t *testing.T) {
	update := func(change func(*bed.VM)) func(*bed.Server, *azure.Options) {
		return func(s *bed.Server, _ *azure.Options) { s.Update("gpu1", change) }
	}
	for want, arrange := range map[string]func(*bed.Server, *azure.Options){
		"allow_power":                  func(_ *bed.Server, o *azure.Options) { o.AllowPower = false },
		"isn't in the resource groups": func(_ *bed.Server, o *azure.Options) { o.ResourceGroups = []string{"web"} },
		"deallocate/action":            func(s *bed.Server, _ *azure.Options) { s.Deny("Microsoft.Compute/virtualMachines/deallocate/action") },
		"ResourceNotFound":             func(s *bed.Server, _ *azure.Options) { s.Delete("gpu1") },
		"replaced":                     update(func(vm *bed.VM) { vm.ID = "" }),
		"just been started":            update(func(vm *bed.VM) { vm.Power = fleet.Running }),
		"has just been started":        update(func(vm *bed.VM) { vm.Power = "starting" }),
		"still stopped":                update(func(vm *bed.VM) { vm.Stateless = true }),
	} {
		s := bed.Start(t, bed.VM{Name: "gpu1", Power: fleet.Stopped})
		vm := collect(t, open(t, s, allowPower))["gpu1"]
		wantError(t, open(t, s, allowPower, func(o *azure.Options) { arrange(s, o) }).Deallocate(t.Context(), vm), want)
		if len(s.Deallocated()) > 0 {
			t.Errorf("%s: the VM was deallocated", want)
		}
	}
}

func TestADeallocationThatNeverShowsIsNotASuccess(t *testing.T) {
	s := bed.Start(t, bed.VM{Name: "gpu1", Slow: 1 << 30})
	c := open(t, s, allowPower)
	vm := collect(t, c)["gpu1"]
	ctx, cancel := context.WithCancel(t.Context())
	result := make(chan error)
	go func() { result <- c.Deallocate(ctx, vm) }()
	testbed.Eventually(t, "a look after the request", func() bool { return count(s, "expand") > 2 })
	cancel()
	wantError(t, <-result, "doesn't show the VM as deallocated")
}
