package text

import (
	"strings"
	"testing"
)

func TestCleanKeepsSpacingAndLineKeepsOnlyWords(t *testing.T) {
	for _, c := range []struct{ in, clean, line string }{
		{"a  b", "a  b", "a b"},
		{" a\r\n\x1b[2Jb\t", " a   [2Jb ", "a [2Jb"},
		{"a\u202eb\u2066c", "a b c", "a b c"},
		{"a\u200db", "a\u200db", "a b"},
		{"a\xffb", "a\ufffdb", "a\ufffdb"},
		{"12345678", "12345678", "12345678"},
		{strings.Repeat("é", 999), strings.Repeat("é", 999), "éééééééé…"},
	} {
		if clean, line := Clean(c.in), Line(c.in, 8); clean != c.clean || line != c.line {
			t.Errorf("%q gave %q and %q, want %q and %q", c.in, clean, line, c.clean, c.line)
		}
	}
	if got := LastLine("Welcome\nno  shell\n\n", 20); got != "no shell" {
		t.Errorf("the last line is %q", got)
	}
}
