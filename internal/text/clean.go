package text

import (
	"strings"
	"unicode"
)

// Clean makes s safe on one line of any display, and keeps its spacing: invalid bytes
// are replaced, and control characters, line breaks and direction overrides become spaces.
func Clean(s string) string {
	return strings.Map(func(r rune) rune {
		breaksOrReorders := r >= 0x2028 && r <= 0x202e
		isolates := r >= 0x2066 && r <= 0x2069
		if unicode.IsControl(r) || breaksOrReorders || isolates {
			return ' '
		}
		return r
	}, s)
}

// Line reduces text from a host or a client to its visible words, with one space
// between them. It is cut with "…" after limit characters. The result is valid
// UTF-8 and a copy, so it keeps no large output in memory.
func Line(s string, limit int) string {
	s = s[:min(len(s), 16*limit)] // A host may print megabytes.
	words := strings.FieldsFunc(s, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > limit {
		return string(line[:limit]) + "…"
	}
	return string(line)
}

// LastLine is Line for the last line of a program's output, which usually says why it failed.
func LastLine(output string, limit int) string {
	output = strings.TrimSpace(output)
	return Line(output[strings.LastIndexByte(output, '\n')+1:], limit)
}
