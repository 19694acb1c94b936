package azure_test

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"gpubot/collectors"
	"gpubot/collectors/azure"
	"gpubot/internal/fleet"
	bed "gpubot/test/testbed/azure"
)

// options follows the stand-in's default group.
func options(s *bed.Server) azure.Options {
	return s.Redirect(azure.Options{Subscription: bed.Subscription, ResourceGroups: []string{bed.Group}})
}

func open(t testing.TB, s *bed.Server, changes ...func(*azure.Options)) *azure.Collector {
	t.Helper()
	o := options(s)
	for _, change := range changes {
		change(&o)
	}
	c, err := azure.New(o)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func collect(t *testing.T, c collectors.Collector) map[string]*fleet.VM {
	t.Helper()
	reports, err := c.Collect(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	vms := map[string]*fleet.VM{}
	for _, r := range reports {
		if r.VM == nil || r.Problem != nil || vms[r.Host] != nil {
			t.Fatalf("bad or repeated report %+v", r)
		}
		vms[r.Host] = r.VM
	}
	return vms
}

func count(s *bed.Server, part string) int {
	return len(slices.DeleteFunc(s.Requests(), func(r string) bool { return !strings.Contains(r, part) }))
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(fleet.ProblemOf(err).Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func TestEveryVMOfTheGroupsIsReportedAcrossPages(t *testing.T) {
	s := bed.Start(t,
		bed.VM{Name: "elsewhere", Group: "web"},
		bed.VM{Name: "cheap", Size: "Standard_B2s", PublicIP: "127.0.0.9"},
		bed.VM{Name: "off", Power: fleet.Stopped, PublicIP: "127.0.0.8"},
		bed.VM{Name: "gone", Power: fleet.Deallocated, PublicIP: "127.0.0.7"},
		bed.VM{Name: "shared-net", NetworkGroup: "network", PublicIP: "127.0.0.6"},
		bed.VM{Name: "gpu1", PublicIP: "127.0.0.5", Tags: map[string]string{"Owner": " alice "}},
	)
	s.SetPrice("Standard_NC6_Promo", 0.5)
	c := open(t, s)
	if len(s.Requests()) > 0 {
		t.Errorf("New made requests: %q", s.Requests())
	}
	vms := collect(t, c)

	got := map[string]string{}
	for name, vm := range vms {
		got[name] = fmt.Sprintf("%s %d %s", vm.Power, vm.GPUs, vm.Target())
	}
	want := map[string]string{
		"cheap": "running 0 ", "off": "stopped 1 ", "gone": "deallocated 1 ",
		"shared-net": "running 1 azureuser@127.0.0.6", "gpu1": "running 1 azureuser@127.0.0.5",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(&fleet.VM{
		ID: "aaaaaaaa-0000-4000-8000-000000000006", Subscription: bed.Subscription, Group: "cuda", Name: "gpu1", Owner: "alice",
		Size: "Standard_NC6_Promo", Model: "Tesla K80", GPUs: 1, MemoryMiB: fleet.Some(12288), Hourly: fleet.Some(0.5), Currency: "USD",
		Power: fleet.Running, Address: "127.0.0.5", User: "azureuser",
	}, vms["gpu1"]); diff != "" {
		t.Error(diff)
	}
	if n := count(s, "instanceView"); n > 0 {
		t.Errorf("%d VMs were asked one by one", n)
	}
	if all := collect(t, open(t, s, func(o *azure.Options) { o.ResourceGroups = nil })); len(all) != 6 || all["elsewhere"].Group != "web" {
		t.Errorf("the whole subscription gave %v", all)
	}
}

func TestAVMKeepsItsIDThroughAResizeAndANewAddress(t *testing.T) {
	s := bed.Start(t, bed.VM{Name: "gpu1", Size: "Standard_B2s", PublicIP: "127.0.0.5"})
	s.SetPrice("Standard_B2s", 0.04)
	s.SetPrice("Standard_NC12s_v3", 6)
	c := open(t, s)
	before := collect(t, c)["gpu1"]
	s.Update("gpu1", func(vm *bed.VM) { vm.Size, vm.PublicIP = "Standard_NC12s_v3", "127.0.0.6" })
	after := collect(t, c)["gpu1"]
	if after.ID != before.ID || after.GPUs != 2 || after.Address != "127.0.0.6" || after.Cost(1) != "$6.00" || before.Cost(1) != "$0.04" {
		t.Errorf("%+v became %+v", before, after)
	}
	s.Update("gpu1", func(vm *bed.VM) { vm.ID = "" })
	if again := collect(t, c)["gpu1"]; again.ID == before.ID {
		t.Error("a VM that was made anew kept the old one's id, and so its host key")
	}
	s.Delete("gpu1")
	if vms := collect(t, c); len(vms) > 0 {
		t.Errorf("a deleted VM is still reported: %v", vms)
	}
}

func TestAMissingPowerStateIsAskedForAndNeverGuessed(t *testing.T) {
	s := bed.Start(t,
		bed.VM{Name: "unlisted", Power: fleet.Stopped, Unlisted: true},
		bed.VM{Name: "stateless", Power: fleet.Stopped, Stateless: true, PublicIP: "127.0.0.5"},
		bed.VM{Name: "odd", Power: "unknown"},
		bed.VM{Name: "failing", Unlisted: true},
		bed.VM{Name: "deleted", Unlisted: true},
	)
	s.Fail(bed.Fault{Match: "failing/instanceView", Status: http.StatusInternalServerError})
	s.Fail(bed.Fault{Match: "deleted/instanceView", Status: http.StatusNotFound})
	got := map[string]string{}
	for name, vm := range collect(t, open(t, s)) {
		got[name] = vm.Power + vm.Address
	}
	if diff := cmp.Diff(map[string]string{"unlisted": "stopped", "stateless": "127.0.0.5", "odd": "", "failing": ""}, got); diff != "" {
		t.Error(diff)
	}
}

func TestARoleOnTheGroupAloneIsEnough(t *testing.T) {
	s := bed.Start(t, bed.VM{Name: "gpu1", PublicIP: "127.0.0.5"})
	s.Deny(bed.AtSubscription)
	c := open(t, s, allowPower)
	vm := collect(t, c)["gpu1"]
	if err := c.Deallocate(t.Context(), vm); err != nil || vm.Power != fleet.Running || vm.Address == "" {
		t.Errorf("got %+v, %v", vm, err)
	}
}

func TestAPrivateAddressIsUsedOnlyWhenAskedFor(t *testing.T) {
	s := bed.Start(t, bed.VM{Name: "gpu1", PrivateIP: "127.0.0.4", Admin: "-oProxyCommand=x"}, bed.VM{Name: "six", PrivateIP: "::1"})
	vm := collect(t, open(t, s))["gpu1"]
	if wantError(t, vm.NoAddress, "no public IP address", "address: private"); vm.Target() != "" || vm.User != "" {
		t.Errorf("got %+v", vm)
	}
	vms := collect(t, open(t, s, func(o *azure.Options) { o.Private, o.User, o.Port = true, "gpubot", 2222 }))
	if got := vms["gpu1"].Target() + " " + vms["six"].Target(); got != "gpubot@127.0.0.4:2222 gpubot@[::1]:2222" {
		t.Errorf("got %s", got)
	}
}

func TestAVMWhoseAddressCantBeReadIsStillReported(t *testing.T) {
	s := bed.Start(t, bed.VM{Name: "a", PublicIP: "127.0.0.5"}, bed.VM{Name: "b", PublicIP: "127.0.0.6"})
	s.Deny("Microsoft.Network/publicIPAddresses/read")
	vm := collect(t, open(t, s))["b"]
	wantError(t, vm.NoAddress, "Microsoft.Network/publicIPAddresses/read")
	if n := count(s, "publicIPAddresses"); vm.Power != fleet.Running || vm.Address != "" || n != 1 {
		t.Errorf("got %+v after %d tries", vm, n)
	}
}

func TestVMsOfOneNameGetHostsOfTheirOwn(t *testing.T) {
	s := bed.Start(t, bed.VM{Name: "gpu"}, bed.VM{Name: "gpu", Group: "Lab(2)"}, bed.VM{Name: "solo"}, bed.VM{Name: "xä"}, bed.VM{Name: "xö"})
	vms := collect(t, open(t, s, func(o *azure.Options) { o.ResourceGroups, o.Prefix = []string{"cuda", "Lab(2)", "CUDA"}, "az-" }))
	if len(vms) != 5 || vms["az-gpu-cuda"] == nil || vms["az-solo"] == nil || vms["az-gpu-lab-2"].Name != "gpu" {
		t.Errorf("got %v", vms)
	}
}

func TestAShortRetryAfterIsWaitedOutAndALongOneDelaysTheNextPoll(t *testing.T) {
	s := bed.Start(t, bed.VM{Name: "gpu1", PublicIP: "127.0.0.5"})
	c := open(t, s)
	s.Throttle(1, 1)
	if vms := collect(t, c); len(vms) != 1 {
		t.Errorf("got %v", vms)
	}
	for _, step := range []string{"virtualMachines", "statusOnly", "networkInterfaces", "publicIPAddresses"} {
		s.Heal()
		s.Fail(bed.Fault{Match: step, Status: http.StatusTooManyRequests, RetryAfter: "300"})
		before := count(s, step)
		_, err := c.Collect(t.Context())
		wantError(t, err, "limiting requests", "5 min")
		var backoff interface{ Backoff() time.Duration }
		if !errors.As(err, &backoff) || backoff.Backoff() != 5*time.Minute || count(s, step) != before+1 {
			t.Errorf("%s: got %v after %d tries", step, err, count(s, step)-before)
		}
	}
}

func TestAFailedPollSaysWhatToFix(t *testing.T) {
	fault := func(f bed.Fault) func(*bed.Server, *azure.Options) {
		return func(s *bed.Server, _ *azure.Options) { s.Fail(f) }
	}
	deny := func(actions ...string) func(*bed.Server, *azure.Options) {
		return func(s *bed.Server, _ *azure.Options) { s.Deny(actions...) }
	}
	signIn := func(text string) func(*bed.Server, *azure.Options) {
		return func(_ *bed.Server, o *azure.Options) { o.Credential = bed.Credential{Err: errors.New(text)} }
	}
	other := bed.Start(t)
	for want, arrange := range map[string]func(*bed.Server, *azure.Options){
		"sign in to Azure. Set AZURE_TENANT_ID":                          signIn("no credential\nhush"),
		"secret is wrong or has expired (AADSTS7000222)":                 signIn("AADSTS7000222: hush"),
		"(InvalidAuthenticationTokenTenant). Check":                      fault(bed.Fault{Status: 401, Body: `{"error":{"code":"InvalidAuthenticationTokenTenant","message":"hush"}}`}),
		"group cuda (AuthorizationFailed). Give it a role":               deny("Microsoft.Compute/virtualMachines/read"),
		"allows Microsoft.Compute/virtualMachines/instanceView/read":     deny(bed.AtSubscription, "Microsoft.Compute/virtualMachines/instanceView/read"),
		"can't find the resource group cdua":                             func(_ *bed.Server, o *azure.Options) { o.ResourceGroups = []string{"cuda", "cdua"} },
		"no such subscription":                                           func(_ *bed.Server, o *azure.Options) { o.Subscription = strings.ReplaceAll(o.Subscription, "1", "2") },
		"failed to answer (HTTP 503)":                                    fault(bed.Fault{Match: "skiptoken", Status: 503}),
		"refused the request (ReadOnlyDisabledSubscription). It is off.": fault(bed.Fault{Status: 409, Body: `{"error":{"code":"ReadOnlyDisabledSubscription","message":"It is\noff."}}`}),
		"answer can't be read":                                           fault(bed.Fault{Status: 200, Body: `{"proxy":"hush"}`}),
		"continues on another server":                                    fault(bed.Fault{Status: 200, Body: `{"value":[],"nextLink":"` + other.URL + `/more"}`}),
	} {
		t.Run(want, func(t *testing.T) {
			s := bed.Start(t, bed.VM{Name: "a"}, bed.VM{Name: "b"}, bed.VM{Name: "c"})
			reports, err := open(t, s, func(o *azure.Options) { arrange(s, o) }).Collect(t.Context())
			wantError(t, err, want)
			if text := fmt.Sprint(err); reports != nil || strings.Contains(text, "hush") || strings.Contains(text, "bot-identity") || strings.Contains(text, "\n") {
				t.Errorf("got %v, %q", reports, text)
			}
		})
	}
	if len(other.Requests()) > 0 {
		t.Errorf("the token went to another server: %q", other.Requests())
	}
}

func FuzzAnyAnswerGivesWholeReportsOrAProblem(f *testing.F) {
	f.Add(`{"value":[{"id":"/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines/a","name":"a","tags":{"owner":null},` +
		`"properties":{"vmId":"aaaaaaaa-0000-4000-8000-000000000001","hardwareProfile":{"vmSize":"Standard_NC6"},"networkProfile":{"networkInterfaces":[{"id":"/x"}]}}}]}`)
	f.Add(`{"value":[null]}`)
	s := bed.Start(f)
	c := open(f, s)
	f.Fuzz(func(t *testing.T, body string) {
		s.Heal()
		s.Fail(bed.Fault{Status: http.StatusOK, Body: body})
		reports, err := c.Collect(t.Context())
		if _, explained := errors.AsType[*fleet.Problem](err); err != nil && !explained {
			t.Errorf("unexplained error %v", err)
		}
		for _, r := range reports {
			if r.Host == "" || r.VM.ID == "" || strings.ContainsAny(r.Host+r.VM.Target(), " \n;'") {
				t.Errorf("got %q, %+v", r.Host, r.VM)
			}
		}
	})
}
