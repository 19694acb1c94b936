package month

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"gpubot/internal/rules"
	"gpubot/internal/rules/line"
	"gpubot/internal/selector"
)

// sweeper always has twenty queued runs waiting for any GPU, as a loop of `gpubot run` would.
type sweeper struct {
	*person
	waiting []int64
	started int
	// passed has, for each colleague's request, how often a run has gone ahead of it while its person was there.
	passed map[*request]int
}

const sweepRuns = 20

func (l *lab) newSweeper(i int) *sweeper {
	p := &person{Account: l.bot.Join(fmt.Sprint("sweeper", i), "UTC"), lab: l, dice: newDice(l.seed, uint64(300+i)), zone: time.UTC, quietFrom: 22, quietTo: 8}
	l.people = append(l.people, p)
	return &sweeper{person: p, passed: map[*request]int{}}
}

// step starts the runs that have an offer, and queues more while there is demand.
func (s *sweeper) step(more bool) {
	l := s.lab
	queue := l.bot.Engine.Line
	var offers []*line.Offer
	l.bot.Update(func(tx *rules.Tx) {
		s.waiting = slices.DeleteFunc(s.waiting, func(id int64) bool { return !queue.Has(id) })
		for more && len(s.waiting) < sweepRuns {
			s.waiting = append(s.waiting, queue.JoinUnattended(tx, tx.People.Upsert(s.Account), selector.Selector{}).ID)
		}
		offers = slices.DeleteFunc(queue.Offers(), func(o *line.Offer) bool { return !slices.Contains(s.waiting, o.Request) })
	})
	for _, o := range offers {
		if cards := l.cardsNamed(o.Name); l.usable(cards...) {
			s.run(o, cards)
		}
	}
}

func (s *sweeper) run(o *line.Offer, cards []*card) {
	l := s.lab
	l.audit.checkGrant(s.person, nil, "", cards, 0)
	s.checkTurn(o, cards)
	var claim int64
	l.bot.Update(func(tx *rules.Tx) {
		claim = l.bot.Engine.Line.ClaimUnattended(tx, tx.People.Person(o.Person), o.Host, o.GPUs).ID
		l.bot.Engine.Line.Leave(tx, o.Request)
	})
	s.started++
	length := s.dice.between(30*time.Minute, 3*time.Hour)
	l.launch(s.person, &want{workload: training, runs: 1, length: length}, cards, 1)
	l.after(length, func() { l.bot.Update(func(tx *rules.Tx) { l.bot.Engine.Line.EndClaim(tx, claim) }) })
}

// checkTurn lets a sweep go ahead of a colleague's first request for any GPU once: its own first may be older.
func (s *sweeper) checkTurn(o *line.Offer, cards []*card) {
	a := &s.lab.audit
	for _, r := range a.requests {
		joinedSince := r.until.Add(-requestLife).After(o.Made)
		if r.words != "1" || joinedSince || r.person.quiet(o.Made) || a.excused(r, cards) {
			continue
		}
		if s.passed[r]++; s.passed[r] > 1 {
			a.fail(inTurn, "%s went to %s, who has gone ahead of %s's %s before", cards[0].id, s.Name, r.person.Name, r.ref)
		}
	}
}

func TestSweepsTakeTurnsWithEveryoneElse(t *testing.T) {
	t.Parallel()
	l := runLab(t, plan{seed: 1, days: 4, sweepers: 2})
	l.audit.report(t, "with two sweeps")
	first, second := l.sweeps[0].started, l.sweeps[1].started
	if min(first, second) < 100 || 2*min(first, second) < max(first, second) {
		t.Errorf("the sweeps started %d and %d runs", first, second)
	}
}
