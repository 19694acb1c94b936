package vmcost

import (
	"maps"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/rules"
	"gpubot/internal/text"
)

// checkWithin is how long a deallocation waits for a report. Any later, its owner may
// have other plans for the VM.
const checkWithin = 15 * time.Minute

// deallocation is a confirmed request. Its JSON form is stored.
type deallocation struct {
	request
	Confirmed time.Time `json:"confirmed"`
}

// Deallocation is a VM to deallocate now.
type Deallocation struct {
	ID int64
	VM *fleet.VM
}

// Due hands out the deallocations that have passed their check, each once. Call it in a
// transaction of its own, and Finished for each one. One that a restart interrupts is checked
// again, and comes due again if its VM is still billed.
func (c *VMCost) Due() []Deallocation {
	var due []Deallocation
	for o := range c.deallocations.All() {
		if vm := c.cleared[o.ID]; vm != nil {
			due, c.taken[o.ID] = append(due, Deallocation{o.ID, vm}), true
		}
	}
	clear(c.cleared)
	maps.DeleteFunc(c.taken, func(id int64, _ bool) bool { return c.deallocations.Get(id) == nil })
	return due
}

// review clears a deallocation, ends it, or leaves it to wait for a report.
func (c *VMCost) review(tx *rules.Tx, o *deallocation) {
	delete(c.cleared, o.ID)
	if c.taken[o.ID] {
		return
	}
	h := vmHost(tx, o.Host, o.VM)
	if h == nil {
		c.finish(tx, o, message.Newf("I haven't deallocated %s: it has been deleted or replaced.", o.Host))
		return
	}
	fresh := h.Problem == nil && h.At.After(o.Confirmed)
	switch late := tx.Now.Sub(o.Confirmed) > checkWithin; {
	case fresh && released(h):
		c.finish(tx, o, done(h.Name, h.VM))
	case h.Pending && late, !late && (!fresh || awaitsProbe(h)):
	case late:
		why := message.Textf("I couldn't check it within %s", text.Duration(checkWithin))
		if h.Problem != nil {
			why = why.Addf(" (%s)", h.Problem.Cause)
		}
		c.finish(tx, o, refusal(h, why))
	case !h.VM.AllowPower || !entitled(tx, o.Address, h.VM):
		c.finish(tx, o, refusal(h, message.Textf("that is no longer allowed")))
	case obstacle(h) != nil:
		c.finish(tx, o, refusal(h, obstacle(h)))
	default:
		c.cleared[o.ID] = h.VM
	}
}

// awaitsProbe reports whether only the cloud has spoken about a VM that is to be probed.
func awaitsProbe(h *fleet.Host) bool { return h.Source.Kind == fleet.Azure && h.VM.Target() != "" }

// Finished takes the result of deallocating a due VM, and tells whoever asked.
func (c *VMCost) Finished(tx *rules.Tx, id int64, err error) {
	delete(c.taken, id)
	o := c.deallocations.Get(id)
	if o == nil {
		return
	}
	var vm *fleet.VM
	if h := vmHost(tx, o.Host, o.VM); h != nil {
		vm = h.VM
		tx.PollAt(o.Host, tx.Now)
	}
	if err != nil {
		c.finish(tx, o, failure(o.Host, vm, fleet.ProblemOf(err)))
		return
	}
	c.finish(tx, o, done(o.Host, vm))
	// Until the next report the host still looks wasteful, and must get no notice.
	if w := c.wastes.Get(o.Host); w != nil {
		w.Since, w.Run = w.Last, 0
		c.wastes.Put(w.Host, w)
	}
}

func (c *VMCost) finish(tx *rules.Tx, o *deallocation, m message.Message) {
	c.deallocations.Delete(o.ID)
	tx.Log(m.Blocks[0].Text.String())
	o.tell(tx, message.Item{Reason: "vm order", Message: m})
}
