// Package cli is the command line, with one file for each verb.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"gpubot/bot/terminal"
	"gpubot/internal/cli/exit"
)

// cli is one invocation.
type cli struct {
	in          io.Reader
	out, errOut io.Writer

	configFile, sshConfig, server string
	hosts                         []string
	json                          bool
}

// Main runs one command line, and returns its exit code.
func Main(args []string, in io.Reader, out, errOut io.Writer) int {
	root := Root(in, out, errOut)
	root.SetArgs(args)
	err := root.Execute()
	if err == nil {
		return 0
	}
	e, hasCode := errors.AsType[exit.Error](err)
	switch {
	case hasCode:
	case errors.Is(err, context.Canceled):
		e.Code = exit.Interrupted
	default:
		e = exit.Error{Code: exit.Usage, Err: err}
	}
	if e.Err != nil {
		fmt.Fprintln(errOut, "gpubot:", e.Err)
	}
	if e.Code == exit.Interrupted && terminal.IsTerminal(errOut) && !signal.Ignored(os.Interrupt) {
		// A shell leaves its loop at Ctrl-C only if the command died of it.
		signal.Reset(os.Interrupt)
		_ = syscall.Kill(os.Getpid(), syscall.SIGINT)
		time.Sleep(time.Second)
	}
	return e.Code
}

// Root returns the tree of commands.
func Root(in io.Reader, out, errOut io.Writer) *cobra.Command {
	c := &cli{in: in, out: out, errOut: errOut}
	root := &cobra.Command{
		Use:   "gpubot",
		Short: "Find free GPUs, keep a fair line for them, and ask for idle ones back",
		Example: `  gpubot demo                      try it on a simulated lab
  gpubot free -H rarity,snips      see what is free, with no config
  gpubot init                      set it up for Slack or Mattermost`,
		Version:       version(),
		SilenceErrors: true, SilenceUsage: true,
	}
	root.SetIn(in)
	root.SetOut(out)
	root.SetErr(errOut)
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w. `%s --help` lists the flags", err, cmd.CommandPath())
	})
	flags := root.PersistentFlags()
	flags.StringVar(&c.configFile, "config", "", "the config `FILE` (default: $GPUBOT_CONFIG, ./gpubot.yaml, ~/.config/gpubot, /etc/gpubot)")
	flags.StringArrayVarP(&c.hosts, "hosts", "H", nil, "`HOSTS` to poll, with no config: a,b,node[01-08],user@host:port")
	flags.StringVarP(&c.sshConfig, "ssh-config", "F", "", "an ssh config `FILE`, as for ssh -F")
	flags.BoolVar(&c.json, "json", false, "write JSON")
	flags.StringVar(&c.server, "server", "", "ask the running bot at this `URL`, with $GPUBOT_TOKEN, instead of polling (default: $GPUBOT_SERVER)")
	// These fail only for a flag that doesn't exist.
	_ = root.RegisterFlagCompletionFunc("hosts", c.completeHosts)
	_ = root.RegisterFlagCompletionFunc("server", cobra.NoFileCompletions)
	root.AddCommand(c.demo(), c.chat(), c.serve(), c.usage(),
		c.backup(), c.authorizedKey(), c.version(), c.init(), c.doctor(), c.health())
	for _, cmd := range []*cobra.Command{c.free(), c.status(), c.wait(), c.run(), c.say()} {
		root.AddCommand(c.withDefaultServer(cmd))
	}
	return root
}

// refuseServer is the PreRunE of a verb that can only work on this machine.
func (c *cli) refuseServer(cmd *cobra.Command, _ []string) error {
	if c.server != "" {
		return fmt.Errorf("`gpubot %s` doesn't take --server; free, status, wait, run and say do", cmd.Name())
	}
	return nil
}

// interruptible makes a RunE whose context ends at Ctrl-C or SIGTERM. A second signal ends the process.
func interruptible(run func(ctx context.Context, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop)
		return run(ctx, args)
	}
}

// style has colour only on a terminal that wants it.
func style(w io.Writer) terminal.Style {
	return terminal.Style{Colour: terminal.IsTerminal(w) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"}
}
