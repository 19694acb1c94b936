package api

import (
	"context"
	"net/http"
)

// Command is the body of POST /api/v1/commands.
type Command struct {
	// Text is what would follow /gpus in chat.
	Text string `json:"text"`
}

// Reply is the bot's answer to a Command.
type Reply struct {
	// Outcome is "done", "refused", "question" or "failed".
	Outcome string `json:"outcome"`
	Text    string `json:"text"`
	// Buttons are labels, as in `gpubot chat --json`. Commands has the text that does what each does.
	Buttons  []string `json:"buttons"`
	Commands []string `json:"commands"`
}

// Say gives the bot a chat command. It tries once, since a command that was cut off may have been carried out.
func (c *Client) Say(ctx context.Context, text string) (Reply, error) {
	var reply Reply
	err := c.call(ctx, http.MethodPost, "commands", Command{Text: text}, &reply)
	return reply, err
}
