package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"strings"

	"github.com/spf13/cobra"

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
			selector, err := selectorText(args[:dash])
			if err != nil {
				return err
			}
			r := &runner{cli: c, timing: &t, selector: selector, argv: args[dash:], news: news{to: c.errOut}}
			return r.run(cmd.Context())
		},
	}
	t.waitFlags(cmd)
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w. The command and its flags go after --; `gpubot run --help` lists gpubot's own", err)
	})
	return cmd
}

// runner is one `gpubot run`.
type runner struct {
	*cli
	timing   *timing
	selector string
	argv     []string
	news     news
	signals  <-chan os.Signal
	// setup is the shell line for the CUDA toolkit, if one was asked for.
	setup string
}

// turn is the GPUs that a run has got.
type turn struct {
	lock          *gpurun.Lock
	name, devices string
}

func (r *runner) say(topic, format string, args ...any) {
	r.news.say(topic, "gpubot: "+fmt.Sprintf(format, args...)+"\n")
}

func (r *runner) run(ctx context.Context) error {
	var stop func()
	r.signals, stop = gpurun.Signals()
	defer stop()
	if r.server != "" {
		return r.inBotsLine(ctx)
	}
	var got turn
	err := r.untilSignal(ctx, func(ctx context.Context) (err error) {
		got, err = r.inLocalLine(ctx)
		return err
	})
	if err != nil {
		return err
	}
	child, err := r.start(got)
	if err != nil {
		return err
	}
	return exit{code: child.Wait(r.signals)}
}

// untilSignal runs a step that any signal ends, along with the whole run.
func (r *runner) untilSignal(ctx context.Context, step func(context.Context) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		err = step(ctx)
	}()
	select {
	case <-done:
		return err
	case s := <-r.signals:
		cancel()
		<-done
		return exit{code: gpurun.SignalCode(s)}
	}
}

func (r *runner) timedOut(wants string) error {
	return exit{exitNo, fmt.Errorf("timed out after %s, waiting for %s. The command wasn't run", &r.timing.timeout, wants)}
}

// command prepares the command. It fails if the program can't be found, which is
// better learnt before a night's wait.
func (r *runner) command() (*exec.Cmd, error) {
	if r.setup != "" { // it may change PATH
		return exec.Command("/bin/sh", append([]string{"-c", "{ " + r.setup + "\n} && exec \"$@\"", "gpubot"}, r.argv...)...), nil
	}
	path, err := exec.LookPath(r.argv[0])
	if err != nil && !errors.Is(err, exec.ErrDot) { // a shell honours "." in PATH too
		return nil, r.cannotRun(errors.Unwrap(err))
	}
	return &exec.Cmd{Path: path, Args: r.argv}, nil
}

func (r *runner) cannotRun(err error) error {
	if wrapped, ok := errors.AsType[*fs.PathError](err); ok {
		err = wrapped.Err
	}
	code, fix := exitCannotRun, "Check that it is executable, and that a script starts with #!"
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		if code, fix = exitNotFound, "Check its name"; strings.ContainsAny(r.argv[0], " =") {
			fix = "For a shell line, write -- sh -c 'LINE'"
		}
	}
	return exit{code, fmt.Errorf("can't run %q: %w. %s", r.argv[0], err, fix)}
}

func (r *runner) start(got turn) (*gpurun.Child, error) {
	cmd, err := r.command()
	if err != nil {
		return nil, err
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = r.in, r.out, r.errOut
	cmd.Env = append(os.Environ(), "CUDA_DEVICE_ORDER=PCI_BUS_ID", "CUDA_VISIBLE_DEVICES="+got.devices)
	r.say("start", "running on %s, with CUDA_VISIBLE_DEVICES=%s", got.name, got.devices)
	child, err := got.lock.Start(cmd)
	if err != nil {
		return nil, r.cannotRun(err)
	}
	return child, nil
}
