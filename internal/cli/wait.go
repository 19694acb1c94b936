package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"gpubot/internal/api"
	"gpubot/internal/cli/exit"
	"gpubot/internal/cli/waiting"
	"gpubot/internal/fleet"
	"gpubot/internal/selector"
	"gpubot/internal/view"
)

func (c *cli) wait() *cobra.Command {
	var t timing
	cmd := &cobra.Command{
		Use:   "wait [SELECTOR]",
		Short: "Block until a match is free, then print where",
		Long: `Block until a match is free, then print where, as free does. A GPU that was
seen busy must first stay free for a while, since sweeps pause between runs. It
holds nothing for you. Exits 1 at --timeout, or at once if there is no such GPU.`,
		Example:           "  gpubot wait 2 v100 --timeout 8h && notify-send 'GPUs are free'",
		ValidArgsFunction: c.completeSelector,
		RunE: interruptible(func(ctx context.Context, args []string) error {
			typed, err := selectorText(args)
			if err != nil {
				return err
			}
			hosts, cfg, err := c.follow(ctx, &t)
			if err != nil {
				return err
			}
			defer hosts.Close()
			w := &waiter{
				cli: c, feed: hosts, question: question{text: typed},
				limit: t.limit(), settler: waiting.NewSettler(cfg.Notify.Settle), news: waiting.News{To: c.errOut},
			}
			return w.wait(ctx)
		}),
	}
	t.waitFlags(cmd)
	t.pollFlag(cmd)
	return cmd
}

// waiter is one `gpubot wait`.
type waiter struct {
	*cli
	feed     feed
	question question
	limit    waiting.Limit
	settler  *waiting.Settler
	news     waiting.News

	hosts []*fleet.Host
	// heard is set once any host has answered.
	heard bool
	// pinned is set once the question's people have been turned into their GPUs.
	pinned bool
}

func (w *waiter) wait(ctx context.Context) error {
	ctx, cancel := w.limit.Context(ctx)
	defer cancel()
	// early is set while the answer is held back for hosts that are slow to reply.
	early := false
	for {
		hosts, err := w.feed.next(ctx)
		late := errors.Is(err, context.DeadlineExceeded) && ctx.Err() != nil
		switch {
		case late && !early:
			return w.timedOut()
		case late: // the slow hosts have had their chance
			hosts = w.hosts
		case errors.Is(err, api.ErrUnreachable) && w.hosts != nil:
			w.news.Say("bot", fmt.Sprintf("Still waiting, but %v.\n", err))
			w.settler.Restart()
			early = false
			continue
		case err != nil:
			return serverError(err)
		}
		w.news.Say("bot", "")
		early = !late && pending(hosts) && time.Since(w.limit.Start) < firstLook
		if done, err := w.consider(hosts, early); done || err != nil {
			return err
		}
		if w.limit.Expired() && !pending(hosts) {
			return w.timedOut()
		}
	}
}

// consider takes in the latest hosts, and answers if it can. It reports no progress while it is early.
func (w *waiter) consider(hosts []*fleet.Host, early bool) (done bool, err error) {
	w.hosts, w.heard = hosts, w.heard || !silent(hosts)
	if err := w.read(hosts); err != nil {
		return true, err
	}
	q, s := lookAt(hosts, w.question.selector), w.question.selector
	if s != nil {
		settled := w.settled(q)
		if !early && len(s.Find(settled.Hosts, s.Usable)) > 0 {
			m, matches := settled.Free()
			return true, answer(w.cli, settled, api.StatusOf(matches), style(w.out).Render(m, ""))
		}
		if hopeless(q) {
			m, _ := q.Free()
			return true, w.giveUp(exit.Errorf(exit.No, "%s", strings.TrimSpace(m.Plain())))
		}
	}
	if early {
		return false, nil
	}
	if s != nil {
		w.news.Say("waiting", fmt.Sprintf("Waiting for %s.\n", s))
	}
	q.Hosts = slices.DeleteFunc(slices.Clone(hosts), func(h *fleet.Host) bool { return h.Pending || h.Overdue })
	w.news.Say("troubles", troubles(q, style(w.errOut)))
	return false, nil
}

// read keeps the question's selector up to date. People stand for the GPUs that they
// are on once every host has been tried, since a GPU stops being theirs as it frees.
func (w *waiter) read(hosts []*fleet.Host) error {
	if w.pinned {
		return nil
	}
	err := w.question.read(hosts)
	asked := w.question.selector
	if err != nil || asked == nil || len(asked.Owners) == 0 {
		return err
	}
	if pending(hosts) || silent(hosts) {
		w.question.selector = nil
		return nil
	}
	s, err := asked.Pinned(hosts)
	if err != nil {
		return w.giveUp(exit.Errorf(exit.No, "%v, so there's nothing to wait for", err))
	}
	w.question.selector, w.pinned = &s, true
	return nil
}

// settled returns the query without the GPUs that may only be between two runs.
func (w *waiter) settled(q view.Query) view.Query {
	hosts := make([]*fleet.Host, len(q.Hosts))
	for i, h := range q.Hosts {
		var marks fleet.Marks
		for j := range h.GPUs {
			g := &h.GPUs[j]
			usable := q.Selector.Usable(g)
			w.settler.Observe(h, g, usable)
			due := w.settler.Due(h, g)
			if usable && !due.IsZero() && q.Selector.Fits(h, g) {
				marks.Holds = append(marks.Holds, fleet.Hold{GPUs: []string{g.Key}})
				w.feed.PollAt(h.Source, due)
			}
		}
		hosts[i] = h.With(marks)
	}
	q.Hosts = hosts
	return q
}

// hopeless reports whether every host that could matter has answered, and none has what is wanted.
func hopeless(q view.Query) bool {
	return !pending(q.Hosts) && len(q.Troubles()) == 0 && len(q.Selector.Find(q.Hosts, selector.AnyState)) == 0
}

func (w *waiter) timedOut() error {
	if !w.heard || w.question.selector == nil {
		return w.giveUp(exit.Errorf(exit.Silent, "no host answered within %s", w.limit))
	}
	return w.giveUp(exit.Errorf(exit.No, "timed out after %s, waiting for %s", w.limit, w.question.selector))
}

// giveUp leaves a script the same JSON as `free` would.
func (w *waiter) giveUp(why error) error {
	if w.json {
		if err := writeJSON(w.out, api.StatusOf(nil)); err != nil {
			return err
		}
	}
	return why
}
