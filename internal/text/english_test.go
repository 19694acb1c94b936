package text_test

import (
	"testing"
	"time"

	"gpubot/internal/text"
)

func TestThingsAreWrittenAsPeopleSayThem(t *testing.T) {
	for want, got := range map[string]string{
		"59 s":            text.Duration(59 * time.Second),
		"3 h 10 min":      text.Duration(190 * time.Minute),
		"2 days 1 h":      text.Duration(49 * time.Hour),
		"9.6 GB":          text.Size(9863),
		"28 GB":           text.Size(28845),
		"a, b and 2 more": text.List([]string{"a", "b", "c", "d"}, "and", 2),
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
