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
		return e.Replaces, a.edit(ctx, e.Replaces, c)
	}
	var made *model.Post
	err = a.inChannel(ctx, s, e.To, "posting", func(channel string) (resp *model.Response, err error) {
		post := c.post(channel)
		if e.Key != "" {
			// The server keeps one table of these for all channels.
			post.PendingPostId = channel + ":" + e.Key
		}
		made, resp, err = a.api.CreatePost(ctx, post)
		return resp, err
	})
	if err != nil {
		return "", err
	}
	return message.Ref(made.Id), nil
}

// Upload implements platform.Uploader. The title is the text of the post.
func (a *Adapter) Upload(ctx context.Context, to message.Address, filename, title string, png []byte) error {
	s, err := a.server(ctx)
	if err != nil {
		return err
	}
	return a.inChannel(ctx, s, to, "uploading", func(channel string) (*model.Response, error) {
		uploaded, resp, err := a.api.UploadFile(ctx, png, channel, filename)
		if err != nil {
			return resp, err
		}
		post := a.render(message.Newf("%s", title), s.maxPostSize, false).post(channel)
		for _, file := range uploaded.FileInfos {
			post.FileIds = append(post.FileIds, file.Id)
		}
		_, resp, err = a.api.CreatePost(ctx, post)
		return resp, err
	})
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
			return sendError("joining the channel (add the bot to the team, and to a private channel)", resp, err)
		}
		resp, err = call(channel)
	}
	return sendError(doing, resp, err)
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
	if err != nil {
		return "", sendError("opening a DM", resp, err)
	}
	return dm.Id, nil
}

func sendError(doing string, resp *model.Response, err error) error {
	if refusedForGood(err) {
		return fmt.Errorf("%w: %s: %w", message.ErrUnreachable, doing, err)
	}
	return apiError(doing, resp, err)
}
