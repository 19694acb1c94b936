package setup

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"gpubot/internal/cli/doctor"
	"gpubot/internal/message"
)

// people asks who runs the bot, and how logins become chat users.
func (w *wizard) people(ctx context.Context) error {
	cfg, platforms, err := w.platforms()
	canHaveAdmin := w.interactive() || w.Admin != ""
	if err != nil || len(platforms.Chats) == 0 || !canHaveAdmin {
		return err
	}
	w.heading("People")
	var email string
	err = w.untilItWorks(ctx, func(again bool) (bool, error) {
		if again || w.Admin == "" {
			w.fill(ctx, &w.Admin, "Your e-mail address or user id in chat, to be the bot's admin", w.Admin)
		}
		if w.Admin == "" || ctx.Err() != nil {
			return true, nil
		}
		entry := w.Admin
		p, err := doctor.Find(ctx, cfg, platforms, entry)
		if p == nil && err == nil && !strings.Contains(entry, "@") {
			p, err = doctor.Find(ctx, cfg, platforms, "@"+entry)
		}
		if p == nil {
			w.complain(cmp.Or(err, fmt.Errorf("no chat account matches %s", entry)))
			return false, nil
		}
		// Only an id gives admin rights, since users can change their own name and address.
		w.Admin, w.AdminName, email = p.Address().ID, p.Name, p.Email
		w.sayf("The admin is %s (%s).", message.Clean(p.Name), w.Admin)
		return true, nil
	})
	if err != nil || w.EmailDomain != "" || !w.interactive() {
		return err
	}
	_, domain, _ := strings.Cut(email, "@")
	w.sayf("If the login alice is alice@DOMAIN in chat, the bot can find everyone. With none, each types /gpus iam LOGIN once.")
	w.fill(ctx, &w.EmailDomain, "That domain", message.Clean(cmp.Or(domain, none)))
	return nil
}
