//go:build !linux

package store

import "os"

// lockItself does nothing where the only locks on offer would clash with SQLite's.
func lockItself(*os.File) error { return nil }
