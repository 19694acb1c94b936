package setup

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/jedib0t/go-pretty/v6/text"
	"golang.org/x/term"

	"gpubot/bot/terminal"
	"gpubot/internal/cli/doctor"
	"gpubot/internal/message"
)

// none is the answer that declines a suggestion.
const none = "none"

// console talks to the admin. With no terminal, every question is declined unseen.
type console struct {
	tty   *os.File
	lines *bufio.Reader
	out   io.Writer
	style terminal.Style
}

func newConsole(tty *os.File, out io.Writer, style terminal.Style) *console {
	return &console{tty, bufio.NewReader(tty), out, style}
}

func (c *console) interactive() bool { return c.tty != nil }

func (c *console) sayf(format string, args ...any) { fmt.Fprintf(c.out, format+"\n", args...) }

func (c *console) heading(title string) { c.sayf("\n%s", c.style.Paint(title, text.Bold)) }

func (c *console) paste(lines ...string) {
	for _, line := range lines {
		c.sayf("  %s", c.style.Paint(line, text.FgCyan))
	}
}

func (c *console) complain(err error) {
	for line := range strings.Lines(err.Error()) {
		c.sayf("%s", c.style.Paint(message.Clean(strings.TrimSpace(line)), text.FgRed))
	}
}

func (c *console) show(findings ...doctor.Finding) {
	for _, f := range findings {
		fmt.Fprint(c.out, f.Render(c.style))
	}
}

// read waits for a line, or for ctx to end. Ctrl-D counts as Ctrl-C.
func (c *console) read(ctx context.Context, prompt string, get func() (string, error)) (string, error) {
	if ctx.Err() != nil {
		return "", ctx.Err()
	}
	fmt.Fprint(c.out, prompt)
	var line string
	done := make(chan error, 1)
	go func() {
		var err error
		line, err = get()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-done:
		if errors.Is(err, io.EOF) {
			err = context.Canceled
		}
		return strings.TrimSpace(line), err
	}
}

// ask returns what is typed, or for an empty line the suggestion.
func (c *console) ask(ctx context.Context, question, suggestion string) (string, error) {
	if suggestion != "" {
		question += " [" + suggestion + "]"
	}
	line, err := c.read(ctx, question+": ", func() (string, error) { return c.lines.ReadString('\n') })
	return cmp.Or(line, suggestion), err
}

// secret asks without showing what is typed. An empty line keeps the old value.
func (c *console) secret(ctx context.Context, value *string, question string) error {
	if !c.interactive() {
		return nil
	}
	fd := int(c.tty.Fd())
	state, err := term.GetState(fd)
	if err != nil {
		return err
	}
	defer func() { _ = term.Restore(fd, state) }() // after Ctrl-C the echo is still off
	hint := " (not shown): "
	if *value != "" {
		hint = " (Enter keeps the last one): "
	}
	line, err := c.read(ctx, question+hint, func() (string, error) {
		typed, err := term.ReadPassword(fd)
		return string(typed), err
	})
	c.sayf("")
	*value = cmp.Or(line, *value)
	return err
}

// choose takes any start of one of the choices.
func (c *console) choose(ctx context.Context, question, suggestion string, choices ...string) (string, error) {
	for c.interactive() {
		typed, err := c.ask(ctx, fmt.Sprintf("%s (%s)", question, strings.Join(choices, "/")), suggestion)
		if err != nil {
			return "", err
		}
		if i := slices.IndexFunc(choices, func(choice string) bool { return typed != "" && strings.HasPrefix(choice, strings.ToLower(typed)) }); i >= 0 {
			return choices[i], nil
		}
	}
	return "", nil
}

func (c *console) confirm(ctx context.Context, question string, suggestYes bool) (bool, error) {
	suggestion := "no"
	if suggestYes {
		suggestion = "yes"
	}
	choice, err := c.choose(ctx, question, suggestion, "yes", "no")
	return choice == "yes", err
}
