package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	pretty "github.com/jedib0t/go-pretty/v6/text"
	"github.com/schollz/progressbar/v3"

	"gpubot/bot/terminal"
	"gpubot/internal/api"
	"gpubot/internal/app"
	"gpubot/internal/cli/exit"
	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/selector"
	"gpubot/internal/view"
)

// look polls once, or asks the server, and reads a selector against what it finds.
func (c *cli) look(ctx context.Context, words []string, t *timing) (view.Query, error) {
	typed, err := selectorText(words)
	if err != nil {
		return view.Query{}, err
	}
	hosts, err := c.fetch(ctx, typed, t)
	if err != nil {
		return view.Query{}, err
	}
	s, err := selector.Parse(typed, hosts)
	if err != nil && silent(hosts) { // with no answer, its words can't be judged
		return lookAt(hosts, nil), nil
	}
	return lookAt(hosts, &s), err
}

// selectorText refuses a selector that is too long, before any host is polled.
func selectorText(words []string) (typed string, err error) {
	typed = strings.Join(words, " ")
	if utf8.RuneCountInString(typed) > selector.MaxLength {
		_, err = selector.Parse(typed, nil)
	}
	return typed, err
}

// lookAt is this user's question about some hosts. A nil selector covers them all.
func lookAt(hosts []*fleet.Host, s *selector.Selector) view.Query {
	now := time.Now()
	clock := func(at time.Time) string { return people.Clock(at, now) }
	q := view.Query{Hosts: hosts, Now: now, Clock: clock, Logins: []string{os.Getenv("USER")}}
	if s != nil {
		q.Selector = *s
	}
	return q
}

// silent reports whether no host answered.
func silent(hosts []*fleet.Host) bool {
	return len(hosts) > 0 && !slices.ContainsFunc(hosts, func(h *fleet.Host) bool { return h.Problem == nil })
}

func (c *cli) client() (*api.Client, error) {
	if len(c.hosts) > 0 {
		return nil, errors.New("-H polls hosts and --server asks a bot; give one of them")
	}
	return api.NewClient(c.server, os.Getenv("GPUBOT_TOKEN")), nil
}

func (c *cli) fetch(ctx context.Context, typed string, t *timing) ([]*fleet.Host, error) {
	if c.server != "" {
		client, err := c.client()
		if err != nil {
			return nil, err
		}
		hosts, err := client.Hosts(ctx)
		return hosts, serverError(err)
	}
	poller, _, err := c.newPoller(ctx, t)
	if err != nil {
		return nil, err
	}
	defer poller.Close()
	c.sweep(ctx, poller, typed)
	return poller.Engine.Hosts(), ctx.Err()
}

// serverError gives a bot that doesn't answer the exit code of hosts that don't.
func serverError(err error) error {
	if errors.Is(err, api.ErrUnreachable) {
		return exit.Error{Code: exit.Silent, Err: err}
	}
	return err
}

// slowSweep is when a sweep starts to show its progress.
const slowSweep = 700 * time.Millisecond

// sweep polls once. It doesn't wait for hosts that the selector rules out by name.
func (c *cli) sweep(ctx context.Context, poller *app.Poller, typed string) {
	ctx, enough := context.WithCancel(ctx)
	defer enough()
	hosts := poller.Engine.Hosts()
	s, err := selector.Parse(typed, hosts)
	named := err == nil && len(s.Places) > 0

	type progress struct{ done, total int }
	reports := make(chan progress)
	go func() {
		defer close(reports)
		poller.Sweep(ctx, app.SweepOptions{Progress: func(done, total int) { reports <- progress{done, total} }})
	}()
	latest, slow := progress{total: len(hosts)}, time.After(slowSweep)
	var bar *progressbar.ProgressBar // it fails only if standard error does
	for {
		select {
		case <-slow:
			if terminal.IsTerminal(c.errOut) {
				bar = progressbar.NewOptions(latest.total, progressbar.OptionSetWriter(c.errOut), progressbar.OptionSetDescription("Polling"),
					progressbar.OptionShowCount(), progressbar.OptionSetPredictTime(false), progressbar.OptionSetWidth(20))
				defer func() { _ = bar.Clear() }()
			}
		case report, more := <-reports:
			if !more {
				return
			}
			latest = report
			if named && answered(poller.Engine.Hosts(), s) {
				enough()
			}
		}
		if bar != nil && latest.done < latest.total {
			bar.ChangeMax(latest.total)
			_ = bar.Set(latest.done)
			_ = bar.RenderBlank()
		}
	}
}

// answered reports whether nothing that is still to come could matter to a selector.
func answered(hosts []*fleet.Host, s selector.Selector) bool {
	return !silent(hosts) && !slices.ContainsFunc(hosts, func(h *fleet.Host) bool {
		if s.Covers(h) {
			return h.Pending || h.VM != nil // a VM is probed after its cloud has answered
		}
		return h.Pending && h.Source.Kind != fleet.SSH // such a source may name more hosts
	})
}

// troubles says what is wrong with each host that can't be seen, and what to do.
func troubles(q view.Query, s terminal.Style) string {
	var b strings.Builder
	for _, t := range q.Troubles() {
		fmt.Fprintf(&b, "%s %s.\n", s.Paint(message.Clean(view.HostNames(20, t))+":", pretty.FgRed), message.Clean(t.Cause))
		if t.Fix != "" {
			fmt.Fprintf(&b, "  %s\n", message.Clean(t.Fix))
		}
	}
	if overdue := q.Overdue(); overdue != "" {
		fmt.Fprintln(&b, message.Clean(overdue))
	}
	return b.String()
}

// answer writes a command's result, with the troubles beside it.
func answer(c *cli, q view.Query, asJSON api.Status, asText string) error {
	var err error
	if c.json {
		fmt.Fprint(c.errOut, troubles(q, style(c.errOut)))
		err = writeJSON(c.out, asJSON)
	} else {
		_, err = fmt.Fprint(c.out, asText, troubles(q, style(c.out)))
	}
	if err == nil && silent(q.Hosts) {
		return exit.Errorf(exit.Silent, "no host answered")
	}
	return err
}

func writeJSON[T any](w io.Writer, value T) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	if terminal.IsTerminal(w) {
		encoder.SetIndent("", "  ")
	}
	return encoder.Encode(value)
}
