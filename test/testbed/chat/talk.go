package chat

import (
	"cmp"
	"errors"
)

// Draft is a message for a user to send.
type Draft struct {
	// Text may mention "@gpubot".
	Text string
	// In is the channel. With neither In nor Under, it is the user's DM with the bot.
	In Channel
	// Under is a message in whose thread this is a reply.
	Under Message
	// Broadcast also shows a Slack thread's reply outside the thread.
	Broadcast bool
	// ByBot sends it through an integration that posts under the user's name.
	ByBot bool
}

// Sent is a user's message.
type Sent struct {
	Message
	// Answer gives the bot's private answer, if it makes one.
	Answer <-chan Message
}

// Say sends a message as u. The bot hears of it only if the real service would tell it.
func (s *Server) Say(u User, d Draft) (Sent, error) {
	r, err := s.enter(u, cmp.Or(d.Under.channel, d.In.ID))
	if err != nil {
		return Sent{}, err
	}
	return s.service.say(u, r, d)
}

// Ask is Say for a message that the bot will answer, and returns the private answer.
func (s *Server) Ask(u User, d Draft) (Message, error) {
	sent, err := s.Say(u, d)
	if err != nil {
		return Message{}, err
	}
	return await(sent.Answer)
}

// thread is the ID of the first message of the draft's thread, if it is in one.
func (d Draft) thread() string { return cmp.Or(d.Under.Thread, d.Under.ID) }

// Amend edits a message that u has sent.
func (s *Server) Amend(u User, m Message, text string) error {
	p, err := s.reach(u, m)
	if err != nil {
		return err
	}
	return s.service.amend(u, p, text)
}

// React adds u's reaction to m, by the platform's name for the emoji. Any answer is among u's DMs.
func (s *Server) React(u User, m Message, emoji string) error {
	p, err := s.reach(u, m)
	if err != nil {
		return err
	}
	return s.service.react(u, p, emoji)
}

// reach returns the post behind m, if u can act on it.
func (s *Server) reach(u User, m Message) (*post, error) {
	r, err := s.enter(u, m.channel)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.livePost(m.ID)
	switch {
	case p == nil:
		return nil, errors.New("that message is ephemeral, or has been deleted")
	case r.user != "" && r.user != u.ID:
		return nil, errors.New("that message is in someone else's DM")
	}
	return p, nil
}
