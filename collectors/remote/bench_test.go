package remote

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"gpubot/test/testbed/sshd"
)

// BenchmarkSweep compares the pool with a bare x/crypto/ssh client, which reads
// no config and no known_hosts, on 32 real servers.
func BenchmarkSweep(b *testing.B) {
	const hosts, script = 32, "sleep 0.6; head -c 230000 /dev/zero"
	all := servers{}
	for i := range hosts {
		all[fmt.Sprint("gpu", i)] = sshd.Start(b, sshd.Options{})
	}
	c := sshd.WriteClient(b, all)
	key, err := ssh.ParsePrivateKey([]byte(read(b, c.Key)))
	must(b, err)
	var ours, bare [2]time.Duration // cold, warm
	for b.Loop() {
		p, clients := poolFor(b, c, false), make([]*ssh.Client, hosts)
		for round := range ours {
			ours[round] += sweep(b, hosts, func(i int) error {
				_, err := p.Runner(fmt.Sprint("gpu", i)).Run(context.Background(), script)
				return err
			})
			bare[round] += sweep(b, hosts, func(i int) (err error) {
				if s := all[fmt.Sprint("gpu", i)]; clients[i] == nil {
					clients[i], err = ssh.Dial("tcp", fmt.Sprint("127.0.0.1:", s.Port), &ssh.ClientConfig{
						User: sshd.User, Auth: []ssh.AuthMethod{ssh.PublicKeys(key)}, HostKeyCallback: ssh.FixedHostKey(s.HostKey),
					})
					if err != nil {
						return err
					}
				}
				session, err := clients[i].NewSession()
				if err != nil {
					return err
				}
				defer session.Close()
				session.Stdin = strings.NewReader(script)
				_, err = session.Output(shellCommand)
				return err
			})
		}
		must(b, p.Close())
		for _, client := range clients {
			client.Close()
		}
	}
	b.ReportMetric(ours[0].Seconds()/bare[0].Seconds(), "cold/bare")
	b.ReportMetric(ours[1].Seconds()/bare[1].Seconds(), "warm/bare")
}

// BenchmarkKeptConnection measures the live heap and stacks of an idle connection
// that has carried a full-size answer.
func BenchmarkKeptConnection(b *testing.B) {
	const hosts = 100
	c := sshd.WriteClient(b, servers{"gpu*": sshd.Start(b, sshd.Options{})})
	used := func() float64 {
		var stats runtime.MemStats
		for range 4 { // Stacks shrink by half at each collection.
			runtime.GC()
		}
		runtime.ReadMemStats(&stats)
		return float64(stats.HeapAlloc + stats.StackInuse)
	}
	for b.Loop() {
		p, before := poolFor(b, c, false), used()
		sweep(b, hosts, func(i int) error {
			_, err := p.Runner(fmt.Sprint("gpu", i)).Run(context.Background(), "head -c 230000 /dev/zero")
			return err
		})
		b.ReportMetric((used()-before)/hosts/1024, "KiB/connection")
		must(b, p.Close())
	}
}
