package simlab

import (
	"fmt"
	"strings"
	"time"

	"gpubot/internal/sim"
)

// Campus returns n hosts of eight GPUs each, named node0001 and up, with XML of
// full size. Every GPU has a working process of its own, but for the last GPU of
// every tenth host, which is free. With a bastion's name, that host is added
// last, has no GPU, and is the way to the others.
func Campus(now func() time.Time, n int, bastion string) *Lab {
	const cards, people = 8, 500
	lab := NewLab(now)
	for i := range n {
		h := lab.Add(sim.HostSpec{
			Name: fmt.Sprintf("node%04d", i+1), Toolkits: []string{"12.4"},
			Cards: sim.Cards(cards, sim.CardSpec{Model: "NVIDIA A100-SXM4-80GB", Architecture: "Ampere", TotalMiB: 81920}),
		})
		h.Via, h.Filler = bastion, Filler
		for gpu := range cards {
			if i%10 != 9 || gpu != cards-1 {
				login := fmt.Sprintf("user%03d", (i*cards+gpu)%people)
				h.Start(sim.Proc{Login: login, Command: "python train.py", GPUs: []int{gpu}, MemoryMiB: 30000, Util: 90, CPU: 1})
			}
		}
	}
	if bastion != "" {
		lab.Add(sim.HostSpec{Name: bastion})
	}
	return lab
}

// Filler stands for the readings that gpubot doesn't use, in about their real
// number and size. With it a card's XML is about 29 KB.
var Filler = func() string {
	var b strings.Builder
	for _, group := range []string{"pci", "clocks_event_reasons", "ecc_errors", "temperature", "power_readings", "clocks"} {
		fmt.Fprintf(&b, "\t\t<%s>\n", group)
		for i := range 25 {
			fmt.Fprintf(&b, "\t\t\t<reading_%d>Not Active</reading_%[1]d>\n", i)
		}
		fmt.Fprintf(&b, "\t\t</%s>\n", group)
	}
	b.WriteString("\t\t<supported_clocks>\n\t\t\t<supported_mem_clock>\n")
	for i := range 325 {
		fmt.Fprintf(&b, "\t\t\t\t<supported_graphics_clock>%d MHz</supported_graphics_clock>\n", 2600-7*i)
	}
	b.WriteString("\t\t\t</supported_mem_clock>\n\t\t</supported_clocks>\n")
	return b.String()
}()
