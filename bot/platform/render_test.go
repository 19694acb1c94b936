package platform

import (
	"log/slog"
	"testing"

	"gpubot/internal/message"
)

func TestAnAnswerThatItsRendererPanicsOverIsPlainText(t *testing.T) {
	m := message.Newf("Which?")
	m.Button("The first", "claim rarity:0", "")
	got := Render(slog.New(slog.DiscardHandler), m, func(m message.Message) string {
		if len(m.Buttons) > 0 {
			panic("a bug")
		}
		return m.Plain()
	})
	if want := "Which?\nThe first: /gpus claim rarity:0"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
