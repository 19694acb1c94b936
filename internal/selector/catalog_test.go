package selector_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"gpubot/internal/fleet"
	"gpubot/internal/selector"
)

// changed returns a host as a later poll or reload might leave it.
func changed(r *rand.Rand, old *fleet.Host) *fleet.Host {
	h := *old
	h.GPUs = slices.Clone(h.GPUs)
	g := &h.GPUs[r.IntN(len(h.GPUs))]
	switch r.IntN(16) {
	case 0:
		g.Model = []string{"Tesla T4", "NVIDIA A100"}[r.IntN(2)]
	case 1:
		g.TotalMiB = fleet.Some(16384 << r.IntN(3))
	case 2:
		g.Label = fmt.Sprint(r.IntN(3))
	case 3:
		h.GPUs = append(h.GPUs, *g)
	case 4:
		h.Tags = []string{"Speech", "vision"}[:r.IntN(3)]
	case 5:
		h.Toolkits = map[string]string{fmt.Sprint(11 + r.IntN(2)): "module load cuda"}
	case 6:
		h.Machine = &fleet.Machine{Toolkits: []string{fmt.Sprint(11 + r.IntN(2))}}
	case 7:
		h.Node = &fleet.Node{Cluster: &fleet.Cluster{Name: "hawk"}, Partitions: []string{"speech"}[:r.IntN(2)]}
	default:
		g.State = []fleet.State{fleet.Free, fleet.Held, fleet.Busy, fleet.Unknown}[r.IntN(4)]
	}
	return &h
}

func shareAGPU(a, b *selector.Selector, lab []*fleet.Host) bool {
	return slices.ContainsFunc(a.Find(lab, selector.AnyState), func(m selector.Match) bool {
		others := b.Pick(m.Host, selector.AnyState)
		return slices.ContainsFunc(m.GPUs, func(g *fleet.GPU) bool { return slices.Contains(others, g) })
	})
}

func TestACatalogAgreesWithTryingEveryHost(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	var lab []*fleet.Host
	for i := range 12 {
		lab = append(lab, &fleet.Host{Info: fleet.Info{Name: fmt.Sprint("Node", i)}, GPUs: make([]fleet.GPU, 1+i)})
	}
	selectors := []selector.Selector{
		{}, {Count: 12}, {Models: []string{"t4"}}, {Models: []string{"a100"}, Count: 2}, {MemoryGB: 32}, {Toolkits: []string{"12"}},
		{Places: []selector.Place{{Name: "node11"}, {Name: "node2"}}}, {Places: []selector.Place{{Name: "node1*", GPU: "1"}}},
		{Places: []selector.Place{{Name: "speech"}, {Name: "hawk"}}}, {NotPlaces: []selector.Place{{Name: "speech"}}},
	}
	var catalog selector.Catalog
	kept := make([]selector.Reach, len(selectors))
	for step := range 500 {
		i := r.IntN(len(lab))
		lab[i] = changed(r, lab[i])
		catalog.Update(lab)
		for i := range selectors {
			s := &selectors[i]
			if !catalog.Current(&kept[i]) {
				kept[i] = catalog.Reach(s)
			}
			if !slices.Equal(catalog.Covered(s), s.Covered(lab)) {
				t.Fatalf("at step %d, %q covers other hosts", step, s.Words())
			}
			for j := range i + 1 {
				if got := kept[i].Overlaps(&kept[j]); got != shareAGPU(s, &selectors[j], lab) {
					t.Fatalf("at step %d, whether %q and %q overlap is %v", step, s.Words(), selectors[j].Words(), got)
				}
			}
		}
		full := func(h *fleet.Host) bool { return !selectors[0].Has(h, (*fleet.GPU).Vacant) }
		if !slices.Equal(catalog.WithVacancies(), slices.DeleteFunc(slices.Clone(lab), full)) {
			t.Fatalf("at step %d, other hosts have vacancies", step)
		}
	}
}

func TestAPollThatChangesNoEquipmentLeavesReachesTrue(t *testing.T) {
	var catalog selector.Catalog
	catalog.Update(peopledLab())
	reach := catalog.Reach(&selector.Selector{})
	polled := peopledLab()
	work(&polled[1].GPUs[0], "erin")
	catalog.Update(polled)
	if !catalog.Current(&reach) {
		t.Error("the hosts were indexed afresh")
	}
}
