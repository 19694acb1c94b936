package nvidia

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"gpubot/collectors/probe"
	"gpubot/collectors/remote"
	"gpubot/internal/config"
	"gpubot/internal/fleet"
	"gpubot/test/testbed"
)

// Every fixture in these tests is made up, except the captures that captures_test.go reads.

// fakeHost runs the real probe under /bin/sh, over a made-up file system and a scripted nvidia-smi.
type fakeHost struct {
	t         testing.TB
	root      string
	shell     []string
	env       []string
	collector *probe.Collector
	// last and marker are from the latest run.
	last   remote.Output
	marker string
}

func newHost(t testing.TB) *fakeHost {
	if runtime.GOOS != "linux" {
		testbed.Skip(t, "Linux")
	}
	h := &fakeHost{t: t, root: t.TempDir(), shell: []string{"/bin/sh", "-s"}}
	h.collector = newCollector(h)
	h.write("proc/uptime", "5000.00 1.00\n")
	h.write("proc/loadavg", "1.50 1.00 0.50 1/100 7\n")
	h.write("proc/meminfo", "MemTotal: 134217728 kB\nMemFree: 1024 kB\nMemAvailable: 104857600 kB\n")
	h.write("proc/sys/kernel/random/boot_id", "boot-1\n")
	h.write("sys/devices/system/cpu/online", "0-7,16-23\n")
	h.write("tmp/.keep", "")
	h.write("etc/passwd", "root:x:0:0::/root:/bin/sh\ngdm:x:120:120::/var/lib/gdm:/bin/false\n"+
		"first:x:1000:1000::/home/first:/bin/sh\nada:x:2001:2001::/home/ada:/bin/sh\nbo:x:2002:2002::/nfs/users/bo:/bin/sh\n"+
		"maximiliana.oberhausen@ad.example.org:*:1934401105:513:M:/home/ad/m:/bin/sh\n")
	h.program("getent", `shift; for key; do awk -F: -v k="$key" '$1 == k || $3 == k' "$ROOT/etc/passwd"; done`)
	// The machine's own tools, without its nvidia-smi.
	for _, tool := range strings.Fields("awk cat dd find flock grep head id mkdir sha256sum sleep sort timeout tr yes") {
		h.link(tool, testbed.Program(t, tool))
	}
	return h
}

func newCollector(r remote.Runner) *probe.Collector { return probe.New("host", r, &Reader{}) }

func (h *fakeHost) path(name string) string { return filepath.Join(h.root, name) }

func (h *fakeHost) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatal(err)
	}
}

func (h *fakeHost) write(name, text string) {
	h.must(os.MkdirAll(filepath.Dir(h.path(name)), 0o755))
	h.must(os.WriteFile(h.path(name), []byte(text), 0o644))
}

func (h *fakeHost) link(tool, target string) {
	os.Remove(h.path("bin/" + tool))
	h.must(os.Symlink(target, h.path("bin/"+tool)))
}

// program has a child write the file: one that this process had open for
// writing while another test forked would be too busy to run.
func (h *fakeHost) program(name, body string) {
	h.write("bin/.source", "#!/bin/sh\n"+body+"\n")
	h.must(exec.Command("install", h.path("bin/.source"), h.path("bin/"+name)).Run())
}

// smi scripts nvidia-smi's answer to args. It refuses all other arguments, and logs each call.
func (h *fakeHost) smi(args, output string, status int) {
	h.write("smi/"+args, output)
	h.write("smi/"+args+".status", fmt.Sprintln(status))
	if _, err := os.Stat(h.path("bin/nvidia-smi")); err != nil {
		h.program("nvidia-smi", `echo "$*" >>"$ROOT/calls"; f="$ROOT/smi/$*"
[ -f "$f" ] || { echo "Invalid combination of input arguments."; exit 2; }
cat "$f"; read -r status <"$f.status"; exit "$status"`)
	}
}

func (h *fakeHost) cards(cards ...testCard) { h.smi("-q -x", testXML(len(cards), cards...), 0) }

func (h *fakeHost) lines(name string) []string {
	data, _ := os.ReadFile(h.path(name))
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
}

// Run implements remote.Runner.
func (h *fakeHost) Run(ctx context.Context, script string) (remote.Output, error) {
	h.marker = strings.Fields(script)[3]
	script = strings.Replace(script, "\nroot=\n", "\nroot=$ROOT\n", 1)
	script = strings.Replace(script, "\nPATH=$PATH:", "\n: ", 1)
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, h.shell[0], h.shell[1:]...)
	cmd.Env = append([]string{"ROOT=" + h.root, "PATH=" + h.path("bin"), "TMPDIR=" + h.path("tmp"), "USER=bot"}, h.env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(script), &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		return remote.Output{}, &remote.Error{Cause: err.Error()}
	}
	h.last = remote.Output{Stdout: stdout.Bytes(), Stderr: stderr.Bytes(), ExitCode: cmd.ProcessState.ExitCode()}
	return h.last, nil
}

func (h *fakeHost) machine() *fleet.Machine {
	h.t.Helper()
	return collect(h.t, h.collector)
}

func collect(t testing.TB, c *probe.Collector) *fleet.Machine {
	t.Helper()
	reports, err := c.Collect(t.Context())
	if err != nil {
		t.Fatal(fleet.ProblemOf(err))
	}
	return reports[0].Machine
}

