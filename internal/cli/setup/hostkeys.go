package setup

import (
	"context"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"gpubot/collectors/remote"
	"gpubot/internal/fleet"
)

// keyWait is how long a host has to show its key. Why one didn't comes out when it is tried.
const keyWait = 15 * time.Second

// trustHosts has each unknown host key confirmed. A host behind a jump host
// shows its own only once the jump host's is trusted, so that takes rounds.
func (w *wizard) trustHosts(ctx context.Context, pool *remote.Pool, addresses []string) error {
	for len(addresses) > 0 && ctx.Err() == nil {
		shown := make([]*remote.HostKey, len(addresses))
		var group errgroup.Group
		group.SetLimit(64)
		for i, address := range addresses {
			group.Go(func() error {
				ctx, cancel := context.WithTimeout(ctx, keyWait)
				defer cancel()
				shown[i], _ = pool.UnknownKey(ctx, address)
				return nil
			})
		}
		_ = group.Wait()
		trusted := w.decide(ctx, pool, shown)
		var next []string
		for i, key := range shown {
			if key != nil && trusted[idOf(key)] {
				next = append(next, addresses[i])
			}
		}
		addresses = next
	}
	return ctx.Err()
}

type keyID struct{ host, algorithm, fingerprint string }

func idOf(key *remote.HostKey) keyID { return keyID{key.Host, key.Type, key.Fingerprint} }

// decide shows keys, some of them nil or repeated, and saves those that are accepted.
func (w *wizard) decide(ctx context.Context, pool *remote.Pool, shown []*remote.HostKey) map[keyID]bool {
	var keys []*remote.HostKey
	seen, trusted := map[keyID]bool{}, map[keyID]bool{}
	for _, key := range shown {
		if key != nil && !seen[idOf(key)] {
			seen[idOf(key)] = true
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 || ctx.Err() != nil {
		return nil
	}
	w.sayf("These host keys are new. On a host, cat /etc/ssh/ssh_host_*.pub | ssh-keygen -lf - shows its true ones.")
	for _, key := range keys {
		w.sayf("  %s  %s  %s", key.Fingerprint, key.Type, key.Host)
	}
	flagged := func(key *remote.HostKey) bool { return w.TrustNew || slices.Contains(w.Trust, key.Fingerprint) }
	choice := "each"
	if len(keys) > 1 && !slices.ContainsFunc(keys, flagged) {
		choice = w.choose(ctx, "Trust them?", "no", "yes", "no", "each")
	}
	for _, key := range keys {
		accept := flagged(key) || choice == "yes"
		if !accept && choice == "each" {
			accept = w.confirm(ctx, "Trust the key of "+key.Host+"?", "no")
		}
		if ctx.Err() != nil {
			break
		}
		if !accept {
			if !w.interactive() {
				w.sayf("Not trusting %s. If its key is right, give --trust %s", key.Host, key.Fingerprint)
			}
			continue
		}
		if err := pool.Trust(key); err != nil {
			w.complain(fmt.Errorf("%s: %w", key.Host, fleet.ProblemOf(err)))
			continue
		}
		trusted[idOf(key)] = true
		w.sayf("Added %s to %s", key.Host, key.File)
	}
	return trusted
}
