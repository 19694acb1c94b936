package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	"gpubot/internal/api"
	"gpubot/internal/app"
	"gpubot/internal/cli/waiting"
	"gpubot/internal/config"
	"gpubot/internal/fleet"
	"gpubot/internal/selector"
)

// feed follows the hosts over time.
type feed interface {
	// next returns the hosts once they may have changed. With an error that
	// matches api.ErrUnreachable, it is worth calling again.
	next(ctx context.Context) ([]*fleet.Host, error)
	// PollAt asks for an extra poll, where that can be had.
	PollAt(source fleet.Source, at time.Time)
	Close() error
}

// follow starts to poll over kept connections, or to ask the server.
func (c *cli) follow(ctx context.Context, t *timing) (feed, config.Config, error) {
	if c.server != "" {
		client, err := c.client()
		if err != nil {
			return nil, config.Config{}, err
		}
		cfg, err := c.readIfAny()
		cfg.Poll = min(cfg.Poll, 2*time.Second) // asking the bot costs the hosts nothing
		t.apply(&cfg)
		return &botFeed{client: client, every: cfg.Poll}, cfg, err
	}
	poller, cfg, err := c.newPoller(ctx, t)
	if err != nil {
		return nil, cfg, err
	}
	if err := poller.Start(); err != nil {
		return nil, cfg, errors.Join(err, poller.Close())
	}
	return &pollFeed{Poller: poller}, cfg, nil
}

func (c *cli) newPoller(ctx context.Context, t *timing) (*app.Poller, config.Config, error) {
	cfg, err := c.readToPoll(config.LoadWithoutSecrets)
	if err != nil {
		return nil, cfg, err
	}
	t.apply(&cfg)
	poller, err := app.NewOneShot(ctx, &cfg)
	return poller, cfg, err
}

type pollFeed struct {
	*app.Poller
	version uint64
}

// next also returns after a second with no news, since hosts go stale by themselves.
func (f *pollFeed) next(ctx context.Context) ([]*fleet.Host, error) {
	for range 10 {
		if err := waiting.Sleep(ctx, 100*time.Millisecond); err != nil {
			return nil, err
		}
		if version := f.Engine.Version(); version != f.version {
			f.version = version
			break
		}
	}
	return f.Engine.Hosts(), nil
}

type botFeed struct {
	client *api.Client
	every  time.Duration
	due    time.Time
}

func (f *botFeed) next(ctx context.Context) ([]*fleet.Host, error) {
	if err := waiting.Sleep(ctx, time.Until(f.due)); err != nil {
		return nil, err
	}
	began := time.Now()
	hosts, err := f.client.Hosts(ctx)
	// A bot that is slow to answer is asked less often.
	f.due = time.Now().Add(max(f.every, min(3*time.Since(began), 15*time.Second)))
	return hosts, err
}

func (*botFeed) PollAt(fleet.Source, time.Time) {}
func (*botFeed) Close() error                   { return nil }

// pending reports whether some host is yet to be tried.
func pending(hosts []*fleet.Host) bool {
	return slices.ContainsFunc(hosts, func(h *fleet.Host) bool { return h.Pending })
}

// firstLook is how long the first answer is held back for hosts that are slow to reply.
const firstLook = 2 * time.Second

// question reads one selector against hosts that are still coming in.
type question struct {
	text string
	// selector is nil until the text has made sense. It then stays as it is
	// through errors, as when a host that it names goes missing.
	selector *selector.Selector
}

// read fails only once no host that is yet to answer could explain the text.
func (q *question) read(hosts []*fleet.Host) error {
	s, err := selector.Parse(q.text, hosts)
	switch {
	case err == nil:
		q.selector = &s
	case q.selector == nil && !pending(hosts) && !silent(hosts):
		return err
	}
	return nil
}
