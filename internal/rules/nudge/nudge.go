// Package nudge asks owners about GPUs that they hold and don't seem to use.
//
// A person gets at most one nudge in idle.repeat, none in their quiet hours, and
// none that has stopped being true by the time it is sent.
package nudge

import (
	"maps"
	"slices"
	"strings"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/record"
	"gpubot/internal/rules"
	"gpubot/internal/rules/admin"
	"gpubot/internal/rules/answer"
	"gpubot/internal/rules/line"
)

// Nudge is one message to one person. Its JSON form is stored.
type Nudge struct {
	ID     int64    `json:"id"`
	Person string   `json:"person"`
	Logins []string `json:"logins"`
	Cases  []Case   `json:"cases"`
	// More counts the cases that were left for a later message.
	More int `json:"more,omitempty"`
	// Sent is zero while it is in the outbox.
	Sent time.Time `json:"sent,omitzero"`
}

// Case is one paragraph of a nudge.
type Case struct {
	Kind     Kind             `json:"kind"`
	Subjects []answer.Subject `json:"subjects"`
	Waiting  bool             `json:"waiting,omitempty"`
	// Blocks say it. Once it is Over they say how it ended instead.
	Blocks []message.Block `json:"blocks"`
	Over   bool            `json:"over,omitempty"`
}

// tally counts the nudges about a process, or to a person or a login.
type tally struct {
	Key    string    `json:"key"`
	Host   string    `json:"host,omitempty"`
	Nudges int       `json:"nudges"`
	Last   time.Time `json:"last"`
}

// tallyKey keeps a dry run's counts apart, so that going live starts afresh.
func tallyKey(t *rules.Turn, key string) string {
	if t.Config.DryRun {
		return dryPrefix + key
	}
	return key
}

const dryPrefix = "dry run "

// Nudges is the rule.
type Nudges struct {
	line    *line.Line
	answers *answer.Answers
	orders  *admin.Orders
	// asked reports whether a colleague is already asking about a process.
	asked func(*rules.Turn, *fleet.Use) bool

	nudges   *record.Table[int64, Nudge]
	counts   *record.Table[string, tally]
	surveyed time.Time
}

// New opens the rule's tables.
func New(set *record.Set, l *line.Line, a *answer.Answers, o *admin.Orders, asked func(*rules.Turn, *fleet.Use) bool) *Nudges {
	n := &Nudges{
		line: l, answers: a, orders: o, asked: asked,
		nudges: record.Open[int64, Nudge](set, "nudge"),
		counts: record.Open[string, tally](set, "nudge_count"),
	}
	a.Register(n)
	return n
}

const (
	nudgeKind = "nudge"
	// fresh is how long a nudge is tried for, before it is written anew with new figures.
	fresh = 10 * time.Minute
	// maxCases keeps a message readable when a whole sweep or array has stalled.
	maxCases = 8
	// followFor is how long a sent nudge is kept up to date.
	followFor = 7 * 24 * time.Hour
)

// Tick implements rules.Ticker. It surveys the whole fleet, since one message
// covers all of a person's hosts, and so only once in each poll interval.
func (n *Nudges) Tick(t *rules.Turn) {
	if since := t.Now.Sub(n.surveyed); since >= 0 && since < min(t.Config.Poll, time.Minute) {
		return
	}
	n.surveyed = t.Now
	n.prune(t)
	if n.orders.Paused(t) {
		return
	}
	found := n.survey(t, func(login string) bool { return n.receptive(t, login) })
	for _, login := range slices.Sorted(maps.Keys(found)) {
		// A person with two logins may have been nudged a moment ago, under the other.
		if !slices.ContainsFunc(found[login], func(f finding) bool { return f.due }) || !n.receptive(t, login) {
			continue
		}
		owner, _ := t.People.Owner(login)
		nudge := &Nudge{ID: t.NextID()}
		var due, early []finding
		for _, other := range slices.Sorted(maps.Keys(found)) {
			if other == login || t.People.Owns(owner, other) {
				nudge.Logins = append(nudge.Logins, other)
				for _, f := range found[other] {
					if f.due {
						due = append(due, f)
					} else {
						early = append(early, f)
					}
				}
			}
		}
		all := append(due, early...)
		for _, f := range all[:min(len(all), maxCases)] {
			nudge.Cases = append(nudge.Cases, describe(t, f))
		}
		nudge.More = len(all) - len(nudge.Cases)
		n.send(t, nudge, owner)
	}
}

// receptive reports whether a login's owner may be nudged now.
func (n *Nudges) receptive(t *rules.Turn, login string) bool {
	if n.resting(t, "login "+login) {
		return false
	}
	owner, reach := t.People.Owner(login)
	return reach != people.Searching && !t.People.Quiet(owner, t.Now) && (owner == nil || !n.resting(t, "person "+owner.ID) && !n.queued(owner))
}

func (n *Nudges) resting(t *rules.Turn, key string) bool {
	count := n.counts.Get(tallyKey(t, key))
	return count != nil && t.Now.Sub(count.Last) < t.Config.Idle.Repeat
}

func (n *Nudges) queued(p *people.Person) bool {
	return len(n.nudges.Where(func(o *Nudge) bool { return o.Person == p.ID && o.Sent.IsZero() })) > 0
}

