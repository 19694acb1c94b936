package fleet_test

import (
	"testing"

	"gpubot/test/testbed/hosts"
)

func TestACardIsTitledAsPeopleSayIt(t *testing.T) {
	title := func(model string, mib int) string {
		c := hosts.Card(model, mib)
		return c.Title()
	}
	for want, got := range map[string]string{
		"M40 12 GB":              title("Tesla M40", 11448),
		"V100S 32 GB":            title("Tesla V100S-PCIE-32GB", 32510),
		"RTX 2080 Ti 11 GB":      title("GeForce RTX 2080 Ti", 10989),
		"H100 80 GB":             title("NVIDIA H100 80GB HBM3", 81559),
		"RTX 4000 SFF Ada 20 GB": title("NVIDIA RTX 4000 SFF Ada Generation", 20475),
		"GPU 6 GB":               title("Graphics Device", 5912),
		"P100":                   title("p100", 0),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
