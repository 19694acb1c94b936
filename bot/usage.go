package bot

import (
	"context"

	"gpubot/bot/platform"
	"gpubot/internal/history"
	"gpubot/internal/message"
)

func (c *call) usage() message.Message {
	period, err := history.ParsePeriod(c.args.String(), c.tx.Now.In(c.tx.People.Zone(nil)))
	if err != nil {
		return refuse(err)
	}
	id, logins, admin := c.person.ID, c.tx.People.Logins(c.person), c.isAdmin()
	c.then = func() message.Message {
		report, err := c.History.Report(c.ctx, period)
		if err != nil {
			c.Log.Error("usage can't be read", "error", err)
			return message.Newf("I can't read my history at the moment. My log has the cause.")
		}
		if !admin {
			report = report.For(logins)
		}
		m := report.WithWaitsOf(id).Message()
		if report.Total.Available > 0 && c.sendChart(report) {
			m.Sayf("I'm sending you a chart.")
		}
		return m
	}
	return message.Message{}
}

// sendChart draws and uploads in the background, and reports whether it is doing so.
func (c *call) sendChart(report *history.Report) bool {
	to := c.request.From.Address
	uploader, ok := c.Adapters[to.Platform].(platform.Uploader)
	return ok && c.tasks.Go(to.String(), func(ctx context.Context) {
		png, err := report.PNG()
		if err == nil {
			err = platform.Retry(ctx, func() error {
				return uploader.Upload(ctx, to, "usage.png", "GPU-hours, "+report.Period.String(), png)
			})
		}
		if err != nil {
			c.Log.Warn("a usage chart wasn't sent", "to", to, "error", err)
		}
	})
}
