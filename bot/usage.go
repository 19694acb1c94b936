package bot

import (
	"context"
	"time"

	"gpubot/bot/intent"
	"gpubot/bot/platform"
	"gpubot/internal/history"
	"gpubot/internal/rules"
)

// usage reads the history outside any transaction, since that may take a while.
func (c *call) usage(cmd intent.Command) rules.Reply {
	var labNow time.Time
	c.Engine.View(func(tx *rules.Tx) { labNow = tx.Now.In(tx.People.Zone(nil)) })
	period, err := history.ParsePeriod(cmd.Name, labNow)
	if err != nil {
		return intent.Explain(err)
	}
	if c.Engine.Hung() {
		return rules.Failed.Sayf("My disk isn't answering, so I can't read my history. `/gpus free` still works.")
	}
	report, err := c.History.Report(c.ctx, period)
	if err != nil {
		c.Log.Error("usage can't be read", "error", err)
		return rules.Failed.Sayf("I can't read my history at the moment. My log has the cause.")
	}
	if !c.isAdmin {
		report = report.For(c.context.Logins)
	}
	reply := rules.Done.With(report.WithWaitsOf(c.person.ID).Message())
	if report.Total.Available > 0 && c.sendChart(report) {
		reply.Sayf("I'm sending you a chart.")
	}
	return reply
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
