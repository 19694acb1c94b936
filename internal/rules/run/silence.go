package run

import (
	"time"

	"gpubot/internal/message"
	"gpubot/internal/rules"
)

// Silence is how long a client may say nothing before what it holds is let go.
const Silence = 3 * time.Minute

// remembered is how long a silent client may still come back.
const remembered = 14 * 24 * time.Hour

// Tick implements rules.Rule. It lets go of what silent clients hold.
func (rs *Runs) Tick(tx *rules.Tx) {
	if tx.Now.Sub(rs.ticked).Abs() > Silence/2 {
		clear(rs.heard) // the bot was suspended, or the clock was set
	}
	rs.ticked = tx.Now
	for r := range rs.runs.All() {
		heard, ok := rs.heard[r.Key]
		switch {
		case !r.Lost.IsZero():
			if tx.Now.Sub(r.Lost) > remembered {
				rs.end(tx, r)
			}
		case !ok:
			rs.heard[r.Key] = tx.Now
		case tx.Now.Sub(heard) < Silence:
		case r.Started.IsZero() && !rs.line.Has(r.Request):
			rs.end(tx, r) // cancelled or run out, which its owner knows
		default:
			rs.lose(tx, r)
		}
	}
	for b := range rs.batches.All() {
		rs.tickBatch(tx, b)
	}
}

func (rs *Runs) lose(tx *rules.Tx, r *run) {
	m := message.Newf("I've lost touch with the `gpubot run` that was waiting to start `%s` on %s, so I've taken it out of the line. It rejoins if it comes back.",
		r.Name, r.where())
	if !r.Started.IsZero() {
		m = message.Newf("I've lost touch with the `gpubot run` of your `%s` on %s, so I can't say whether it still runs. I've ended its claim.", r.Name, r.Granted)
	}
	rs.letGo(tx, r)
	r.Lost, r.Loss = tx.Now, tx.NextID()
	rs.runs.Put(r.Key, r)
	lost := message.Condition{Kind: lostKind, ID: r.Loss}
	rs.tell(tx, r, message.Item{Reason: "run lost", Message: m, HoldInQuietHours: true, Condition: lost})
}

const lostKind = "run lost"

// Guards implements rules.Rule.
func (rs *Runs) Guards() rules.Guards {
	return rules.Guards{lostKind: {StillTrue: rs.stillLost}, batchKind: rs.batchGuard()}
}

func (rs *Runs) stillLost(_ *rules.Tx, loss int64) rules.SendDecision {
	return rules.SendIf(rs.runs.Any(func(r *run) bool { return r.Loss == loss && !r.Lost.IsZero() }))
}
