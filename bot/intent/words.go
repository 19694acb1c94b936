package intent

import (
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"gpubot/internal/message"
	"gpubot/internal/text"
)

// maxNote bounds a note or a reason, in characters. Others read them.
const maxNote = 200

// word is one word of a command: as typed, and as it is meant.
type word struct{ typed, plain string }

type words []word

var (
	// Phones and chat editors make these out of what was typed.
	invisible = strings.NewReplacer("\u200b", "", "\u200c", "", "\ufeff", "", "\u2060", "")
	smart     = strings.NewReplacer("‘", "'", "’", "'", "“", `"`, "”", `"`, "„", `"`, "–", "-", "—", "-", "−", "-", "‑", "-", "‐", "-", "…", "", "：", ":")
	autoLink  = text.NewPattern(`^\[([^\]]+)\]\([^)]*\)(.*)$|^<[^|>]*\|([^>]*)>(.*)$|^<?https?://([^/>]+)/?>?([^/]*)$`)
)

// split reads a command or a sentence as a phone may have typed it.
func split(text string) words {
	var list words
	for _, typed := range strings.Fields(message.Clean(invisible.Replace(strings.ToValidUTF8(text, "\ufffd")))) {
		list = append(list, word{typed, plainForm(typed)})
	}
	// A full stop may stand apart.
	for len(list) > 0 && list[len(list)-1].plain == "" {
		list = list[:len(list)-1]
	}
	return list.after("/gpus")
}

// is reports whether the word at i is one of some.
func (w words) is(i int, some ...string) bool {
	return i >= 0 && i < len(w) && slices.Contains(some, w[i].plain)
}

// after drops the first word, if it is one of some.
func (w words) after(some ...string) words {
	if w.is(0, some...) {
		return w[1:]
	}
	return w
}

func (w words) without(some ...string) words {
	return slices.DeleteFunc(slices.Clone(w), func(x word) bool { return slices.Contains(some, x.plain) })
}

func (w words) index(some ...string) int {
	return slices.IndexFunc(w, func(x word) bool { return slices.Contains(some, x.plain) })
}

func (w words) String() string {
	plain := make([]string, len(w))
	for i, x := range w {
		plain[i] = x.plain
	}
	return strings.Join(plain, " ")
}

// note is the words as typed, without enclosing quotes, and cut to length.
func (w words) note() string {
	typed := make([]string, len(w))
	for i, x := range w {
		typed[i] = x.typed
	}
	note := []rune(strings.Trim(strings.Join(typed, " "), `"“”„ `))
	if len(note) > maxNote {
		note = append(note[:maxNote-1], '…')
	}
	return string(note)
}

// name is a word whose letter case matters, such as a login.
func (x word) name() string {
	return strings.Trim(strings.TrimRight(smart.Replace(x.typed), ".,!;"), "\"'`")
}

// length reads the longest duration that the words begin with, as in "for 2 more
// hours" or "a day", and returns how many words it took; 0 if there is none.
func (w words) length() (time.Duration, int) {
	for n := min(len(w), 6); n > 0; n-- {
		var parts []string
		for i, x := range w[:n] {
			filler := x.plain == "more" || (i == 0 && x.plain == "for")
			switch {
			case filler && i < n-1:
			case w.is(i, "a", "an", "another", "one"):
				parts = append(parts, "1")
			case slices.Contains(numberWords, x.plain):
				parts = append(parts, strconv.Itoa(slices.Index(numberWords, x.plain)))
			default:
				parts = append(parts, x.plain)
			}
		}
		if d, err := text.ParseDuration(strings.Join(parts, " ")); err == nil && d > 0 {
			return d, n
		}
	}
	return 0, 0
}

var numberWords = strings.Fields("zero one two three four five six seven eight nine ten eleven twelve")

var number = text.NewPattern(`^\d{1,9}(\.\d+)?$`)

func isNumber(word string) bool { return startsWithDigit(word) && number.MatchString(word) }

func startsWithDigit(word string) bool { return word != "" && word[0] >= '0' && word[0] <= '9' }

// plainForm is a word in lower case, without link markup or the punctuation around it.
func plainForm(typed string) string {
	plain := strings.ToLower(typed)
	// Few words need the slow steps.
	if utf8.RuneCountInString(plain) < len(plain) {
		plain = smart.Replace(plain)
	}
	if strings.ContainsAny(plain, "[</") {
		plain = autoLink.ReplaceAllString(plain, "$1$2$3$4$5$6")
	}
	const quotes = "\"'`"
	return strings.Trim(strings.TrimRight(strings.Trim(plain, quotes), ".,!;"), quotes)
}
