package text

import (
	"strings"
)

var plainWord = NewPattern(`^[\w@%+:,./-][\w@%+:,./=-]*$`)

// ShellQuote makes text one word to a shell, and to an #SBATCH line.
func ShellQuote(text string) string {
	switch {
	case plainWord.MatchString(text):
		return text
	case strings.Contains(text, "'") && !strings.ContainsAny(text, "\"$`\\!"):
		return `"` + text + `"`
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// ShellWords quotes each word, and joins them with spaces.
func ShellWords(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = ShellQuote(word)
	}
	return strings.Join(quoted, " ")
}
