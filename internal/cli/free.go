package cli

import (
	"context"

	"github.com/spf13/cobra"

	"gpubot/internal/api"
	"gpubot/internal/cli/exit"
)

func (c *cli) free() *cobra.Command {
	var t timing
	cmd := &cobra.Command{
		Use:   "free [SELECTOR]",
		Short: "List what is free, best first",
		Long:  "Poll once and list what is free, best first. Exits 1 if nothing matches, and 3 if no host answered.",
		Example: `  gpubot free
  gpubot free 2 v100 16gb
  gpubot free -H 'rarity,node[01-08]' --json`,
		ValidArgsFunction: c.completeSelector,
		RunE: interruptible(func(ctx context.Context, args []string) error {
			q, err := c.look(ctx, args, &t)
			if err != nil {
				return err
			}
			m, matches := q.Free()
			err = answer(c, q, api.StatusOf(matches), style(c.out).Render(m, ""))
			if err == nil && len(matches) == 0 {
				return exit.Error{Code: exit.No}
			}
			return err
		}),
	}
	t.hostTimeoutFlag(cmd)
	return cmd
}
