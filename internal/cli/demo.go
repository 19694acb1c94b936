package cli

import (
	"context"

	"github.com/spf13/cobra"

	"gpubot/internal/cli/demo"
)

func (c *cli) demo() *cobra.Command {
	var listen string
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Try the bot on a simulated lab, with no config and no GPU",
		Long: `Run the real bot in a terminal chat, on a simulated lab that it reaches over SSH on
loopback, with time sped up. It plays a short tour unless you type first.`,
		Args:    cobra.NoArgs,
		PreRunE: c.refuseServer,
		RunE: interruptible(func(ctx context.Context, _ []string) error {
			return demo.Run(ctx, c.terminal(demo.Newcomer), listen)
		}),
	}
	cmd.Flags().StringVar(&listen, "listen", "", "the `ADDRESS` of the page (default: 127.0.0.1:8080, or a free port)")
	return cmd
}
