package engine

import (
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/rules"
	"gpubot/internal/wait"
)

// env is one transaction's rules.Env.
type env struct {
	e     *Engine
	tx    *rules.Tx
	hosts []*fleet.Host
	// remark are the hosts whose marks are to be worked out again, and inRemark the same as a set.
	remark   []string
	inRemark map[string]bool
	// effects reach beyond the engine, and so wait until the transaction is settled.
	effects []func()
}

func (e *Engine) begin() *env {
	v := &env{e: e}
	v.tx = &rules.Tx{Env: v, Now: e.Now(), Config: e.cfg, Policy: &e.policy, People: e.people}
	return v
}

func (v *env) later(effect func()) { v.effects = append(v.effects, effect) }

func (v *env) Host(name string) *fleet.Host {
	if h := v.e.fleet.hosts[name]; h != nil && !h.isDuplicate() {
		return h.marked.Load().AsOf(v.tx.Now)
	}
	if old := v.e.fleet.former[name]; old != nil {
		return old.away
	}
	return nil
}

func (v *env) Away() (hosts []*fleet.Host) {
	for _, old := range v.e.fleet.former {
		if old.away != nil {
			hosts = append(hosts, old.away)
		}
	}
	return hosts
}

func (v *env) Roster() int { return v.e.fleet.roster }

func (v *env) Hosts() []*fleet.Host {
	if v.hosts == nil {
		v.hosts = v.e.hostsAsOf(v.tx.Now)
	}
	return v.hosts
}

func (v *env) Holds(host string) (holds fleet.Holds) {
	for _, r := range v.e.all {
		holds = append(holds, r.Holds(v.tx, host)...)
	}
	return holds
}

func (v *env) Activity(name string) *fleet.Activity {
	if h := v.e.fleet.hosts[name]; h != nil {
		return &h.state.Activity
	}
	return &fleet.Activity{}
}

func (v *env) NextID() int64 {
	m := v.e.meta.Get(metaKey)
	m.LastID++
	v.e.meta.Put(metaKey, m)
	return m.LastID
}

func (v *env) Post(item message.Item) {
	if _, known := v.e.guards[item.Condition.Kind]; !known && item.Condition.Kind != "" {
		panic("no rule guards the condition " + item.Condition.Kind)
	}
	item.ID, item.Created = v.NextID(), v.tx.Now
	if item.Expires.IsZero() {
		item.Expires = item.Created.Add(rules.DefaultLife)
	}
	v.e.outbox.items.Put(item.ID, &item)
	v.later(v.e.signal)
}

func (v *env) MarksChanged(name string) {
	if v.inRemark[name] {
		return
	}
	if v.inRemark == nil {
		v.inRemark = map[string]bool{}
	}
	v.remark, v.inRemark[name] = append(v.remark, name), true
}

func (v *env) PollAt(name string, at time.Time) {
	h, pollAt := v.e.fleet.hosts[name], v.e.options.PollAt
	if h == nil || pollAt == nil {
		return
	}
	for _, r := range h.state.Readings {
		// A cloud's word on power is asked for again too; a scheduler is spared.
		decides := r.Source == h.judged.Source && !h.judged.Scheduled()
		if decides || r.Source.Kind == fleet.Azure {
			v.later(func() { pollAt(r.Source, at) })
		}
	}
}

func (v *env) PollNow(name string) {
	v.PollAt(name, v.tx.Now)
	h, pollNow := v.e.fleet.hosts[name], v.e.options.PollNow
	if h != nil && pollNow != nil && h.judged.Source.Kind == fleet.SSH {
		source := h.judged.Source
		v.later(func() { pollNow(source) })
	}
}

func (v *env) RetireButtons(ref, sentence string) {
	v.e.closed.Put(ref, &expiring{Text: sentence, Until: v.tx.Now.Add(message.ButtonLife)})
}

func (v *env) RecordWait(w wait.Record) {
	if history := v.e.options.History; history != nil {
		v.later(func() { history.Waited(w) })
	}
}

func (v *env) RecentWaits(kind wait.Kind) []wait.Record {
	if history := v.e.options.History; history != nil {
		return history.RecentWaits(kind, v.tx.Now)
	}
	return nil
}

func (v *env) Log(line string) {
	v.later(func() { v.e.options.Log.Info("decided", "text", line) })
}
