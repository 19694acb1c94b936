package bench

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"

	"gpubot/internal/app"
	"gpubot/internal/config"
	"gpubot/test/testbed"
	"gpubot/test/testbed/binary"
	"gpubot/test/testbed/chat"
	"gpubot/test/testbed/simlab"
	"gpubot/test/testbed/site"
	"gpubot/test/testbed/sshd"
)

// probeTime is how long nvidia-smi takes.
const probeTime = 600 * time.Millisecond

// realLab is hosts behind real sshd, each with seven real processes on its eight GPUs.
type realLab struct {
	names   []string
	servers map[string]*sshd.Server
	client  sshd.Client
	// model is what every host has, and dir has the files that their nvidia-smi prints.
	model *simlab.Host
	dir   string
	// calls gets a byte for each run of nvidia-smi.
	calls string
}

// lastRow ends the table that nvidia-smi prints when it is given no arguments.
const lastRow = "end of table"

func newRealLab(b *testing.B, hosts int) *realLab {
	dir, model := sshd.Dir(b), simlab.Campus(time.Now, 1, "").Hosts()[0]
	l := &realLab{servers: map[string]*sshd.Server{}, model: model, dir: dir, calls: filepath.Join(dir, "calls")}
	for i, p := range model.Procs() {
		if model.Kill(p.PID); i < 7 {
			p.PID = binary.Start(b, exec.Command("sleep", "3600")).Cmd.Process.Pid
			model.Start(p)
		}
	}
	table := strings.Repeat(strings.Repeat("-", 90)+"\n", 50) + lastRow + "\n"
	for name, text := range map[string]string{"table": table, "calls": ""} {
		must(b, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
		must(b, os.Chmod(filepath.Join(dir, name), 0o666))
	}
	const script = "#!/bin/sh\ncd %s\necho >>calls\nsleep %g\ncase $* in '') exec cat table ;; '-q -x') exec cat %s.xml ;; esac\nexit 2\n"
	for i := range hosts {
		name := fmt.Sprintf("gpu%02d", i)
		smi := fmt.Sprintf(script, dir, probeTime.Seconds(), name)
		l.names = append(l.names, name)
		l.servers[name] = sshd.Start(b, sshd.Options{Programs: map[string]string{"nvidia-smi": smi}, Env: []string{"TMPDIR=" + dir}})
	}
	l.writeXML(b)
	l.client = sshd.WriteClient(b, l.servers)
	return l
}

var uuidStart = regexp.MustCompile(`GPU-[0-9a-f]{2}`)

// writeXML gives each host cards of its own, since hosts with the same cards are one machine.
func (l *realLab) writeXML(b *testing.B) {
	xml := l.model.XML()
	for i, name := range l.names {
		own := uuidStart.ReplaceAllString(xml, fmt.Sprintf("GPU-%02x", i))
		must(b, os.WriteFile(filepath.Join(l.dir, name+".xml"), []byte(own), 0o644))
	}
}

// way is one way to ask every host. Its function fails unless all of them answer.
type way struct {
	name    string
	ask     func()
	seconds []float64
}

func (w *way) time() {
	time.Sleep(200 * time.Millisecond) // for the last one's sshd processes to end
	began := time.Now()
	w.ask()
	w.seconds = append(w.seconds, time.Since(began).Seconds())
}

func (w *way) median() float64 { return quantile(w.seconds, 0.5) }

// command is a way that runs a program, which prints some text once for each host.
func (l *realLab) command(b *testing.B, name, text string, env []string, path string, args ...string) *way {
	return &way{name: name, ask: func() {
		cmd := binary.Command(b, path, args...)
		cmd.Env = append(cmd.Env, env...)
		if r := binary.Finish(b, cmd); r.Code != 0 || strings.Count(r.Out, text) != len(l.names) {
			b.Fatalf("%s: %s", name, r)
		}
	}}
}

// bare is a client that reads no config and parses nothing.
func (l *realLab) bare(b *testing.B) (cold, warm *way) {
	pem, err := os.ReadFile(l.client.Key)
	must(b, err)
	key, err := ssh.ParsePrivateKey(pem)
	must(b, err)
	ask := func(clients []*ssh.Client) {
		var group errgroup.Group
		for i, name := range l.names {
			group.Go(func() (err error) {
				if s := l.servers[name]; clients[i] == nil {
					if clients[i], err = ssh.Dial("tcp", fmt.Sprint("127.0.0.1:", s.Port), &ssh.ClientConfig{
						User: sshd.User, Auth: []ssh.AuthMethod{ssh.PublicKeys(key)}, HostKeyCallback: ssh.FixedHostKey(s.HostKey),
					}); err != nil {
						return err
					}
				}
				session, err := clients[i].NewSession()
				if err != nil {
					return err
				}
				defer session.Close()
				_, err = session.Output("nvidia-smi")
				return err
			})
		}
		must(b, group.Wait())
	}
	closeAll := func(clients []*ssh.Client) {
		for _, c := range clients {
			c.Close()
		}
	}
	kept := make([]*ssh.Client, len(l.names))
	ask(kept)
	b.Cleanup(func() { closeAll(kept) })
	return &way{name: "bare client, cold", ask: func() {
		clients := make([]*ssh.Client, len(l.names))
		ask(clients)
		closeAll(clients)
	}}, &way{name: "bare client, warm", ask: func() { ask(kept) }}
}

// warm is what a running bot does: probe, parse and judge, on kept connections.
func (l *realLab) warm(b *testing.B) *way {
	cfg, err := config.Default(), error(nil)
	cfg.Hosts, err = config.ParseHosts(strings.Join(l.names, ","))
	must(b, err)
	cfg.SSH.Config = l.client.Config
	b.Setenv("HOME", b.TempDir())
	b.Setenv("SSH_AUTH_SOCK", "")
	poller, err := app.NewOneShot(b.Context(), &cfg)
	must(b, err)
	b.Cleanup(func() { must(b, poller.Close()) })
	w := &way{name: "gpubot, warm", ask: func() {
		poller.Sweep(b.Context(), app.SweepOptions{})
		for _, h := range poller.Engine.Hosts() {
			if h.Problem != nil || len(h.GPUs) != 8 || len(h.GPUs[0].Owners()) != 1 {
				b.Fatalf("%s has %d GPUs, and the problem %v", h.Name, len(h.GPUs), h.Problem)
			}
		}
	}}
	w.ask()
	return w
}

// BenchmarkSweep asks 32 hosts in each way. The ways take turns, so that other
// load on the machine weighs on each alike.
func BenchmarkSweep(b *testing.B) {
	const rounds = 9
	sshPath, pdshPath := testbed.Program(b, "ssh"), testbed.Program(b, "pdsh")
	l := newRealLab(b, 32)
	hosts, options := strings.Join(l.names, ","), "-F "+l.client.Config
	pdsh := func(name, options string) *way {
		return l.command(b, name, lastRow, []string{"PDSH_SSH_ARGS_APPEND=" + options}, pdshPath, "-R", "ssh", "-l", sshd.User, "-w", hosts, "nvidia-smi")
	}
	var (
		loop = l.command(b, "ssh loop", lastRow, nil, "/bin/sh", "-ec",
			fmt.Sprintf("for host in %s; do %s %s $host nvidia-smi; done", strings.Join(l.names, " "), sshPath, options))
		usual, curve       = pdsh("pdsh", options), pdsh("pdsh with curve25519", options+" -oKexAlgorithms=curve25519-sha256")
		bareCold, bareWarm = l.bare(b)
		cold, warm         = l.command(b, "gpubot free, cold", "A100", nil, binary.Path(b), "free", "-F", l.client.Config, "-H", hosts), l.warm(b)
	)
	ways := []*way{loop, usual, curve, bareCold, cold, bareWarm, warm}
	for round := range rounds {
		for _, w := range ways {
			if w != loop || round == rounds/2 {
				w.time()
			}
		}
	}
	// An idle process has the probe read all of /proc, which here holds the processes of all 32 hosts.
	l.model.SetLoad(l.model.Procs()[0].PID, 0, 0)
	l.writeXML(b)
	idle := &way{name: "gpubot, warm, an idle process on each host", ask: warm.ask}
	idle.ask()
	for range rounds {
		idle.time()
	}
	for _, w := range append(ways, idle) {
		show(fmt.Sprintf("%s, s (%.2f to %.2f)", w.name, quantile(w.seconds, 0), quantile(w.seconds, 1)), w.median())
	}
	atLeast(b, "cold: times as fast as the loop", loop.median()/cold.median(), 20)
	atLeast(b, "cold: times as fast as pdsh", usual.median()/cold.median(), 2)
	atLeast(b, "cold: times as fast as pdsh with curve25519", curve.median()/cold.median(), 1)
	atMost(b, "warm: times as long as the bare client", warm.median()/bareWarm.median(), 1.3)
}

// BenchmarkProbeCalls counts a real host's runs of nvidia-smi, alone and with a crowd.
func BenchmarkProbeCalls(b *testing.B) {
	const poll, polls, people = 3 * time.Second, 8, 200
	l, s := newRealLab(b, 1), site.New(b, simlab.NewLab(time.Now), chat.SlackSocket)
	s.Hosts, s.SSH = l.names, []string{"config: " + l.client.Config}
	s.Configure("poll: " + poll.String())
	s.Start()
	calls := func() float64 {
		info, err := os.Stat(l.calls)
		must(b, err)
		return float64(info.Size())
	}
	// Each count starts and ends just after a poll, when no run is in progress.
	nextPoll := func() (count float64) {
		before := s.Metrics()["gpubot_poll_duration_seconds_count"]
		testbed.Eventually(b, "a poll", func() bool { count = s.Metrics()["gpubot_poll_duration_seconds_count"]; return count > before })
		return count
	}
	nextPoll()
	for _, n := range []int{0, people} {
		pollsBefore, callsBefore, began := nextPoll(), calls(), time.Now()
		pace(n, polls*poll, func(i int, _ time.Time) {
			u := s.Person(fmt.Sprint("p", i))
			for _, command := range []string{"free", "status", "notify 2"} {
				if _, err := s.Chat.Server.Command(u, command); err != nil {
					b.Error(err)
				}
			}
		})
		polled := nextPoll() - pollsBefore
		called := calls() - callsBefore
		atMost(b, fmt.Sprintf("%d people: nvidia-smi runs per poll", n), called/polled, 1)
		atMost(b, fmt.Sprintf("%d people: nvidia-smi runs per interval", n), called/math.Round(float64(time.Since(began))/float64(poll)), 1)
	}
	atLeast(b, "people in line", s.Metrics()["gpubot_line_requests"], people)
}
