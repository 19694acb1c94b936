package stage

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"gpubot/bot"
	"gpubot/bot/platform"
	"gpubot/internal/message"
	"gpubot/internal/people"
)

// Bot returns a new bot on the stage's engine.
func (s *Stage) Bot() *bot.Bot {
	options := s.BotOptions
	options.Engine, options.History, options.Log = s.Engine, s.History, s.Log
	return bot.New(options)
}

// Handle answers a command or a press, and waits for any work that it starts.
func (s *Stage) Handle(r platform.Request) platform.Reply {
	b := s.Bot()
	defer b.Wait()
	return b.Handle(s.t.Context(), r)
}

// Type types "/gpus text", and returns the reply.
func (s *Stage) Type(from people.Account, text string) message.Message {
	return s.Handle(platform.Request{From: from, Text: text}).Private
}

// Press presses a button, and returns the reply.
func (s *Stage) Press(from people.Account, b message.Button) message.Message {
	return s.Handle(platform.Request{From: from, Token: b.Token}).Private
}

// Say is Type in plain text, for the person whose name and Unix login is given.
func (s *Stage) Say(name, text string) string { return s.Type(s.account(name), text).Plain() }

func (s *Stage) account(name string) people.Account {
	return people.Account{Address: message.Address{Platform: s.Platforms[0], ID: name}, Username: name, Name: name}
}

// Join adds to Accounts one whose id and user name are its Unix login.
func (s *Stage) Join(login, zone string) people.Account {
	a := s.account(login)
	a.Zone = zone
	s.Accounts = append(s.Accounts, a)
	return a
}

// Search looks up, among Accounts, the logins that the bot has seen.
func (s *Stage) Search() {
	s.Must(s.Engine.Search(s.t.Context(), map[string]people.Finder{s.Platforms[0]: Finder(s.Accounts)}))
}

// Finder is a people.Finder over a list.
type Finder []people.Account

// ByID implements people.Finder.
func (f Finder) ByID(_ context.Context, id string) (people.Account, error) {
	return f.find(func(a people.Account) bool { return a.Address.ID == id })
}

// ByUsername implements people.Finder.
func (f Finder) ByUsername(_ context.Context, name string) (people.Account, error) {
	return f.find(func(a people.Account) bool { return a.Username == name })
}

// ByEmail implements people.Finder.
func (f Finder) ByEmail(_ context.Context, email string) (people.Account, error) {
	return f.find(func(a people.Account) bool { return a.Email == email })
}

func (f Finder) find(match func(people.Account) bool) (people.Account, error) {
	if i := slices.IndexFunc(f, match); i >= 0 {
		return f[i], nil
	}
	return people.Account{}, people.ErrNoAccount
}

// Deliver tries each message that is due once, with send in the platform's place.
func (s *Stage) Deliver(send func(message.Envelope) (message.Ref, error)) {
	s.deliver(send, func(message.Envelope, message.Ref) {})
}

// Receive delivers each message that is due, and then hands it to receive, which
// may answer it. An edit has the ref of the message that it replaces.
func (s *Stage) Receive(receive func(message.Envelope, message.Ref)) { s.deliver(s.Accept, receive) }

// Accept is a send that works.
func (s *Stage) Accept(e message.Envelope) (message.Ref, error) {
	if e.Replaces != "" {
		return e.Replaces, nil
	}
	s.sent++
	return message.Ref(strconv.Itoa(s.sent)), nil
}

func (s *Stage) deliver(send func(message.Envelope) (message.Ref, error), receive func(message.Envelope, message.Ref)) {
	if s.ChatDown.Load() {
		send = func(message.Envelope) (message.Ref, error) { return "", errors.New("the chat server is down") }
	}
	var failed []int64
	untried := func(id int64, _ message.Address) bool { return !slices.Contains(failed, id) }
	for {
		id, envelope, ok := s.Engine.Next(untried)
		if !ok {
			return
		}
		ref, err := send(envelope)
		s.Engine.Done(id, ref, err)
		if err != nil {
			failed = append(failed, id)
		} else {
			receive(envelope, ref)
		}
	}
}

func (s *Stage) collectDMs() {
	s.Receive(func(e message.Envelope, _ message.Ref) {
		if !e.EditOnly {
			s.dms[e.To.ID] = append(s.dms[e.To.ID], e.Message.Plain())
		}
	})
}

// DMs returns what a person has been sent since the last call.
func (s *Stage) DMs(name string) []string {
	s.collectDMs()
	dms := s.dms[name]
	delete(s.dms, name)
	return dms
}

// Token gets a person a new personal token.
func (s *Stage) Token(name string) string { return s.secret(name, "token", `gpubot_\w+`) }

// Link gets a person a sign-in link.
func (s *Stage) Link(name string) string { return s.secret(name, "web", `http\S+`) }

func (s *Stage) secret(name, command, pattern string) string {
	s.t.Helper()
	reply := s.Say(name, command)
	secret := regexp.MustCompile(pattern).FindString(strings.Join(s.DMs(name), "\n"))
	if secret == "" {
		s.t.Fatalf("`/gpus %s` sent nothing, and answered: %s", command, reply)
	}
	return secret
}
