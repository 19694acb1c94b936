package bot

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/rules"
	"gpubot/internal/rules/admin"
	"gpubot/internal/rules/iam"
	"gpubot/internal/selector"
	"gpubot/internal/text"
)

// order is one word after /gpus admin.
type order struct {
	name, usage string
	// words is how many it needs at least.
	words int
	run   func(*call, words) message.Message
}

func orders() []order {
	return []order{
		{"people", "", 0, (*call).people},
		{"link", "LOGIN @USER", 2, (*call).link},
		{"unlink", "LOGIN", 1, (*call).unlink},
		{"forget", "@USER|LOGIN", 1, (*call).forget},
		{"exempt", "user|host|program NAME", 1, func(c *call, w words) message.Message { return c.exempt(w, c.Engine.Admin.Exempt) }},
		{"unexempt", "user|host|program NAME", 1, func(c *call, w words) message.Message { return c.exempt(w, c.Engine.Admin.Unexempt) }},
		{"down", "HOST [REASON]", 1, func(c *call, w words) message.Message {
			return c.eachHost(w[:1], func(host string) message.Text { return c.Engine.Admin.Down(c.tx, host, w[1:].note()) })
		}},
		{"up", "HOST", 1, func(c *call, w words) message.Message {
			return c.eachHost(w, func(host string) message.Text { return c.Engine.Admin.Up(c.tx, host) })
		}},
		{"pause", "[DURATION]", 0, (*call).pause},
		{"resume", "", 0, func(c *call, _ words) message.Message { return c.Engine.Admin.Resume(c.tx) }},
		{"services", "", 0, (*call).services},
	}
}

func (c *call) isAdmin() bool { return c.tx.People.IsAdmin(c.request.From.Address) }

func (c *call) admin() message.Message {
	if !c.isAdmin() {
		return message.Newf("Only admins can do that. They are listed in `people.admins` in my config, by chat id or by a login proved with `iam`. Your id is `%s`.",
			c.request.From.Address.ID)
	}
	var m message.Message
	var usages [][]string
	for _, o := range orders() {
		usage := strings.TrimSpace(o.name + " " + o.usage)
		if c.args.is(0, o.name) && len(c.args) <= o.words {
			return message.Newf("That needs more: `/gpus admin %s`.", usage)
		} else if c.args.is(0, o.name) {
			c.tx.Log("admin " + c.request.From.Address.String() + ": " + c.args.String())
			return o.run(c, c.args[1:])
		}
		usages = append(usages, []string{usage})
	}
	if len(c.args) > 0 && !c.args.is(0, "help", "list") {
		m.Sayf("There's no admin command `%s`.", c.args[0].plain)
	}
	if c.tx.Config.DryRun {
		m.Sayf("This is a dry run: nudges go to admins, not to owners.")
	}
	c.Engine.Admin.List(c.tx, c.person, &m)
	m.Sayf("After `/gpus admin`:")
	m.Table(usages)
	return m
}

// findMention looks up the user whom `admin link` names. A stored name won't do:
// it may have passed to someone else since.
func (c *call) findMention() {
	from := c.request.From.Address
	var needed bool
	c.Engine.UpdateDeferred(func(tx *rules.Tx) { needed = c.args.is(0, "link") && len(c.args) > 2 && tx.People.IsAdmin(from) })
	finder := c.Adapters[from.Platform]
	if !needed || finder == nil {
		return
	}
	ctx, cancel := context.WithTimeout(c.ctx, 2*time.Second)
	defer cancel()
	name := strings.TrimPrefix(c.args[2].name(), "@")
	account, err := finder.ByUsername(ctx, name)
	if errors.Is(err, people.ErrNoAccount) {
		account, err = finder.ByID(ctx, name)
	}
	if err == nil {
		c.mention = &account
	}
}

func unknownUser(x word) message.Message {
	return message.Newf("I can't tell who `%s` is. Pick them from the list that typing @ brings up, or give their user id.", x.name())
}

func (c *call) link(w words) message.Message {
	login := w[0].name()
	switch {
	case !iam.IsLogin(login):
		return message.Newf("`%s` doesn't look like a Unix login. The login comes first: `/gpus admin link LOGIN @USER`.", login)
	case c.tx.People.Mapped(login):
		return message.Newf("`people.map` in the config decides who `%s` is, so change it there.", login)
	case c.mention == nil:
		return unknownUser(w[1])
	}
	p := c.tx.People.Upsert(*c.mention)
	c.tx.People.Link(login, people.Link{Address: c.mention.Address, How: people.ByAdmin})
	return message.Newf("`%s` is now linked to %s.", login, p.Name)
}

