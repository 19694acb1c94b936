package sim

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"
	"time"

	"gpubot/internal/fleet"
)

// Proc is a process that uses GPUs.
type Proc struct {
	// PID is chosen by the host if it is 0.
	PID int
	// Login is the owner. With none, the owner is hidden.
	Login string
	// Command is the command line, with arguments separated by spaces.
	Command string
	// Type is nvidia-smi's type of process; "C" by default.
	Type string
	GPUs []int
	// MemoryMiB is held, and Util (in percent) put, on each of its GPUs.
	MemoryMiB, Util int
	// CPU is the number of cores that it keeps busy.
	CPU float64
}

type process struct {
	Proc
	started time.Time
	// cpuSeconds is the CPU time used up to counted.
	cpuSeconds float64
	counted    time.Time
}

func (p *process) cpuAt(now time.Time) float64 {
	return p.cpuSeconds + p.CPU*max(now.Sub(p.counted).Seconds(), 0)
}

// Fault is a way in which a whole host misbehaves.
type Fault int

// The faults.
const (
	NoFault        Fault = iota
	Refuses              // nothing listens on its port
	HangsHandshake       // accepts connections and says nothing
	HangsOutput          // stops halfway through the probe's output
	Streams              // prints without end
	DriverMismatch       // nvidia-smi fails: "Driver/library version mismatch"
	NoNvidiaSMI          // has its cards, but no nvidia-smi
	DriverHung           // nvidia-smi never returns, and the probe says so
	Vanishes             // goes silent on open connections too, without closing them
)

// Host is one simulated machine.
type Host struct {
	spec  HostSpec
	now   func() time.Time
	uuids []string

	mu      sync.Mutex
	boots   int
	booted  time.Time
	lastPID int
	procs   []*process
	proofs  []fleet.Proof
	uids    map[string]int
	lost    map[int]bool
	fault   Fault
	probes  int
	// changed is closed, and replaced, when the fault changes or the host reboots.
	changed chan struct{}
	port    *port
}

func newHost(spec HostSpec, now func() time.Time) *Host {
	spec.Cards, spec.Toolkits = slices.Clone(spec.Cards), slices.Clone(spec.Toolkits)
	spec.Driver = cmp.Or(spec.Driver, "550.90.07")
	spec.CUDA = cmp.Or(spec.CUDA, cudaOf(spec.Driver))
	spec.CPUs, spec.RAMMiB = cmp.Or(spec.CPUs, 32), cmp.Or(spec.RAMMiB, 256<<10)
	h := &Host{
		spec: spec, now: now, booted: now().Add(-30 * 24 * time.Hour), lastPID: 20000,
		uids: map[string]int{"root": 0}, lost: map[int]bool{}, changed: make(chan struct{}),
	}
	for i := range spec.Cards {
		h.uuids = append(h.uuids, "GPU-"+h.uuid("card", i))
	}
	return h
}

func cudaOf(driver string) string {
	for _, v := range [][2]string{
		{"580", "13.0"}, {"570", "12.8"}, {"550", "12.4"}, {"535", "12.2"}, {"525", "12.0"},
		{"510", "11.6"}, {"470", "11.4"}, {"460", "11.2"}, {"450", "11.0"},
	} {
		if driver >= v[0] {
			return v[1]
		}
	}
	return "10.1"
}

// uuid is the same in every run, so that a bot's state outlives the simulation.
func (h *Host) uuid(kind string, n int) string {
	b := sha256.Sum256(fmt.Appendf(nil, "%s %s %d", h.spec.Name, kind, n))
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:16])
}

// Name returns the host's name, which is its alias in the SSH config.
func (h *Host) Name() string { return h.spec.Name }

// UUIDs returns the cards' UUIDs in order of index.
func (h *Host) UUIDs() []string { return slices.Clone(h.uuids) }

