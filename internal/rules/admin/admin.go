// Package admin holds what admins have decided from chat: exemptions, hosts out
// of service, and a pause on nudges. Callers check the rights.
package admin

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/record"
	"gpubot/internal/rules"
)

// Kind is what an Order is about.
type Kind string

// The kinds of order. The first three exempt their target from nudges.
const (
	User    Kind = "user"
	Host    Kind = "host"
	Program Kind = "program"
	down    Kind = "down"
	pause   Kind = "pause"
)

// Order is one standing decision. Its JSON form is stored.
type Order struct {
	Kind   Kind      `json:"kind"`
	Target string    `json:"target,omitempty"`
	Reason string    `json:"reason,omitempty"`
	Until  time.Time `json:"until,omitzero"`
}

func key(kind Kind, target string) string { return string(kind) + "/" + target }

// Orders is the rule.
type Orders struct {
	orders *record.Table[string, Order]
}

// New opens the rule's table.
func New(set *record.Set) *Orders {
	return &Orders{orders: record.Open[string, Order](set, "order")}
}

func (o *Orders) put(order Order) { o.orders.Put(key(order.Kind, order.Target), &order) }

// Mark implements rules.Marker.
func (o *Orders) Mark(_ *rules.Turn, h *fleet.Host, m *fleet.Marks) {
	if order := o.orders.Get(key(down, h.Name)); order != nil {
		m.OutOfService = order.Reason
	}
}

// Paused reports whether nudges are paused.
func (o *Orders) Paused(t *rules.Turn) bool {
	order := o.orders.Get(key(pause, ""))
	return order != nil && (order.Until.IsZero() || t.Now.Before(order.Until))
}

// Spares reports whether the config or an admin exempts a process from nudges.
func (o *Orders) Spares(t *rules.Turn, host string, p *fleet.Process) bool {
	exempt := t.Config.Exempt
	programs := append(strings.Fields(p.Name), p.Name, p.Program)
	return o.matches(User, exempt.Users, p.Owner.Login) || o.matches(Host, exempt.Hosts, host) || o.matches(Program, exempt.Programs, programs...)
}

func (o *Orders) matches(kind Kind, globs []string, names ...string) bool {
	match := func(glob string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			ok, _ := path.Match(strings.ToLower(glob), strings.ToLower(name))
			return ok || strings.EqualFold(glob, name)
		})
	}
	for order := range o.orders.All() {
		if order.Kind == kind && match(order.Target) {
			return true
		}
	}
	return slices.ContainsFunc(globs, match)
}

// Exempt stops nudges for a user, host or program.
func (o *Orders) Exempt(kind Kind, target string) message.Message {
	o.put(Order{Kind: kind, Target: target})
	return message.Newf("There will be no nudges for the %s `%s`.", kind, target)
}

// Unexempt undoes Exempt.
func (o *Orders) Unexempt(kind Kind, target string) message.Message {
	if o.orders.Get(key(kind, target)) == nil {
		return message.Newf("No admin has exempted the %s `%s`. Exemptions in the config file are changed there.", kind, target)
	}
	o.orders.Delete(key(kind, target))
	return message.Newf("The %s `%s` is no longer exempt.", kind, target)
}

// Down takes a host out of service.
func (o *Orders) Down(t *rules.Turn, host, reason string) message.Text {
	o.put(Order{Kind: down, Target: host, Reason: cmp.Or(reason, "an admin's decision")})
	t.Touch(host)
	return message.Textf("%s is out of service, and I won't offer its GPUs until `/gpus admin up %s`.", host, host)
}

// Up undoes Down.
func (o *Orders) Up(t *rules.Turn, host string) message.Text {
	if o.orders.Get(key(down, host)) == nil {
		return message.Textf("%s wasn't out of service.", host)
	}
	o.orders.Delete(key(down, host))
	t.Touch(host)
	return message.Textf("%s is back in service.", host)
}

// Pause stops all nudges for a while, or with a length of 0 until Resume.
func (o *Orders) Pause(t *rules.Turn, p *people.Person, length time.Duration) message.Message {
	if length == 0 {
		o.put(Order{Kind: pause})
		return message.Newf("Nudges are paused until `/gpus admin resume`.")
	}
	o.put(Order{Kind: pause, Until: t.Now.Add(length)})
	return message.Newf("Nudges are paused until %s.", t.Clock(p, t.Now.Add(length)))
}

// Resume undoes Pause.
func (o *Orders) Resume(t *rules.Turn) message.Message {
	if !o.Paused(t) {
		return message.Newf("Nudges weren't paused.")
	}
	o.orders.Delete(key(pause, ""))
	return message.Newf("Nudges are on again.")
}

// List adds the standing orders to a message.
func (o *Orders) List(t *rules.Turn, p *people.Person, m *message.Message) {
	for order := range o.orders.All() {
		switch {
		case order.Kind == down:
			m.Sayf("%s is out of service: %s", order.Target, order.Reason)
		case order.Kind != pause:
			m.Sayf("The %s `%s` is exempt from nudges.", order.Kind, order.Target)
		case order.Until.IsZero():
			m.Sayf("Nudges are paused.")
		case o.Paused(t):
			m.Sayf("Nudges are paused until %s.", t.Clock(p, order.Until))
		}
	}
}
