package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"gpubot/internal/api"
	"gpubot/internal/view"
)

func (c *cli) status() *cobra.Command {
	var watch bool
	var t timing
	cmd := &cobra.Command{
		Use:   "status [SELECTOR]",
		Short: "List every GPU, with its owners",
		Long:  "Poll once and list every GPU, with its owners. For one host it adds the driver,\nCUDA toolkits, load, free RAM and notes.",
		Example: `  gpubot status
  gpubot status thunderlane
  gpubot status v100 --watch`,
		ValidArgsFunction: c.completeSelector,
		RunE: interruptible(func(ctx context.Context, args []string) error {
			if watch {
				return c.watch(ctx, args, &t)
			}
			if t.poll.given {
				return errors.New("--poll is for --watch; without it, status polls once")
			}
			q, err := c.look(ctx, args, &t)
			if err != nil {
				return err
			}
			return answer(c, q, api.StatusFor(q.Hosts, q.Selector), c.statusText(q))
		}),
	}
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "keep it up to date until Ctrl-C")
	t.pollFlag(cmd)
	t.hostTimeoutFlag(cmd)
	return cmd
}

// statusText is a table with bars for a terminal, and plain text for a pipe.
func (c *cli) statusText(q view.Query) string {
	if width, _ := size(c.out); width > 0 {
		return statusTable(q, style(c.out), width)
	}
	return style(c.out).Render(q.StatusForScripts(), "")
}
