// Package tables keeps the tables of docs/simulation.md equal to what the simulations measure.
package tables

import (
	"flag"
	"os"
	"strings"
	"sync"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the tables in docs/simulation.md")

const page = "../../docs/simulation.md"

var pageLock sync.Mutex

// Table is rows of cells. The first is its heading.
type Table [][]string

func (rows Table) String() string {
	var b strings.Builder
	for i, row := range rows {
		b.WriteString("| " + strings.Join(row, " | ") + " |\n")
		if i == 0 {
			b.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return b.String()
}

// Publish checks the table that follows a marker in the page, or with -update rewrites it.
func Publish(t *testing.T, name string, rows Table) {
	t.Helper()
	pageLock.Lock()
	defer pageLock.Unlock()
	text, err := os.ReadFile(page)
	if err != nil {
		t.Fatal(err)
	}
	marker := "<!-- measured: " + name + " -->\n"
	before, rest, ok := strings.Cut(string(text), marker)
	if !ok {
		t.Fatalf("%s lacks %s", page, marker)
	}
	after := rest
	for strings.HasPrefix(after, "|") {
		_, after, _ = strings.Cut(after, "\n")
	}
	if *update {
		if err := os.WriteFile(page, []byte(before+marker+rows.String()+after), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if rest != rows.String()+after {
		t.Errorf("docs/simulation.md is out of date; this test's -update rewrites it. The %s table is now:\n%s", name, rows)
	}
}
