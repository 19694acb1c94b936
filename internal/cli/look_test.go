package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"gpubot/test/testbed/binary"
	"gpubot/test/testbed/gpuhost"
	"gpubot/test/testbed/simlab"
	"gpubot/test/testbed/sshd"
)

func TestFreeAndStatusExitCodes(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	must(t, l.Host("snips").SetFault(simlab.Refuses))
	for _, c := range []struct {
		hosts, args string
		code        int
		says        string
	}{
		{"thunderlane,snips", "free", 0, "snips: "},
		{"thunderlane", "free 2 T4", 0, "CUDA_VISIBLE_DEVICES=0,1"},
		{"thunderlane", "free 3", 1, "You asked for 3 GPUs"},
		{"thunderlane", "free 4gb shared thunderlane:2", 0, "to spare"},
		{"thunderlane", "free a100 --json", 1, `"hosts":[]`},
		{"fancypants", "free", 1, "GPU"},
		{"fancypants", "status", 0, "no GPU"},
		{"thunderlane,snips", "status", 0, "alice"},
		{"snips", "free", 3, "no host answered"},
		{"snips", "status --json", 3, `"name":"snips","error":"`},
		{"thunderlane,rarity", "free raritty", 2, "Did you mean rarity?"},
		{"thunderlane", "status thunderlane:7", 2, "has no GPU 7"},
		{"thunderlane", "status --watch raritty", 2, `"raritty"`},
	} {
		expect(t, l.run(c.hosts, strings.Fields(c.args)...), c.code, c.says)
	}
}

func TestBadUsageNamesTheCauseAndTheFix(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	// Every host here is refused before it is looked up.
	for _, c := range []struct{ args, says []string }{
		{[]string{"fre"}, []string{"Did you mean", "free"}},
		{[]string{"free", "--jsn"}, []string{"--jsn", "gpubot free --help"}},
		{[]string{"free"}, []string{"no hosts", "-H", "gpubot init"}},
		{[]string{"wait"}, []string{"no hosts"}},
		{[]string{"status", "--poll", "1s"}, []string{"--watch"}},
		{[]string{"free", "--config", dir + "/gone.yaml"}, []string{"gone.yaml", "check the path"}},
		{[]string{"free", "--config", writeFile(t, dir, "typo.yaml", "hosts: [localhost]", "pol: 5s")}, []string{"typo.yaml:2", "poll"}},
		{[]string{"serve", "--config", writeFile(t, dir, "empty.yaml", "poll: 5s")}, []string{"names no hosts"}},
		{[]string{"free", "-H", "localhost", "-F", dir + "/gone"}, []string{dir + "/gone"}},
		{[]string{"free", "-H", ""}, []string{"-H", "no host"}},
		{[]string{"free", "-H", "node[1-"}, []string{"-H", "node[1-"}},
		{[]string{"free", "-H", "a;b"}, []string{"a;b"}},
		{[]string{"free", "-H-oProxyCommand=false"}, []string{"-oProxyCommand"}},
		{[]string{"free", "-H", "localhost:99999"}, []string{"port"}},
		{[]string{"free", "-H", "localhost,localhost"}, []string{"twice"}},
		{[]string{"free", "-H", "node[1-100001].invalid"}, []string{"100,000"}},
		{[]string{"free", "-H", "n[1-99999][1-99999][1-99999].invalid"}, []string{"100,000"}},
		{[]string{"free", "-H", "localhost", "--server", "127.0.0.1:1"}, []string{"one of them"}},
		{[]string{"free", "--server", "ftp://127.0.0.1"}, []string{"web address"}},
		{[]string{"backup", "--server", "127.0.0.1:1"}, []string{"doesn't take --server"}},
		{[]string{"usage", "--csv", "--json"}, []string{"not both"}},
		{[]string{"usage"}, []string{"gpubot.db"}},
		{[]string{"version", "now"}, []string{"now"}},
	} {
		r := expect(t, binary.Run(t, c.args...), 2)
		has(t, r.Err, c.says...)
		equal(t, r.Out, "")
	}
}

func TestALongSelectorIsRefusedBeforeAnyPoll(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	long := strings.Repeat("rarity ", 143)
	for _, args := range [][]string{{"free", long}, {"status", long}, {"status", "-w", long}, {"wait", long}} {
		expect(t, l.run("rarity", args...), 2, "1001 characters", "limit is 1000")
	}
	expect(t, binary.Run(t, "run", long, "--", "true"), 2, "limit is 1000")
	equal(t, l.Host("rarity").Probes(), 0)
	expect(t, l.run("rarity", "free", long[:1000]), 0)
}

