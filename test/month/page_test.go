package month

import (
	"flag"
	"os"
	"strings"
	"sync"
	"testing"
)

var (
	update = flag.Bool("update", false, "rewrite the tables in docs/simulation.md")
	rounds = flag.Int("rounds", 1, "run this many times the usual seeds, and log the tables instead of checking the page")
)

const page = "../../docs/simulation.md"

var pageLock sync.Mutex

// table's first row is its heading.
type table [][]string

func (rows table) String() string {
	var b strings.Builder
	for i, row := range rows {
		b.WriteString("| " + strings.Join(row, " | ") + " |\n")
		if i == 0 {
			b.WriteString(strings.Repeat("|---", len(row)) + "|\n")
		}
	}
	return b.String()
}

// publish checks the table that follows a marker in the page, or with -update rewrites it.
func publish(t *testing.T, name string, rows table) {
	t.Helper()
	if *rounds > 1 {
		t.Logf("\n%s", rows)
		return
	}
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
		t.Errorf("docs/simulation.md is out of date; `go test ./test/month -update` rewrites it. The %s table is now:\n%s", name, rows)
	}
}
