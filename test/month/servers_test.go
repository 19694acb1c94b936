package month

import (
	"math"
	"strings"
	"testing"
	"time"

	"gpubot/internal/message"
)

// serving is a model server that takes batches of requests for some minutes at a
// time, and uses idleCores whenever it has none.
func serving(idleCores float64) *workload {
	batches := cycle(func(d dice) []phase {
		return []phase{{length: d.between(2*time.Minute, 10*time.Minute), gpu: 85, cpu: 2}, {length: d.between(time.Minute, 30*time.Minute), cpu: idleCores}}
	})
	return &workload{title: "VLLM::EngineCore", work: batches, after: steady(phase{cpu: idleCores}), memoryPercent: 90}
}

// idleSpell is shaped like one real lab's: at least 2 h, with a median of 19 h and a 90th percentile of 71 h.
func idleSpell(d dice) time.Duration {
	const median, p90, normalP90 = 19.0, 71.0, 1.2816
	hours := median * math.Exp(d.NormFloat64()*math.Log(p90/median)/normalP90)
	return time.Duration(max(hours, 2) * float64(time.Hour))
}

// heard counts what a server's owner was told.
type heard struct{ whileWorking, notes, asks, killLines int }

// playServer follows a server through some hours of work, at any time of day, and the idle spell after them.
func playServer(t *testing.T, w *workload, d dice, spell time.Duration, waiting bool) (told heard) {
	h := newHost("box", "Tesla T4", 1)
	start := time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC).Add(d.between(0, 24*time.Hour))
	bot := newBot(t, start, h.name)
	bot.Config.Poll = 2 * time.Minute
	owner, waiter := bot.Join("owner", "UTC"), bot.Join("waiter", "UTC")
	bot.Boot()
	p := w.start(1, owner.Username, h.cards, d, start)
	p.left = start.Add(8 * time.Hour)
	for end := p.left.Add(spell); bot.Now().Before(end) && told.asks == 0; bot.Advance(bot.Config.Poll) {
		bot.Probe(h.name, h.sample(bot.Now()))
		if bot.Now().Equal(start) {
			if bot.Search(); waiting {
				bot.Type(waiter, "notify")
			}
		}
		bot.Engine.Tick()
		bot.Receive(func(e message.Envelope, _ message.Ref) {
			if e.To != owner.Address || e.Replaces != "" {
				return
			}
			words := e.Message.Plain()
			switch {
			case !p.abandoned(bot.Now()):
				told.whileWorking++
			case strings.Contains(words, "One person is waiting"):
				told.asks++
			default:
				told.notes++
			}
			if strings.Contains(words, " kill ") {
				told.killLines++
			}
		})
	}
	return told
}

func TestServersAreAskedForOnlyWhileSomeoneWaits(t *testing.T) {
	const spells = 40
	for name, w := range map[string]*workload{"resting": serving(0), "spinning": serving(1)} {
		t.Run(name, func(t *testing.T) {
			var notes, asked int
			for i := range uint64(spells) {
				spell := idleSpell(newDice(1, i))
				alone := playServer(t, w, newDice(2, i), spell, false)
				wanted := playServer(t, w, newDice(2, i), spell, true)
				// A pause in its work adds to the spell, and quiet hours put the note off.
				mayBeNoted, mustBeNoted := spell > 71*time.Hour, spell > 83*time.Hour
				rightNotes := alone.notes == 1 && mayBeNoted || alone.notes == 0 && !mustBeNoted
				if alone.killLines+alone.whileWorking+wanted.whileWorking > 0 || !rightNotes {
					t.Errorf("a spell of %s: with nobody waiting %+v, and with someone %+v", spell, alone, wanted)
				}
				notes, asked = notes+alone.notes, asked+wanted.asks
			}
			t.Logf("%d spells: with nobody waiting %d notes, and with someone %d owners asked", spells, notes, asked)
			if asked < spells*9/10 {
				t.Errorf("only %d of %d owners were asked", asked, spells)
			}
		})
	}
}
