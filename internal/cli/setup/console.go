package setup

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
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
//
// Questions return no error. Ctrl-C or Ctrl-D at one ends the run's context, and from
// then on all are declined unseen too. So check the context before acting on a refusal.
type console struct {
	tty   *os.File
	lines *bufio.Reader
	out   io.Writer
	style terminal.Style
	stop  context.CancelFunc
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

// read waits for a line, and reports whether there was one.
func (c *console) read(ctx context.Context, prompt string, get func() (string, error)) (string, bool) {
	if !c.interactive() || ctx.Err() != nil {
		return "", false
	}
	fmt.Fprint(c.out, prompt)
	line, err := terminal.ReadLine(ctx, get)
	if err != nil {
		c.stop()
	}
	return strings.TrimSpace(line), err == nil
}

// ask returns what is typed, or for an empty line the suggestion, and whether there was an answer.
func (c *console) ask(ctx context.Context, question, suggestion string) (string, bool) {
	if suggestion != "" {
		question += " [" + suggestion + "]"
	}
	line, answered := c.read(ctx, question+": ", func() (string, error) { return c.lines.ReadString('\n') })
	return cmp.Or(line, suggestion), answered
}

// secret asks without showing what is typed. An empty line keeps the old value.
func (c *console) secret(ctx context.Context, value *string, question string) {
	if !c.interactive() || ctx.Err() != nil {
		return
	}
	fd := int(c.tty.Fd())
	if state, err := term.GetState(fd); err == nil {
		defer func() { _ = term.Restore(fd, state) }() // after Ctrl-C the echo is still off
	}
	hint := " (not shown): "
	if *value != "" {
		hint = " (Enter keeps the last one): "
	}
	line, _ := c.read(ctx, question+hint, func() (string, error) {
		typed, err := term.ReadPassword(fd)
		return string(typed), err
	})
	c.sayf("")
	*value = cmp.Or(line, *value)
}

// choose takes any start of one of the choices. With no answer it returns "".
func (c *console) choose(ctx context.Context, question, suggestion string, choices ...string) string {
	for {
		typed, answered := c.ask(ctx, fmt.Sprintf("%s (%s)", question, strings.Join(choices, "/")), suggestion)
		if !answered {
			return ""
		}
		for _, choice := range choices {
			if typed != "" && strings.HasPrefix(choice, strings.ToLower(typed)) {
				return choice
			}
		}
	}
}

// confirm asks a question whose suggestion is "yes" or "no".
func (c *console) confirm(ctx context.Context, question, suggestion string) bool {
	return c.choose(ctx, question, suggestion, "yes", "no") == "yes"
}
