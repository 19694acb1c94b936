package simlab

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"gpubot/collectors/remote"
	"gpubot/internal/fleet"
	"gpubot/internal/sim"
)

// Fault is a way in which a whole host misbehaves.
type Fault int

// The faults.
const (
	NoFault         Fault = iota
	Refuses               // nothing listens on its port
	HangsHandshake        // accepts connections and says nothing
	HangsOutput           // stops halfway through the probe's output
	Streams               // prints without end
	DriverMismatch        // nvidia-smi fails: "Driver/library version mismatch"
	NoNvidiaSMI           // has its cards, but no nvidia-smi
	DriverHung            // nvidia-smi never returns, and the probe says so
	Vanishes              // goes silent on open connections too, without closing them
	StreamsInAnswer       // begins its answer, and then prints without end
	HoldsOutput           // answers in full, but a background process keeps the output open
)

// Host is a simulated machine that can be made to fail. Set its fields before it is used.
type Host struct {
	*sim.Host
	// Filler is more XML for each card, which the probe's trimming would drop.
	Filler string
	// Via names another host of the lab as this one's ProxyJump. Rebooting that
	// host is a restart of the bastion.
	Via string

	mu     sync.Mutex
	delay  time.Duration
	proofs []fleet.Proof
	lost   map[int]bool
	flags  map[int]string
	fault  Fault
	probes int
	boots  int
	// processLines are added to what the probe says of the processes.
	processLines string
	// changed is closed, and replaced, when the fault changes or the host reboots.
	changed chan struct{}
	port    *port
}

// Start is that of sim.Host. It panics if the host lacks one of the process's GPUs.
func (h *Host) Start(p sim.Proc) int {
	for _, i := range p.GPUs {
		if i < 0 || i >= len(h.UUIDs()) {
			panic(fmt.Sprintf("simlab: %s has no GPU %d", h.Name(), i))
		}
	}
	return h.Host.Start(p)
}

// Prove leaves a file that holds code, as login would for `iam`.
func (h *Host) Prove(login, code string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.proofs = append(h.proofs, fleet.Proof{Login: login, Code: code})
}

// LoseCard makes a GPU fall off the bus until the next reboot.
func (h *Host) LoseCard(index int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.lost[index] = true
}

// FlagCard makes one of a card's health flags read Yes, such as remapped_row_pending.
// With no flag, the card has been mended.
func (h *Host) FlagCard(index int, flag string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.flags == nil {
		h.flags = map[int]string{}
	}
	h.flags[index] = flag
}

// SetDelay changes how long nvidia-smi takes, in real time.
func (h *Host) SetDelay(d time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.delay = d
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
	h.mu.Lock()
	defer h.mu.Unlock()
	h.boots++
	for _, p := range h.Procs() {
		h.Kill(p.PID)
	}
	h.proofs, h.processLines = nil, ""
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

// probe answers one run of the probe. A failed write only means that the client has left.
func (h *Host) probe(ctx context.Context, out io.Writer, marker string) (status uint32) {
	h.mu.Lock()
	delay := h.delay
	h.mu.Unlock()
	select {
	case <-time.After(delay):
	case <-ctx.Done():
	}
	fault, changed := h.condition()
	output := h.output(marker)
	switch fault {
	case HangsOutput, HoldsOutput:
		if fault == HangsOutput {
			output = output[:len(output)/2]
		}
		_, _ = out.Write(output)
		select {
		case <-changed:
		case <-ctx.Done():
		}
		return 1
	case Streams, StreamsInAnswer:
		if fault == StreamsInAnswer {
			_, _ = out.Write(output[:len(output)/2])
		}
		noise := bytes.Repeat([]byte("y\n"), 16<<10)
		for now := fault; now == fault; now, _ = h.condition() {
			if _, err := out.Write(noise); err != nil {
				break
			}
		}
		return 1
	}
	_, _ = out.Write(output)
	return 0
}

// output is what the probe prints, with the host's faults and proofs.
func (h *Host) output(marker string) []byte {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.probes++
	a := h.Answer()
	a.Processes += h.processLines
	if h.boots > 0 {
		a.Facts = strings.Replace(a.Facts, "boot ", fmt.Sprintf("boot %d-", h.boots), 1)
	}
	switch {
	case h.fault == DriverHung:
		return remote.Framed(marker, []byte(marker+" blocked\n"))
	case h.fault == NoNvidiaSMI || a.XML == "":
		a.XML = ""
	case h.fault == DriverMismatch:
		a.XML, a.Status = mismatch, 18
	default:
		a.XML = asTrimmed.Replace(h.withFaultyCards(a.XML))
	}
	for i, proof := range h.proofs {
		if !strings.Contains("\n"+a.Passwd, "\n"+proof.Login+":") {
			a.Passwd += fmt.Sprintf("%[1]s:x:%[2]d:%[2]d::/home/%[1]s:/bin/bash\n", proof.Login, 9000+i)
		}
		_, entry, _ := strings.Cut("\n"+a.Passwd, "\n"+proof.Login+":x:")
		uid, _, _ := strings.Cut(entry, ":")
		a.Proofs += uid + " " + proof.Code + "\n"
	}
	return a.Output(marker)
}
