package setup

import (
	"cmp"
	"context"
	"strings"

	"gpubot/configs"
)

// slack uses Socket Mode, unless there is a public URL and no app-level token.
func (w *wizard) slack(ctx context.Context) error {
	if err := cmp.Or(w.secretFrom("SLACK_BOT_TOKEN", &w.BotToken), w.secretFrom("SLACK_APP_TOKEN", &w.AppToken)); err != nil {
		return err
	}
	second, name := &w.AppToken, "App-level token, xapp-…"
	step := "Under Basic Information, App-Level Tokens, generate a token with the scope connections:write."
	if w.PublicURL != "" && w.AppToken == "" {
		second, name, step = &w.SigningSecret, "Signing secret", "Under Basic Information, find the Signing Secret."
		if err := w.secretFrom("SLACK_SIGNING_SECRET", second); err != nil {
			return err
		}
	}
	w.chooseListen(ctx, false)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if w.BotToken == "" || *second == "" {
		w.sayf("1. At https://api.slack.com/apps, choose Create New App, From a manifest, and paste this on the YAML tab:\n")
		w.sayf("%s\n", strings.TrimSpace(configs.SlackManifest(w.PublicURL)))
		w.sayf("2. %s", step)
		w.sayf("3. Under OAuth & Permissions, install the app. That gives the Bot User OAuth Token.")
		if w.interactive() {
			w.sayf("If the app must wait for approval, press Ctrl-C: init will carry on from here.")
		}
	}
	return w.untilItWorks(ctx, func(again bool) (bool, error) {
		if again || *second == "" {
			w.secret(ctx, second, name)
		}
		if again || w.BotToken == "" {
			w.secret(ctx, &w.BotToken, "Bot User OAuth Token, xoxb-…")
		}
		if strings.HasPrefix(w.BotToken, "xapp-") && strings.HasPrefix(w.AppToken, "xoxb-") {
			w.BotToken, w.AppToken = w.AppToken, w.BotToken
		}
		return w.tryTokens(ctx, &w.BotToken, second)
	})
}
