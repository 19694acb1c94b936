package bot

import (
	"slices"
	"strings"

	"gpubot/internal/config"
	"gpubot/internal/message"
	"gpubot/internal/rules/answer"
	"gpubot/internal/selector"
	"gpubot/internal/text"
)

// command is one word after /gpus.
type command struct {
	name string
	// example and does make its line of help; one with no example has none.
	example, does string
	run           func(*call) message.Message
	// prepare runs before the turn, and so may wait for a platform.
	prepare func(*call)
	// reads is set if it promises nothing, and so works without the state file.
	reads bool
	// shares is set if a last word of "here" also shows it to the channel.
	shares bool
}

func commands() []command {
	return []command{
		{name: "free", example: "free 2 v100", does: "what is free, with the line to paste", run: (*call).free, reads: true, shares: true},
		{name: "status", example: "status HOST", does: "who runs what", run: (*call).status, reads: true, shares: true},
		{name: "mine", example: "mine", does: "your runs, claims and places in line", run: (*call).mine, reads: true},
		{name: "notify", example: "notify 24gb until 6pm", does: "join the line", run: (*call).notify, shares: true},
		{name: "queue", example: "queue, cancel", does: "see the line, leave it", run: (*call).queue, reads: true, shares: true},
		{name: "cancel", run: (*call).cancel},
		{name: "claim", example: "claim HOST:0 2h", does: "take an offer or a free GPU", run: (*call).claim},
		{name: "pass", example: "pass, release", does: "decline an offer, give a claim back", run: (*call).pass},
		{name: "release", run: (*call).release},
		{name: "ask", example: "ask HOST:0 paper due", does: "ask its owner for a GPU", run: (*call).ask},
		{name: "done", example: "done, keep 2h, service", does: "answer a nudge or a request", run: answering(answer.Done)},
		{name: "keep", run: answering(answer.Keep)},
		{name: "service", run: answering(answer.Service)},
		{name: "watch", example: "watch HOST", does: "hear when your run ends or stalls", run: (*call).watch},
		{name: "deallocate", example: "deallocate VM", does: "stop paying for your Azure VM", run: (*call).deallocate},
		{name: "iam", example: "iam LOGIN", does: "link your Unix login", run: (*call).iam},
		{name: "quiet", example: "quiet 22:00-08:00", does: "set your quiet hours", run: (*call).quiet},
		{name: "usage", example: "usage month", does: "GPU-hours used and idle", run: (*call).usage, reads: true},
		{name: "web", example: "web, token", does: "sign in to the page, get a token", run: (*call).web},
		{name: "token", run: (*call).token},
		{name: "admin", example: "admin", does: "link people, exempt, pause nudges", run: (*call).admin, prepare: (*call).findMention},
		{name: "help", run: (*call).help, reads: true},
	}
}

func commandNames() []string {
	var names []string
	for _, cmd := range commands() {
		names = append(names, cmd.name)
	}
	return names
}

// find picks the command, and leaves its arguments in c.
func (c *call) find(w words) command {
	if len(w) == 0 || len(w) == 1 && w.is(0, "here") {
		c.here = len(w) == 1
		return command{run: (*call).glance, reads: true}
	}
	name := strings.TrimRight(w[0].plain, "?:")
	if w.is(0, "?", "-h", "--help", "-help") {
		name = "help"
	}
	all := commands()
	i := slices.IndexFunc(all, func(cmd command) bool { return cmd.name == name })
	if i < 0 {
		c.args = w
		return command{run: (*call).unknown, reads: true}
	}
	c.args = w[1:]
	if last := len(c.args) - 1; all[i].shares && c.args.is(last, "here") {
		c.args, c.here = c.args[:last], true
	}
	return all[i]
}

func (c *call) unknown() message.Message {
	typed := c.args[0].plain
	if s, err := c.selector(c.args); err == nil && s.Words() != "" {
		m := message.Newf("What would you like to know about %s?", s)
		m.Button("What's free", "free "+s.Words(), "")
		m.Button("Who runs what", "status "+s.Words(), "")
		return m
	}
	if guess := text.Closest(typed, commandNames()); guess != "" {
		return message.Newf("There's no command `%s`. Did you mean `/gpus %s`?", typed, guess)
	}
	return message.Newf("There's no command `%s`. `/gpus help` lists them.", typed)
}

func (c *call) help() message.Message {
	m := message.Newf("I find free GPUs, keep a fair line for them, and ask for idle ones back. After `/gpus`:")
	power := slices.ContainsFunc(c.tx.Config.Azure, func(a config.Azure) bool { return a.AllowPower })
	var rows [][]string
	for _, cmd := range commands() {
		if cmd.example != "" && (cmd.name != "deallocate" || power) && (cmd.name != "admin" || c.isAdmin()) {
			rows = append(rows, []string{cmd.example, cmd.does})
		}
	}
	m.Table(rows)
	m.Sayf("Say which GPUs with any of: a host, a tag, a count, a model such as `v100`, a size such as `16gb`, `cuda12`, `shared`.")
	m.Sayf("Only you see my replies. End `free`, `status`, `queue` or `notify` with `here` to show the channel.")
	return m
}

func (c *call) selector(w words) (selector.Selector, error) {
	return selector.Parse(w.String(), c.tx.Hosts())
}

// selecting runs a command whose words are a selector.
func (c *call) selecting(w words, run func(selector.Selector) message.Message) message.Message {
	s, err := c.selector(w)
	if err != nil {
		return refuse(err)
	}
	return run(s)
}

// refuse words an error as a sentence.
func refuse(err error) message.Message {
	line := err.Error()
	if slices.ContainsFunc([]string{"there ", "that ", "is ", "which ", "a ", "no "}, func(opening string) bool {
		return strings.HasPrefix(line, opening)
	}) {
		line = text.Capital(line)
	}
	if !strings.HasSuffix(line, "?") && !strings.HasSuffix(line, ".") {
		line += "."
	}
	return message.Newf("%s", line)
}

// share shows a message to the channel if that was asked for, and returns the private reply.
func (c *call) share(private message.Message, public func() message.Message) message.Message {
	switch {
	case !c.here:
	case c.request.Channel.ID == "":
		private.Sayf("There's no channel here to show that to.")
	default:
		m := public()
		c.public = &m
	}
	return private
}
