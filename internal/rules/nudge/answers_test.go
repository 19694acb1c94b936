package nudge_test

import (
	"testing"
	"time"

	"gpubot/internal/message"
)

func TestAJobsOwnerCanAnswer(t *testing.T) {
	for name, c := range map[string]struct {
		answer func(*cluster, message.Message) message.Message
		reply  string
		next   time.Duration
	}{
		"keep":    {func(c *cluster, _ message.Message) message.Message { return c.Type(c.ada, "keep n1 2d debugging") }, "keeping job 41 on n1 until", 2 * day},
		"service": {func(c *cluster, m message.Message) message.Message { return c.press(m, "It's a service") }, "job 41 on n1 is a service", 3 * day},
	} {
		t.Run(name, func(t *testing.T) {
			lab := idleJob(t)
			lab.Config.Idle.Service = 3 * day
			lab.Reload()
			lab.wantText(c.answer(lab, lab.wantNudgeIn(idleAfter)), c.reply)
			lab.Boot()
			lab.wantNudgeIn(c.next)
		})
	}
}

func TestDoneIsCheckedForAJob(t *testing.T) {
	c := idleJob(t)
	c.wantNudgeIn(idleAfter)
	c.wantText(c.Type(c.ada, "done 41"), "I'll look out for job 41 leaving n1.")
	c.wantText(c.wantNudgeIn(8*time.Minute), "done with n1, but job 41 is still on it.", "ssh login scancel 41")

	c = idleJob(t)
	c.press(c.wantNudgeIn(idleAfter), "Done")
	c.jobs = nil
	c.pass(time.Hour)
	c.wantSent(1)
}
