package nvidia

import (
	"strings"
	"testing"

	"gpubot/internal/fleet"
	"gpubot/internal/paste"
	"gpubot/test/testbed"
)

func TestAZombieOrAStoppedProcessIsKnownAsOne(t *testing.T) {
	const exiting = 4
	for _, c := range []struct {
		host *fakeHost
		proc testProc
		want fleet.ProcessState
	}{
		{newHost(t), testProc{state: "S"}, ""},
		{newHost(t), testProc{state: "T"}, fleet.Suspended},
		{newHost(t), testProc{state: "Z", argv: []string{}}, fleet.Zombie},
		{newHost(t), testProc{state: "D", flags: exiting, argv: []string{}}, fleet.Zombie},
		{newReleasedHost(t), testProc{state: "Z", flags: exiting, argv: []string{}}, fleet.Zombie},
	} {
		c.proc.pid, c.proc.uid = 7, 2001
		c.host.proc(c.proc)
		c.host.cards(busyCard(0, 7, "python"))
		if p := c.host.machine().Cards[0].Processes[0]; p.State != c.want || p.Owner.Login != "ada" {
			t.Errorf("in state %s it is %+v", c.proc.state, p)
		}
	}
}

func TestAPIDThatIsListedTwiceCountsOnce(t *testing.T) {
	h := newHost(t)
	h.proc(testProc{pid: 7, uid: 2001})
	graphics := strings.Replace(listed(7, "python", "2000 MiB"), ">C<", ">G<", 1)
	h.cards(testCard{used: "2000 MiB", processes: []string{graphics, listed(7, "python", "2000 MiB")}})
	got := h.machine().Cards[0].Processes
	if len(got) != 1 || got[0].MemoryMiB != fleet.Some(2000) || got[0].Type != "C+G" {
		t.Errorf("the processes are %+v", got)
	}
}

func TestAnAccountThatSeesSomeOfTheCardsIsGivenUUIDs(t *testing.T) {
	for _, c := range []struct {
		name, driven, minor, want string
	}{
		{"the only card", "a", "0", "0"},
		{"one of four", "a b c d", "0", testUUID(2)},
		{"the third, in a container that hides the others", "c", "2", testUUID(2)},
	} {
		h := newHost(t)
		for bus := range strings.FieldsSeq(c.driven) {
			h.write("proc/driver/nvidia/gpus/"+bus+"/information", "")
		}
		h.cards(testCard{n: 2, extra: "<minor_number>" + c.minor + "</minor_number>"})
		host := &fleet.Host{GPUs: judge(h.machine())}
		if got := paste.Devices(host, []*fleet.GPU{&host.GPUs[0]}); got != c.want {
			t.Errorf("%s: CUDA_VISIBLE_DEVICES=%s, want %s", c.name, got, c.want)
		}
	}
}

func TestACardThatARunHasLockedIsBusy(t *testing.T) {
	const socket = "0000000000000000: 00000002 00000000 00000000 0001 01 4242 "
	for _, awk := range []string{"mawk", "gawk", "busybox"} {
		h := newHost(t)
		h.link("awk", testbed.Program(t, awk))
		h.cards(testCard{}, testCard{n: 1}, testCard{n: 2})
		wantStates(t, h.machine(), "0:free 1:free 2:free")
		h.write("proc/net/unix", "Num RefCount Protocol Flags Type St Inode Path\n"+socket+"/run/x\n"+
			socket+"@gpubot/gpu/"+testUUID(1)+"\n"+socket+"@gpubot/line/"+testUUID(2)+"/1/1\n")
		wantStates(t, h.machine(), "0:free 1:busy 2:free")
	}
}