func TestJSONHasThePromisedShape(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	must(t, l.Host("snips").SetFault(simlab.DriverMismatch))
	type process struct {
		PID    int    `json:"pid"`
		User   string `json:"user"`
		Name   string `json:"name"`
		Memory int    `json:"memory_mib"`
	}
	type gpu struct {
		ID, UUID, Model, State string
		Total                  int `json:"memory_total_mib"`
		Utilization            int
		Owners                 []string
		Processes              []process
	}
	var status struct {
		Hosts []struct {
			Name          string
			Error, Driver json.RawMessage
			GPUs          []gpu
		}
	}
	r := expect(t, l.run("thunderlane,snips", "status", "--json"), 0)
	must(t, json.Unmarshal([]byte(r.Out), &status))
	good, bad, host := status.Hosts[0], status.Hosts[1], l.Host("thunderlane")
	equal(t, fmt.Sprintf("%s %s %s", good.Name, good.Error, good.Driver), `thunderlane null "450.51.06"`)
	equal(t, string(bad.Driver), "null")
	has(t, string(bad.Error), "mismatch")
	want := gpu{"thunderlane:2", host.UUIDs()[2], "Tesla T4", "busy", 15109, 99,
		[]string{"alice"}, []process{{host.Procs()[0].PID, "alice", "python train.py", 9863}}}
	if diff := cmp.Diff(want, good.GPUs[2]); diff != "" {
		t.Error(diff)
	}
	has(t, r.Out, `"reason":"`, `"memory_used_mib":`, `"owners":[],"processes":[]`)
	lacks(t, r.Out, "hunter2")

	r = expect(t, l.run("thunderlane,snips,rarity", "free", "t4", "--json"), 0)
	equal(t, states(t, r.Out), "thunderlane:0 free, thunderlane:1 free")
	lacks(t, r.Out, "rarity", "snips")
	has(t, r.Err, "snips")
	has(t, binary.Run(t, "version", "--json").Out, `{"version":"`, `"go":"go1.`)
}

func TestStatusOfOneHostIsPlainInAPipe(t *testing.T) {
	t.Parallel()
	l := startLab(t)
	must(t, l.Host("snips").SetFault(simlab.HangsHandshake))
	config := writeFile(t, t.TempDir(), "lab.yaml", "ssh: {timeout: 1h, config: "+l.sshConfig+"}", `hosts: [snips, {name: rarity, notes: "Scratch is /data"}]`)
	r := expect(t, binary.Finish(t, with(gpubot(t, "status", "rarity"), "GPUBOT_CONFIG="+config, "TERM=xterm")), 0,
		"Driver 535.183.01", "CUDA toolkits: 11.8, 12.2", "Load 0.0", "GB of RAM free", "Scratch is /data")
	lacks(t, r.Out+r.Err, "\x1b", "░", "snips")
}

func TestAnAddressNeedsNoConfigAtAll(t *testing.T) {
	t.Parallel()
	host := gpuhost.Start(t, "rarity", gpuhost.V100, gpuhost.V100)
	host.Run(job("bob", 0))
	client := sshd.WriteClient(t, map[string]*sshd.Server{"rarity": host.Server})
	expect(t, binary.Finish(t, with(gpubot(t, "status", "-H", "rarity"), "HOME="+client.Home)), 0, "bob: python train.py")

	must(t, os.Remove(client.Config))
	must(t, os.Rename(client.Key, filepath.Join(client.Home, ".ssh", "id_ed25519")))
	expect(t, binary.Finish(t, with(gpubot(t, "free", "-H", host.Address()), "HOME="+client.Home)), 0,
		fmt.Sprintf("ssh -p %d 127.0.0.1", host.Port), "CUDA_VISIBLE_DEVICES=1")
}

func TestThreeBadHostsOfTenHideNoGoodOne(t *testing.T) {
	t.Parallel()
	servers := map[string]*sshd.Server{}
	for i := 1; i <= 7; i++ {
		name := fmt.Sprintf("node%02d", i)
		servers[name] = gpuhost.Start(t, name, gpuhost.T4).Server
	}
	broken := func(script string) *sshd.Server {
		return sshd.Start(t, sshd.Options{Env: []string{"TMPDIR=" + sshd.Dir(t)}, Programs: map[string]string{"nvidia-smi": "#!/bin/sh\n" + script}})
	}
	servers["node08"] = broken("")
	servers["node09"] = broken("exec sleep 600")
	servers["node10"] = broken("echo 'Failed to initialize NVML: Driver/library version mismatch'; exit 18")
	client := sshd.WriteClient(t, servers)
	servers["node08"].Stop()

	r := expect(t, binary.Run(t, "free", "-F", client.Config, "-H", "node[01-10]", "--timeout", "15s"), 0, "7 GPUs are free")
	for i := 1; i <= 7; i++ {
		has(t, r.Out, fmt.Sprintf("  node%02d  0  T4 16 GB\n", i))
	}
	for host, words := range map[string][2]string{"node08": {"refused", "sshd"}, "node09": {"nvidia-smi", "reboot"}, "node10": {"mismatch", "reboot"}} {
		_, rest, _ := strings.Cut(strings.ToLower(r.Out), host+": ")
		cause, rest, _ := strings.Cut(rest, "\n  ")
		fix, _, _ := strings.Cut(rest, "\n")
		has(t, cause, words[0])
		has(t, fix, words[1])
	}
}

func TestAuthorizedKeyLocksAKeyToTheProbe(t *testing.T) {
	t.Parallel()
	host := gpuhost.Start(t, "rarity", gpuhost.V100)
	client := sshd.WriteClient(t, map[string]*sshd.Server{"rarity": host.Server})
	line := expect(t, binary.Run(t, "authorized-key", "-F", client.Config, "-H", "rarity"), 0).Out
	equal(t, binary.Run(t, "authorized-key", writeFile(t, t.TempDir(), "key.pub", sshd.PublicKey())).Out, line)
	lacks(t, expect(t, binary.Run(t, "authorized-key", client.Key), 2, ".pub").Err, "PRIVATE")

	host.Authorize(strings.TrimSpace(line))
	expect(t, binary.Run(t, "free", "-F", client.Config, "-H", "rarity"), 0, "1 GPU is free")
	out, _ := exec.Command("ssh", "-F", client.Config, "rarity", "echo $((6*7))x").CombinedOutput()
	lacks(t, string(out), "42x")
}
