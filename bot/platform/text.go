package platform

import (
	"slices"
	"strings"

	"gpubot/internal/text"

	"gpubot/internal/message"
)

// ZeroWidth is an invisible character that splits a piece of markup.
const ZeroWidth = "\u200b"

var (
	mention  = text.NewPattern(`<[!@#]|\B@+`)
	splitter = strings.NewReplacer("<", "<"+ZeroWidth, "@", "@"+ZeroWidth)
)

// Defuse cleans s and splits whatever looks like a mention with ZeroWidth. It is
// a second guard, for text that a renderer already shows literally. The "@" of
// "alice@host" is left alone, so that a command in a sentence can be copied.
func Defuse(s string) string {
	s = message.Clean(s)
	if !strings.ContainsAny(s, "<@") {
		return s
	}
	return mention.ReplaceAllStringFunc(s, splitter.Replace)
}

// FixedWidth returns the lines of a table or of a paste block. The lines to
// paste are only cleaned, so they must be shown where no markup is read.
func FixedWidth(b message.Block) []string {
	lines := message.Align(b.Table)
	for i, line := range lines {
		lines[i] = Defuse(line)
	}
	for _, line := range b.Paste {
		lines = append(lines, message.Clean(line))
	}
	return lines
}

// Label is a button's label as it can be shown: short, and never empty.
func Label(b message.Button) string {
	for _, s := range []string{b.Label, b.Command} {
		if label := strings.TrimSpace(Defuse(s)); label != "" {
			return Clip(label, 75)
		}
	}
	return "…"
}

// WithTypedFallbacks replaces each button that can't be pressed with a line that says
// what to type instead. A button with no token can never be pressed. A message
// left with nothing to read, which both platforms refuse, becomes "…".
func WithTypedFallbacks(m message.Message, pressable bool) message.Message {
	out := message.Message{Blocks: slices.Clip(m.Blocks)}
	for _, b := range m.Buttons {
		if pressable && b.Token != "" {
			out.Buttons = append(out.Buttons, b)
		} else {
			out.Sayf("→ %s: `/gpus %s`", Label(b), b.Command)
		}
	}
	if !slices.ContainsFunc(out.Blocks, readable) {
		out.Blocks = message.Newf("…").Blocks
	}
	return out
}

func readable(b message.Block) bool {
	visible := func(s string) bool { return strings.TrimSpace(message.Clean(s)) != "" }
	anyVisible := func(all []string) bool { return slices.ContainsFunc(all, visible) }
	return visible(b.Text.String()) || anyVisible(b.Paste) || slices.ContainsFunc(b.Table, anyVisible)
}
