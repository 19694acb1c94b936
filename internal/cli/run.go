package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"gpubot/internal/cli/exit"
	"gpubot/internal/cli/gpurun"
)

func (c *cli) run() *cobra.Command {
	var t timing
	cmd := &cobra.Command{
		Use:   "run [SELECTOR] -- COMMAND...",
		Short: "Wait for GPUs of this machine, and run a command on them",
		Long: `Wait for GPUs of this machine, and run a command on them, with
CUDA_DEVICE_ORDER and CUDA_VISIBLE_DEVICES set. Two runs never get the same GPU,
whoever starts them. The exit code is the command's.

With --server and your own token in GPUBOT_TOKEN, it waits in the bot's line,
and the bot messages you at the start and the end.`,
		Example: `  gpubot run -- python train.py
  gpubot run 2 v100 --timeout 8h -- torchrun --nproc-per-node 2 train.py
  for seed in 1 2 3 4 5; do gpubot run -- python train.py --seed $seed & done`,
		ValidArgsFunction: c.completeRun,
		RunE: func(cmd *cobra.Command, args []string) error {
			dash := cmd.ArgsLenAtDash()
			if dash < 0 || dash == len(args) {
				return errors.New("put the command after --, as in `gpubot run 2 v100 -- python train.py`")
			}
			if c.json {
				return errors.New("`gpubot run` has no --json: its output is the command's")
			}
			typed, err := selectorText(args[:dash])
			if err != nil {
				return err
			}
			o := gpurun.Options{Selector: typed, Argv: args[dash:], Limit: t.limit(), HostsFlag: len(c.hosts) > 0, Stdin: c.in, Stdout: c.out, Stderr: c.errOut}
			if c.server != "" {
				o.Bot, err = c.client()
			}
			if err == nil {
				o.Config, err = c.readIfAny()
			}
			if err != nil {
				return err
			}
			t.apply(&o.Config)
			code, err := gpurun.Run(cmd.Context(), o)
			if err != nil {
				return serverError(err)
			}
			return exit.Error{Code: code}
		},
	}
	t.waitFlags(cmd)
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w. The command and its flags go after --; `gpubot run --help` lists gpubot's own", err)
	})
	return cmd
}
