package engine

import "time"

// What front ends ask the engine to remember for them.

// expiring is a note that is forgotten at a set time.
type expiring struct {
	Text  string    `json:"text,omitempty"`
	Until time.Time `json:"until"`
}

// Used reports, inside a transaction, whether Use has recorded key.
func (e *Engine) Used(key string) bool { return e.used.Get(key) != nil }

// Use records key until a time, inside a transaction.
func (e *Engine) Use(key string, until time.Time) { e.used.Put(key, &expiring{Until: until}) }

// Changed reports, inside a transaction, whether it has changed anything so far.
func (e *Engine) Changed() bool { return e.set.Changed() }

// Closed returns, inside a transaction, why the buttons with a Ref were retired, or "".
func (e *Engine) Closed(ref string) string {
	if c := e.closed.Get(ref); c != nil {
		return c.Text
	}
	return ""
}

// Note returns, inside a transaction, what SetNote last stored under a key.
func (e *Engine) Note(key string) string {
	if text := e.notes.Get(key); text != nil {
		return *text
	}
	return ""
}

// SetNote stores text under a key, inside a transaction.
func (e *Engine) SetNote(key, text string) { e.notes.Put(key, &text) }
