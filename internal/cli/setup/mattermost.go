package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"gpubot/bot/mattermost"
	"gpubot/bot/platform"
	"gpubot/internal/text"
)

// mattermost creates the bot with an admin's token, or takes the tokens of one that was made by hand.
func (w *wizard) mattermost(ctx context.Context) error {
	if err := cmp.Or(
		w.secretFrom("MATTERMOST_ADMIN_TOKEN", &w.adminToken),
		w.secretFrom("MATTERMOST_TOKEN", &w.Token),
		w.secretFrom("MATTERMOST_COMMAND_TOKEN", &w.CommandTokens),
	); err != nil {
		return err
	}
	if !w.interactive() && w.adminToken+w.Token == "" {
		return errors.New("set MATTERMOST_ADMIN_TOKEN to have the bot created, or MATTERMOST_TOKEN if it has been")
	}
	return w.untilItWorks(ctx, func(again bool) (bool, error) {
		if err := w.askAddresses(ctx, again); err != nil {
			return false, err
		}
		if err := w.askTokens(ctx, again); err != nil {
			return false, err
		}
		if w.adminToken != "" {
			switch err := w.install(ctx); {
			case err == nil:
			case ctx.Err() != nil || errors.Is(err, context.Canceled):
				return false, context.Canceled
			case !w.interactive():
				return false, fmt.Errorf("%w: %w", ErrRefused, err)
			default:
				w.complain(err)
				return false, nil
			}
		}
		return w.tryTokens(ctx, &w.Token, &w.CommandTokens)
	})
}

func (w *wizard) askAddresses(ctx context.Context, again bool) error {
	for ask := again || w.MattermostURL == ""; ; ask = true {
		if ask {
			if err := w.fill(ctx, &w.MattermostURL, "Mattermost's address, like https://chat.example.org", w.MattermostURL); err != nil {
				return err
			}
		}
		_, err := platform.BaseURL("Mattermost's address", w.MattermostURL)
		if err == nil {
			break
		} else if !w.interactive() {
			return err
		}
		w.complain(err)
		w.MattermostURL = ""
	}
	before := w.PublicURL
	if w.interactive() && (again || w.PublicURL == "" && w.Token == "") {
		host, _ := os.Hostname()
		_, port, _ := net.SplitHostPort(w.listen())
		suggestion := "http://" + net.JoinHostPort(host, port)
		if again {
			suggestion = cmp.Or(w.PublicURL, none)
		}
		w.sayf("For /gpus and buttons, Mattermost must reach the bot. With none, people talk to it by DM.")
		if err := w.fill(ctx, &w.PublicURL, "The bot's address, as Mattermost sees it", suggestion); err != nil {
			return err
		}
	}
	return w.chooseListen(ctx, again && w.PublicURL != before)
}

func (w *wizard) askTokens(ctx context.Context, again bool) error {
	if !w.interactive() || !again && w.adminToken+w.Token != "" {
		return nil
	}
	w.sayf("With a system admin's token, from Profile, Security, Personal Access Tokens, init creates the bot. It doesn't keep that token.")
	if err := w.secret(ctx, &w.adminToken, "Admin token, or nothing if the bot was made by hand"); err != nil {
		return err
	}
	if w.adminToken != "" {
		return w.fill(ctx, &w.Teams, "The teams that get the bot, if the server has several", w.Teams)
	}
	if err := w.secret(ctx, &w.Token, "The bot account's token"); err != nil || w.PublicURL == "" {
		return err
	}
	return w.secret(ctx, &w.CommandTokens, "The slash command's token")
}

func (w *wizard) install(ctx context.Context) error {
	o := mattermost.SetupOptions{URL: w.MattermostURL, AdminToken: w.adminToken, Teams: items(w.Teams), PublicURL: w.PublicURL, Replace: w.TakeCommand}
	made, err := mattermost.Setup(ctx, o)
	if errors.Is(err, mattermost.ErrCommandTaken) {
		yes, askErr := w.confirm(ctx, "A /gpus command already points at another address. Point it at this bot?", false)
		if !yes {
			return cmp.Or(askErr, fmt.Errorf("%w (--take-command replaces it)", err))
		}
		o.Replace = true
		made, err = mattermost.Setup(ctx, o)
	}
	if err != nil {
		return err
	}
	w.Token, w.CommandTokens, w.adminToken = made.Token, strings.Join(made.CommandTokens, ","), ""
	w.saveDraft()
	what := "@gpubot is"
	if len(made.CommandTokens) > 0 {
		what = "@gpubot and /gpus are"
	}
	w.sayf("%s ready in %s. You can delete the admin token now.", what, text.List(made.Teams, "and", 10))
	for _, note := range made.Notes {
		w.sayf("%s", note)
	}
	return nil
}
