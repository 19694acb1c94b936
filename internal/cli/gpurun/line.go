package gpurun

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// lease is how long a place counts without being renewed, so that a run that is
// suspended holds nobody up.
const lease = 15 * time.Second

// Place is a run's place in the machine's line. A GPU is for the oldest place
// that wants it, so the oldest is never passed and waits on nobody behind it.
// Each want is a socket named linePrefix + CARD/TICKET/EXPIRY.
type Place struct {
	// ticket sorts by age.
	ticket  string
	keys    []string
	renewed time.Time
	wants   sockets
}

// NewPlace returns a place at the back of the line, which wants nothing yet.
func NewPlace() *Place {
	return &Place{ticket: fmt.Sprintf("%016x-%x", time.Now().UnixNano(), os.Getpid())}
}

// Want keeps GPUs from later places, instead of those it named before. Call it
// every few seconds.
func (p *Place) Want(keys []string, now time.Time) error {
	if slices.Equal(keys, p.keys) && now.Sub(p.renewed) < lease/3 {
		return nil
	}
	// The new names go up before the old come down, so they must differ.
	if !now.After(p.renewed.Add(time.Millisecond)) {
		now = p.renewed.Add(time.Millisecond)
	}
	var wants sockets
	for _, key := range keys {
		if err := wants.bind(fmt.Sprintf("%s%s/%s/%d", linePrefix, cardName(key), p.ticket, now.Add(lease).UnixMilli())); err != nil {
			wants.close()
			return err
		}
	}
	p.wants.close()
	p.keys, p.renewed, p.wants = keys, now, wants
	return nil
}

// Leave gives up the place.
func (p *Place) Leave() { p.wants.close() }

// Others is what the other runs have and want, as one place sees it.
type Others struct{ locked, wanted map[string]bool }

// Others looks at the line.
func (p *Place) Others(now time.Time) Others {
	o := Others{map[string]bool{}, map[string]bool{}}
	for _, name := range bound() {
		if card, ok := strings.CutPrefix(name, lockPrefix); ok {
			o.locked[card] = true
		} else if want := strings.Split(strings.TrimPrefix(name, linePrefix), "/"); len(want) == 3 && want[1] < p.ticket {
			if expiry, _ := strconv.ParseInt(want[2], 10, 64); expiry > now.UnixMilli() {
				o.wanted[want[0]] = true
			}
		}
	}
	return o
}

// Locked reports whether a run has the GPU.
func (o Others) Locked(key string) bool { return o.locked[cardName(key)] }

// Wanted reports whether an earlier run waits for the GPU.
func (o Others) Wanted(key string) bool { return o.wanted[cardName(key)] }
