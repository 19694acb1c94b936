package cli

import (
	"fmt"

	"github.com/spf13/cobra"

	"gpubot/internal/cli/doctor"
	"gpubot/internal/cli/exit"
	"gpubot/internal/config"
)

func (c *cli) health() *cobra.Command {
	return &cobra.Command{
		Use:   "health",
		Short: "Ask whether the bot on this machine is up",
		Long: `Call /healthz at the config's listen address, and exit with 1 if no bot answers.
It polls nothing and needs no secret, so it suits a container's health check.`,
		Args:    cobra.NoArgs,
		PreRunE: c.refuseServer,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := c.readToPoll(config.LoadWithoutSecrets)
			if err != nil {
				return err
			}
			down := doctor.Health(cmd.Context(), cfg.Listen)
			if c.json {
				err = writeJSON(c.out, map[string]bool{"ok": down == nil})
			} else if down == nil {
				_, err = fmt.Fprintln(c.out, "ok")
			}
			if down != nil {
				return exit.Errorf(exit.No, "no bot answers at %s: %w. Start it with `gpubot serve`", cfg.Listen, down)
			}
			return err
		},
	}
}
