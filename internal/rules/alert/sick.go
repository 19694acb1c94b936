package alert

import (
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/rules"
	"gpubot/internal/text"
)

// relapse is how long an ailment must stay away before its return is news.
// Load and free RAM come and go with each job.
const relapse = 24 * time.Hour

func (a *Alerts) noteAilments(tx *rules.Tx, h *fleet.Host) {
	if !h.Examined() {
		return
	}
	for _, ailment := range fleet.Ailments {
		if has := h.Has(ailment); has || a.faults.Len() > 0 {
			a.note(tx, fault{Host: h.Name, Name: h.Name, Ailment: ailment}, has)
		}
	}
}

// reportAilments says nothing of a recovery, which may not last.
func (a *Alerts) reportAilments(tx *rules.Tx) {
	a.faults.DeleteFunc(func(f *fault) bool { return f.Ailment != "" && !f.Mended.IsZero() && tx.Now.Sub(f.Mended) >= relapse })
	ailments := a.lasting(tx, func(f *fault) (time.Time, bool) {
		return f.Since, f.Ailment != "" && f.Batch == 0 && tx.Host(f.Host).Has(f.Ailment)
	})
	if ailments != nil {
		a.tell(tx, ailments, sickReport(tx, ailments))
	}
}

func sickReport(tx *rules.Tx, ailments []*fault) message.Message {
	const most = 8
	var hosts []string
	for _, f := range ailments {
		hosts = text.AppendNew(hosts, f.Host)
	}
	list := text.List(hosts, "and", 10)
	m := message.Newf("I'm offering %s last, since a job there may crawl or fail.", list)
	m.Subject = "I'm offering " + list + " last"
	for _, name := range hosts[:min(len(hosts), most)] {
		m.Sayf("%s", tx.Host(name).Sickness())
	}
	return m
}
