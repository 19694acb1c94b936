package fleet_test

import (
	"testing"
	"time"

	"gpubot/internal/config"
	"gpubot/internal/fleet"
)

func TestAVMsCostIsNeverShownAsNothing(t *testing.T) {
	for want, vm := range map[string]fleet.VM{
		"":         {Currency: "USD"},
		"$0.45":    {Currency: "USD", Hourly: fleet.Some(0.9)},
		"$0.003":   {Currency: "USD", Hourly: fleet.Some(0.0052)},
		"1.50 EUR": {Currency: "EUR", Hourly: fleet.Some(3.0)},
	} {
		if got := vm.Cost(0.5); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTheCloudAloneNeverMakesAGPUFree(t *testing.T) {
	for want, vm := range map[string]fleet.VM{
		"down: the VM is deallocated":                          {Power: fleet.Deallocated},
		"down: the VM is stopped, but still billed":            {Power: fleet.Stopped},
		"down: the VM is starting":                             {Power: "starting"},
		"unknown: the VM hasn't been probed":                   {Power: fleet.Running},
		"unknown: no address":                                  {Power: fleet.Running, NoAddress: &fleet.Problem{Cause: "no address"}},
		"unknown: Azure doesn't say whether the VM is running": {},
	} {
		vm.GPUs, vm.Model, vm.MemoryMiB = 2, "Tesla K80", fleet.Some(12288)
		state, policy, now := fleet.NewHostState("gpu1"), config.Default().Policy(), time.Unix(1e9, 0)
		state.Apply(&fleet.Poll{Source: fleet.Source{Kind: fleet.Azure}, At: now, Every: time.Minute}, fleet.Report{VM: &vm}, &policy)
		gpus := state.Judge(fleet.Info{}, now, &policy).GPUs
		if len(gpus) != 2 || string(gpus[1].State)+": "+gpus[1].Reason != want || gpus[1].Title() != "K80 12 GB" {
			t.Errorf("got %+v, want two K80s that are %s", gpus, want)
		}
	}
}
