package mattermost

import (
	"context"
	"fmt"
	"strings"

	"github.com/mattermost/mattermost/server/public/model"

	"gpubot/internal/message"
	"gpubot/internal/people"
)

// ByID implements people.Finder.
func (a *Adapter) ByID(ctx context.Context, id string) (people.Account, error) {
	if !pathSafe(id) {
		return people.Account{}, people.ErrNoAccount
	}
	return account(a.api.GetUser(ctx, id, ""))
}

// ByEmail implements people.Finder. A server that hides addresses matches nobody.
func (a *Adapter) ByEmail(ctx context.Context, email string) (people.Account, error) {
	email = strings.ToLower(email)
	if !model.IsValidEmail(email) || !routable(email) {
		return people.Account{}, people.ErrNoAccount
	}
	return account(a.api.GetUserByEmail(ctx, email, ""))
}

// ByUsername implements people.Finder.
func (a *Adapter) ByUsername(ctx context.Context, username string) (people.Account, error) {
	username = strings.ToLower(username)
	if !model.IsValidUsername(username) || !routable(username) {
		return people.Account{}, people.ErrNoAccount
	}
	return account(a.api.GetUserByUsername(ctx, username, ""))
}

// routable reports whether the client library will put s in a URL's path.
func routable(s string) bool {
	return s != "." && s != ".." && !strings.Contains(s, "/")
}

func account(u *model.User, resp *model.Response, err error) (people.Account, error) {
	err = named(u, err, isUser)
	switch {
	case missing(err), errorID(err) == idBadName, errorID(err) == idEmailsHidden:
		return people.Account{}, people.ErrNoAccount
	case denied(err):
		return people.Account{}, fmt.Errorf("%w on Mattermost: %w", people.ErrHidden, err)
	case err != nil:
		return people.Account{}, apiError("looking up a user", resp, err)
	case u.DeleteAt > 0 || u.IsBot:
		return people.Account{}, people.ErrNoAccount
	}
	return people.Account{
		Address:  message.Address{Platform: message.Mattermost, ID: u.Id},
		Username: u.Username,
		Name:     u.GetDisplayName(model.ShowNicknameFullName),
		Email:    u.Email,
		Zone:     u.GetPreferredTimezone(),
		Guest:    u.IsGuest() || u.IsRemote(),
	}, nil
}

// pathSafe reports whether an id can go in a URL as it is. Whether it exists is for the server to say.
func pathSafe(id string) bool { return model.IsValidAlphaNumHyphenUnderscore(id, false) }
