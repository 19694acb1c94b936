package bot

import (
	"maps"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"gpubot/internal/message"
)

// Far above what anyone types, and far below what would slow others down.
const (
	commandsPerSecond = 5
	commandBurst      = 60
)

// floodKey counts an account's token apart, so that a runaway script leaves its owner
// able to say `token` in chat and end it.
type floodKey struct {
	account message.Address
	shell   bool
}

// floodGate limits each account's commands. Its zero value is ready.
type floodGate struct {
	mu     sync.Mutex
	limits map[floodKey]*rate.Limiter
	swept  time.Time
}

func (g *floodGate) allow(from floodKey, now time.Time) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.limits == nil {
		g.limits = map[floodKey]*rate.Limiter{}
	}
	if now.Sub(g.swept) > time.Minute {
		g.swept = now
		maps.DeleteFunc(g.limits, func(_ floodKey, l *rate.Limiter) bool { return l.TokensAt(now) >= commandBurst })
	}
	if g.limits[from] == nil {
		g.limits[from] = rate.NewLimiter(commandsPerSecond, commandBurst)
	}
	return g.limits[from].AllowN(now, 1)
}
