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

	"github.com/jedib0t/go-pretty/v6/text"
	"github.com/schollz/progressbar/v3"

	"gpubot/bot/terminal"
	"gpubot/internal/api"
	"gpubot/internal/app"
	"gpubot/internal/config"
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
	if typed = strings.Join(words, " "); utf8.RuneCountInString(typed) > selector.MaxLength {
		_, err = selector.Parse(typed, nil)
	}
	return typed, err
}

// lookAt covers every host if the selector is nil.
func lookAt(hosts []*fleet.Host, s *selector.Selector) view.Query {
	now := time.Now()
	l := view.Query{Hosts: hosts, Now: now, Logins: []string{os.Getenv("USER")}, Clock: func(at time.Time) string { return people.Clock(at, now) }}
	if s != nil {
		l.Selector = *s
	}
	return l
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

func (c *cli) fetch(ctx context.Context, selector string, t *timing) ([]*fleet.Host, error) {
	if c.server != "" {
		client, err := c.client()
		if err != nil {
			return nil, err
		}
		hosts, err := client.Hosts(ctx)
		return hosts, serverError(err)
	}
	cfg, err := c.readToPoll(config.LoadWithoutSecrets)
	if err != nil {
		return nil, err
	}
	t.apply(&cfg)
	poller, err := app.NewOneShot(ctx, &cfg)
	if err != nil {
		return nil, err
	}
	defer poller.Close()
	c.sweep(ctx, poller, selector)
	return poller.Engine.Hosts(), ctx.Err()
}

// serverError gives a bot that doesn't answer the exit code of hosts that don't.
func serverError(err error) error {
	if errors.Is(err, api.ErrUnreachable) {
		return exit{exitSilent, err}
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

	shown := c.errOut
	if !terminal.IsTerminal(shown) {
		shown = io.Discard
	}
	bar := progressbar.NewOptions(len(hosts), progressbar.OptionSetWriter(shown), progressbar.OptionSetDescription("Polling"),
		progressbar.OptionShowCount(), progressbar.OptionSetPredictTime(false), progressbar.OptionClearOnFinish(), progressbar.OptionSetWidth(20))
	counts, finished := make(chan [2]int), make(chan struct{})
	go func() {
		defer close(finished)
		poller.Sweep(ctx, app.SweepOptions{Progress: func(done, total int) { counts <- [2]int{done, total} }})
	}()
	// The bar fails only if standard error does.
	for count, slow, drawing := [2]int{0, len(hosts)}, time.After(slowSweep), false; ; {
		select {
		case <-finished:
			if drawing {
				_ = bar.Clear()
			}
			return
		case <-slow:
			drawing = true
		case count = <-counts:
			if named && answered(poller.Engine.Hosts(), s) {
				enough()
			}
		}
		if drawing && count[0] < count[1] {
			bar.ChangeMax(count[1])
			_ = bar.Set(count[0])
			_ = bar.RenderBlank()
		}
	}
}

// answered reports whether nothing that is still to come could matter to a selector.
func answered(hosts []*fleet.Host, s selector.Selector) bool {
	return !silent(hosts) && !slices.ContainsFunc(hosts, func(h *fleet.Host) bool {
		return h.Pending && (s.Covers(h) || h.Source.Kind != fleet.SSH) || h.VM != nil && s.Covers(h)
	})
}

// troubles says what is wrong with each host that can't be seen, and what to do.
func troubles(l view.Query, s terminal.Style) string {
	var b strings.Builder
	for _, t := range l.Troubles() {
		fmt.Fprintf(&b, "%s %s.\n", s.Paint(message.Clean(t.Names(20))+":", text.FgRed), message.Clean(t.Cause))
		if t.Fix != "" {
			fmt.Fprintf(&b, "  %s\n", message.Clean(t.Fix))
		}
	}
	return b.String()
}

// answer writes a command's result, with the troubles beside it.
func answer[T any](c *cli, l view.Query, asJSON T, asText string) error {
	var err error
	if c.json {
		fmt.Fprint(c.errOut, troubles(l, style(c.errOut)))
		err = writeJSON(c.out, asJSON)
	} else {
		_, err = fmt.Fprint(c.out, asText, troubles(l, style(c.out)))
	}
	if err == nil && silent(l.Hosts) {
		return exit{exitSilent, errors.New("no host answered")}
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
