package terminal

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/jedib0t/go-pretty/v6/text"

	"gpubot/bot/platform"
)

// Run implements platform.Adapter. It returns at the end of input, after answering.
func (a *Adapter) Run(ctx context.Context, h platform.Handler) error {
	if a.Settle != nil {
		a.Settle(ctx)
	}
	read, prompt, restore := a.lines()
	defer restore()
	for name := a.Name; ctx.Err() == nil; {
		prompt(name)
		line, readErr := ReadLine(ctx, read)
		quit := a.Interactive() && slices.Contains([]string{"quit", "exit"}, strings.TrimSpace(line))
		if quit || ctx.Err() != nil {
			return nil
		}
		spoke, err := a.Say(ctx, h, name, line)
		if errors.Is(readErr, io.EOF) {
			return err
		}
		if err != nil || readErr != nil {
			return errors.Join(err, readErr)
		}
		if a.Interactive() {
			name = spoke
		}
	}
	return nil
}

// ReadLine waits for read, which can't be interrupted, or for ctx to end.
func ReadLine(ctx context.Context, read func() (string, error)) (string, error) {
	var line string
	var err error
	done := make(chan struct{})
	go func() {
		defer close(done)
		line, err = read()
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case <-done:
		return line, err
	}
}

// Interactive reports whether a person is typing and reading.
func (a *Adapter) Interactive() bool { return !a.JSON && IsTerminal(a.In) && IsTerminal(a.Out) }

// IsTerminal reports whether a reader or a writer is a terminal.
func IsTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// lines reads with line editing where it can, so that a message which arrives
// in the middle of a line doesn't garble it.
func (a *Adapter) lines() (read func() (string, error), prompt func(name string), restore func()) {
	if a.Interactive() {
		fd := int(a.In.(*os.File).Fd())
		if state, err := term.MakeRaw(fd); err == nil {
			editor := term.NewTerminal(struct {
				io.Reader
				io.Writer
			}{a.In, a.Out}, "")
			a.redirect(editor)
			prompt = func(name string) {
				if width, height, err := term.GetSize(fd); err == nil && width > 0 {
					_ = editor.SetSize(width, height) // fails only if the output does
				}
				editor.SetPrompt(Style{Colour: a.Colour}.Paint(name+": ", text.Bold))
			}
			return editor.ReadLine, prompt, func() {
				a.redirect(a.Out)
				_ = term.Restore(fd, state) // nothing more can be done for a terminal that has gone
				_, _ = io.WriteString(a.Out, "\n")
			}
		}
	}
	reader := bufio.NewReader(a.In)
	return func() (string, error) { return reader.ReadString('\n') }, func(string) {}, func() {}
}

func (a *Adapter) redirect(w io.Writer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.out = w
}
