package platform

import (
	"log/slog"

	"gpubot/internal/bug"
	"gpubot/internal/message"
)

// Render lays a message out. If render panics over it, it lays out the plain words instead.
func Render[T any](log *slog.Logger, m message.Message, render func(message.Message) T) T {
	var content T
	err := bug.Catch(func() { content = render(m) })
	if err == nil {
		return content
	}
	log.Error("a message can't be laid out, so it goes as plain text", "error", err)
	return render(m.Simplified())
}
