package intent

import (
	"slices"
	"strings"
)

// Choose returns the index of the one label that some words pick, by its own words
// or by its place, or -1.
func Choose(typed string, labels []string) int {
	w := split(strings.ReplaceAll(typed, ",", " ")).without("the", "one", "please", "pls", "on", "option", "i", "meant", "mean")
	// A scrap such as "it's" or "a" picks nothing.
	weighty := func(x word) bool {
		return x.plain == "all" || strings.ContainsAny(x.plain, "0123456789") || (len(x.plain) > 3 && isLetters(x.plain))
	}
	if !slices.ContainsFunc(w, weighty) {
		return -1
	}
	for i, ordinal := range [][]string{{"first", "1st"}, {"second", "2nd"}, {"third", "3rd"}} {
		if len(w) == 1 && w.is(0, ordinal...) && i < len(labels) {
			return i
		}
	}
	chosen := -1
	for i, label := range labels {
		parts := strings.Fields(strings.ToLower(label + " " + strings.ReplaceAll(label, ":", " ")))
		if slices.Contains(parts, "all") || slices.Contains(parts, "everything") {
			parts = append(parts, "all", "both", "everything")
		}
		if len(w.without(parts...)) > 0 {
			continue
		}
		if chosen >= 0 {
			return -1
		}
		chosen = i
	}
	return chosen
}
