package booking

import (
	"os"
	"strings"
	"testing"

	"gpubot/internal/fleet"
)

// No story has a Grid Engine cluster.
func TestAGridEngineNodeGetsGridEnginesOwnWay(t *testing.T) {
	want, err := os.ReadFile("testdata/gridengine.golden")
	if err != nil {
		t.Fatal(err)
	}
	h := &fleet.Host{}
	h.Name, h.Source = "node7", fleet.Source{Kind: fleet.GridEngine, Name: "grid"}
	if got := useTheScheduler(h).Plain(); strings.TrimSpace(got) != strings.TrimSpace(string(want)) {
		t.Errorf("got %q, want %q", got, want)
	}
}
