package text

import (
	"errors"
	"slices"
	"strings"
	"testing"
)

func TestAPatternExpandsInOrder(t *testing.T) {
	for pattern, want := range map[string]string{
		"":                     "",
		" a, b ,,a":            "a b a",
		"n[08-10,12],m":        "n08 n09 n10 n12 m",
		"n[9-10]":              "n9 n10",
		"n[ 1 - 2, 007 ]":      "n1 n2 n007",
		"r[1-2]n[0-1].example": "r1n0.example r1n1.example r2n0.example r2n1.example",
		"bob@[::1]:[22-23]":    "bob@[::1]:22 bob@[::1]:23",
	} {
		if got, err := ExpandHosts(pattern); err != nil || !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%q gave %q, %v; want %s", pattern, got, err, want)
		}
	}
}

func TestABadPatternNamesItsCause(t *testing.T) {
	for cause, patterns := range map[string][]string{
		"don't pair up": {"n[1-2", "n1]", "n[[1]]"},
		"not a number":  {"n[]", "n[a-c]", "n[1-]", "n[1,]", "n[1–2]", "n[1:2]", "n[1-9999999999999999999]"},
		"backwards":     {"n[8-1]"},
		"write 01-08":   {"n[1-08]"},
		"longer than":   {strings.Repeat("n", maxHostName) + "[1]"},
	} {
		for _, pattern := range patterns {
			if _, err := ExpandHosts(pattern); err == nil || !strings.Contains(err.Error(), cause) {
				t.Errorf("%.40q gave %v, want %q", pattern, err, cause)
			}
		}
	}
}

func TestAHundredThousandHostsIsTheLimit(t *testing.T) {
	if got, err := ExpandHosts("r[1-100]n[1-1000]"); err != nil || len(got) != 100_000 || got[99_999] != "r100n1000" {
		t.Errorf("got %d hosts, %v", len(got), err)
	}
	for _, pattern := range []string{"n[0-100000]", "n[1-100000],a", "r[0-100]n[1-1000]", strings.Repeat("[0-999999999999999999]", 4)} {
		if _, err := ExpandHosts(pattern); !errors.Is(err, ErrTooManyHosts) {
			t.Errorf("%q gave %v", pattern, err)
		}
	}
}

func FuzzExpand(f *testing.F) {
	for _, seed := range []string{"a,b,node[01-08,12]", "r[1-2]n[0-1]", "bob@[::1]:22"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, pattern string) {
		names, err := ExpandHosts(pattern)
		if err != nil {
			return
		}
		if len(names) > MaxHosts || len(names) < len(SplitHosts(pattern)) {
			t.Fatalf("%q gave %d names", pattern, len(names))
		}
		if again, err := ExpandHosts(strings.Join(names, ",")); err != nil || !slices.Equal(again, names) {
			t.Errorf("the names of %q don't stand for themselves: %v", pattern, err)
		}
	})
}
