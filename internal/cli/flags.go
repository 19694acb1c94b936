package cli

import (
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"gpubot/internal/cli/waiting"
	"gpubot/internal/config"
	"gpubot/internal/rules/run"
	"gpubot/internal/text"
)

// durationFlag holds a length of time. A bare number is seconds, as for sleep and timeout.
type durationFlag struct {
	value, least time.Duration
	given        bool
}

func (s *durationFlag) Type() string { return "duration" }

func (s *durationFlag) String() string {
	if !s.given {
		return ""
	}
	return text.ShortDuration(s.value)
}

func (s *durationFlag) Set(typed string) (err error) {
	s.value, err = text.ParseDuration(typed)
	if errors.Is(err, text.ErrNoUnit) {
		s.value, err = text.ParseDuration(typed + "s")
	}
	if err == nil && s.value < s.least {
		err = fmt.Errorf("the least is %s", text.ShortDuration(s.least))
	}
	s.given = true
	return err
}

// batchName is the value of --name, as the bot will show it.
type batchName string

func (b *batchName) Type() string   { return "string" }
func (b *batchName) String() string { return string(*b) }

func (b *batchName) Set(typed string) error {
	name := text.Line(typed, run.MaxBatchName)
	if name == "" || utf8.RuneCountInString(name) > run.MaxBatchName {
		return fmt.Errorf("a name has 1 to %d characters", run.MaxBatchName)
	}
	*b = batchName(name)
	return nil
}

// timing holds a verb's flags about time. Its --timeout is either for the whole
// wait, or for each host.
type timing struct{ poll, settle, timeout, hostTimeout durationFlag }

func (t *timing) hostTimeoutFlag(cmd *cobra.Command) {
	t.hostTimeout.least = time.Millisecond
	cmd.Flags().Var(&t.hostTimeout, "timeout", "give each host this `DURATION` to answer (default: the config's ssh.timeout, or 45s)")
}

func (t *timing) pollFlag(cmd *cobra.Command) {
	t.poll.least = 500 * time.Millisecond
	cmd.Flags().Var(&t.poll, "poll", "poll the hosts every `DURATION` (default: the config's poll, or 15s)")
}

func (t *timing) waitFlags(cmd *cobra.Command) {
	cmd.Flags().Var(&t.timeout, "timeout", "give up waiting after this `DURATION`, such as 90s or 2h, and exit 1")
	cmd.Flags().Var(&t.settle, "settle", "the `DURATION` that a GPU seen busy must stay free (default: the config's notify.settle, or 30s)")
}

func (t *timing) apply(cfg *config.Config) {
	if t.poll.given {
		cfg.Poll = t.poll.value
	}
	if t.hostTimeout.given {
		cfg.SSH.Timeout = t.hostTimeout.value
	}
	if t.settle.given {
		cfg.Notify.Settle = t.settle.value
	}
}

// limit is the --timeout of a wait that begins now.
func (t *timing) limit() waiting.Limit {
	return waiting.Limit{Start: time.Now(), Timeout: t.timeout.value, Given: t.timeout.given}
}
