package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	pretty "github.com/jedib0t/go-pretty/v6/text"

	"gpubot/internal/api"
	"gpubot/internal/cli/waiting"
	"gpubot/internal/text"
	"gpubot/internal/view"
)

// watch is `status --watch`. Ctrl-C ends it without an error.
func (c *cli) watch(ctx context.Context, words []string, t *timing) error {
	typed, err := selectorText(words)
	if err != nil {
		return err
	}
	source, _, err := c.follow(ctx, t)
	if err != nil {
		return err
	}
	defer source.Close()
	var out display = &stream{cli: c, start: time.Now(), news: waiting.News{To: c.errOut}}
	if width, _ := size(c.out); width > 0 && !c.json && os.Getenv("TERM") != "dumb" {
		out = &screen{cli: c}
		fmt.Fprint(c.out, enterScreen)
		defer fmt.Fprint(c.out, leaveScreen)
	}
	asked := question{text: typed}
	for reached := false; ; reached = true {
		hosts, err := source.next(ctx)
		if err == nil {
			err = asked.read(hosts)
		}
		switch {
		case ctx.Err() != nil:
			return nil
		case err == nil:
			err = out.show(lookAt(hosts, asked.selector))
		case reached && errors.Is(err, api.ErrUnreachable):
			err = out.lost(err)
		}
		if err != nil {
			return serverError(err)
		}
	}
}

// display is where a watch goes.
type display interface {
	show(q view.Query) error
	// lost says that the bot doesn't answer, so what was shown may no longer hold.
	lost(why error) error
}

// stream writes the whole status again whenever it has changed.
type stream struct {
	*cli
	start time.Time
	news  waiting.News
	last  string
}

func (s *stream) show(q view.Query) error {
	if pending(q.Hosts) && time.Since(s.start) < firstLook {
		return nil
	}
	s.news.Say("bot", "")
	warnings := troubles(q, style(s.out))
	steady := s.statusText(q.Steady()) + warnings
	if steady == s.last {
		return nil
	}
	s.last = steady
	if s.json {
		return writeJSON(s.out, api.StatusFor(q.Hosts, q.Selector))
	}
	_, err := fmt.Fprintf(s.out, "%s\n%s\n", q.Now.Format(time.DateTime), s.statusText(q)+warnings)
	return err
}

func (s *stream) lost(why error) error {
	s.news.Say("bot", fmt.Sprintln("gpubot:", why))
	s.last = ""
	return nil
}

// screen redraws a terminal in place.
type screen struct {
	*cli
	last string
}

const (
	enterScreen = "\x1b[?1049h"
	leaveScreen = "\x1b[?1049l"
	goHome      = "\x1b[H"
	clearLine   = "\x1b[2K"
	clearBelow  = "\x1b[J"
)

func (s *screen) show(q view.Query) error {
	width, height := size(s.out)
	warnings := wrap(troubles(q, style(s.out)), width)
	body := statusTable(q, style(s.out), width)
	if strings.Count(body, "\n") >= height && len(q.Listed()) > 1 {
		q.Rows = max(height-3-min(strings.Count(warnings, "\n"), height/3), 1)
		body = style(s.out).Render(q.Glance(), "")
	}
	return s.draw(body + warnings)
}

func (s *screen) lost(why error) error {
	width, _ := size(s.out)
	return s.draw(wrap(fmt.Sprintf("Nothing is known just now: %v.\n", why), width))
}

// draw never scrolls, so it leaves out what doesn't fit.
func (s *screen) draw(content string) error {
	width, height := size(s.out)
	lines := strings.Split(strings.TrimSuffix(content, "\n"), "\n")
	footer := time.Now().Format(time.TimeOnly) + "  Ctrl-C leaves."
	if over := len(lines) - (height - 1); over > 0 {
		lines, footer = lines[:height-1], footer+"  No room for "+text.Count(over, "more line")+"."
	}
	for i, line := range lines {
		lines[i] = clearLine + snip(line, width) + "\n"
	}
	frame := goHome + strings.Join(lines, "") + clearBelow + style(s.out).Paint(snip(footer, width), pretty.Faint)
	if frame == s.last {
		return nil
	}
	s.last = frame
	_, err := fmt.Fprint(s.out, frame)
	return err
}
