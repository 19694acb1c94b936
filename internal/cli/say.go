package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"gpubot/internal/api"
	"gpubot/internal/cli/exit"
	"gpubot/internal/message"
	"gpubot/internal/rules"
	"gpubot/internal/text"
)

func (c *cli) say() *cobra.Command {
	return &cobra.Command{
		Use:   "say WORDS...",
		Short: "Give the running bot any chat command, as yourself",
		Long: `Give the running bot any chat command, as yourself, and print its reply.
"/gpus token" in chat gives the lines that set GPUBOT_SERVER and GPUBOT_TOKEN.
The exit code is 0 if it was done, and 1 if the bot refused or asked back.`,
		Example: `  gpubot say mine
  gpubot say notify 2 a100 until 6pm
  gpubot say yes`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              interruptible(c.sendWords),
	}
}

func (c *cli) sendWords(ctx context.Context, words []string) error {
	if len(c.hosts) > 0 {
		return errors.New("`gpubot say` asks a running bot, so it doesn't take -H")
	}
	if c.server == "" {
		return errors.New("`gpubot say` needs a running bot. Say `/gpus token` in chat and paste the lines that it sends, or give --server")
	}
	client, err := c.client()
	if err != nil {
		return err
	}
	reply, err := client.Say(ctx, strings.Join(words, " "))
	if err != nil {
		return serverError(err)
	}
	if c.json {
		err = writeJSON(c.out, reply)
	} else {
		_, err = fmt.Fprint(c.out, replyText(reply))
	}
	switch outcome := rules.Outcome(reply.Outcome); {
	case err != nil || outcome == rules.Done:
		return err
	case outcome == rules.Failed:
		return exit.Error{Code: exit.Silent}
	}
	return exit.Error{Code: exit.No}
}

// replyText is a reply with each button as a line to paste. The bot's words are
// cleaned again here, so that no server can steer a terminal.
func replyText(reply api.Reply) string {
	var b strings.Builder
	for line := range strings.SplitSeq(reply.Text, "\n") {
		fmt.Fprintln(&b, message.Clean(line))
	}
	var buttons [][]string
	for i := range min(len(reply.Buttons), len(reply.Commands)) {
		buttons = append(buttons, []string{"[" + reply.Buttons[i] + "]", sayLine(reply.Commands[i])})
	}
	for _, line := range message.Align(buttons) {
		fmt.Fprintln(&b, line)
	}
	return b.String()
}

// sayLine is the shell line that gives a command. In "cancel #7", a shell would drop the number.
func sayLine(command string) string {
	line := []string{"gpubot", "say"}
	if strings.Contains(" "+command, " -") {
		line = append(line, "--")
	}
	return text.ShellWords(append(line, strings.Fields(command)...))
}
