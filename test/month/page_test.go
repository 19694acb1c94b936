package month

import (
	"flag"
	"testing"

	"gpubot/test/testbed/tables"
)

var rounds = flag.Int("rounds", 1, "run this many times the usual seeds, and log the tables instead of checking the page")

type table = tables.Table

func publish(t *testing.T, name string, rows table) {
	t.Helper()
	if *rounds > 1 {
		t.Logf("\n%s", rows)
		return
	}
	tables.Publish(t, name, rows)
}
