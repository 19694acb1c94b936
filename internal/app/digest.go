package app

import (
	"context"
	"time"

	"gpubot/internal/history"
	"gpubot/internal/message"
	"gpubot/internal/rules"
)

// digest posts last week's totals once in each digest channel, between Monday at nine and the end of Wednesday.
func (a *App) digest(ctx context.Context) error {
	cfg := a.cfg.Load()
	now := a.Engine.Now().In(Zone(cfg))
	week := history.LastWeek(now)
	from, until := week.To.Add(9*time.Hour), week.To.AddDate(0, 0, 3)
	if now.Before(from) || now.After(until) {
		return nil
	}
	for name := range a.platforms.Chats {
		channel, wanted := cfg.Digest.On(name)
		key := "digest " + channel.String() + " " + week.From.Format(time.DateOnly)
		var posted bool
		a.Engine.View(func(*rules.Tx) { posted = a.Engine.Used(key) })
		if !wanted || posted {
			continue
		}
		report, err := a.History.Report(ctx, week)
		if err != nil {
			return err
		}
		err = a.Engine.Update(func(tx *rules.Tx) {
			a.Engine.Use(key, until)
			if report.Total.Available > 0 {
				tx.Post(message.Item{Reason: "digest", To: channel, Message: report.Digest(), Expires: until})
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
