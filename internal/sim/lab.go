// Package sim simulates GPU hosts behind a real SSH server on loopback. A host
// answers the probe in the probe's own format without running a shell, so the
// product's transport, collector and parser run against it unchanged.
// Everything in it is made up, and safe for concurrent use.
package sim

import (
	"slices"
	"sync"
	"time"
)

// HostSpec describes a host's hardware and software.
type HostSpec struct {
	Name string
	// Driver defaults to a recent version, and CUDA to the newest that Driver supports.
	Driver, CUDA string
	Toolkits     []string
	// Cards is empty for a host with no GPU, which has no nvidia-smi either.
	Cards []CardSpec
	// CPUs and RAMMiB default to 32 and 256 GiB.
	CPUs, RAMMiB int
	// Filler is more XML for each card, which the probe's trimming would drop.
	Filler string
	// Delay is how long nvidia-smi takes, in real time.
	Delay time.Duration
	// Via names another host of the lab as this one's ProxyJump. Rebooting that
	// host is a restart of the bastion.
	Via string
}

// CardSpec describes a GPU.
type CardSpec struct {
	Model, Architecture string
	TotalMiB            int
}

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

// Add adds a host with no processes. It panics if the name is taken.
func (l *Lab) Add(spec HostSpec) *Host {
	h := newHost(spec, l.now)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.named[spec.Name] != nil {
		panic("sim: two hosts are named " + spec.Name)
	}
	l.hosts, l.named[spec.Name] = append(l.hosts, h), h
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

// Cards returns n cards of one kind.
func Cards(n int, card CardSpec) []CardSpec { return slices.Repeat([]CardSpec{card}, n) }

// FirstSite returns a small lab with no scheduler and no processes: mistmane
// (2 GPUs), rarity (1), thunderlane (3), snips (1), wildfire (8) and fancypants (none).
func FirstSite(now func() time.Time) *Lab {
	lab := NewLab(now)
	for _, spec := range []HostSpec{
		{Name: "mistmane", Driver: "535.183.01", Toolkits: []string{"11.8", "12.2"}, Cards: Cards(2, CardSpec{"NVIDIA GeForce RTX 3090", "Ampere", 24576})},
		{Name: "rarity", Driver: "535.183.01", Toolkits: []string{"11.8", "12.2"}, Cards: Cards(1, CardSpec{"Tesla V100-PCIE-16GB", "Volta", 16384})},
		{Name: "thunderlane", Driver: "450.51.06", Toolkits: []string{"10.2", "11.0"}, Cards: Cards(3, CardSpec{"Tesla T4", "", 15109})},
		{Name: "snips", Driver: "470.57.02", Toolkits: []string{"11.4"}, Cards: Cards(1, CardSpec{"Tesla M40", "", 11448})},
		{
			Name: "wildfire", Driver: "550.90.07", Toolkits: []string{"12.4"},
			Cards: Cards(8, CardSpec{"NVIDIA RTX A6000", "Ampere", 49140}), CPUs: 64, RAMMiB: 512 << 10,
		},
		{Name: "fancypants"},
	} {
		lab.Add(spec)
	}
	return lab
}
