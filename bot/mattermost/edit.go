package mattermost

import (
	"context"
	"fmt"
	"net/http"

	"github.com/mattermost/mattermost/server/public/model"

	"gpubot/internal/message"
)

// edit patches with freshly built props, since a post that is read back has lost its buttons' URLs.
func (a *Adapter) edit(ctx context.Context, ref message.Ref, c content) error {
	if !pathSafe(string(ref)) {
		return message.ErrGone
	}
	_, resp, err := a.api.PatchPost(ctx, string(ref), &model.PostPatch{Message: &c.Text, Props: new(c.props())})
	// A deleted post gives 403, and one past PostEditTimeLimit 400.
	if refusedForGood(err) {
		return fmt.Errorf("%w: %w", message.ErrGone, err)
	}
	return apiError("editing a post", resp, err)
}

// Pin implements platform.Pinner. It reads the post first, because pinning a
// deleted one gives the same 403 as having no right to pin.
func (a *Adapter) Pin(ctx context.Context, ref message.Ref) error {
	switch post, err := a.find(ctx, ref); {
	case err != nil:
		return err
	case post == nil:
		return message.ErrGone
	case post.IsPinned:
		return nil
	}
	resp, err := a.api.PinPost(ctx, string(ref))
	return sendError("pinning a post", resp, err)
}

// Exists implements platform.Pinner.
func (a *Adapter) Exists(ctx context.Context, ref message.Ref) (bool, error) {
	post, err := a.find(ctx, ref)
	return post != nil && err == nil, err
}

// find returns nil for a post that is deleted, or that the bot may no longer see.
func (a *Adapter) find(ctx context.Context, ref message.Ref) (*model.Post, error) {
	if !pathSafe(string(ref)) {
		return nil, nil
	}
	post, resp, err := a.api.GetPost(ctx, string(ref), "")
	if refused(err, http.StatusForbidden, http.StatusNotFound) {
		return nil, nil
	}
	return post, apiError("reading a post", resp, err)
}
