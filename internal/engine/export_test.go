package engine

import (
	"maps"
	"slices"

	"gpubot/internal/rules"
)

// What the tests need and no caller does.

// AddRule puts a rule ahead of the others, until the next restart.
func (e *Engine) AddRule(r rules.Rule) {
	e.all = slices.Insert(e.all, 0, r)
	maps.Copy(e.guards, r.Guards())
}

func (e *Engine) RequestsRemembered() int { return len(e.seen.hashes) }

func (e *Engine) WithHostLock(work func()) { e.withHostLock(work) }
