package engine

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"gpubot/internal/bug"
	"gpubot/internal/record"
	"gpubot/internal/rules"
)

const (
	// patience is how long a write may take, by the real clock, before the disk counts as hung.
	patience = 5 * time.Second
	// checkEvery is how often the store is checked, so that a fault shows while nothing is being stored.
	checkEvery = 2 * time.Second
)

var (
	// ErrHung is the error of every Update while the disk is hung.
	ErrHung = errors.New("the state file's disk isn't answering")
	// ErrInDoubt is the error of the Update that was being written when the disk hung. It is
	// undone, and is written over once the disk answers. A restart before then may find it, whole.
	ErrInDoubt = record.ErrInDoubt
)

// disk puts a time limit on calls to the store, which can't be interrupted.
type disk struct {
	// overdue counts the calls that were given up on, and haven't returned.
	overdue atomic.Int32
}

// wait makes a call, unless one is overdue: a later write must never be overtaken by an earlier.
func (d *disk) wait(call func() error) error {
	if d.overdue.Load() > 0 {
		return ErrHung
	}
	result := make(chan error, 1)
	go func() {
		if panicked := bug.Catch(func() { result <- call() }); panicked != nil {
			result <- fmt.Errorf("%w: %w", ErrInDoubt, panicked)
		}
	}()
	select {
	case err := <-result:
		return err
	case <-time.After(patience):
	}
	d.overdue.Add(1)
	go func() {
		<-result //nolint:errcheck // The caller has already been told that the outcome is in doubt.
		d.overdue.Add(-1)
	}()
	return fmt.Errorf("%w: %w in %v", ErrHung, ErrInDoubt, patience)
}

// Hung reports whether a call to the store is overdue. It takes no lock.
func (e *Engine) Hung() bool { return e.disk.overdue.Load() > 0 }

func (e *Engine) save(rows []record.Row) (err error) {
	if e.fleet.renamed {
		states, err := e.dueStateRows()
		if err != nil {
			return err
		}
		rows = slices.Concat(rows, states)
	}
	e.mu.admitReaders(func() {
		err = e.disk.wait(func() error { return e.options.Store.Save(rows) })
	})
	if err == nil {
		e.fleet.renamed = false
	}
	return e.saved(err)
}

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

// checkStore notices that the store has failed, or works again, when nothing else would.
func (e *Engine) checkStore() {
	if e.options.Check == nil || !e.checkDue() {
		return
	}
	err := e.disk.wait(e.options.Check)
	e.mu.Lock()
	defer e.mu.Unlock()
	if err != nil {
		_ = e.saved(err) // it is logged
	} else if e.fault != nil {
		// Only a write shows that a full disk has room again.
		e.forceCommit()
	}
}

func (e *Engine) forceCommit() {
	e.background(func(*rules.Tx) { e.meta.Put(metaKey, e.meta.Get(metaKey)) })
}

func (e *Engine) checkDue() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	due := e.Now().Sub(e.checked).Abs() >= checkEvery
	if due {
		e.checked = e.Now()
	}
	return due
}
