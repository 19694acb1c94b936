package mattermost

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"gpubot/internal/text"

	"github.com/mattermost/mattermost/server/public/model"

	"gpubot/bot/platform"
	"gpubot/internal/message"
)

// onPosted takes each new post in the bot's DMs and channels. An edit is another kind of event.
func (a *Adapter) onPosted(h platform.Handler, s *server, event json.RawMessage) {
	var data struct {
		ChannelType model.ChannelType `json:"channel_type"`
		Post        string
	}
	var post model.Post
	if json.Unmarshal(event, &data) == nil && json.Unmarshal([]byte(data.Post), &post) == nil {
		a.onPost(h, s, &post, data.ChannelType == model.ChannelTypeDirect)
	}
}

func (a *Adapter) onPost(h platform.Handler, s *server, p *model.Post, isDM bool) {
	// Webhooks and in_channel replies post under a person's name, but nobody typed them.
	automatic := p.Type != model.PostTypeDefault || p.GetProp(model.PostPropsFromBot) != nil || p.GetProp(model.PostPropsFromWebhook) != nil
	parts := splitAtMentions(p.Message, s.botName)
	isForBot := isDM || len(parts) > 1
	if p.UserId == s.botID || automatic || !isForBot {
		return
	}
	r := platform.Request{Direct: isDM, Mention: !isDM, Text: platform.JoinAroundMentions(parts)}
	if r.Mention {
		r.Channel = message.Address{Platform: message.Mattermost, ID: p.ChannelId, Channel: true}
	}
	a.once(h, "mattermost:post:"+p.Id, p.UserId, func(ctx context.Context) {
		if p.RootId != "" {
			// If the root can't be read it is named anyway, so that a "yes" isn't taken for an answer to something else.
			root, err := a.ownPost(ctx, s, p.RootId)
			if root != nil || err != nil {
				r.About = message.Ref(p.RootId)
			}
		}
		a.inbox.Answer(ctx, h, r, a.origin(ctx, s, p.UserId, p, p.Id))
	})
}

// onReactionAdded has to ask whose post it is, and where: the event says neither.
func (a *Adapter) onReactionAdded(h platform.Handler, s *server, event json.RawMessage) {
	var data struct{ Reaction string }
	var reaction model.Reaction
	if json.Unmarshal(event, &data) != nil || json.Unmarshal([]byte(data.Reaction), &reaction) != nil {
		return
	}
	r := platform.Request{Direct: true, Reaction: true, Text: platform.Thumb(reaction.EmojiName), About: message.Ref(reaction.PostId)}
	if r.Text == "" || reaction.UserId == s.botID {
		return
	}
	id := fmt.Sprintf("%s/%s/%s/%d", reaction.PostId, reaction.UserId, reaction.EmojiName, reaction.CreateAt)
	a.once(h, "mattermost:reaction:"+id, reaction.UserId, func(ctx context.Context) {
		post, err := a.ownDM(ctx, s, reaction.PostId)
		if err != nil {
			a.log.Warn("ignored a reaction: its post can't be read", "error", err)
		} else if post != nil {
			a.inbox.Answer(ctx, h, r, a.origin(ctx, s, reaction.UserId, post, id))
		}
	})
}

// once starts a task after the user's earlier ones, unless its key has been seen.
func (a *Adapter) once(h platform.Handler, key, userID string, task func(context.Context)) {
	if h.FirstUse(key, time.Now().Add(seenFor)) && !a.inbox.Go(userID, task) {
		a.log.Warn("ignored a message: too many are waiting for an answer", "user", userID)
	}
}

// ownPost returns a post if the bot wrote it, and otherwise nil.
func (a *Adapter) ownPost(ctx context.Context, s *server, id string) (*model.Post, error) {
	var post *model.Post
	err := platform.Retry(ctx, func() (err error) {
		post, err = a.find(ctx, message.Ref(id))
		return err
	})
	if err != nil || post == nil || post.UserId != s.botID {
		return nil, err
	}
	return post, nil
}

// ownDM returns a post if the bot wrote it in a DM, and otherwise nil.
func (a *Adapter) ownDM(ctx context.Context, s *server, id string) (*model.Post, error) {
	post, err := a.ownPost(ctx, s, id)
	if post == nil {
		return nil, err
	}
	isDM := false
	err = platform.Retry(ctx, func() error {
		channel, resp, err := a.api.GetChannel(ctx, post.ChannelId)
		err = named(channel, err, isChannel)
		isDM = err == nil && channel.Type == model.ChannelTypeDirect
		return apiError("reading a channel", resp, err)
	})
	if !isDM {
		return nil, err
	}
	return post, nil
}

// origin is the channel and the thread of a post. The id is that of what is being answered.
func (a *Adapter) origin(ctx context.Context, s *server, userID string, at *model.Post, id string) platform.Origin {
	key := "answer:" + id
	beside := func(m message.Message) *model.Post {
		post := a.render(m, s.maxPostSize, true).post(at.ChannelId)
		post.RootId = at.RootId
		return post
	}
	return platform.Origin{
		Sender: message.Address{Platform: message.Mattermost, ID: userID},
		Key:    key,
		Post: func(m message.Message) (message.Ref, error) {
			post := beside(m)
			post.PendingPostId = key
			made, resp, err := a.createPost(ctx, post)
			if err != nil {
				return "", apiError("posting", resp, err)
			}
			return message.Ref(made.Id), nil
		},
		// The server refuses this unless the bot has been given create_post_ephemeral.
		PostEphemeral: func(m message.Message) error {
			made, resp, err := a.api.CreatePostEphemeral(ctx, &model.PostEphemeral{UserID: userID, Post: beside(m)})
			if denied(err) {
				return unreachable("posting privately", err) // the answer then goes by DM
			}
			return apiError("posting privately", resp, named(made, err, isPost))
		},
	}
}

// codeOrWord matches code, where nothing is a mention, and each word with an "@",
// whole, so that an address isn't taken for one.
var codeOrWord = text.NewPattern("(?s:```.*?(?:```|$)|~~~.*?~~~|``.+?``)|`[^`\n]+`|" + `[\pL\pN./_-]*@[\pL\pN._-]+`)

// splitAtMentions returns the text around each mention of a user. The event's own
// list of mentions won't do, since it counts @channel, and replies in a thread.
func splitAtMentions(text, username string) []string {
	var parts []string
	from := 0
	for _, at := range codeOrWord.FindAllStringIndex(text, -1) {
		word := strings.TrimRight(text[at[0]:at[1]], ".-_")
		if strings.EqualFold(word, "@"+username) {
			parts = append(parts, text[from:at[0]])
			from = at[0] + len(word)
		}
	}
	return append(parts, text[from:])
}
