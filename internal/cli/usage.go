package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gpubot/internal/app"
	"gpubot/internal/config"
	"gpubot/internal/history"
	"gpubot/internal/store"
)

func (c *cli) usage() *cobra.Command {
	var csv bool
	cmd := &cobra.Command{
		Use:     "usage [PERIOD]",
		Short:   "Report GPU-hours used and idle, and waiting times",
		Long:    "Report GPU-hours by host, model and person, from the state file. It works while the bot runs.",
		Example: "  gpubot usage\n  gpubot usage last month\n  gpubot usage 2026-11 --csv > november.csv",
		PreRunE: c.refuseServer,
		RunE: func(cmd *cobra.Command, args []string) error {
			if csv && c.json {
				return errors.New("give --csv or --json, not both")
			}
			cfg, err := c.read(config.LoadWithoutSecrets)
			if err != nil {
				return err
			}
			period, err := history.ParsePeriod(strings.Join(args, " "), time.Now().In(app.Zone(&cfg)))
			if err != nil {
				return err
			}
			report, err := store.Await(cmd.Context(), func(ctx context.Context) (*history.Report, error) {
				db, err := store.OpenReadOnly(ctx, cfg.State)
				if err != nil {
					return nil, err
				}
				defer db.Close()
				return history.Read(ctx, db, period)
			})
			switch {
			case errors.Is(err, store.ErrHung):
				err = fmt.Errorf("can't read %s: %w. Check that disk", cfg.State, err)
			case err != nil:
			case csv:
				err = report.WriteCSV(c.out)
			case c.json:
				err = writeJSON(c.out, report)
			default:
				_, err = fmt.Fprintln(c.out, strings.TrimRight(report.Text(), "\n"))
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&csv, "csv", false, "write CSV")
	return cmd
}
