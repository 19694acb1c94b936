package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gpubot/collectors/probe"
	"gpubot/internal/api"
	"gpubot/internal/cli/gpurun"
	"gpubot/internal/message"
	"gpubot/internal/selector"
	"gpubot/internal/text"
)

// inBotsLine runs the command when the bot says that it is its turn.
func (r *runner) inBotsLine(ctx context.Context) error {
	var place *api.Run
	var got turn
	var child *gpurun.Child
	err := r.untilSignal(ctx, func(ctx context.Context) error {
		start := time.Now()
		client, err := r.client()
		if err != nil {
			return err
		}
		m, err := r.thisMachine(ctx, r.timing)
		if err != nil {
			return err
		}
		defer m.Close()
		if place, err = r.join(ctx, client, m); err != nil {
			return err
		}
		got, err = r.awaitGrant(ctx, place, m, start)
		return err
	})
	if err == nil {
		child, err = r.start(got)
	}
	if err == nil {
		return exit{code: r.attend(ctx, place, child)}
	}
	if place != nil {
		ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
		defer cancel()
		_ = place.Cancel(ctx) // failing that, the bot drops a run that has gone silent
	}
	return serverError(err)
}

func (r *runner) join(ctx context.Context, client *api.Client, m *machine) (*api.Run, error) {
	if err := m.firstPoll(ctx); err != nil {
		return nil, err
	}
	if err := r.findToolkit(ctx, client, m); err != nil {
		return nil, err
	}
	if _, err := r.command(); err != nil {
		return nil, err
	}
	request := api.RunRequest{Host: m.hostname, Selector: r.selector, Name: probe.ProcessName(r.argv)}
	for _, g := range new(selector.Selector).Pick(m.host, allotted) {
		if g.UUID != "" {
			request.UUIDs = append(request.UUIDs, g.UUID)
		}
	}
	if len(request.UUIDs) == 0 {
		return nil, errors.New("none of this machine's GPUs can be used from here. `gpubot status -H localhost` shows them; in a Slurm job, ask for some with --gres")
	}
	return client.StartRun(ctx, request)
}

// findToolkit takes the set-up line from this machine and never from the bot,
// which could otherwise run anything as its users.
func (r *runner) findToolkit(ctx context.Context, client *api.Client, m *machine) error {
	if !strings.Contains(strings.ToLower(r.selector), "cuda") {
		return nil
	}
	hosts, err := client.Hosts(ctx)
	if err != nil {
		return err
	}
	s, err := selector.Parse(r.selector, hosts)
	if err != nil || len(s.Toolkits) == 0 {
		return err
	}
	if r.setup = m.setupLine(&s); r.setup == "" {
		return fmt.Errorf("CUDA %s is neither under /usr/local here nor in a config of yours. Set it up in your shell, and leave it out of the selector",
			text.List(s.Toolkits, "or", 4))
	}
	return nil
}

// botCatchesUp is how long the bot is given to notice a process that this machine
// sees. If it still calls the GPU free, its config ignores that program.
const botCatchesUp = 2 * time.Minute

// awaitGrant returns GPUs that are both held by the bot and locked here.
func (r *runner) awaitGrant(ctx context.Context, place *api.Run, m *machine, start time.Time) (got turn, err error) {
	wants := "GPUs"
	waiting := ctx
	if r.timing.timeout.given {
		var cancel context.CancelFunc
		waiting, cancel = context.WithDeadline(ctx, start.Add(max(r.timing.timeout.value, time.Since(start)+firstLook)))
		defer cancel()
	}
	progress := func(p api.Progress) {
		if p.Trouble != nil {
			r.say("waiting", "still waiting, but %v", p.Trouble)
			return
		}
		wants = message.Clean(p.Wants)
		r.say("waiting", "waiting for %s: number %d in the bot's line", wants, p.Position)
	}
	doubted := map[string]time.Time{}
	for err == nil {
		var grant api.Grant
		if grant, err = place.Wait(waiting, progress); err != nil || m.poll(waiting) != nil {
			err = errors.Join(err, waiting.Err())
			break
		}
		if !slices.ContainsFunc(grant.UUIDs, func(uuid string) bool { g := m.host.GPU(uuid); return g == nil || !g.Vacant() }) {
			delete(doubted, grant.Name)
		} else if doubted[grant.Name].IsZero() {
			doubted[grant.Name] = time.Now()
		}
		if time.Since(doubted[grant.Name]) > botCatchesUp {
			if got.lock, err = gpurun.Take(grant.UUIDs, len(grant.UUIDs)); got.lock != nil || err != nil {
				got.name, got.devices = message.Clean(grant.Name), message.Clean(grant.Devices)
				return got, err
			}
		}
		r.say("waiting", "still waiting: the bot offered %s, which something here has just taken", message.Clean(grant.Name))
		err = place.HandBack(waiting)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		err = r.timedOut(wants)
	}
	return turn{}, err
}

// attend keeps the bot informed until the command ends. Nothing that goes wrong
// with the bot touches the command or its exit code.
func (r *runner) attend(ctx context.Context, place *api.Run, child *gpurun.Child) (code int) {
	running, ended := context.WithCancel(ctx)
	told := make(chan struct{})
	go func() {
		defer close(told)
		_ = place.Started(ctx) // KeepAlive and Finished say it again
		place.KeepAlive(running)
	}()
	code = child.Wait(r.signals)
	ended()
	// A Ctrl-C that ended the command must not also end the report of it.
	for len(r.signals) > 0 {
		<-r.signals
	}
	err := r.untilSignal(ctx, func(ctx context.Context) error {
		select {
		case <-told:
			return place.Finished(ctx, code)
		case <-ctx.Done():
			return ctx.Err()
		}
	})
	if _, signalled := errors.AsType[exit](err); err != nil && !signalled {
		r.say("end", "the bot wasn't told that the command has ended: %v", err)
	}
	return code
}
