package text

import (
	"cmp"
	"slices"
	"strings"
)

// CompareVersions orders dotted numbers by value, so that 11.2 comes before 11.10.
func CompareVersions(a, b string) int {
	return slices.CompareFunc(strings.Split(a, "."), strings.Split(b, "."), func(x, y string) int {
		return cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y))
	})
}
