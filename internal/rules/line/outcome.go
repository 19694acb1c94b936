package line

import (
	"slices"

	"gpubot/internal/fleet"
	"gpubot/internal/message"
	"gpubot/internal/people"
	"gpubot/internal/rules"
	"gpubot/internal/text"
)

// followOffer sees what has become of an offer's GPUs.
func (l *Line) followOffer(tx *rules.Tx, o *Offer, h *fleet.Host) {
	if h.Problem != nil {
		return
	}
	stands := l.reviseOffer(tx, o, h)
	if !stands || o.NoticeOnly {
		return
	}
	r, p, gpus := l.requests.Get(o.Request), tx.People.Person(o.Person), o.gpus(h)
	who := whose(tx, p, gpus)
	if r.Unattended && who != nobodys {
		// The program hasn't been told of them yet, so even its person's work is another job.
		l.closeOffer(tx, o, ending{})
		return
	}
	switch who {
	case theirs:
		l.take(tx, o, message.Newf("Your job has started on %s, so you're out of the line.", o.Name))
		// A job may come to its other GPUs a little later.
		if rest := without(gpus, only(gpus, (*fleet.GPU).InUse)); len(rest) > 0 {
			want := tx.Holds(h.Name).InTime(offerHold(tx, o.Person), fleet.Keys(rest)...)
			l.addClaim(tx, o.Person, rest, want.Until)
		}
		l.closeTaken(tx, o, r)
	case others:
		l.closeOffer(tx, o, r.keepsPlace("Sorry, someone else has started on %s.", o.Name))
	case unclear:
		m := message.Newf("Something has started on %s, and I can't tell whose it is. Was that you?", o.Name)
		m.Sayf("Until you say so, you keep your place in line for %s.", r.Selector)
		m.Answer(message.Yes, "Yes, that's me", r.cancelCommand(), r.ref())
		m.Answer(message.No, "No, keep my place", "queue", r.ref())
		l.closeOffer(tx, o, ending{news: m, orSend: true})
	default:
		if len(gpus) < len(o.GPUs) || slices.ContainsFunc(gpus, func(g *fleet.GPU) bool { return g.State == fleet.Down }) {
			l.closeOffer(tx, o, r.keepsPlace("Sorry, %s has gone out of service.", o.Name))
		} else if !o.Until.IsZero() && !h.At.Before(o.Until) {
			l.lapse(tx, o, r)
		}
	}
}

// keepsPlace is the ending of an offer that was lost through no fault of its person's.
func (r *Request) keepsPlace(format, what string) ending {
	m := message.Newf(format, what)
	m.Sayf("You keep your place in line for %s.", r.Selector)
	r.CancelButton(&m, "Leave the line")
	return ending{news: m, orSend: true}
}

// take replaces an offer's message, ahead of closeTaken.
func (l *Line) take(tx *rules.Tx, o *Offer, news message.Message) {
	tx.RetireButtons(o.Ref(), news.Plain())
	tx.Revise(tx.People.Person(o.Person), o.key(), "offer taken", news)
}

func (l *Line) closeTaken(tx *rules.Tx, o *Offer, r *Request) {
	l.offers.Delete(o.ID)
	l.remove(tx, r, "That request has been met.")
	l.serveHost(tx, o.Host)
}

type ownership int

const (
	nobodys ownership = iota
	theirs
	others
	unclear
)

// whose says who is using some GPUs that were promised to p.
func whose(tx *rules.Tx, p *people.Person, gpus []*fleet.GPU) ownership {
	found := nobodys
	for _, g := range gpus {
		if !g.InUse() {
			continue
		}
		if len(g.Work()) == 0 {
			found = unclear
		}
		for _, use := range g.Work() {
			switch login := use.Owner.Login; {
			case tx.People.Owns(p, login):
				return theirs
			case use.Owner.Certain() && (len(tx.People.Links(login)) > 0 || len(tx.People.Logins(p)) > 0):
				found = max(found, others)
			default:
				found = unclear
			}
		}
	}
	return found
}

// timeOffer moves on from an offer that wasn't delivered, and has one whose
// hold is over looked at once more: the job may have started a moment ago.
func (l *Line) timeOffer(tx *rules.Tx, o *Offer) {
	h, r := tx.Host(o.Host), l.requests.Get(o.Request)
	undelivered := o.Until.IsZero() && tx.Now.Sub(o.Made) >= tx.Config.Notify.Undelivered
	switch {
	case h == nil:
		l.closeOffer(tx, o, ending{news: message.Newf("%s is no longer one of my hosts.", o.Host)})
	case o.Until.After(tx.Now.Add(tx.Config.Notify.Hold)): // the clock has been set back, or the hold shortened
		l.startHold(tx, o)
	case undelivered && o.NoticeOnly && h.Problem == nil: // a notice holds nothing, so it may go on trying
	case undelivered:
		l.miss(tx, o, r)
	case o.Until.IsZero() || tx.Now.Before(o.Until) || h.Pending:
	case h.Problem != nil:
		m := message.Newf("I've lost sight of %s, so I'm no longer holding %s. You keep your place in line.", o.Host, o.Name)
		l.closeOffer(tx, o, ending{news: m})
	default:
		tx.PollAt(h.Name, o.Until)
	}
}

// miss ends an offer that never arrived, at no cost to its request.
func (l *Line) miss(tx *rules.Tx, o *Offer, r *Request) {
	l.decline(tx, r, o.Host, true)
	l.closeOffer(tx, o, ending{news: message.Newf("I couldn't reach you in time about %s. You keep your place in line.", o.Name)})
}

func (l *Line) decline(tx *rules.Tx, r *Request, host string, missed bool) {
	if r.Declined == nil {
		r.Declined = map[string]Decline{}
	}
	r.Declined[host] = Decline{At: tx.Now, Missed: missed}
	l.requests.Put(r.ID, r)
}

// lapse ends an offer that its person let pass in silence.
func (l *Line) lapse(tx *rules.Tx, o *Offer, r *Request) {
	// They are away, so nothing else that is free now is news to them either.
	for _, m := range r.Selector.Find(tx.Hosts(), func(g *fleet.GPU) bool { return g.State == fleet.Free }) {
		l.decline(tx, r, m.Host.Name, false)
	}
	l.decline(tx, r, o.Host, false)
	r.Ignored = tx.Now
	p := tx.People.Person(r.Person)
	if tx.People.InQuietHours(p, tx.Now) {
		r.AsleepUntil, r.Unread = tx.People.QuietEnds(p, tx.Now), o.ID
	} else if tx.Now.Sub(r.LastLapse) >= tx.Config.Notify.Reoffer && !tx.People.InQuietHours(p, o.Made) {
		r.Lapses, r.LastLapse = r.Lapses+1, tx.Now
	}
	m := message.Newf("I held %s for you until %s, and have let %s go.", o.Name, tx.Clock(p, o.Until), text.Plural(len(o.GPUs), "it", "them"))
	if r.Lapses < tx.Config.Notify.Lapses {
		m.Sayf("You keep your place in line for %s.", r.Selector)
		r.CancelButton(&m, "Leave the line")
		l.closeOffer(tx, o, ending{news: m})
		return
	}
	l.requests.Delete(r.ID)
	l.closeOffer(tx, o, ending{news: m, editOnly: true})
	l.dismiss(tx, r, "request lapsed", message.Newf("%s went unanswered, so I've taken you out of the line for %s.",
		text.Count(r.Lapses, "offer"), r.Selector))
}
