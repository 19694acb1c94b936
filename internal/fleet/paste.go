package fleet

import (
	"cmp"
	"net"
	"slices"
	"strings"
)

// Devices is the value of CUDA_VISIBLE_DEVICES for some GPUs of h. It uses
// UUIDs wherever CUDA might number the cards differently from nvidia-smi: it
// skips a broken card, and counts MIG slices its own way.
func (h *Host) Devices(gpus []*GPU) string {
	byUUID := slices.ContainsFunc(h.GPUs, func(g GPU) bool {
		return g.State == Down || g.State == Unknown || g.Slice != nil || g.Index == NoIndex || g.IndexUnreliable
	})
	var devices []string
	for _, g := range inOrder(gpus) {
		if byUUID {
			devices = append(devices, g.Key)
		} else {
			devices = append(devices, g.Label)
		}
	}
	return strings.Join(devices, ",")
}

// Paste is the lines that get a person onto some GPUs of h, which s picked.
// Their logins matter only where a scheduler charges an account.
func (s *Selector) Paste(h *Host, gpus []*GPU, logins ...string) []string {
	if h.Scheduled() {
		return s.Submit(h, gpus, logins)
	}
	var lines []string
	if h.Login != "" {
		lines = append(lines, h.Login)
	}
	if setup, _ := s.toolkit(h); setup != "" {
		lines = append(lines, setup)
	}
	return append(lines, "export CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES="+h.Devices(gpus))
}

// LoginLine is the ssh command for "[user@]host[:port]".
func LoginLine(address string) string {
	user, rest := "", address
	if i := strings.LastIndexByte(address, '@'); i >= 0 {
		user, rest = address[:i+1], address[i+1:]
	}
	if host, port, err := net.SplitHostPort(rest); err == nil {
		return "ssh -p " + ShellQuote(port) + " " + ShellQuote(user+host)
	}
	return "ssh " + ShellQuote(user+strings.Trim(rest, "[]"))
}

// Labels lists GPUs of one host in nvidia-smi's order.
func Labels(gpus []*GPU) []string {
	var labels []string
	for _, g := range inOrder(gpus) {
		labels = append(labels, g.Label)
	}
	return labels
}

// Name is what people call one or more GPUs of one host: "thunderlane:0,1".
func Name(gpus []*GPU) string { return gpus[0].Host + ":" + strings.Join(Labels(gpus), ",") }

// Where is Name, except that a scheduler's GPUs are only counted: "2 GPUs on node7".
func (h *Host) Where(gpus []*GPU) string {
	if h.Scheduled() {
		return Count(len(gpus), "GPU") + " on " + h.Name
	}
	return Name(gpus)
}

// Keys returns each GPU's Key.
func Keys(gpus []*GPU) []string {
	keys := make([]string, len(gpus))
	for i, g := range gpus {
		keys[i] = g.Key
	}
	return keys
}

// Titles describes GPUs of one host by model: "V100 32 GB and TITAN V 12 GB".
func Titles(gpus []*GPU) string {
	var titles []string
	for _, g := range gpus {
		titles = appendNew(titles, g.Title())
	}
	return List(titles, "and", 3)
}

func inOrder(gpus []*GPU) []*GPU {
	return slices.SortedStableFunc(slices.Values(gpus), func(a, b *GPU) int {
		return cmp.Or(cmp.Compare(a.Index, b.Index), compareVersions(a.Label, b.Label))
	})
}