func (c *call) unlink(w words) message.Message {
	login := w[0].name()
	if len(c.tx.People.Links(login)) == 0 {
		return message.Newf("`%s` isn't linked to anyone.", login)
	}
	c.tx.People.Unlink(login)
	return message.Newf("`%s` is no longer linked. If the config matches it to someone, that link will come back.", login)
}

func (c *call) forget(w words) message.Message {
	name := w[0].name()
	found := c.tx.People.Named(c.request.From.Address.Platform, name)
	if links := c.tx.People.Links(name); len(links) > 0 {
		found = []*people.Person{c.tx.People.At(links[0].Address)}
	} else if len(found) == 0 && iam.IsLogin(name) {
		found = []*people.Person{{ID: "login:" + name, Name: name, Former: []string{name}}}
	}
	if len(found) != 1 {
		return unknownUser(w[0])
	}
	p := found[0]
	if !w.is(1, "confirm") {
		m := message.Newf("That erases %s: their links, places in line, claims and tokens, and their name in the history. It can't be undone.", p.Name)
		m.Button("Erase "+p.Name, "admin forget "+name+" confirm", "")
		return m
	}
	// A former login that is someone else's by now has their hours too.
	logins := append(c.tx.People.Logins(p), slices.DeleteFunc(slices.Clone(p.Former), func(login string) bool { return len(c.tx.People.Links(login)) > 0 })...)
	c.Engine.Forget(c.tx, p)
	c.then = func() message.Message {
		if err := c.History.Forget(p.ID, logins); err != nil {
			c.Log.Error("a person's history wasn't erased", "logins", logins, "error", err)
			return message.Newf("I've erased %s, except in the history, which I couldn't change. My log has the cause.", p.Name)
		}
		return message.Newf("I've erased %s.", p.Name)
	}
	return message.Message{}
}

func (c *call) people(words) message.Message {
	var rows [][]string
	linked := c.tx.People.Linked()
	var strangers []string
	for _, h := range c.tx.Hosts() {
		for i := range h.GPUs {
			for _, use := range h.GPUs[i].Work() {
				if login := use.Owner.Login; use.Owner.Certain() && len(c.tx.People.Links(login)) == 0 && !slices.Contains(strangers, login) {
					strangers = append(strangers, login)
				}
			}
		}
	}
	for _, login := range strangers {
		how := "can't be reached"
		if owner, _ := c.tx.People.Owner(login); owner != nil {
			how = "by e-mail to " + owner.Email
		}
		rows = append(rows, []string{login, "no chat account", how})
	}
	for _, login := range linked {
		for _, l := range c.tx.People.Links(login) {
			if p := c.tx.People.At(l.Address); p != nil {
				rows = append(rows, []string{login, p.Name, "on " + l.Address.Platform + ", by " + string(l.How)})
			}
		}
	}
	m := message.Newf("%s linked, and %s on a GPU without a link.", text.Count(len(linked), "login"), text.Count(len(strangers), "login"))
	m.Table(rows)
	return m
}

func (c *call) exempt(w words, act func(admin.Kind, string) message.Message) message.Message {
	if len(w) < 2 || !w.is(0, string(admin.User), string(admin.Host), string(admin.Program)) {
		m := message.Newf("Is `%s` a user, a host or a program?", w[0].name())
		for _, kind := range []admin.Kind{admin.User, admin.Host, admin.Program} {
			m.Button("A "+string(kind), "admin "+c.args[0].plain+" "+string(kind)+" "+w[0].name(), "")
		}
		return m
	}
	return act(admin.Kind(w[0].plain), w[1:].String())
}

func (c *call) eachHost(w words, act func(host string) message.Text) message.Message {
	return c.selecting(w, func(s selector.Selector) (m message.Message) {
		if len(s.Places) == 0 || s.Places[0].GPU != "" {
			return message.Newf("Name a whole host, a tag or a glob.")
		}
		for _, h := range c.tx.Hosts() {
			if s.Covers(h) {
				m.Say(act(h.Name))
			}
		}
		return m
	})
}

func (c *call) pause(w words) message.Message {
	if w.is(0, "nudges") {
		w = w[1:]
	}
	length, n := w.length()
	switch {
	case len(w) == 1 && isNumber(w[0].plain):
		return whichUnit("admin pause", w[0].plain, "")
	case n < len(w):
		return message.Newf("I can't read `%s` as a length of time. Try `2h` or `3 days`.", w)
	}
	return c.Engine.Admin.Pause(c.tx, c.person, length)
}

func (c *call) services(words) message.Message {
	services := c.Engine.Answers.Services()
	if len(services) == 0 {
		return message.Newf("Nobody has called a process a service.")
	}
	var rows [][]string
	for _, s := range services {
		rows = append(rows, []string{s.Where, s.Login, s.Name, "until " + c.tx.Clock(c.person, s.Until), s.Reason})
	}
	m := message.Newf("Their owners have called these services:")
	m.Table(rows)
	return m
}
