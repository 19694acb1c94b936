package engine

import (
	"encoding/json"
	"slices"

	"gpubot/internal/fleet"
	"gpubot/internal/record"
)

// Host states change at every poll, and nobody is told that they will last, so they are
// stored apart from transactions, and seldom. What a crash loses of them counts as unobserved time.
const (
	stateKind = "track"
	// saveEvery is how many samples of a host may go unstored.
	saveEvery = 20
	// saveBatch bounds how long a command waits for the store while states are written.
	saveBatch = 25
)

// loadStates takes the states out of rows. One that can't be read starts afresh.
func (e *Engine) loadStates(rows []record.Row) []record.Row {
	e.fleet.hosts, e.fleet.former = map[string]*host{}, map[string]*formerHost{}
	return slices.DeleteFunc(slices.Clone(rows), func(r record.Row) bool {
		if r.Kind != stateKind {
			return false
		}
		state := &fleet.HostState{}
		err := json.Unmarshal(r.Body, state)
		if err != nil || state.Name != r.Key || slices.Contains(state.Readings, nil) {
			e.options.Log.Warn("a host's stored timers can't be read, and start afresh", "host", r.Key, "error", err)
			e.fleet.gone = append(e.fleet.gone, r.Key)
		} else {
			e.fleet.hosts[state.Name] = &host{state: state}
		}
		return true
	})
}

// stateRow returns a host's state as it is stored. The caller holds the lock.
func (h *host) stateRow() (record.Row, error) {
	body, err := json.Marshal(h.state)
	return record.Row{Kind: stateKind, Key: h.state.Name, Body: body}, err
}

// saveStates stores some of the states that are due, or all that have changed.
// It holds the lock for one state at a time, and not while it writes.
func (e *Engine) saveStates(all bool) error {
	e.savingStates.Lock()
	defer e.savingStates.Unlock()
	e.mu.Lock()
	if e.fleet.renamed {
		e.forceCommit()
	}
	if e.fleet.renamed {
		// The commit failed, and the states may not be stored without its records.
		defer e.mu.Unlock()
		return e.fault
	}
	rows, gone, due := e.dueStates(all)
	if !all && len(due) > saveBatch {
		slices.SortFunc(due, func(a, b *host) int { return b.unsaved - a.unsaved })
		due = due[:saveBatch] // the most overdue
	}
	e.mu.Unlock()
	samples := make([]int, len(due))
	for i, h := range due {
		e.mu.Lock()
		row, err := h.stateRow()
		samples[i] = h.unsaved
		e.mu.Unlock()
		if err != nil {
			return err
		}
		rows = append(rows, row)
	}
	if len(rows) == 0 {
		return nil
	}
	err := e.disk.wait(func() error { return e.options.Store.Save(rows) })
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.saved(err) != nil {
		return err
	}
	e.fleet.gone = e.fleet.gone[gone:]
	for i, h := range due {
		h.unsaved -= samples[i]
	}
	return nil
}

// dueStateRows returns the rows that go with the first commit after a rename. Stored apart,
// a crash could leave the records under one name and the machine's cards under another.
func (e *Engine) dueStateRows() ([]record.Row, error) {
	rows, _, due := e.dueStates(false)
	for _, h := range due {
		row, err := h.stateRow()
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// dueStates returns the rows that delete the first few of fleet.gone, and the hosts
// to store. The caller holds the lock.
func (e *Engine) dueStates(all bool) (deletions []record.Row, gone int, due []*host) {
	for _, name := range e.fleet.gone {
		if e.fleet.hosts[name] == nil && e.fleet.former[name] == nil {
			deletions = append(deletions, record.Row{Kind: stateKind, Key: name})
		}
	}
	isDue := func(h *host) bool { return h.unsaved >= saveEvery || (all && h.unsaved > 0) }
	for _, h := range e.fleet.hosts {
		if isDue(h) {
			due = append(due, h)
		}
	}
	for _, old := range e.fleet.former {
		if isDue(old.host) {
			due = append(due, old.host)
		}
	}
	return deletions, len(e.fleet.gone), due
}