// Start starts a process, in place of any with its PID, and returns the PID.
// It panics if the host lacks one of its GPUs.
func (h *Host) Start(p Proc) int {
	for _, i := range p.GPUs {
		if i < 0 || i >= len(h.uuids) {
			panic(fmt.Sprintf("sim: %s has no GPU %d", h.spec.Name, i))
		}
	}
	p.GPUs, p.Type = slices.Clone(p.GPUs), cmp.Or(p.Type, "C")
	now := h.now()
	h.mu.Lock()
	defer h.mu.Unlock()
	for p.PID == 0 {
		h.lastPID += 37
		if h.find(h.lastPID) < 0 {
			p.PID = h.lastPID
		}
	}
	h.remove(p.PID)
	h.enrol(p.Login)
	h.procs = append(h.procs, &process{Proc: p, started: now, counted: now})
	return p.PID
}

func (h *Host) find(pid int) int {
	return slices.IndexFunc(h.procs, func(p *process) bool { return p.PID == pid })
}

func (h *Host) remove(pid int) bool {
	i := h.find(pid)
	if i >= 0 {
		h.procs = slices.Delete(h.procs, i, i+1)
	}
	return i >= 0
}

func (h *Host) enrol(login string) {
	if _, ok := h.uids[login]; !ok && login != "" {
		h.uids[login] = 2000 + len(h.uids)
	}
}

// Kill ends a process, and reports whether there was one.
func (h *Host) Kill(pid int) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.remove(pid)
}

// SetLoad changes a process's Util and CPU from now on, and reports whether there was one.
func (h *Host) SetLoad(pid, util int, cpu float64) bool {
	now := h.now()
	h.mu.Lock()
	defer h.mu.Unlock()
	i := h.find(pid)
	if i >= 0 {
		p := h.procs[i]
		p.cpuSeconds, p.counted = p.cpuAt(now), now
		p.Util, p.CPU = util, cpu
	}
	return i >= 0
}

// Procs returns the running processes, oldest first.
func (h *Host) Procs() []Proc {
	h.mu.Lock()
	defer h.mu.Unlock()
	procs := make([]Proc, len(h.procs))
	for i, p := range h.procs {
		procs[i] = p.Proc
		procs[i].GPUs = slices.Clone(p.GPUs)
	}
	return procs
}

// Prove leaves a file that holds code, as login would for `iam`.
func (h *Host) Prove(login, code string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.enrol(login)
	h.proofs = append(h.proofs, fleet.Proof{Login: login, Code: code})
}

// LoseCard makes a GPU fall off the bus until the next reboot.
func (h *Host) LoseCard(index int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lost[index] = true
}

// SetDelay changes how long nvidia-smi takes, in real time.
func (h *Host) SetDelay(d time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.spec.Delay = d
}

func (h *Host) delay() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.spec.Delay
}

// Probes returns how many probes the host has received.
func (h *Host) Probes() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.probes
}

// SetFault changes how the host behaves. It fails only if the host stops
// refusing connections and another program has taken its port meanwhile.
func (h *Host) SetFault(f Fault) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if f == h.fault {
		return nil
	}
	was := h.fault
	h.fault = f
	h.announce()
	if h.port == nil {
		return nil
	}
	if f == Refuses || f == HangsHandshake || was == HangsHandshake || was == Vanishes {
		h.port.dropConnections()
	}
	return h.port.setListening(f != Refuses)
}

// Reboot ends every process and connection, empties /tmp, brings back lost
// cards and changes the boot id. The fault stays as it is.
func (h *Host) Reboot() {
	now := h.now()
	h.mu.Lock()
	defer h.mu.Unlock()
	h.boots++
	h.booted, h.procs, h.proofs = now.Add(-time.Minute), nil, nil
	clear(h.lost)
	h.announce()
	if h.port != nil {
		h.port.dropConnections()
	}
}

func (h *Host) announce() {
	close(h.changed)
	h.changed = make(chan struct{})
}

// condition returns the fault, and a channel that is closed when it may have changed.
func (h *Host) condition() (Fault, <-chan struct{}) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.fault, h.changed
}
