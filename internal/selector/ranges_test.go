package selector_test

import (
	"fmt"
	"reflect"
	"testing"

	"gpubot/internal/fleet"
)

func TestALongListIsTypedAsRangesThatMeanTheSame(t *testing.T) {
	lab := []*fleet.Host{{Info: fleet.Info{Name: "rarity"}}}
	for _, format := range []string{"node%04d", "n%d", "GPU%02d-a100.lab2.example", "10.0.0.%d"} {
		for i := 1; i <= 1000; i++ {
			info := fleet.Info{Name: fmt.Sprintf(format, i), Tags: []string{fmt.Sprint("rack", i%10)}}
			lab = append(lab, &fleet.Host{Info: info, GPUs: []fleet.GPU{{Label: "0"}, {Label: "1"}}})
		}
	}
	for typed, want := range map[string]string{
		"node[0001-1000]":                       "node[0001-1000]",
		"node[0001-0002]":                       "node0001 node0002",
		"rarity node[0001-0020,0022] 2x":        "rarity node[0001-0020,0022] 2x",
		"not node[0002-1000] not rarity":        "not node[0002-1000] not rarity",
		"n[1-100]":                              "n[1-9] n[10-99] n100",
		"node[0001-0500]:0 node[0001-0500]:1 2": "node[0001-0500]:0 node[0001-0500]:1 2x",
		"gpu[01-40]-a100.lab2.example":          "GPU[01-40]-a100.lab2.example",
		"10.0.0.[10-99]":                        "10.0.0.[10-99]",
		"n1* n2* node[0001-0009] n7":            "n1* n2* node[0001-0009] n7",
		"rack1 rack2 rack3 node[0001-0009]":     "rack[1-3] node[0001-0009]",
	} {
		s := mustSelect(t, typed, lab)
		if got := s.Typed(); got != want {
			t.Errorf("%q is typed as %q, want %q", typed, got, want)
		}
		again := mustSelect(t, want, lab)
		if !reflect.DeepEqual(again.List(lab), s.List(lab)) || again.Need() != s.Need() {
			t.Errorf("%q is read back as %q", typed, again.Typed())
		}
	}
}
