package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"gpubot/internal/config"
	"gpubot/internal/text"
)

// span is a flag that holds a length of time. A bare number is seconds, as for sleep and timeout.
type span struct {
	value, least time.Duration
	given        bool
}

func (s *span) Type() string { return "duration" }

func (s *span) String() string {
	if !s.given {
		return ""
	}
	return text.ShortDuration(s.value)
}

func (s *span) Set(typed string) (err error) {
	if s.value, err = text.ParseDuration(typed); errors.Is(err, text.ErrNoUnit) {
		s.value, err = text.ParseDuration(typed + "s")
	}
	if err == nil && s.value < s.least {
		err = fmt.Errorf("the least is %s", text.ShortDuration(s.least))
	}
	s.given = true
	return err
}

// timing holds a verb's flags about time. Its --timeout is either for the whole
// wait, or for each host.
type timing struct{ poll, settle, timeout, hostTimeout span }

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

// limit returns a context that ends at a --timeout of more than 0.
func (t *timing) limit(ctx context.Context, start time.Time) (context.Context, context.CancelFunc) {
	if t.timeout.value == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, start.Add(t.timeout.value))
}

// expired reports whether --timeout has passed. One of 0 allows a single look.
func (t *timing) expired(start time.Time) bool {
	return t.timeout.given && time.Since(start) >= t.timeout.value
}
