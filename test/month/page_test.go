package month

import (
	"flag"
	"testing"

	"gpubot/test/testbed/tables"
)

// With either of these, the tables are logged, and the page isn't checked.
var (
	rounds    = flag.Int("rounds", 1, "run this many times the usual number of seeds")
	firstSeed = flag.Uint64("seed", 1, "start the months at this seed")
)

type table = tables.Table

func publish(t *testing.T, name string, rows table) {
	t.Helper()
	if *rounds > 1 || *firstSeed != 1 {
		t.Logf("\n%s", rows)
		return
	}
	tables.Publish(t, name, rows)
}
