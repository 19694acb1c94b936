package engine

import (
	"encoding/json"
	"slices"

	"gpubot/internal/fleet"
	"gpubot/internal/record"
)

// Tracks change at every poll and promise nothing, so they are stored apart from
// turns, and seldom. What a crash loses of them counts as unobserved time.
const (
	trackKind = "track"
	// saveEvery is how many samples of a host may go unstored.
	saveEvery = 20
	// saveBatch bounds how long a command waits for the store while tracks are written.
	saveBatch = 25
)

// loadTracks takes the tracks out of rows. One that can't be read starts afresh.
func (e *Engine) loadTracks(rows []record.Row) []record.Row {
	e.fleet.hosts = map[string]*host{}
	return slices.DeleteFunc(rows, func(r record.Row) bool {
		if r.Kind != trackKind {
			return false
		}
		track := &fleet.HostState{}
		if err := json.Unmarshal(r.Body, track); err != nil || track.Name != r.Key {
			e.options.Log.Warn("a host's stored timers can't be read, and start afresh", "host", r.Key, "error", err)
			e.fleet.gone = append(e.fleet.gone, r.Key)
		} else {
			e.fleet.hosts[track.Name] = &host{state: track}
		}
		return true
	})
}

// saveTracks stores some of the tracks that are due, or all that have changed.
// It holds the lock for one track at a time, and not while it writes.
func (e *Engine) saveTracks(all bool) error {
	e.savingTracks.Lock()
	defer e.savingTracks.Unlock()
	rows, gone, due := e.dueTracks(all)
	samples := make([]int, len(due))
	for i, h := range due {
		e.mu.Lock()
		body, err := json.Marshal(h.state)
		samples[i] = h.unsaved
		e.mu.Unlock()
		if err != nil {
			return err
		}
		rows = append(rows, record.Row{Kind: trackKind, Key: h.state.Name, Body: body})
	}
	if len(rows) == 0 {
		return nil
	}
	err := e.options.Store.Save(rows)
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

// dueTracks returns the rows that delete the first few of fleet.gone, and the hosts to store.
func (e *Engine) dueTracks(all bool) (deletions []record.Row, gone int, due []*host) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, name := range e.fleet.gone {
		if e.fleet.hosts[name] == nil {
			deletions = append(deletions, record.Row{Kind: trackKind, Key: name})
		}
	}
	for _, h := range *e.view.Load() {
		if all && h.unsaved > 0 || h.unsaved >= saveEvery {
			due = append(due, h)
		}
	}
	if !all && len(due) > saveBatch {
		slices.SortFunc(due, func(a, b *host) int { return b.unsaved - a.unsaved })
		due = due[:saveBatch]
	}
	return deletions, len(e.fleet.gone), due
}
