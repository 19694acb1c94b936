package engine

import (
	"errors"
	"fmt"
	"runtime/debug"
	"time"

	"gpubot/internal/record"
	"gpubot/internal/rules"
)

// ErrBug is the error of a transaction that panicked. Any other is the store's.
var ErrBug = errors.New("gpubot has a bug")

// Update runs a transaction and stores it. After an error nothing has changed.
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

// View runs a transaction that only reads. A change is a bug, and is undone.
func (e *Engine) View(read func(tx *rules.Tx)) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.updateDeferred(func(tx *rules.Tx) {
		read(tx)
		if e.set.Changed() {
			panic("a record was changed in View")
		}
	})
}

func (e *Engine) updateDeferred(act func(tx *rules.Tx)) {
	keep := func() error {
		e.set.Keep()
		return nil
	}
	_ = e.transact(act, keep) // it fails only by a panic, which is logged
}

func (e *Engine) commit() error { return e.set.Commit(e.save) }

// background runs a transaction that nobody waits for. If it can't be stored, the next
// report or tick will come to the same decisions.
func (e *Engine) background(act func(tx *rules.Tx)) {
	_ = e.transact(act, e.commit) // the cause is logged
}

// transact runs act, and stores or keeps its changes with finish. Only if both succeed
// do its effects reach beyond the engine.
func (e *Engine) transact(act func(tx *rules.Tx), finish func() error) error {
	v := e.begin()
	err := e.try(act, v.tx)
	changed := e.set.Changed()
	if err == nil {
		err = finish()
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
			effect()
		}
	}
	if e.options.Inspect != nil {
		e.options.Inspect(e.set)
	}
	return err
}

// try runs act, and undoes its changes if it panics.
func (e *Engine) try(act func(tx *rules.Tx), tx *rules.Tx) (err error) {
	defer func() {
		p := recover()
		if p == nil {
			return
		}
		e.set.Undo()
		err = fmt.Errorf("%w: %v", ErrBug, p)
		// A tick that fails would otherwise fill the disk with its log.
		if tx.Now.Sub(e.panicked).Abs() > 10*time.Second {
			e.panicked = tx.Now
			e.options.Log.Error("a rule failed, and its transaction was undone", "panic", p, "stack", string(debug.Stack()))
		}
	}()
	act(tx)
	return nil
}

func (e *Engine) save(rows []record.Row) error { return e.saved(e.options.Store.Save(rows)) }

// saved notes how storing went, and logs when it starts or stops failing.
func (e *Engine) saved(err error) error {
	if err != nil && e.fault == nil {
		e.options.Log.Error("nothing can be stored, so nothing will be promised", "error", err)
	} else if err == nil && e.fault != nil {
		e.options.Log.Info("the state file works again")
	}
	e.fault = err
	return err
}
