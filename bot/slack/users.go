package slack

import (
	"cmp"
	"context"
	"fmt"

	"github.com/slack-go/slack"

	"gpubot/bot/platform"
	"gpubot/internal/message"
	"gpubot/internal/people"
)

// ByID implements people.Finder.
func (a *Adapter) ByID(ctx context.Context, id string) (people.Account, error) {
	u, err := a.api.GetUserInfoContext(ctx, id)
	return a.account(ctx, "users.info", u, err)
}

// ByEmail implements people.Finder.
func (a *Adapter) ByEmail(ctx context.Context, email string) (people.Account, error) {
	if email == "" {
		return people.Account{}, people.ErrNoAccount
	}
	u, err := a.api.GetUserByEmailContext(ctx, email)
	return a.account(ctx, "users.lookupByEmail", u, err)
}

// ByUsername implements people.Finder. Slack has no such look-up.
func (a *Adapter) ByUsername(context.Context, string) (people.Account, error) {
	return people.Account{}, people.ErrNoAccount
}

func (a *Adapter) account(ctx context.Context, method string, u *slack.User, err error) (people.Account, error) {
	switch code := refusal(err); {
	case code == "user_not_found" || code == "users_not_found":
		return people.Account{}, people.ErrNoAccount
	case code == "user_not_visible":
		return people.Account{}, fmt.Errorf("%w: %w", people.ErrHidden, err)
	case err != nil:
		return people.Account{}, apiError(method, err)
	case u.ID == "":
		return people.Account{}, apiError(method, platform.ErrForeignAnswer)
	case u.Deleted || u.IsBot || u.ID == "USLACKBOT":
		return people.Account{}, people.ErrNoAccount
	}
	self, err := a.identity(ctx)
	if err != nil {
		return people.Account{}, err
	}
	sameEnterprise := self.EnterpriseID != "" && u.Enterprise.EnterpriseID == self.EnterpriseID
	colleague := u.TeamID == self.TeamID || sameEnterprise
	return people.Account{
		Address:  message.Address{Platform: message.Slack, ID: u.ID},
		Username: u.Name,
		Name:     cmp.Or(u.Profile.DisplayName, u.Profile.RealName, u.RealName, u.Name),
		Email:    u.Profile.Email,
		Zone:     u.TZ,
		Guest:    u.IsRestricted || u.IsUltraRestricted || u.IsStranger || !colleague,
	}, nil
}
