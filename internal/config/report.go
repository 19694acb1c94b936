package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"gpubot/internal/text"
)

const (
	maxProblems = 20
	// maxValues bounds the work that aliases of aliases can ask for.
	maxValues = 2_000_000
)

// A report collects what is wrong with one file. It never quotes source lines,
// because any line may hold a secret.
type report struct {
	file     string
	problems []problem
	values   int
}

type problem struct {
	line int // 0 if unknown
	text string
}

func (r *report) addf(line int, format string, args ...any) {
	r.problems = append(r.problems, problem{line, fmt.Sprintf(format, args...)})
}

// spend counts n values as read, and reports whether reading may go on.
func (r *report) spend(line, n int) bool {
	if r.values <= maxValues && r.values+n > maxValues {
		r.addf(line, "the file's aliases repeat too much; use host patterns instead")
	}
	r.values += n
	return r.values <= maxValues
}

// err has one "file:line: problem" line for each problem, or is nil.
func (r *report) err() error {
	slices.SortStableFunc(r.problems, func(a, b problem) int { return a.line - b.line })
	var errs []error
	for i, p := range r.problems {
		if len(errs) == maxProblems {
			errs = append(errs, fmt.Errorf("%s: and %d more", r.file, len(r.problems)-i))
			break
		}
		if slices.Contains(r.problems[:min(i, maxProblems)], p) { // met again through an alias
			continue
		}
		place := r.file
		if p.line > 0 {
			place += ":" + strconv.Itoa(p.line)
		}
		errs = append(errs, fmt.Errorf("%s: %s", place, p.text))
	}
	return errors.Join(errs...)
}

var (
	wordLike = text.NewPattern(`^[\pL\d_. -]+$`)
	// secretLike matches tokens, and a secret's line that has run into the value above.
	secretLike = text.NewPattern(`(?i)xox[a-z]-|xapp-|token|secret|password|[a-z0-9]{26}|:[^@\s]+@`)
)

// quoteKey quotes a key for a message. It returns "" for one that may be a
// piece of a secret: `{password: a,b}` has a key b with no value.
func quoteKey(key string, value *node) string {
	if value.kind == empty || len([]rune(key)) > 24 || !wordLike.MatchString(key) || strings.HasPrefix(key, "xox") {
		return ""
	}
	return strconv.Quote(key)
}

// quote quotes a value for a message, unless it may be a misplaced secret.
func quote(value string) string {
	if secretLike.MatchString(value) {
		return "this value"
	}
	return fmt.Sprintf("%.80q", value)
}

// withoutSecret returns the text of an error about value, unless that may be a
// misplaced secret.
func withoutSecret(err error, value string) string {
	if secretLike.MatchString(value) {
		return "this value isn't valid here; check it, and the indentation of the next line"
	}
	return err.Error()
}
