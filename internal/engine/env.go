package engine

import (
	"slices"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/rules"
)

// env is one turn's rules.World.
type env struct {
	e       *Engine
	turn    *rules.Tx
	hosts   []*fleet.Host
	touched []string
	// effects reach beyond the engine, and so wait until the turn is settled.
	effects []func()
}

func (e *Engine) begin() *env {
	w := &env{e: e}
	w.turn = &rules.Tx{Env: w, Now: e.Now(), Config: e.cfg, Policy: &e.policy, People: e.people}
	return w
}

func (w *env) later(effect func()) { w.effects = append(w.effects, effect) }

func (w *env) Host(name string) *fleet.Host {
	if h := w.e.fleet.hosts[name]; h != nil {
		return h.marked.Load().AsOf(w.turn.Now)
	}
	return nil
}

func (w *env) Hosts() []*fleet.Host {
	if w.hosts == nil {
		w.hosts = w.e.hostsAsOf(w.turn.Now)
	}
	return w.hosts
}

func (w *env) Holds(host string) (holds fleet.Holds) {
	for _, r := range w.e.all {
		holds = append(holds, r.Holds(w.turn, host)...)
	}
	return holds
}

func (w *env) Activity(name string) *fleet.Activity {
	if h := w.e.fleet.hosts[name]; h != nil {
		return &h.state.Activity
	}
	return &fleet.Activity{}
}

func (w *env) NextID() int64 {
	m := w.e.meta.Get(metaKey)
	m.LastID++
	w.e.meta.Put(metaKey, m)
	return m.LastID
}

func (w *env) Post(item message.Item) {
	if _, known := w.e.guards[item.Condition.Kind]; !known && item.Condition.Kind != "" {
		panic("no rule guards the condition " + item.Condition.Kind)
	}
	item.ID, item.Created = w.NextID(), w.turn.Now
	if item.Expires.IsZero() {
		item.Expires = item.Created.Add(rules.DefaultLife)
	}
	w.e.outbox.items.Put(item.ID, &item)
	w.later(w.e.signal)
}

func (w *env) MarksChanged(name string) {
	if !slices.Contains(w.touched, name) {
		w.touched = append(w.touched, name)
	}
}

func (w *env) PollAt(name string, at time.Time) {
	h, pollAt := w.e.fleet.hosts[name], w.e.options.PollAt
	if h == nil || pollAt == nil {
		return
	}
	for _, r := range h.state.Readings {
		// A cloud's word on power is asked for again too; a scheduler is spared.
		if source := r.Source; source == h.judged.Source && !h.judged.Scheduled() || source.Kind == fleet.Azure {
			w.later(func() { pollAt(source, at) })
		}
	}
}

func (w *env) RetireButtons(ref, sentence string) {
	w.e.closed.Put(ref, &expiring{Text: sentence, Until: w.turn.Now.Add(message.ButtonLife)})
}

func (w *env) RecordWait(person string, d time.Duration) {
	if history := w.e.options.History; history != nil {
		w.later(func() { history.Waited(person, w.turn.Now, d) })
	}
}

func (w *env) Log(line string) {
	w.later(func() { w.e.options.Log.Info("decided", "text", line) })
}
