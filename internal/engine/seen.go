package engine

import (
	"crypto/sha256"
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"gpubot/internal/record"
)

// seen remembers the requests that have come in, to tell a replay. There is one
// for every command, so each is kept as a short hash, stored in batches, and
// checked without the engine's lock.
type seen struct {
	// batches are keyed by their first hash, and need the engine's lock.
	batches record.Table[int64, batch]

	mu     sync.Mutex
	hashes map[int64]struct{}
	fresh  batch
}

type batch struct {
	// Hashes has eight bytes for each request.
	Hashes []byte    `json:"hashes"`
	Until  time.Time `json:"until"`
}

const hashSize = 8

func asKey(hash []byte) int64 { return int64(binary.BigEndian.Uint64(hash)) }

func openSeen(set *record.Set) *seen {
	s := &seen{batches: record.Open[int64, batch](set, "seen"), hashes: map[int64]struct{}{}}
	for b := range s.batches.All() {
		for i := 0; i+hashSize <= len(b.Hashes); i += hashSize {
			s.hashes[asKey(b.Hashes[i:])] = struct{}{}
		}
	}
	return s
}

// FirstUse records key until at least a time, and reports whether it was new. It
// is stored with the next Update or Tick. Inside a transaction, use Used and Use instead.
func (e *Engine) FirstUse(key string, until time.Time) bool {
	s, sum := e.seen, sha256.Sum256([]byte(key))
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, ok := s.hashes[asKey(sum[:])]; ok {
		return false
	}
	s.hashes[asKey(sum[:])] = struct{}{}
	s.fresh.Hashes = append(s.fresh.Hashes, sum[:hashSize]...)
	if until.After(s.fresh.Until) {
		s.fresh.Until = until
	}
	return true
}

// keepSeen hands the newest batch to the next commit. It is called between transactions.
func (e *Engine) keepSeen() {
	s := e.seen
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.fresh.Hashes) > 0 {
		s.batches.Put(asKey(s.fresh.Hashes), new(s.fresh))
		s.fresh = batch{}
		e.set.Keep()
	}
}

func (s *seen) expire(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.batches.DeleteFunc(func(b *batch) bool {
		if !now.After(b.Until) {
			return false
		}
		for hash := range slices.Chunk(b.Hashes[:len(b.Hashes)/hashSize*hashSize], hashSize) {
			delete(s.hashes, asKey(hash))
		}
		return true
	})
}
