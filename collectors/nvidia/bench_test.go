package nvidia

import (
	"encoding/xml"
	"slices"
	"testing"
	"time"

	"gpubot/collectors/probe"
	"gpubot/internal/sim"
	"gpubot/test/testbed/simlab"
)

// BenchmarkParse reads a busy 8-GPU host of real size. It reports how many times
// faster than encoding/xml the scanner reads the whole XML, and how many times
// faster a poll's trimmed output becomes a report.
func BenchmarkParse(b *testing.B) {
	host := simlab.NewLab(time.Now).Add(sim.HostSpec{Name: "a", Cards: sim.Cards(8, sim.CardSpec{Model: "Tesla T4", TotalMiB: 15109})})
	host.Filler = simlab.Filler
	h := newHost(b)
	for i := range 8 {
		h.proc(testProc{pid: host.Start(sim.Proc{Command: "python", GPUs: []int{i}, MemoryMiB: 900}), uid: 2001})
	}
	data := []byte(host.XML())
	h.smi("-q -x", string(data), 0)
	h.machine()

	ways := []func() (cards int){
		func() int {
			var log struct {
				UUIDs []string `xml:"gpu>uuid"`
			}
			h.must(xml.Unmarshal(data, &log))
			return len(log.UUIDs)
		},
		func() int { return len(scan(data).gpus) },
		func() int {
			m, err := probe.Parse(h.last, h.marker, &Reader{})
			h.must(err)
			return len(m.Cards)
		},
	}
	// They take turns, so that other load on the machine weighs on each alike.
	// The medians leave out the turns in which the process was kept waiting.
	times := make([][]float64, len(ways))
	for b.Loop() {
		for i, read := range ways {
			start := time.Now()
			if cards := read(); cards != 8 {
				b.Fatalf("way %d read %d cards", i, cards)
			}
			times[i] = append(times[i], time.Since(start).Seconds())
		}
	}
	var spent []float64
	for _, seconds := range times {
		slices.Sort(seconds)
		spent = append(spent, seconds[len(seconds)/2])
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(spent[0]/spent[1], "scanner-speedup")
	b.ReportMetric(spent[0]/spent[2], "poll-speedup")
	b.ReportMetric(float64(len(data)), "xml-bytes")
	b.ReportMetric(float64(len(h.last.Stdout)), "sent-bytes")
}
