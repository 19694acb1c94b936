package engine

import (
	"errors"
	"sync"

	"gpubot/internal/rules"
)

// lock is held for a whole transaction, but lets readers in while a commit waits for the disk.
type lock struct {
	// writer lets one transaction run at a time, and memory guards the state.
	writer, memory sync.Mutex
	// committing is set while the writer has let go of memory.
	committing bool
}

func (l *lock) Lock() {
	l.writer.Lock()
	l.memory.Lock()
}

func (l *lock) Unlock() {
	l.memory.Unlock()
	l.writer.Unlock()
}

// admitReaders runs wait, which must not touch the state, while others may read it.
func (l *lock) admitReaders(wait func()) {
	l.committing = true
	l.memory.Unlock()
	defer func() {
		l.memory.Lock()
		l.committing = false
	}()
	wait()
}

// Update runs a transaction and stores it. After an error nothing has changed, but see ErrInDoubt.
func (e *Engine) Update(act func(tx *rules.Tx)) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.keepSeen()
	return e.transact(act, e.commit)
}

// UpdateDeferred runs a transaction whose changes are stored with the next Update or Tick.
// It works without the store, so nobody may be told that what it changed will last.
func (e *Engine) UpdateDeferred(act func(tx *rules.Tx)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.updateDeferred(act)
}

// UpdateIfNeeded is UpdateDeferred for an act that seldom changes anything. It waits for
// a commit only if it does, and then act is run a second time.
func (e *Engine) UpdateIfNeeded(act func(tx *rules.Tx)) {
	if !e.updateWithoutWaiting(act) {
		e.UpdateDeferred(act)
	}
}

var errMustWait = errors.New("a commit is in progress")

func (e *Engine) updateWithoutWaiting(act func(tx *rules.Tx)) (done bool) {
	e.mu.memory.Lock()
	defer e.mu.memory.Unlock()
	err := e.transact(act, func() error {
		if e.mu.committing && e.set.Changed() {
			e.set.Undo()
			return errMustWait
		}
		return e.keep()
	})
	return !errors.Is(err, errMustWait)
}

// View runs a transaction that only reads. A change is a bug, and is undone. It never waits
// for the disk, and never sees a change whose commit is still in progress. Views run one at a time.
func (e *Engine) View(read func(tx *rules.Tx)) {
	e.mu.memory.Lock()
	defer e.mu.memory.Unlock()
	e.updateDeferred(func(tx *rules.Tx) {
		read(tx)
		if e.set.Changed() {
			panic("a record was changed in View")
		}
	})
}

func (e *Engine) updateDeferred(act func(tx *rules.Tx)) {
	_ = e.transact(act, e.keep) // it fails only by a panic, which is logged
}

func (e *Engine) keep() error {
	e.set.Keep()
	return nil
}

func (e *Engine) commit() error { return e.set.Commit(e.save) }

// background runs a transaction that nobody waits for. If it can't be stored, the next
// report or tick will come to the same decisions.
func (e *Engine) background(act func(tx *rules.Tx)) {
	e.isolate(act, e.transact(act, e.commit))
}

// backgroundSteps runs some steps as one transaction. If that panics, each gets a
// transaction of its own, so that one that fails stops no other.
func (e *Engine) backgroundSteps(steps []func(tx *rules.Tx)) {
	err := e.transact(func(tx *rules.Tx) {
		for _, step := range steps {
			step(tx)
		}
	}, e.commit)
	if errors.Is(err, ErrBug) {
		for _, step := range steps {
			e.background(step)
		}
	}
}

// transact runs act, and stores or keeps its changes with finish. Only if both succeed
// do its effects reach beyond the engine. It never panics.
func (e *Engine) transact(act func(tx *rules.Tx), finish func() error) error {
	v := e.begin()
	var changed bool
	err := e.try(func() error {
		act(v.tx)
		changed = e.set.Changed()
		return finish()
	})
	if errors.Is(err, ErrBug) {
		e.set.Undo()
	}
	if changed {
		e.version.Add(1)
	}
	for _, name := range v.remark {
		if h := e.fleet.hosts[name]; h != nil {
			e.mark(v.tx, h)
		}
	}
	if err == nil {
		for _, effect := range v.effects {
			e.survive(effect)
		}
	}
	if e.options.Inspect != nil {
		e.options.Inspect(e.set)
	}
	return err
}
