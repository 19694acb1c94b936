package gpurun

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"gpubot/collectors/probe"
)

// lease is how long a place counts without being renewed, so that a run that is
// suspended holds nobody up.
const lease = 15 * time.Second

// place is a run's place in the machine's line. A GPU is for the oldest place
// that wants it, so the oldest is never passed and waits on nobody behind it.
// Each want is a socket named linePrefix + CARD/TICKET/EXPIRY.
type place struct {
	// ticket sorts by age.
	ticket  string
	keys    []string
	renewed time.Time
	wants   sockets
}

// newPlace returns the place of a run that began at start. It wants nothing yet.
func newPlace(start time.Time) *place {
	return &place{ticket: fmt.Sprintf("%016x-%x", start.UnixNano(), os.Getpid())}
}

// want keeps GPUs from later places, instead of those it named before. Call it
// every few seconds.
func (p *place) want(keys []string, now time.Time) error {
	if slices.Equal(keys, p.keys) && now.Sub(p.renewed) < lease/3 {
		return nil
	}
	// The new names go up before the old come down, so they must differ.
	if !now.After(p.renewed.Add(time.Millisecond)) {
		now = p.renewed.Add(time.Millisecond)
	}
	var wants sockets
	for _, key := range keys {
		name := fmt.Sprintf("%s%s/%s/%d", linePrefix, probe.LockName(key), p.ticket, now.Add(lease).UnixMilli())
		if err := wants.bind(name); err != nil {
			wants.close()
			return err
		}
	}
	p.wants.close()
	p.keys, p.renewed, p.wants = keys, now, wants
	return nil
}

func (p *place) leave() { p.wants.close() }

// otherRuns is what the other runs have and want, by probe.LockName, as one place sees it.
type otherRuns struct {
	locks        map[string]bool
	earlierWants map[string]int
}

// others reads the line.
func (p *place) others(now time.Time) otherRuns {
	o := otherRuns{map[string]bool{}, map[string]int{}}
	for _, name := range boundNames() {
		if card, ok := strings.CutPrefix(name, lockPrefix); ok {
			o.locks[card] = true
			continue
		}
		want := strings.Split(strings.TrimPrefix(name, linePrefix), "/")
		if len(want) != 3 {
			continue
		}
		card, ticket := want[0], want[1]
		expiry, _ := strconv.ParseInt(want[2], 10, 64)
		if ticket < p.ticket && expiry > now.UnixMilli() {
			o.earlierWants[card]++
		}
	}
	return o
}

func (o otherRuns) locked(key string) bool { return o.locks[probe.LockName(key)] }

// wanting counts the earlier runs that wait for the GPU.
func (o otherRuns) wanting(key string) int { return o.earlierWants[probe.LockName(key)] }
