package sim

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"gpubot/collectors/remote"
)

// answer returns what the probe would print on this host. collectors/probe
// defines the format, and its collector checks this one in the tests.
func (h *Host) answer(marker string) []byte {
	now := h.now()
	var b bytes.Buffer
	b.Grow(8 << 10)
	h.writeBody(&b, func(name string) { b.WriteString(marker + " " + name + "\n") }, now)
	return remote.Framed(marker, b.Bytes())
}

func (h *Host) writeBody(b *bytes.Buffer, section func(string), now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.probes++
	if h.fault == DriverHung {
		section("blocked")
		return
	}
	section("started")
	section("facts")
	h.writeFacts(b, now)
	if h.fault != NoNvidiaSMI && len(h.uuids) > 0 {
		section("xml")
		h.writeXML(&xmlWriter{Buffer: b, trimmed: true})
		if h.fault == DriverMismatch {
			section("status 18")
		} else {
			section("status 0")
		}
	}
	section("processes")
	for _, p := range h.procs {
		if p.Login == "" {
			continue
		}
		uid := h.uids[p.Login]
		command, _, _ := strings.Cut(p.Command, "\n")
		fmt.Fprintf(b, "%[1]d uid %[2]d\n%[1]d loginuid %[2]d\n%[1]d cgroup 0::/user.slice/user-%[2]d.slice/session-1.scope\n", p.PID, uid)
		fmt.Fprintf(b, "%d cmdline %s\x01\n", p.PID, strings.ReplaceAll(command, " ", "\x01"))
		fmt.Fprintf(b, "%d stat %d %.0f 4194304\n", p.PID, max(p.started.Sub(h.booted).Milliseconds()/10, 1), p.cpuAt(now)*100)
	}
	section("proofs")
	for _, proof := range h.proofs {
		fmt.Fprintf(b, "%d %s\n", h.uids[proof.Login], proof.Code)
	}
	section("passwd")
	for login, uid := range h.uids {
		fmt.Fprintf(b, "%[1]s:x:%[2]d:%[2]d::/home/%[1]s:/bin/bash\n", login, uid)
	}
	section("done")
}

func (h *Host) writeFacts(b *bytes.Buffer, now time.Time) {
	load, usedMiB := 0.0, 4096
	uptime := now.Sub(h.booted)
	for _, p := range h.procs {
		load, usedMiB = load+p.CPU, usedMiB+2048
		uptime = max(uptime, p.started.Sub(h.booted)) // Uptime doesn't follow a clock backwards.
	}
	fmt.Fprintf(b, "boot %s\nload %.2f\ncpus 0-%d\nram %d\navailable %d\nbefore %.2[6]f\nafter %.2[6]f\n",
		h.uuid("boot", h.boots), load, h.spec.CPUs-1, h.spec.RAMMiB<<10, max(h.spec.RAMMiB-usedMiB, 0)<<10, uptime.Seconds())
	for _, toolkit := range h.spec.Toolkits {
		b.WriteString("toolkit " + toolkit + "\n")
	}
	b.WriteString(strings.Repeat("driven\n", len(h.uuids)))
}
