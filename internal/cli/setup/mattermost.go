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
		w.askTokens(ctx, again)
		if w.adminToken != "" {
			switch err := w.install(ctx); {
			case err == nil:
			case ctx.Err() != nil:
				return false, ctx.Err()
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
			w.fill(ctx, &w.MattermostURL, "Mattermost's address, like https://chat.example.org", w.MattermostURL)
		}
		_, err := platform.BaseURL("Mattermost's address", w.MattermostURL)
		if ctx.Err() != nil || (err != nil && !w.interactive()) {
			return cmp.Or(ctx.Err(), err)
		}
		if err == nil {
			break
		}
		w.complain(err)
		w.MattermostURL = ""
	}
	before, isNewBot := w.PublicURL, w.PublicURL == "" && w.Token == ""
	if w.interactive() && (again || isNewBot) {
		host, _ := os.Hostname()
		_, port, _ := net.SplitHostPort(w.listen())
		suggestion := "http://" + net.JoinHostPort(host, port)
		if again {
			suggestion = cmp.Or(w.PublicURL, none)
		}
		w.sayf("For /gpus and buttons, Mattermost must reach the bot. With none, people talk to it by DM.")
		w.fill(ctx, &w.PublicURL, "The bot's address, as Mattermost sees it", suggestion)
	}
	w.chooseListen(ctx, again && w.PublicURL != before)
	return ctx.Err()
}

func (w *wizard) askTokens(ctx context.Context, again bool) {
	needed := again || w.adminToken+w.Token == ""
	if !needed || !w.interactive() {
		return
	}
	w.sayf("With a system admin's token, from Profile, Security, Personal Access Tokens, init creates the bot. It doesn't keep that token.")
	w.secret(ctx, &w.adminToken, "Admin token, or nothing if the bot was made by hand")
	if w.adminToken != "" {
		w.fill(ctx, &w.Teams, "The teams that get the bot, if the server has several", w.Teams)
		return
	}
	w.secret(ctx, &w.Token, "The bot account's token")
	if w.PublicURL != "" {
		w.secret(ctx, &w.CommandTokens, "The slash command's token")
	}
}

func (w *wizard) install(ctx context.Context) error {
	o := mattermost.SetupOptions{URL: w.MattermostURL, AdminToken: w.adminToken, Teams: items(w.Teams), PublicURL: w.PublicURL, Replace: w.TakeCommand}
	made, err := mattermost.Setup(ctx, o)
	if errors.Is(err, mattermost.ErrCommandTaken) {
		if !w.confirm(ctx, "A /gpus command already points at another address. Point it at this bot?", "no") {
			return fmt.Errorf("%w (--take-command replaces it)", err)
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
