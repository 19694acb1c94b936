package bot

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/rules/answer"
	"gpubot/internal/selector"
)

func (c *call) ask() message.Message {
	args := c.args
	if args.is(0, "for") {
		args = args[1:]
	}
	if len(args) == 0 {
		return c.Engine.Asks.Request(c.tx, c.person, selector.Selector{}, "")
	}
	s, err := c.selector(args)
	// After a place, what isn't a selector is a note; after one GPU, all of it is.
	if place, placeErr := c.selector(args[:1]); placeErr == nil && len(place.Places) > 0 && (err != nil || place.Places[0].GPU != "") {
		return c.Engine.Asks.Request(c.tx, c.person, place, args[1:].note())
	}
	if err != nil {
		return refuse(err)
	}
	return c.Engine.Asks.Request(c.tx, c.person, s, "")
}

// answering reads "[all | HOST[:GPU] | PID] [DURATION] [REASON]".
func answering(kind answer.Kind) func(*call) message.Message {
	return func(c *call) message.Message {
		r := answer.Reply{Kind: kind}
		if c.press != nil {
			r.Ref = c.press.Ref
		}
		rest, err := c.target(&r)
		if err != nil && r.Ref == "" {
			return refuse(err)
		}
		if kind == answer.Keep {
			var n int
			r.Length, n = rest.length()
			if rest.is(0, "until", "till") {
				// The time ends where the reason begins.
				for n = min(len(rest), 4); n > 1; n-- {
					at, untilErr := until(rest[1:n], c.localNow())
					if err = untilErr; err == nil {
						r.Length = at.Sub(c.tx.Now)
						break
					}
				}
				// "until Friday's deadline" is a reason, but "until 5" was meant as a time.
				if r.Length == 0 && len(rest) > 1 && strings.IndexAny(rest[1].plain, "0123456789") == 0 {
					return refuse(err)
				}
			}
			if r.Length == 0 {
				n = 0
			}
			if bare := slices.IndexFunc(rest, func(x word) bool { return x.plain != "for" }); n == 0 && bare >= 0 && isNumber(rest[bare].plain) {
				command := strings.TrimSpace("keep " + c.args[:len(c.args)-len(rest)].String())
				return whichUnit(command, rest[bare].plain, rest[bare+1:].note())
			}
			rest = rest[n:]
		}
		r.Reason = rest.note()
		return c.Engine.Answers.Give(c.tx, c.person, r)
	}
}

// target reads which processes an answer is about, and returns the other words.
func (c *call) target(r *answer.Reply) (rest words, err error) {
	args := c.args
	if args.is(0, "with", "it") {
		args = args[1:]
	}
	if len(args) == 0 {
		return nil, nil
	}
	first := args[0].plain
	pid, _ := strconv.Atoi(first)
	_, timed := args.length()
	host, _, isGPU := strings.Cut(first, ":")
	switch {
	case first == "all":
		r.All = true
	case pid > 0 && timed == 0 && (r.Kind != answer.Keep || slices.ContainsFunc(answer.Running(c.tx, c.person), func(s answer.Subject) bool { return s.Numbered(pid) })):
		r.PID = pid
	case isGPU && gpuName.MatchString(first) || slices.ContainsFunc(c.tx.Hosts(), func(h *fleet.Host) bool { return fleet.SameHost(h.Name, host) }):
		r.Place, err = c.selector(args[:1])
	default:
		return args, nil
	}
	return args[1:], err
}

var (
	gpuName = regexp.MustCompile(`^[a-z].*:#?\d`)
	jobID   = regexp.MustCompile(`^\d+([_.]\d+)?$`)
)

func (c *call) watch() message.Message {
	args := c.args
	if args.is(0, "job") {
		args = args[1:]
	}
	if len(args) > 0 && jobID.MatchString(args[0].plain) {
		return c.selecting(args[1:], func(s selector.Selector) message.Message {
			return c.Engine.Watches.StartJob(c.tx, c.person, args[0].plain, s)
		})
	}
	return c.selecting(args, func(s selector.Selector) message.Message { return c.Engine.Watches.Start(c.tx, c.person, s) })
}

func (c *call) deallocate() message.Message {
	if len(c.args) == 0 {
		return message.Newf("Which VM? Say `/gpus deallocate VM`.")
	}
	// A slash command's token can be static, so its word is no confirmation.
	confirm := c.args.is(1, "confirm") && (c.press != nil || c.request.Direct)
	return c.Engine.VMCost.Request(c.tx, c.person, c.request.From.Address, c.args[0].plain, confirm)
}
