package ask

import (
	"slices"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/rules"
)

// ForBooking asks whoever is on some GPUs that the person has booked, and adds to a message how
// that went. A request rests on a place in line. If it makes one, it returns its id, and otherwise 0.
func (a *Asks) ForBooking(tx *rules.Tx, p *people.Person, h *fleet.Host, gpus []*fleet.GPU, note string, m *message.Message) (place int64) {
	var toAsk []*fleet.GPU
	for _, g := range gpus {
		if why := obstacle(tx, p, h, g); why != nil {
			m.Say(why)
		} else {
			toAsk = append(toAsk, g)
		}
	}
	if len(toAsk) == 0 {
		return 0
	}
	before := a.line.Len()
	r := a.line.Enlist(tx, p, h, toAsk)
	if r == nil {
		return 0
	}
	for _, login := range owners(toAsk) {
		if !tx.People.Owns(p, login) {
			theirs := only(toAsk, func(g *fleet.GPU) bool { return slices.Contains(g.Owners(), login) })
			a.askOwner(tx, Asker{Person: p.ID, Request: r.ID, Note: note}, theirs, login, m)
		}
	}
	if a.line.Len() == before {
		return 0
	}
	a.line.PutFirst(r)
	return r.ID
}
