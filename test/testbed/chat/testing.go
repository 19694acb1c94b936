package chat

import "testing"

// Chat is a Server whose most used methods fail the test in place of returning
// an error. Other goroutines, and tests that expect an error, call the Server's.
type Chat struct {
	*Server
	t testing.TB
}

// Start starts a stand-in that lasts as long as the test, and fails it for any
// violation. Slack's 3 s for an acknowledgement is lifted, since a loaded machine could miss it.
func Start(t testing.TB, mode Mode) *Chat {
	t.Helper()
	s, err := New(mode)
	if err != nil {
		t.Fatal(err)
	}
	s.Set(func(p *Policy) { p.AckLimit = patience })
	t.Cleanup(func() {
		s.Close()
		for _, v := range s.Violations() {
			t.Errorf("%s would refuse this: %s", mode.Platform(), v)
		}
	})
	return &Chat{s, t}
}

func (c *Chat) must(m Message, err error) Message {
	c.t.Helper()
	if err != nil {
		c.t.Fatal(err)
	}
	return m
}

// WaitConnected is Server.WaitConnected.
func (c *Chat) WaitConnected() {
	c.t.Helper()
	c.must(Message{}, c.Server.WaitConnected())
}

// Command is Server.Command.
func (c *Chat) Command(u User, text string) Message {
	c.t.Helper()
	return c.must(c.Server.Command(u, text))
}

// CommandIn is Server.CommandIn.
func (c *Chat) CommandIn(u User, in Channel, text string) Message {
	c.t.Helper()
	return c.must(c.Server.CommandIn(u, in, text))
}

// Direct is Server.Direct.
func (c *Chat) Direct(u User, text string) Message {
	c.t.Helper()
	return c.must(c.Server.Direct(u, text))
}

// Ask is Server.Ask.
func (c *Chat) Ask(u User, d Draft) Message {
	c.t.Helper()
	return c.must(c.Server.Ask(u, d))
}

// Say is Server.Say, and returns the message that was sent.
func (c *Chat) Say(u User, d Draft) Message {
	c.t.Helper()
	sent, err := c.Server.Say(u, d)
	return c.must(sent.Message, err)
}

// React is Server.React.
func (c *Chat) React(u User, m Message, emoji string) {
	c.t.Helper()
	c.must(Message{}, c.Server.React(u, m, emoji))
}

// Press is Server.Press.
func (c *Chat) Press(u User, m Message, label string) Message {
	c.t.Helper()
	return c.must(c.Server.Press(u, m, label))
}

// WaitDM is Server.WaitDM. A failure shows the DMs that did arrive.
func (c *Chat) WaitDM(u User, text string) Message {
	c.t.Helper()
	m, err := c.Server.WaitDM(u, text)
	if err != nil {
		for _, dm := range c.DMs(u) {
			c.t.Logf("%s has:\n%s", u.Name, dm.Text)
		}
	}
	return c.must(m, err)
}

// WaitPost is Server.WaitPost.
func (c *Chat) WaitPost(in Channel, text string) Message {
	c.t.Helper()
	return c.must(c.Server.WaitPost(in, text))
}
