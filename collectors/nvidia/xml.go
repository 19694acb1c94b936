package nvidia

import (
	"bytes"
	"cmp"
	"strings"

	"gpubot/collectors/probe"
	"gpubot/internal/fleet"
	"gpubot/internal/text"
)

// document is what gpubot reads of `nvidia-smi -q -x`.
type document struct {
	driver, cuda string
	attached     fleet.Maybe[int]
	gpus         []gpu
	// messages are the lines that nvidia-smi printed around and between the cards.
	messages       []string
	opened, closed bool
}

type memory struct{ total, used fleet.Maybe[int] }

// instance places a MIG device or a process in its card.
type instance struct{ gpu, compute fleet.Maybe[int] }

type gpu struct {
	identity
	memory
	readings
	mode string
	// minor is the N of /dev/nvidiaN.
	minor                  fleet.Maybe[int]
	util, encoder, decoder fleet.Maybe[int]
	mig, display, wddm     bool
	// coherent is set when the card and the CPU share an address space, over NVLink-C2C.
	coherent bool
	// fault is from an error in place of a reading, and health from the readings themselves.
	fault  string
	health health
	// erring is set when a reading is an error that names no fault.
	erring bool
	// damaged is set when the card's elements are out of place or unfinished.
	damaged   bool
	listed    bool
	devices   []migDevice
	processes []listedProcess
}

type migDevice struct {
	instance
	memory
	index fleet.Maybe[int]
}

type listedProcess struct {
	instance
	pid, usedMiB fleet.Maybe[int]
	kind, name   string
}

// scanner reads nvidia-smi's XML in one pass. It is not an XML parser, because
// the input is not always XML: a process's name is copied into it unescaped.
// It knows no comments or CDATA, and heeds <gpu> and <process_info> at any
// depth, so that a name can add elements but can never hide one.
type scanner struct {
	document
	// These point at the open elements.
	gpu     *gpu
	device  *migDevice
	process *listedProcess
	memory  *memory
	in      healthGroups
	listing bool
	// inPower is set among the card's own power readings: its memory and its module have theirs too.
	inPower bool
	// sawList is set from a card's <processes> on. Its readings come before.
	sawList bool
}

const maxMessages = 256

// scan never fails: what it can't read is unknown, or marked as damaged.
func scan(data []byte) document {
	var s scanner
	value := untilTag(data)
	s.message(value)
	for at := len(value); at < len(data); {
		length := bytes.IndexByte(data[at:], '>')
		if length < 0 {
			break
		}
		tag := data[at+1 : at+length]
		start := at + length + 1
		value = untilTag(data[start:])
		if string(tag) == "process_name" {
			value = data[start : start+nameLength(data[start:], startsLine(data[:at]))]
		}
		s.element(tag, value)
		at = start + len(value)
	}
	s.abandonGPU()
	return s.document
}

func untilTag(data []byte) []byte {
	before, _, _ := bytes.Cut(data, []byte("<"))
	return before
}

func startsLine(before []byte) bool {
	return bytes.HasSuffix(bytes.TrimRight(before, " \t"), []byte("\n"))
}

// nameLength finds the end of a process's name, which may hold its own closing
// tag. The true one is followed by the process's memory, on a new line if the
// name began one.
func nameLength(data []byte, ownLine bool) int {
	const closing, longest = "</process_name>", 32 << 10
	window := data[:min(len(data), longest)]
	for at := 0; ; at += len(closing) {
		i := bytes.Index(window[at:], []byte(closing))
		if i < 0 {
			break
		}
		at += i
		after := data[at+len(closing):]
		next := bytes.TrimLeft(after, " \t\r\n")
		laidOutAlike := !ownLine || startsLine(after[:len(after)-len(next)])
		if laidOutAlike && bytes.HasPrefix(next, []byte("<used_memory>")) {
			return at
		}
	}
	if i := bytes.Index(data, []byte(closing)); i >= 0 {
		return i
	}
	return len(data)
}

// element handles one tag and the text that follows it.
func (s *scanner) element(tag, raw []byte) {
	if string(tag) == "supported_graphics_clock" || string(tag) == "/supported_graphics_clock" {
		if !s.listing { // Most of an untrimmed document.
			return
		}
	}
	value := bytes.TrimSpace(raw)
	if name, empty := bytes.CutSuffix(tag, []byte("/")); empty {
		name = bytes.TrimSpace(name)
		if string(name) == "processes" && s.gpu != nil {
			s.listElement(name, nil)
			s.listElement([]byte("/processes"), nil)
		}
		return
	}
	switch {
	case string(tag) == "gpu" || bytes.HasPrefix(tag, []byte("gpu ")):
		s.abandonGPU()
		_, id, _ := bytes.Cut(tag, []byte(`"`))
		id, _, _ = bytes.Cut(id, []byte(`"`))
		s.gpus = append(s.gpus, gpu{identity: identity{bus: busID(string(id))}})
		s.gpu = &s.gpus[len(s.gpus)-1]
		s.message(value)
	case s.gpu == nil:
		s.hostElement(tag, value)
	case string(tag) == "/gpu":
		s.gpu.damaged = s.gpu.damaged || s.listing || s.device != nil || s.memory != nil
		s.gpu = nil
		s.abandonGPU()
		s.message(value)
	case s.listing || bytes.HasPrefix(bytes.TrimPrefix(tag, []byte("/")), []byte("process")):
		s.listElement(tag, value)
	default:
		s.cardElement(tag, value)
	}
}

// abandonGPU leaves the open card, which is damaged if it wasn't closed.
func (s *scanner) abandonGPU() {
	if s.gpu != nil {
		s.gpu.damaged = true
	}
	*s = scanner{document: s.document}
}

func (s *scanner) message(value []byte) {
	for line := range bytes.Lines(value) {
		line = bytes.TrimSpace(line)
		if len(line) > 0 && len(s.messages) < maxMessages {
			s.messages = append(s.messages, string(line[:min(len(line), 512)]))
		}
	}
}

func (s *scanner) hostElement(tag, value []byte) {
	switch string(tag) {
	case "driver_version", "kmd_version":
		s.driver = cmp.Or(s.driver, versionIn(value))
	case "cuda_version", "cuda_umd_version":
		s.cuda = cmp.Or(s.cuda, versionIn(value))
	case "attached_gpus":
		if len(s.gpus) == 0 {
			s.attached = probe.Whole(value)
		}
	case "timestamp":
	case "nvidia_smi_log":
		s.opened = true
		s.message(value)
	case "/nvidia_smi_log":
		s.closed = true
		s.message(value)
	case "process_info", "process_name", "/process_name", "/processes", "/gpu":
		// The card before was closed too early.
		if len(s.gpus) > 0 {
			s.gpus[len(s.gpus)-1].damaged = true
		}
	default:
		s.message(value)
	}
}

// versionIn returns the number that starts a value: driver 610 adds a remark.
func versionIn(value []byte) string {
	value, _, _ = bytes.Cut(value, []byte(" "))
	if len(value) == 0 || value[0] < '0' || value[0] > '9' {
		return ""
	}
	return text.Line(string(value), 32)
}

// quantity reads a figure such as "15109 MiB".
func quantity(value []byte, unit string) fleet.Maybe[int] {
	number, ok := bytes.CutSuffix(value, []byte(unit))
	if !ok {
		return fleet.Maybe[int]{}
	}
	return probe.Whole(bytes.TrimSpace(number))
}

var entities = strings.NewReplacer("&lt;", "<", "&gt;", ">", "&amp;", "&", "&quot;", `"`, "&apos;", "'")