// wantProblem checks that a poll fails with a cause and a fix that hold the given words.
// It returns how long the host is to be left alone.
func wantProblem(t testing.TB, c *probe.Collector, cause, fix string) (backoff time.Duration) {
	t.Helper()
	reports, err := c.Collect(t.Context())
	if err == nil {
		t.Fatalf("got %+v, want a problem about %q", reports[0].Machine, cause)
	}
	if p := fleet.ProblemOf(err); !strings.Contains(p.Cause, cause) || !strings.Contains(p.Fix, fix) {
		t.Fatalf("got %q, want a cause with %q and a fix with %q", p, cause, fix)
	}
	if e, ok := errors.AsType[*remote.Error](err); ok {
		return e.Backoff()
	}
	return 0
}

// testProc is an entry of /proc.
type testProc struct {
	pid, parent, uid, flags int
	start, ticks, reaped    int
	session, tty            int
	comm, state, loginUID   string
	cgroup, mountinfo       string
	argv                    []string
}

func (h *fakeHost) proc(p testProc) {
	dir := fmt.Sprintf("proc/%d/", p.pid)
	h.write(dir+"stat", fmt.Sprintf("%d (%s) %s %d 1 %d %d -1 %d 0 0 0 0 %d 0 %d 0 20 0 1 0 %d 1000 100\n",
		p.pid, cmp.Or(p.comm, "python"), cmp.Or(p.state, "S"), p.parent, p.session, p.tty, p.flags, p.ticks, p.reaped, cmp.Or(p.start, 100000)))
	h.write(dir+"status", fmt.Sprintf("Name:\tpython\nUid:\t%d\t0\t0\t0\n", p.uid))
	h.write(dir+"loginuid", cmp.Or(p.loginUID, "4294967295"))
	h.write(dir+"cgroup", "0::"+cmp.Or(p.cgroup, "/system.slice/x.service")+"\n")
	h.write(dir+"mountinfo", "20 1 0:50 / / rw - overlay overlay rw\n"+p.mountinfo)
	if p.argv == nil {
		p.argv = []string{"python", "train.py"}
	}
	h.write(dir+"cmdline", strings.Join(p.argv, "\x00")+"\x00")
}

// testCard is a <gpu> element. n gives its bus id and UUID.
type testCard struct {
	n                        int
	model, total, used, util string
	// extra goes before the memory, and list replaces the whole <processes> element.
	extra, list string
	processes   []string
}

func testUUID(n int) string { return fmt.Sprintf("GPU-0000000%d-aaaa-bbbb-cccc-dddddddddddd", n) }

func (c testCard) String() string {
	return fmt.Sprintf(`	<gpu id="00000000:0%d:00.0">
		<product_name>%s</product_name>
		<uuid>%s</uuid>
		%s
		<fb_memory_usage>
			<total>%s</total>
			<used>%s</used>
		</fb_memory_usage>
		<bar1_memory_usage>
			<total>256 MiB</total>
			<used>2 MiB</used>
		</bar1_memory_usage>
		<utilization>
			<gpu_util>%s</gpu_util>
		</utilization>
		<supported_clocks>N/A</supported_clocks>
		%s
	</gpu>
`, c.n+1, cmp.Or(c.model, "Tesla T4"), testUUID(c.n), c.extra, cmp.Or(c.total, "15109 MiB"), cmp.Or(c.used, "0 MiB"),
		cmp.Or(c.util, "0 %"), cmp.Or(c.list, "<processes>\n"+strings.Join(c.processes, "")+"\t\t</processes>"))
}

func listed(pid int, name, memory string, extra ...string) string {
	return fmt.Sprintf("\t\t\t<process_info>\n%s\t\t\t\t<pid>%d</pid>\n\t\t\t\t<type>C</type>\n"+
		"\t\t\t\t<process_name>%s</process_name>\n\t\t\t\t<used_memory>%s</used_memory>\n\t\t\t</process_info>\n",
		strings.Join(extra, ""), pid, name, memory)
}

// busyCard holds one process that is too small to show in the card's memory.
func busyCard(n, pid int, name string) testCard {
	return testCard{n: n, used: "20 MiB", processes: []string{listed(pid, name, "20 MiB")}}
}

func testXML(attached int, cards ...testCard) string {
	xml := "<?xml version=\"1.0\" ?>\n<nvidia_smi_log>\n\t<driver_version>550.1</driver_version>\n\t<cuda_version>12.4</cuda_version>\n" +
		fmt.Sprintf("\t<attached_gpus>%d</attached_gpus>\n", attached)
	for _, c := range cards {
		xml += c.String()
	}
	return xml + "</nvidia_smi_log>\n"
}

func listLine(n int) string { return fmt.Sprintf("GPU %d: Tesla T4 (UUID: %s)\n", n, testUUID(n)) }

// judge gives a machine's GPUs the product's verdict.
func judge(m *fleet.Machine) []fleet.GPU {
	policy, now := config.Default().Policy(), time.Unix(1e9, 0)
	track := fleet.NewHostState("host")
	poll := &fleet.Poll{Source: fleet.Source{Kind: fleet.SSH, Name: "host"}, At: now, Every: time.Minute}
	track.Apply(poll, fleet.Report{Host: "host", Machine: m}, &policy)
	return track.Judge(fleet.Info{}, now, &policy).GPUs
}

// wantStates checks verdicts written like "0:free 1:down".
func wantStates(t testing.TB, m *fleet.Machine, want string) {
	t.Helper()
	var got []string
	for _, g := range judge(m) {
		got = append(got, fmt.Sprintf("%s:%s", g.Card.Label(), g.State))
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("got %q, want %q\n%+v", got, want, m)
	}
}
