package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"gpubot/internal/cli/doctor"
	"gpubot/internal/cli/exit"
	"gpubot/internal/config"
	"gpubot/internal/engine"
)

func (c *cli) health() *cobra.Command {
	return &cobra.Command{
		Use:   "health",
		Short: "Ask whether the bot on this machine is up",
		Long: `Call /healthz at the config's listen address, and exit with 1 if no bot answers,
its disk has hung, or its chat token keeps being refused. It polls nothing, needs no secret
and reads only "listen" from a config that has a mistake, so it suits a container's health check.`,
		Args:    cobra.NoArgs,
		PreRunE: c.refuseServer,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var mistake error
			cfg, err := c.read(func(path string) (cfg config.Config, err error) {
				cfg, mistake = config.LoadWithoutSecrets(path)
				if mistake != nil {
					return config.LoadListen(path)
				}
				return cfg, nil
			})
			if err != nil {
				return err
			}
			down := doctor.Health(cmd.Context(), cfg.Listen)
			if c.json {
				err = writeJSON(c.out, map[string]bool{"ok": down == nil})
			} else if down == nil {
				_, err = fmt.Fprintln(c.out, "ok")
			}
			if mistake != nil {
				cmd.PrintErrln("The config has a mistake, so the bot can't reload or restart:\n" + mistake.Error())
			}
			if errors.Is(down, engine.ErrHung) {
				return exit.Errorf(exit.No, "the bot at %s can't store anything: %w. Check that disk", cfg.Listen, down)
			}
			if errors.Is(down, engine.ErrTokenRefused) {
				return exit.Errorf(exit.No, "the bot at %s is running, but %w. Its log and `gpubot doctor` give the fix", cfg.Listen, down)
			}
			if down != nil {
				return exit.Errorf(exit.No, "no bot answers at %s: %w. Start it with `gpubot serve`", cfg.Listen, down)
			}
			return err
		},
	}
}
