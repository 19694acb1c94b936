package selector_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"gpubot/internal/fleet"
	"gpubot/internal/selector"
)

func TestALongListOfPlacesMeansTheSameWithAndWithoutItsIndex(t *testing.T) {
	lab, r := peopledLab(), rand.New(rand.NewPCG(3, 4))
	names := []string{"compute-*", "RARITY", "nowhere", "elsewhere"}
	for _, h := range lab {
		names = slices.AppendSeq(names, selector.NamesOf(h))
	}
	some := func(most int) (places []selector.Place) {
		for range r.IntN(most) {
			places = append(places, selector.Place{Name: names[r.IntN(len(names))], GPU: []string{"", "0", "1"}[r.IntN(3)]})
		}
		return places
	}
	for range 2000 {
		plain := selector.Selector{Places: some(16), NotPlaces: some(12)}
		indexed := plain.WithPlaces(plain.Places, plain.NotPlaces)
		if !reflect.DeepEqual(indexed.List(lab), plain.List(lab)) {
			t.Fatalf("the index changes what %q means", plain.Words())
		}
		plain.Places = some(16)
		indexed.Places = plain.Places
		if !reflect.DeepEqual(indexed.List(lab), plain.List(lab)) {
			t.Fatalf("the index of other places changes what %q means", plain.Words())
		}
	}
}

// An index shows in that a place is found by the name that it had when it was indexed.
func TestARangeIsIndexedWhetherTypedOrStored(t *testing.T) {
	var lab []*fleet.Host
	for i := range 20 {
		lab = append(lab, &fleet.Host{Info: fleet.Info{Name: fmt.Sprintf("node%02d", i)}})
	}
	typed := *mustSelect(t, "node[00-19]", lab)
	var stored selector.Selector
	body, _ := json.Marshal(typed)
	if err := json.Unmarshal(body, &stored); err != nil || !reflect.DeepEqual(stored, typed) {
		t.Fatalf("it was stored as %s, and read as %v (%v)", body, stored, err)
	}
	for _, s := range []selector.Selector{typed, stored} {
		clear(s.Places)
		if !s.Covers(lab[19]) {
			t.Error("the list was searched for the host")
		}
	}
}

func TestTheCacheIndexesHostsAgainOnlyWhenOneHasChanged(t *testing.T) {
	var cache selector.Cache
	lab := peopledLab()
	if first := cache.Names(lab); first != cache.Names(slices.Clone(lab)) {
		t.Error("the same hosts were indexed twice")
	}
	lab[0] = &fleet.Host{Info: fleet.Info{Name: "newcomer"}}
	if _, err := cache.Parse("newcomer", lab); err != nil {
		t.Error(err)
	}
}
