package chat

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
)

var errDown = errors.New("the chat service is down")

// Command types "/gpus text" as u in the Lab channel, and returns the private
// answer. By then any public one is among the Posts. In MattermostSocket it sends a DM.
func (s *Server) Command(u User, text string) (Message, error) {
	return s.CommandIn(u, s.Lab, text)
}

// CommandIn is Command in another channel, or with a zero Channel in u's DM with the bot.
func (s *Server) CommandIn(u User, c Channel, text string) (Message, error) {
	if s.Mode == MattermostSocket {
		return s.Direct(u, strings.TrimSpace("gpus "+text))
	}
	r, err := s.enter(u, c.ID)
	if err != nil {
		return Message{}, err
	}
	return s.service.command(u, r, text)
}

// Direct sends text as a plain DM from u to the bot, and returns the answer.
// Slack doesn't mark answers, so there it is the next DM that u gets.
func (s *Server) Direct(u User, text string) (Message, error) {
	answer, err := s.Leave(u, text)
	if err != nil {
		return Message{}, err
	}
	return await(answer)
}

// Leave is Direct without the wait, for a bot that may not be running.
func (s *Server) Leave(u User, text string) (answer <-chan Message, err error) {
	sent, err := s.Say(u, Draft{Text: text})
	return sent.Answer, err
}

// Press presses the first button of m whose label starts with label, or types its
// twin, and returns the answer. So that tests can try stale and borrowed buttons,
// m may have been edited since it was read, and u need not be its recipient.
func (s *Server) Press(u User, m Message, label string) (Message, error) {
	i := slices.IndexFunc(m.Buttons, func(b string) bool { return strings.HasPrefix(b, label) })
	if i < 0 {
		return Message{}, fmt.Errorf("no button %q among %q, under:\n%s", label, m.Buttons, m.Text)
	}
	if twin := m.actions[i].twin; strings.HasPrefix(twin, "/") && s.Mode != MattermostSocket {
		return s.Command(u, strings.TrimPrefix(twin, "/gpus "))
	} else if twin != "" {
		return s.Direct(u, twin)
	}
	if _, err := s.enter(u, m.channel); err != nil {
		return Message{}, err
	}
	return s.service.press(u, m, m.actions[i])
}

// enter returns the room with this id, or with none u's DM with the bot.
func (s *Server) enter(u User, id string) (*room, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.down:
		return nil, errDown
	case id == "":
		return s.dm(u.ID), nil
	case s.rooms[id] == nil:
		return nil, fmt.Errorf("no channel has the id %s", id)
	}
	return s.rooms[id], nil
}

func await(answer <-chan Message) (Message, error) {
	select {
	case m := <-answer:
		return m, nil
	case <-time.After(patience):
		return Message{}, errors.New("gave up waiting for the bot's answer")
	}
}

var twinLine = regexp.MustCompile(`(?m)^→ (.+): (/?gpus .+)$`)

// finish makes a message's Text what a reader sees, and finds the typed twins in it.
func (m *Message) finish() {
	m.Text = strings.TrimRight(strings.ReplaceAll(m.Text, "\u200b", ""), "\n")
	for _, twin := range twinLine.FindAllStringSubmatch(m.Text, -1) {
		m.Buttons, m.actions = append(m.Buttons, twin[1]), append(m.actions, action{twin: twin[2]})
	}
}

// request is an HTTP request to the bot.
type request struct {
	url, body string
	header    http.Header
}

const (
	formType = "application/x-www-form-urlencoded"
	jsonType = "application/json"
)

type response struct {
	status int
	isJSON bool
	body   []byte
}

func (s *Server) call(r request) (response, error) {
	req, err := http.NewRequest(http.MethodPost, r.url, strings.NewReader(r.body))
	if err != nil {
		return response{}, err
	}
	req.Header = r.header.Clone()
	resp, err := s.client.Do(req)
	if err != nil {
		return response{}, err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return response{resp.StatusCode, strings.HasPrefix(resp.Header.Get("Content-Type"), jsonType), body}, err
}

// deliver makes a genuine request, which Replay can repeat. Any status but 200 is an error.
func (s *Server) deliver(r request) (response, error) {
	s.remember(func() (int, error) {
		resp, err := s.call(r)
		return resp.status, err
	})
	resp, err := s.call(r)
	if err == nil && resp.status != http.StatusOK {
		err = fmt.Errorf("the bot answered %s with status %d", r.url, resp.status)
	}
	return resp, err
}

func (s *Server) remember(again func() (int, error)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.again = again
}

// Replay sends the last command, press, message or reaction to the bot again, byte for byte. It
// returns the bot's HTTP status, or 0 if it went by socket. Mattermost's commands
// and presses carry nothing by which a bot could tell a replay.
func (s *Server) Replay() (int, error) {
	s.mu.Lock()
	again := s.again
	s.mu.Unlock()
	if again == nil {
		return 0, errors.New("nothing has been sent to the bot")
	}
	return again()
}

type forgery struct {
	name string
	request
}

// Forge sends "/gpus text" from u to each of the bot's routes, with each kind of
// missing or wrong proof, and returns the bot's status for each by name. All
// should be 401 if the mode is Inbound, and otherwise find no route.
func (s *Server) Forge(u User, text string) (map[string]int, error) {
	statuses := map[string]int{}
	for _, f := range s.service.forgeries(u, text) {
		resp, err := s.call(f.request)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", f.name, err)
		}
		statuses[f.name] = resp.status
	}
	return statuses, nil
}
