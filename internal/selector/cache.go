package selector

import (
	"slices"
	"sync/atomic"

	"gpubot/internal/fleet"
)

// Cache keeps the Names of the last hosts that it was shown, so that the commands
// between two polls share one index. It is safe for concurrent use. A nil Cache keeps nothing.
type Cache struct{ last atomic.Pointer[Names] }

// Names is NewNames.
func (c *Cache) Names(hosts []*fleet.Host) *Names {
	if c == nil {
		return NewNames(hosts)
	}
	names := c.last.Load()
	if names == nil || !slices.Equal(names.hosts, hosts) {
		names = NewNames(slices.Clone(hosts))
		c.last.Store(names)
	}
	return names
}

// Parse is the package's Parse.
func (c *Cache) Parse(typed string, hosts []*fleet.Host) (Selector, error) {
	if typed == "" {
		return Selector{}, nil
	}
	return c.Names(hosts).Parse(typed)
}
