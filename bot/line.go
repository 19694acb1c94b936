package bot

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"gpubot/internal/message"
	"gpubot/internal/rules"
	"gpubot/internal/rules/line"
	"gpubot/internal/selector"
	"gpubot/internal/text"
)

func (c *call) localNow() time.Time { return c.tx.Now.In(c.tx.People.Zone(c.person)) }

func (c *call) notify() message.Message {
	args, wish := c.args, line.JoinOptions{}
	if i := args.index("until", "till", "til"); i >= 0 {
		var err error
		if wish.Until, err = until(args[i+1:], c.localNow()); err != nil {
			return refuse(err)
		}
		args = args[:i]
	} else if rest, length := lastLength(args); length > 0 {
		args, wish.Until = rest, c.tx.Now.Add(min(length, maxUntil))
	}
	// "notify me when rarity is free"
	args = slices.DeleteFunc(slices.Clone(args), func(x word) bool {
		return slices.Contains([]string{"me", "when", "once", "is", "are", "free", "frees", "up", "available"}, x.plain)
	})
	if c.here {
		wish.Channel = c.request.Channel
	}
	return c.selecting(args, func(s selector.Selector) message.Message {
		wish.Selector = s
		m, r := c.Engine.Line.Join(c.tx, c.person, wish)
		if r == nil || r.Offer != 0 {
			return m
		}
		return c.share(m, func() message.Message { return message.Newf("%s is in line for %s.", c.person.Name, s) })
	})
}

// lastLength takes a duration off the end of some words, or off their start.
func lastLength(w words) (rest words, length time.Duration) {
	for i := range w {
		if d, n := w[i:].length(); n > 0 && (i+n == len(w) || i == 0) {
			return slices.Concat(w[:i], w[i+n:]), d
		}
	}
	return w, 0
}

func (c *call) claim() message.Message {
	args, length := lastLength(c.args)
	if i := args.index("until", "till"); i >= 0 {
		at, err := until(c.args[i+1:], c.localNow())
		if err != nil {
			return refuse(err)
		}
		args, length = args[:i], at.Sub(c.tx.Now)
	}
	// One named GPU can't be several, so a number after it lacks its unit.
	if last := len(args) - 1; last > 0 && length == 0 && isNumber(args[last].plain) && (args.is(last-1, "for") || strings.Contains(args[last-1].plain, ":")) {
		gpu := slices.DeleteFunc(slices.Clone(args[:last]), func(x word) bool { return x.plain == "for" })
		return whichUnit(strings.TrimSpace("claim "+gpu.String()), args[last].plain, "")
	}
	return c.selecting(args, func(s selector.Selector) message.Message { return c.Engine.Line.Claim(c.tx, c.person, s, length) })
}

var number = regexp.MustCompile(`^\d{1,9}(\.\d+)?$`)

func isNumber(text string) bool { return number.MatchString(text) }

// whichUnit asks what a bare number in a command meant.
func whichUnit(command, n, rest string) message.Message {
	m := message.Newf("%s minutes, hours or days?", n)
	for _, unit := range []string{"minutes", "hours", "days"} {
		m.Button(n+" "+unit, strings.TrimSpace(command+" "+n+unit[:1]+" "+rest), "")
	}
	return m
}

func (c *call) pass() message.Message {
	return c.selecting(c.args, func(s selector.Selector) message.Message { return c.Engine.Line.Pass(c.tx, c.person, s) })
}

func (c *call) release() message.Message {
	if c.args.is(0, "all") {
		return c.Engine.Line.Release(c.tx, c.person, selector.Selector{}, true)
	}
	return c.selecting(c.args, func(s selector.Selector) message.Message { return c.Engine.Line.Release(c.tx, c.person, s, false) })
}

func (c *call) cancel() message.Message {
	var errands []rules.Cancellable
	for _, r := range c.Engine.Cancellers {
		errands = append(errands, r.Cancellable(c.tx, c.person)...)
	}
	if len(errands) == 0 {
		return message.Newf("You aren't in line or watching anything, so there's nothing to cancel.")
	}
	meant, err := c.meant(errands)
	var m message.Message
	switch {
	case err != nil:
		return refuse(err)
	case len(meant) == 1 || c.args.is(0, "all"):
		for _, e := range meant {
			m.Say(e.Cancel())
		}
		return m
	case len(meant) == 0:
		m.Sayf("You have nothing like that to cancel. Did you mean one of these?")
		meant = errands
	default:
		m.Sayf("Which should I cancel?")
	}
	for _, e := range meant[:min(len(meant), 8)] {
		m.Button(text.Capital(e.What), fmt.Sprintf("cancel #%d", e.ID), e.Ref)
	}
	if len(errands) > 1 {
		m.Button("Everything", "cancel all", "")
	}
	return m
}

// meant picks the errands that the words of a `cancel` could mean.
func (c *call) meant(errands []rules.Cancellable) ([]rules.Cancellable, error) {
	keep := func(test func(rules.Cancellable) bool) []rules.Cancellable {
		return slices.DeleteFunc(slices.Clone(errands), func(e rules.Cancellable) bool { return !test(e) })
	}
	if len(c.args) == 0 || c.args.is(0, "all") {
		return errands, nil
	}
	if id, ok := strings.CutPrefix(c.args[0].plain, "#"); ok {
		return keep(func(e rules.Cancellable) bool { return strconv.FormatInt(e.ID, 10) == id }), nil
	}
	s, err := c.selector(c.args)
	if err != nil {
		return nil, err
	}
	if same := keep(func(e rules.Cancellable) bool { return e.Selector.Words() == s.Words() }); len(same) > 0 {
		return same, nil
	}
	// "cancel rarity" covers a request for rarity:0, but not one for any GPU.
	return keep(func(e rules.Cancellable) bool {
		fitting := e.Selector.Find(c.tx.Hosts(), selector.AnyState)
		return len(fitting) > 0 && !slices.ContainsFunc(fitting, func(m selector.Match) bool { return !s.Fits(m.Host, m.GPUs[0]) })
	}), nil
}
