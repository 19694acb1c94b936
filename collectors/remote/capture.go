package remote

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"
)

const (
	// maxHeld is the most output that all of a pool's running scripts hold between them.
	maxHeld = 4 * MaxOutput
	// noiseKept is how much is kept of the end of what is printed outside a frame, for errors to quote.
	noiseKept = 4 << 10
	// pieceSize is the most output that is read at once.
	pieceSize = 4 << 10
	// exitGrace is how long a script gets to end by itself, once its answer is whole.
	exitGrace = 100 * time.Millisecond
)

var (
	errTooMuch    = errors.New("too much output")
	errCrowdedOut = errors.New("too much output from all hosts")
	errKilled     = errors.New("killed by a signal")
)

// budget bounds the output that running scripts hold. None waits for room, which one that
// stalled could keep from the rest. Instead, whichever is furthest above its due loses its output.
type budget struct {
	// mu also guards the captures.
	mu          sync.Mutex
	limit, held int
	captures    map[*capture]struct{}
}

func newBudget(limit int) *budget { return &budget{limit: limit, captures: map[*capture]struct{}{}} }

// capture collects a script's two streams, up to MaxOutput in all. Writes go on
// succeeding after it has stopped, since an SSH channel that isn't drained never ends.
type capture struct {
	budget *budget
	// due is how much output its runner's record gives reason to expect. See nextDue.
	due int
	// full is closed at MaxOutput, and whole when the frame has ended. Either stops the capture.
	full, whole chan struct{}

	frame   frameWatcher
	out     Output
	written int
	// held is what it is charged in the budget.
	held int
	// crowdedOut is set once it has lost its output. It reads on, to learn how much there was.
	crowdedOut bool
	stopped    bool
}

// capture starts to collect a script's output. The caller must release it.
func (b *budget) capture(script string, due int) *capture {
	c := &capture{budget: b, due: due, frame: watchFrame(script), full: make(chan struct{}), whole: make(chan struct{})}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.captures[c] = struct{}{}
	return c
}

func (c *capture) release() {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	c.stopped = true
	c.drop()
	delete(c.budget.captures, c)
}

// nextDue is the due of the runner's next script. Output that came to an end earns its size,
// so a large cluster outranks a flood. Output that didn't counts against its runner.
func (c *capture) nextDue(cameToAnEnd bool) int {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	if cameToAnEnd {
		return c.written
	}
	return -c.written
}

func (c *capture) stdout() io.Writer { return c.into(&c.out.Stdout) }
func (c *capture) stderr() io.Writer { return c.into(&c.out.Stderr) }

func (c *capture) into(stream *[]byte) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		c.budget.mu.Lock()
		defer c.budget.mu.Unlock()
		if !c.stopped {
			c.add(stream, p)
		}
		return len(p), nil
	})
}

func (c *capture) add(stream *[]byte, p []byte) {
	c.written += len(p)
	if c.written > MaxOutput {
		c.stopped = true
		c.drop()
		close(c.full)
		return
	}
	isStdout := stream == &c.out.Stdout
	if isStdout {
		c.frame.see(p)
	}
	if !c.crowdedOut {
		isNoise := c.frame.expected() && (!isStdout || !c.frame.begun)
		if isNoise && len(*stream) > 2*noiseKept {
			*stream = append((*stream)[:0], (*stream)[len(*stream)-noiseKept:]...)
		}
		*stream = append(*stream, p...)
		c.charge()
		c.budget.makeRoom()
	}
	if c.frame.ended {
		c.stopped = true
		close(c.whole)
	}
}

func (c *capture) drop() {
	c.out = Output{}
	c.charge()
}

func (c *capture) charge() {
	held := cap(c.out.Stdout) + cap(c.out.Stderr)
	c.budget.held += held - c.held
	c.held = held
}

func (b *budget) makeRoom() {
	for b.held > b.limit {
		var worst *capture
		for c := range b.captures {
			if c.held > 0 && (worst == nil || c.held-c.due > worst.held-worst.due) {
				worst = c
			}
		}
		worst.crowdedOut = true
		worst.drop()
	}
}

func (c *capture) result(exitCode int) (Output, error) {
	c.budget.mu.Lock()
	defer c.budget.mu.Unlock()
	c.stopped = true
	switch {
	case c.written > MaxOutput:
		return Output{}, errTooMuch
	case c.crowdedOut:
		return Output{}, errCrowdedOut
	}
	c.out.ExitCode = exitCode
	return c.out, nil
}

// await waits until a script has ended, or has given a whole answer without ending.
func (c *capture) await(ctx context.Context, end <-chan struct{}) (ended bool, err error) {
	select {
	case <-end:
		return true, nil
	case <-c.whole:
	case <-c.full:
		return false, errTooMuch
	case <-ctx.Done():
		return false, ctx.Err()
	}
	select {
	case <-end:
		return true, nil
	case <-time.After(exitGrace):
		return false, nil
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// ReadFrom spares io.Copy its buffer of 32 KiB, which was a third of all that a poll allocated.
func (f writerFunc) ReadFrom(r io.Reader) (int64, error) {
	buffer := buffers.Get().(*[pieceSize]byte)
	defer buffers.Put(buffer)
	return io.CopyBuffer(struct{ io.Writer }{f}, r, buffer[:])
}

var buffers = sync.Pool{New: func() any { return new([pieceSize]byte) }}
