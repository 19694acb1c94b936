// Package simlab is the demo's simulated lab with what only tests need: faults,
// jump hosts, nvidia-smi's whole XML, and labs of real size. It is safe for concurrent use.
package simlab

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"time"

	"gpubot/internal/sim"
)

// Lab is a set of hosts that share a clock.
type Lab struct {
	now func() time.Time

	mu    sync.Mutex
	hosts []*Host
	named map[string]*Host
}

// NewLab returns an empty lab. Uptimes and CPU times follow now.
func NewLab(now func() time.Time) *Lab {
	return &Lab{now: now, named: map[string]*Host{}}
}

// FirstSite returns the hosts of sim.FirstSite.
func FirstSite(now func() time.Time) *Lab {
	lab := NewLab(now)
	for _, h := range sim.FirstSite(now) {
		lab.add(h)
	}
	return lab
}

// Add adds a host with no processes. It panics if the name is taken.
func (l *Lab) Add(spec sim.HostSpec) *Host { return l.add(sim.NewHost(spec, l.now)) }

func (l *Lab) add(model *sim.Host) *Host {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.named[model.Name()] != nil {
		panic("simlab: two hosts are named " + model.Name())
	}
	h := &Host{Host: model, lost: map[int]bool{}, changed: make(chan struct{})}
	l.hosts, l.named[h.Name()] = append(l.hosts, h), h
	return h
}

// Host returns the host with that name, or nil.
func (l *Lab) Host(name string) *Host {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.named[name]
}

// Hosts returns the hosts in the order in which they were added.
func (l *Lab) Hosts() []*Host {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.hosts)
}

// Serve gives each of the lab's present hosts a port on loopback, and serves them as sim.Serve does.
func (l *Lab) Serve(dir string) (config string, stop func(), err error) {
	var ports []sim.Port
	var jumps []byte
	own := network{}
	closeAll := func() {
		for _, p := range ports {
			p.Listener.Close()
		}
	}
	for _, h := range l.Hosts() {
		p, err := h.open()
		if err != nil {
			closeAll()
			return "", nil, fmt.Errorf("can't serve the simulated host %s: %w", h.Name(), err)
		}
		own[p.Addr().String()] = true
		ports = append(ports, sim.Port{Name: h.Name(), Listener: p, Probe: h.probe, Jump: own.forward})
		if h.Via != "" {
			jumps = fmt.Appendf(jumps, "Host %s\n  ProxyJump %s\n", h.Name(), h.Via)
		}
	}
	config, stopServer, err := sim.Serve(dir, ports)
	if err != nil {
		closeAll()
		return "", nil, err
	}
	stop = func() {
		closeAll()
		stopServer()
	}
	aliases, err := os.ReadFile(config)
	if err == nil {
		err = os.WriteFile(config, append(jumps, aliases...), 0o600)
	}
	if err != nil {
		stop()
		return "", nil, err
	}
	return config, stop, nil
}
