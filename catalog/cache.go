package catalog

import "github.com/lakedial/lakedial/internal/base/cache"

// CacheStats describes one of a catalog's caches.
type CacheStats struct {
	// Name is table, view, manifest, schema, partition or file.
	Name string
	// Hits counts the values that were found, whether or not the backend was asked if they are current.
	// Misses counts those that had to be read. Both start when the catalog opens.
	Hits, Misses int64
	Entries      int
	// Bytes is the memory that the entries are reckoned to take. MaxBytes is 0 for a cache that is off.
	Bytes, MaxBytes int64
}

func (c *client) CacheStats() (all []CacheStats) {
	for _, stats := range c.caches.Stats() {
		all = append(all, CacheStats(stats))
	}
	return all
}

func (c *client) Invalidate(id Identifier) { c.caches.Forget(cache.ScopeOf(c.names.Around(id))) }
