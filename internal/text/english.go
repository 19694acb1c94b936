// Package text reads and writes the small things that people type and read:
// plurals, durations, sizes, host lists, addresses, shell words and spelling slips.
// It also cleans text that comes from outside.
package text

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

// Duration writes d as people say it, to two units at most: "3 h 10 min".
func Duration(d time.Duration) string {
	two := func(big time.Duration, bigUnit string, small time.Duration, smallUnit string) string {
		if small == 0 {
			return fmt.Sprintf("%d %s", big, bigUnit)
		}
		return fmt.Sprintf("%d %s %d %s", big, bigUnit, small, smallUnit)
	}
	d = max(d, 0).Round(time.Second)
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%d s", d/time.Second)
	case d < time.Hour:
		return fmt.Sprintf("%d min", d/time.Minute)
	case d < 48*time.Hour:
		return two(d/time.Hour, "h", d%time.Hour/time.Minute, "min")
	}
	return two(d/(24*time.Hour), "days", d%(24*time.Hour)/time.Hour, "h")
}

// Size writes an amount of memory as people say it: "300 MB", "9.6 GB", "28 GB".
func Size(mib int) string {
	gb := float64(mib) / 1024
	switch {
	case mib < 1000:
		return strconv.Itoa(mib) + " MB"
	case gb < 10:
		return strconv.FormatFloat(math.Round(gb*10)/10, 'f', -1, 64) + " GB"
	}
	return strconv.Itoa(int(math.Round(gb))) + " GB"
}

// Count writes a number with its noun: "1 GPU", "3 GPUs".
func Count(n int, noun string) string { return strconv.Itoa(n) + " " + Plural(n, noun, noun+"s") }

// Plural picks the word that agrees with a number.
func Plural(n int, one, many string) string {
	if n == 1 {
		return one
	}
	return many
}

// Capital gives text a capital first letter.
func Capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// List joins words as a sentence does: "a, b and c". Past limit, it counts the rest.
func List(words []string, conjunction string, limit int) string {
	if len(words) > limit+1 {
		words = append(words[:limit:limit], strconv.Itoa(len(words)-limit)+" more")
	}
	if n := len(words); n > 1 {
		return strings.Join(words[:n-1], ", ") + " " + conjunction + " " + words[n-1]
	}
	return strings.Join(words, "")
}

// AppendNew adds an item to a list that is to name nothing twice.
func AppendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}
