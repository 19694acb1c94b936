package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"gpubot/internal/config"
	"gpubot/internal/store"
)

func (c *cli) backup() *cobra.Command {
	return &cobra.Command{
		Use:     "backup [FILE]",
		Short:   "Copy the state file, even while the bot runs",
		Long:    "Write a consistent copy of the state file to FILE, or to a dated file in this folder. It never overwrites.",
		Args:    cobra.MaximumNArgs(1),
		PreRunE: c.refuseServer,
		RunE: func(cmd *cobra.Command, args []string) error {
			cfg, err := c.read(config.LoadWithoutSecrets)
			if err != nil {
				return err
			}
			to := time.Now().Format("gpubot-20060102-150405.db")
			if len(args) == 1 {
				to = args[0]
			}
			if err := store.Backup(cmd.Context(), cfg.State, to); err != nil {
				return err
			}
			_, err = fmt.Fprintf(c.out, "Copied %s to %s.\n", cfg.State, to)
			return err
		},
	}
}
