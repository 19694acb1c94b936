package platform

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"gpubot/internal/message"
)

func within(limit int) func(message.Message) bool {
	return func(m message.Message) bool {
		return utf8.RuneCountInString(WithTypedFallbacks(m, false).Plain()) <= limit
	}
}

var messages = rapid.Custom(func(t *rapid.T) message.Message {
	word := rapid.Map(rapid.IntRange(1, 300), func(n int) string { return strings.Repeat("é", n) })
	var m message.Message
	for i := range rapid.IntRange(1, 40).Draw(t, "blocks") {
		switch w := word.Draw(t, "word"); rapid.IntRange(0, 3).Draw(t, "kind") {
		case 0:
			m.Table(slices.Repeat([][]string{{"host", w}}, rapid.IntRange(1, 150).Draw(t, "rows")))
		case 1:
			m.Paste(fmt.Sprint("ssh ", w, i))
		case 2:
			m.Button("Claim", fmt.Sprint("claim ", i), "")
			fallthrough
		default:
			m.Sayf("%s and `%s`", w, w)
		}
	}
	return m
})

func TestFitKeepsAllThatFitsAndOtherwiseShowsItsCutsAndSplitsNoPaste(t *testing.T) {
	for seed := range 300 {
		m, fits := messages.Example(seed), within(2000+seed*40)
		before := m.Plain()
		got := Fit(m, fits)
		switch {
		case m.Plain() != before:
			t.Fatalf("seed %d: the original was changed", seed)
		case fits(m) && !cmp.Equal(got, m):
			t.Fatalf("seed %d: a message that fits was cut", seed)
		case !fits(got):
			t.Fatalf("seed %d: the result doesn't fit", seed)
		case !fits(m) && !strings.Contains(got.Plain(), "…"):
			t.Fatalf("seed %d: nothing shows the cut", seed)
		}
		for _, b := range got.Blocks {
			for _, line := range b.Paste {
				if !slices.ContainsFunc(m.Blocks, func(b message.Block) bool { return slices.Contains(b.Paste, line) }) {
					t.Fatalf("seed %d: %q was not a line to paste", seed, line)
				}
			}
		}
	}
}

func TestFitNeverLaysOutTheWholeOfAHugeTable(t *testing.T) {
	m := message.Newf("8000 GPUs.")
	m.Table(slices.Repeat([][]string{{"compute-001:0", "busy"}}, 8000))
	longest := 0
	got := Fit(m, func(m message.Message) bool {
		longest = max(longest, countLines(m))
		return countLines(m) <= 150
	})
	if want := "… and 7852 more"; longest > 600 || !strings.HasSuffix(got.Plain(), want) {
		t.Errorf("it tried %d lines and kept %d; want it to end in %q", longest, countLines(got), want)
	}
}
