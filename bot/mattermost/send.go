package mattermost

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/mattermost/mattermost/server/public/model"

	"gpubot/internal/message"
	"gpubot/internal/people"
)

// Send implements message.Sender. The server removes duplicates for 30 s.
func (a *Adapter) Send(ctx context.Context, e message.Envelope) (message.Ref, error) {
	s, err := a.server(ctx)
	if err != nil {
		return "", err
	}
	c := a.render(e.Message, s.maxPostSize, true)
	if e.Replaces != "" {
		return e.Replaces, a.edit(ctx, s, e.Replaces, c)
	}
	var made *model.Post
	err = a.inChannel(ctx, s, e.To, "posting", func(channel string) (resp *model.Response, err error) {
		post := c.post(channel)
		if e.Key != "" {
			// The server keeps one table of these for all channels.
			post.PendingPostId = channel + ":" + e.Key
		}
		made, resp, err = a.createPost(ctx, post)
		return resp, err
	})
	if err != nil {
		return "", err
	}
	return message.Ref(made.Id), nil
}

// Upload implements platform.Uploader. The title is the text of the post.
func (a *Adapter) Upload(ctx context.Context, to message.Address, filename, title string, content []byte) error {
	s, err := a.server(ctx)
	if err != nil {
		return err
	}
	return a.inChannel(ctx, s, to, "uploading", func(channel string) (*model.Response, error) {
		uploaded, resp, err := a.api.UploadFile(ctx, content, channel, filename)
		if err := named(uploaded, err, hasFile); err != nil {
			return resp, err
		}
		post := a.render(message.Newf("%s", title), s.maxPostSize, false).post(channel)
		for _, file := range uploaded.FileInfos {
			post.FileIds = append(post.FileIds, file.Id)
		}
		_, resp, err = a.createPost(ctx, post)
		return resp, err
	})
}

func hasFile(r *model.FileUploadResponse) bool { return len(r.FileInfos) > 0 && r.FileInfos[0] != nil }

// createPost succeeds only if the server names the post that it has made.
func (a *Adapter) createPost(ctx context.Context, post *model.Post) (*model.Post, *model.Response, error) {
	made, resp, err := a.api.CreatePost(ctx, post)
	return made, resp, named(made, err, isPost)
}

// channelCall is an API call in the channel with an id.
type channelCall func(channel string) (*model.Response, error)

// inChannel makes a call in the recipient's channel. It opens a DM first, and joins a channel that refuses the call.
func (a *Adapter) inChannel(ctx context.Context, s *server, to message.Address, doing string, call channelCall) error {
	channel, err := a.channelFor(ctx, s, to)
	if err != nil {
		return err
	}
	resp, err := call(channel)
	if to.Channel && refused(err, http.StatusForbidden) {
		if _, resp, err := a.api.AddChannelMember(ctx, channel, s.botID); err != nil {
			return a.channelError(ctx, s, channel, "joining the channel (add the bot to the team, and to a private channel)", resp, err)
		}
		resp, err = call(channel)
	}
	if to.Channel {
		return a.channelError(ctx, s, channel, doing, resp, err)
	}
	return dmError(doing, resp, err)
}

func (a *Adapter) channelFor(ctx context.Context, s *server, to message.Address) (string, error) {
	if to.Channel && !model.IsValidId(to.ID) {
		return "", fmt.Errorf("%w: %q is not a channel's id, which is under View Info in the channel's menu", message.ErrUnreachable, to.ID)
	}
	if to.Channel {
		return to.ID, nil
	}
	// The server accepts DMs to deactivated users.
	if _, err := a.ByID(ctx, to.ID); errors.Is(err, people.ErrNoAccount) {
		return "", fmt.Errorf("%w: the account is deactivated or unknown", message.ErrUnreachable)
	} else if err != nil {
		return "", err
	}
	dm, resp, err := a.api.CreateDirectChannel(ctx, s.botID, to.ID)
	if err := named(dm, err, isChannel); err != nil {
		return "", dmError("opening a DM", resp, err)
	}
	return dm.Id, nil
}

// channelError takes a refusal for final only if the bot is not in the channel.
func (a *Adapter) channelError(ctx context.Context, s *server, channel, doing string, resp *model.Response, err error) error {
	if denied(err) && a.isOutside(ctx, s, channel) {
		return unreachable(doing, err)
	}
	return apiError(doing, resp, err)
}

// dmError is for a DM to an active account, which only a rule about that person can forbid.
func dmError(doing string, resp *model.Response, err error) error {
	if errorID(err) == idNoCommonTeam {
		return unreachable(doing, err)
	}
	return apiError(doing, resp, err)
}

func unreachable(doing string, err error) error {
	return fmt.Errorf("%w: %s: %w", message.ErrUnreachable, doing, err)
}
