package rest

import (
	"sync"
	"sync/atomic"

	"github.com/google/uuid"
	"github.com/maypok86/otter/v2"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/cache"
	"github.com/lakedial/lakedial/internal/base/credential"
	"github.com/lakedial/lakedial/internal/fileio/settings"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// cachedTable is a table as the server last showed it. It is never used without asking, and never changed.
type cachedTable struct {
	backend.Table
	etag   string
	bearer *bearer // nil unless the table has a token of its own
}

// leases is the credentials of one table. All of its handles share them, so that one renewal serves all.
type leases struct {
	table  uuid.UUID
	grants *credential.Source[[]settings.Grant]
	bearer *bearer
	// hasToken says whether the last full load gave the table a token.
	hasToken atomic.Bool
}

// accessSize is about how many bytes a table's settings and credentials take.
const accessSize = 8 << 10

// tableCache bounds its states and leases. Forgetting costs a full load, and a handle keeps the credentials that it has.
type tableCache struct {
	states *cache.Cache[*cachedTable]
	leases *otter.Cache[string, *leases]
	// delegated has the UUID of each table that the server has vended or signed for. Forgetting one would let
	// the machine's own identity in, so none is ever removed.
	delegated *sync.Map
	// unmarked has the tables that were found not to be a mirror's. An expiry of the cache's own would start a goroutine that
	// outlives Close.
	unmarked *otter.Cache[string, *markCheck]
}

func newTableCache(caches *cache.Set) tableCache {
	return tableCache{
		states:    cache.Checked(caches, cache.Tables, func(k *cachedTable) int { return metadata.TableSize(k.Metadata) + accessSize }),
		leases:    otter.Must(&otter.Options[string, *leases]{MaximumSize: 10_000}),
		delegated: new(sync.Map),
		unmarked:  otter.Must(&otter.Options[string, *markCheck]{MaximumSize: 10_000}),
	}
}

// get returns nil for a table that is not known.
func (m tableCache) get(key backend.Key) *cachedTable {
	if state, name, _ := m.states.Peek(backend.CacheKey(key)); name == key.String() {
		return state
	}
	return nil
}

// bearerOf is for a table that is not known, as when the cache is off.
func (m tableCache) bearerOf(key backend.Key) *bearer {
	if held, ok := m.leases.GetIfPresent(key.String()); ok && held.hasToken.Load() {
		return held.bearer
	}
	return nil
}

func (m tableCache) put(key backend.Key, state *cachedTable) {
	m.states.Put(backend.CacheKey(key), key.String(), state)
}

func (m tableCache) invalidate(key backend.Key) {
	m.states.Remove(backend.CacheKey(key))
	m.leases.Invalidate(key.String())
	m.unmarked.Invalidate(key.String())
}

func (m tableCache) noteDelegated(key backend.Key, id uuid.UUID) {
	m.delegated.Store(uuidOrName(key, id), struct{}{})
}

func (m tableCache) wasDelegated(key backend.Key, id uuid.UUID) bool {
	_, was := m.delegated.Load(uuidOrName(key, id))
	return was
}

// uuidOrName allows for a reply with no UUID, as in format v1 or with only a pointer to the metadata.
func uuidOrName(key backend.Key, id uuid.UUID) uuid.UUID {
	if id == uuid.Nil {
		return uuid.NewSHA1(uuid.Nil, []byte(key.String()))
	}
	return id
}

// leasesOf returns the table's leases, which are fresh's if it has none.
func (m tableCache) leasesOf(key backend.Key, fresh *leases) *leases {
	found, _ := m.leases.Compute(key.String(), func(old *leases, exists bool) (*leases, otter.ComputeOp) {
		if exists && old.table == fresh.table {
			return old, otter.CancelOp
		}
		return fresh, otter.WriteOp
	})
	return found
}
