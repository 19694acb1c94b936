package chat

import (
	"cmp"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
)

const slackBotMention = "<@" + slackBot + ">"

// eventScopes has the scope that each subscription needs.
var eventScopes = map[string]string{"message.im": "im:history", "app_mention": "app_mentions:read", "reaction_added": "reactions:read"}

// slackEmoji is how a message's text carries emoji.
var slackEmoji = strings.NewReplacer("👍", ":+1:", "👎", ":-1:", "🙏", ":pray:")

// hears reports whether the app is sent a kind of event from a room. The lock must be held.
func (s *slack) hears(r *room, subscription string) bool {
	return r.joined && slices.Contains(s.policy.Events, subscription) && s.granted(eventScopes[subscription])
}

// messageEvent describes a user's message, or returns nil if the app isn't told of
// it. A mention in a DM is no app_mention. The lock must be held.
func (s *slack) messageEvent(p *post, escaped string) object {
	r := s.rooms[p.channel]
	event := object{"channel": r.ID, "user": p.author, "text": slackEmoji.Replace(escaped), "ts": p.ID}
	switch {
	case r.user != "" && s.hears(r, "message.im"):
		event["type"], event["channel_type"] = "message", "im"
	case r.user == "" && strings.Contains(escaped, slackBotMention) && s.hears(r, "app_mention"):
		event["type"] = "app_mention"
	default:
		return nil
	}
	if p.Thread != "" {
		event["thread_ts"], event["parent_user_id"] = p.Thread, cmp.Or(s.posts[p.Thread].author, slackBot)
	}
	return event
}

func (s *slack) say(u User, r *room, d Draft) (Sent, error) {
	escaped, answer, key := s.escape(d.Text), make(chan Message, 1), awaitKey(r, u.ID)
	s.mu.Lock()
	p := s.add(r, Message{Text: d.Text, Thread: d.thread()})
	p.author, p.typed = u.ID, true
	sent, event := Sent{p.Message, answer}, s.messageEvent(p, escaped)
	s.mu.Unlock()

	home := s.app.Features.AppHome
	if r.user != "" && (event == nil || !home.Messages || home.ReadOnly) {
		return Sent{}, errors.New("this app doesn't take DMs")
	}
	if event == nil {
		return sent, nil
	}
	if d.Broadcast {
		event["subtype"], event["root"] = "thread_broadcast", object{"user": event["parent_user_id"], "ts": p.Thread}
		delete(event, "parent_user_id")
	}
	if d.ByBot {
		event["bot_id"] = "B0OTHER"
		return sent, s.sendEvent(event)
	}
	s.mu.Lock()
	s.awaited[key] = append(s.awaited[key], answer)
	s.mu.Unlock()
	err := s.sendEvent(event)
	if err != nil {
		s.mu.Lock()
		s.awaited[key] = slices.DeleteFunc(s.awaited[key], func(c chan Message) bool { return c == answer })
		s.mu.Unlock()
	}
	return sent, err
}

// amend sends message_changed for a DM, but for a mention sends the whole event again.
func (s *slack) amend(u User, p *post, text string) error {
	escaped := s.escape(text)
	s.mu.Lock()
	event, now := s.messageEvent(p, escaped), s.newID('P')
	s.mu.Unlock()
	if event == nil {
		return nil
	}
	event["edited"] = object{"user": u.ID, "ts": now}
	if event["type"] == "message" {
		event = object{"type": "message", "subtype": "message_changed", "channel": event["channel"], "channel_type": "im", "ts": now, "message": event}
	}
	return s.sendEvent(event)
}

func (s *slack) react(u User, p *post, emoji string) error {
	s.mu.Lock()
	heard := s.hears(s.rooms[p.channel], "reaction_added")
	event := object{
		"type": "reaction_added", "user": u.ID, "reaction": emoji, "item_user": cmp.Or(p.author, slackBot),
		"item": object{"type": "message", "channel": p.channel, "ts": p.ID}, "event_ts": s.newID('P'),
	}
	s.mu.Unlock()
	if !heard {
		return nil
	}
	return s.sendEvent(event)
}

func (s *slack) sendEvent(event object) error {
	_, err := s.send(s.eventEnvelope(event))
	return err
}

func (s *slack) eventEnvelope(event object) envelope {
	payload := toJSON(object{"type": "event_callback", "team_id": slackTeam, "event_id": "Ev" + rand.Text(), "event": event})
	return envelope{"events_api", payload, s.app.Settings.Events.URL, jsonType, payload}
}

func awaitKey(r *room, userID string) string { return r.ID + "/" + userID }

// answer gives m to whoever has waited longest for one, if anyone has. The lock must be held.
func (s *slack) answer(key string, m Message) bool {
	waiting := s.awaited[key]
	if len(waiting) == 0 {
		return false
	}
	s.awaited[key] = waiting[1:]
	waiting[0] <- m
	return true
}
