package month

import (
	"slices"
	"time"

	"gpubot/internal/fleet"
)

// A cause is why a GPU stands empty while somebody wants one like it.
type cause string

const (
	offeredAwake  cause = "On offer to someone who is awake"
	offeredAsleep cause = "On offer to someone who is asleep"
	gathered      cause = "Kept for a large request"
	claimedEmpty  cause = "Claimed"
	unheld        cause = "Not held: settling, too few, or nobody has come for it"
)

var causes = []cause{offeredAwake, offeredAsleep, gathered, claimedEmpty, unheld}

// measureEmpty adds a poll's worth of the time that GPUs stand empty while an awake person could use them.
func (l *lab) measureEmpty() {
	verdicts := l.bot.Engine.Hosts()
	for i, h := range l.hosts {
		empty := slices.DeleteFunc(slices.Clone(h.cards), func(c *card) bool { return !l.usable(c) })
		couldUse := func(p *person) bool {
			return len(p.wants) > 0 && p.wants[0].count <= len(empty) && p.wants[0].suits(h) && p.awake(l.now)
		}
		if len(empty) == 0 || !slices.ContainsFunc(l.people, couldUse) {
			continue
		}
		for _, c := range empty {
			var hold *fleet.Hold
			if n := slices.Index(h.cards, c); l.botUp() && n < len(verdicts[i].GPUs) {
				hold = verdicts[i].GPUs[n].Hold
			}
			l.empty[l.causeOf(hold)] += poll
		}
	}
}

func (l *lab) causeOf(hold *fleet.Hold) cause {
	switch {
	case hold == nil || hold.Kind == fleet.Settling:
		return unheld
	case hold.Kind == fleet.Gathering:
		return gathered
	case hold.Kind != fleet.Offered:
		return claimedEmpty
	}
	if slices.ContainsFunc(l.people, func(p *person) bool { return p.Address.String() == hold.Person && !p.awake(l.now) }) {
		return offeredAsleep
	}
	return offeredAwake
}

type emptyTime map[cause]time.Duration
