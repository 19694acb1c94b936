// Package waiting has what the verbs that wait for GPUs share.
package waiting

import (
	"context"
	"fmt"
	"io"
	"time"

	"gpubot/internal/text"
)

// Limit is the --timeout of a wait that began at Start. A Timeout of 0 allows a single poll.
type Limit struct {
	Start   time.Time
	Timeout time.Duration
	Given   bool
}

// Context returns a context that ends at a Timeout of more than 0.
func (l Limit) Context(ctx context.Context) (context.Context, context.CancelFunc) {
	if l.Timeout == 0 {
		return context.WithCancel(ctx)
	}
	return context.WithDeadline(ctx, l.Start.Add(l.Timeout))
}

// Expired reports whether the time is up.
func (l Limit) Expired() bool { return l.Given && time.Since(l.Start) >= l.Timeout }

func (l Limit) String() string { return text.ShortDuration(l.Timeout) }

// News reports on a long wait without repeating itself.
type News struct {
	To   io.Writer
	last map[string]string
}

// Say writes a report, unless that is what it last said on the topic.
func (n *News) Say(topic, report string) {
	if n.last == nil {
		n.last = map[string]string{}
	}
	if n.last[topic] != report {
		n.last[topic] = report
		fmt.Fprint(n.To, report)
	}
}

// Sleep fails if the context ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}