// send nudges the owner, or tells the admins if that can't or mustn't be done.
func (n *Nudges) send(t *rules.Turn, nudge *Nudge, owner *people.Person) {
	if owner != nil {
		nudge.Person = owner.ID
	}
	if owner == nil || t.Config.DryRun {
		m := forAdmins(t, nudge, owner)
		t.Log(m.Plain())
		t.TellAdmins("nudge for admins", m)
		n.count(t, nudge, owner != nil)
		return
	}
	n.nudges.Put(nudge.ID, nudge)
	t.Tell(owner, message.Item{
		Reason: string(nudge.Cases[0].Kind), Key: nudge.ref(), Message: nudge.message(owner),
		If: message.Condition{Kind: nudgeKind, ID: nudge.ID}, Expires: t.Now.Add(fresh),
	})
}

// count uses up a nudge. A note to the admins about an owner who can't be reached
// counts too, so that they hear of it as seldom as the owner would have.
func (n *Nudges) count(t *rules.Turn, nudge *Nudge, reached bool) {
	add := func(key, host string) {
		key = tallyKey(t, key)
		count := n.counts.Get(key)
		if count == nil {
			count = &tally{Key: key, Host: host}
		}
		count.Nudges, count.Last = count.Nudges+1, t.Now
		n.counts.Put(key, count)
	}
	if reached {
		add("person "+nudge.Person, "")
	}
	for _, login := range nudge.Logins {
		add("login "+login, "")
	}
	for _, c := range nudge.Cases {
		for i, s := range c.Subjects {
			if i == 0 || s.Key != c.Subjects[0].Key { // a job is a subject on each of its nodes
				add(s.Key, s.Host)
			}
		}
	}
}

// prune forgets what no limit needs any more.
func (n *Nudges) prune(t *rules.Turn) {
	n.counts.DeleteFunc(func(c *tally) bool {
		if t.Now.Sub(c.Last) < t.Config.Idle.Repeat {
			return false
		}
		key := strings.TrimPrefix(c.Key, dryPrefix)
		use, _, known := rules.Process(t.Host(c.Host), key)
		return known && use == nil
	})
	for nudge := range n.nudges.All() {
		if !nudge.Sent.IsZero() && t.Now.Sub(nudge.Sent) > followFor {
			n.retire(t, nudge, message.Newf("This message is too old to answer. `/gpus mine` shows what you're running now."))
		}
	}
}

// retire stops following a sent nudge. Its text goes too, since a `kill` line
// that nobody keeps true could come to name a process at work.
func (n *Nudges) retire(t *rules.Turn, nudge *Nudge, why message.Message) {
	t.Tell(t.People.Person(nudge.Person), message.Item{Reason: "nudge retired", Message: why, Replaces: nudge.ref(), Tidy: true})
	n.close(t, nudge, why.Plain())
}

func (n *Nudges) close(t *rules.Turn, nudge *Nudge, why string) {
	n.nudges.Delete(nudge.ID)
	t.Close(nudge.ref(), why)
}

func (nudge *Nudge) ref() string { return rules.Ref(nudgeKind, nudge.ID) }

// Kinds implements rules.Voucher.
func (n *Nudges) Kinds() []string { return []string{nudgeKind} }

// Check implements rules.Voucher. Every case must still be found, just as it was worded.
func (n *Nudges) Check(t *rules.Turn, c message.Condition) rules.Verdict {
	nudge := n.nudges.Get(c.ID)
	if nudge == nil || t.Config.DryRun || n.orders.Paused(t) || t.People.Quiet(t.People.Person(nudge.Person), t.Now) {
		return rules.Drop
	}
	found := n.survey(t, func(login string) bool { return slices.Contains(nudge.Logins, login) })
	for _, c := range nudge.Cases {
		first := c.Subjects[0]
		if h := t.Host(first.Host); h != nil && h.Pending {
			return rules.Wait
		}
		if !slices.ContainsFunc(found[first.Login], func(f finding) bool {
			return f.kind == c.Kind && f.processes[0].use.Key == first.Key && f.wanted() == c.Waiting
		}) {
			return rules.Drop
		}
	}
	return rules.Send
}

// Settled implements rules.Voucher. A nudge counts only once it has been sent.
func (n *Nudges) Settled(t *rules.Turn, c message.Condition, outcome message.Outcome) {
	nudge := n.nudges.Get(c.ID)
	if nudge == nil {
		return
	}
	if outcome != message.Delivered {
		n.nudges.Delete(nudge.ID)
		if outcome == message.Unreachable {
			n.send(t, nudge, nil)
		}
		return
	}
	for old := range n.nudges.All() {
		if old.Person == nudge.Person && old != nudge {
			n.retire(t, old, message.Newf("I've sent you a newer message since, so please answer that one."))
		}
	}
	nudge.Sent = t.Now
	n.nudges.Put(nudge.ID, nudge)
	n.count(t, nudge, true)
}

// Forget implements rules.Forgetter.
func (n *Nudges) Forget(t *rules.Turn, p *people.Person) {
	n.nudges.DeleteFunc(func(nudge *Nudge) bool { return nudge.Person == p.ID })
	keys := []string{"person " + p.ID}
	for _, login := range t.People.Logins(p) {
		keys = append(keys, "login "+login)
	}
	n.counts.DeleteFunc(func(c *tally) bool {
		key := strings.TrimPrefix(c.Key, dryPrefix)
		return slices.Contains(keys, key)
	})
}
