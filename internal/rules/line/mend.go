package line

import "gpubot/internal/rules"

// mend parts an offer and a request when the other has been lost from the state file.
// The request would otherwise wait for ever for an offer to end.
func (l *Line) mend(tx *rules.Tx) {
	for o := range l.offers.All() {
		if !l.Has(o.Request) {
			l.offers.Delete(o.ID)
			tx.RetireButtons(o.Ref(), "That request has ended.")
			tx.MarksChanged(o.Host)
		}
	}
	for r := range l.requests.All() {
		if r.Offer != 0 && l.offers.Get(r.Offer) == nil {
			r.Offer = 0
			l.requests.Put(r.ID, r)
		}
	}
}
