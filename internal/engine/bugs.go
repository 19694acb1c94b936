package engine

import (
	"errors"
	"fmt"
	"maps"
	"runtime/debug"
	"slices"
	"time"

	"gpubot/internal/fleet"
	"gpubot/internal/record"
	"gpubot/internal/rules"
)

// ErrBug is the error of a transaction that panicked. Any other is the store's.
var ErrBug = errors.New("gpubot has a bug")

const (
	// maxStrikes is how many panics a record may be in hand for before it is suspected.
	maxStrikes = 3
	// maxSuspects is how many records may be set aside at once. If a rule fails over
	// more, the fault is more likely its own than theirs.
	maxSuspects = 8
)

// panicError is a panic in a transaction.
type panicError struct {
	cause string
	// inHand is the record that was being worked on, or nil.
	inHand record.Entry
}

func (b *panicError) Error() string { return ErrBug.Error() + ": " + b.cause }
func (b *panicError) Unwrap() error { return ErrBug }

// bugs is what the engine remembers of panics.
type bugs struct {
	logged  time.Time
	strikes map[record.Entry]int
	// unmarked has the hosts whose marks couldn't be worked out.
	unmarked map[string]bool
}

func newBugs() bugs { return bugs{strikes: map[record.Entry]int{}, unmarked: map[string]bool{}} }

// try runs work, and turns a panic into an error.
func (e *Engine) try(work func() error) (err error) {
	defer func() {
		p := recover()
		if p == nil {
			return
		}
		err = &panicError{cause: fmt.Sprint(p), inHand: e.set.Interrupted()}
		// A tick that fails would otherwise fill the disk with its log.
		if now := e.Now(); now.Sub(e.bugs.logged).Abs() > 10*time.Second {
			e.bugs.logged = now
			e.options.Log.Error("a step failed, and the bot carries on without it", "panic", p, "stack", string(debug.Stack()))
		}
	}()
	return work()
}

// survive runs work, and reports whether it ended without a panic.
func (e *Engine) survive(work func()) bool {
	return e.try(func() error {
		work()
		return nil
	}) == nil
}

// isolate follows a background transaction that ended with err. If it keeps panicking
// over some records, and works without them, they are set aside.
func (e *Engine) isolate(act func(tx *rules.Tx), err error) {
	b := blaming(err)
	if b == nil {
		return
	}
	e.bugs.strikes[b.inHand]++
	if e.bugs.strikes[b.inHand] < maxStrikes {
		return
	}
	delete(e.bugs.strikes, b.inHand)
	var suspects []*panicError
	for b != nil && len(suspects) < maxSuspects {
		suspects = append(suspects, b)
		b = blaming(e.transact(func(tx *rules.Tx) {
			for _, suspect := range suspects {
				e.setAside(tx, suspect.inHand, suspect)
			}
			act(tx)
		}, e.commit))
	}
}

// blaming returns the bug behind an error if a stored record was in hand, or else nil.
func blaming(err error) *panicError {
	b, isBug := errors.AsType[*panicError](err)
	if !isBug || b.inHand == nil || b.inHand.Kept().Body == nil {
		return nil
	}
	return b
}

// marks asks each rule for its marks on a host. If one can't say, any GPU may have
// been promised to someone, so all are shown as held.
func (e *Engine) marks(tx *rules.Tx, h *host) (marks fleet.Marks) {
	judged, complete := h.judged.AsOf(tx.Now), true
	for _, r := range e.all {
		if !e.survive(func() { r.Mark(tx, judged, &marks) }) {
			complete = false
		}
	}
	if complete {
		delete(e.bugs.unmarked, h.state.Name)
		return marks
	}
	e.bugs.unmarked[h.state.Name] = true
	unsure := fleet.Hold{Kind: fleet.Settling, Until: tx.Now.Add(time.Minute), Reason: "I can't tell whether it is promised to someone"}
	for i := range judged.GPUs {
		unsure.GPUs = append(unsure.GPUs, judged.GPUs[i].Key)
	}
	marks.Holds = append(marks.Holds, unsure)
	return marks
}

// markAgain runs the markers that failed, inside a transaction this time, so that a
// record that makes them fail is found.
func (e *Engine) markAgain() {
	for _, name := range slices.Sorted(maps.Keys(e.bugs.unmarked)) {
		h := e.fleet.hosts[name]
		if h == nil {
			delete(e.bugs.unmarked, name)
			continue
		}
		e.background(func(tx *rules.Tx) {
			for _, r := range e.all {
				r.Mark(tx, h.judged.AsOf(tx.Now), &fleet.Marks{})
			}
			tx.MarksChanged(name)
		})
	}
}
