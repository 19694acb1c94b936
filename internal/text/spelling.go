package text

import (
	"strings"

	"github.com/agnivade/levenshtein"
)

// Closest returns the candidate that word is likely a slip for, or "".
func Closest(word string, candidates []string) string {
	best, bestDistance := "", min(max(len(word)/3, 1), 3)+1
	if len(word) >= 4 {
		bestDistance = max(bestDistance, 3) // two letters swapped
	}
	for _, c := range candidates {
		lower := strings.ToLower(c)
		d := levenshtein.ComputeDistance(word, lower)
		if len(word) >= 3 && strings.HasPrefix(lower, word) {
			d = 1
		}
		if d < bestDistance && d < len(lower) {
			best, bestDistance = c, d
		}
	}
	return best
}
