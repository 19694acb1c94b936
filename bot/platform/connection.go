package platform

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"

	"gpubot/internal/bug"
	"gpubot/internal/message"
)

// Credentials stand for the server and the tokens that an adapter signs in with. They hold no secret.
type Credentials struct{ Platform, Digest string }

// NewCredentials returns credentials that differ whenever one of the settings does.
func NewCredentials(platform string, settings ...string) Credentials {
	digest := sha256.Sum256([]byte(strings.Join(settings, "\n")))
	return Credentials{platform, fmt.Sprintf("%.8x", digest)}
}

// StayConnected calls session again whenever it ends, at most about 15 s later unless the
// platform asks for longer. It returns nil once ctx ends, or a SetupError if the credentials
// have never worked. Once they have, a refusal is an outage: Mattermost refuses every token
// while its database fails.
func StayConnected(ctx context.Context, log *slog.Logger, h Handler, c Credentials, session func(context.Context) error) error {
	delay := backoff.ExponentialBackOff{InitialInterval: 100 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: 10 * time.Second}
	for {
		started := time.Now()
		err := bug.AsError(func() error { return session(ctx) })
		if IsSetupError(err) {
			h.NoteRefused()
		}
		switch {
		case ctx.Err() != nil:
			return nil
		case !IsSetupError(err):
			log.Warn("not connected; trying again", "error", err)
		case h.HaveWorked(c):
			log.Error("not connected; trying again, since these tokens have worked before", "error", err)
		default:
			return err
		}
		if time.Since(started) > time.Minute {
			delay.Reset()
		}
		select {
		case <-time.After(max(delay.NextBackOff(), message.RetryAfter(err))):
		case <-ctx.Done():
			return nil
		}
	}
}
