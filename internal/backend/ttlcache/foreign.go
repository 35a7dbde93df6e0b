package ttlcache

import (
	"context"
	"encoding/json"
	"iter"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/cache"
)

// foreign is a backend.Foreign whose listings must not be changed.
type foreign struct {
	backend.Foreign
	partitions *cache.Cache[listing[backend.Partition]]
}

// hive is likewise a backend.HiveTables.
type hive struct {
	backend.HiveTables
	caches *cache.Set
	files  *cache.Cache[listing[backend.File]]
}

// listing is whole, or else known to be too long for the cache.
type listing[T any] struct {
	items   []T
	size    int
	tooLong bool
}

func (l listing[T]) weight() int { return l.size }

// NewForeign puts caches in front of a backend's other tables. Each result is nil if it has none of that kind.
func NewForeign(f backend.Foreign, caches *cache.Set) (all backend.Foreign, hiveTables backend.HiveTables) {
	if f != nil {
		all = &foreign{f, cache.Trusted(caches, cache.Partitions, listing[backend.Partition].weight)}
	}
	if h, ok := f.(backend.HiveTables); ok {
		hiveTables = &hive{h, caches, cache.Trusted(caches, cache.Files, listing[backend.File].weight)}
	}
	return all, hiveTables
}

func list[T any](ctx context.Context, c *cache.Cache[listing[T]], key backend.Key, item string, ask iter.Seq2[T, error], size func(T) int) iter.Seq2[T, error] {
	if c.Room() == 0 {
		return ask
	}
	return func(yield func(T, error) bool) {
		found, err := c.Get(ctx, cache.Key{Scope: key.Cached().Scope, Item: item}, key.String(), func() (l listing[T], _ error) {
			for next, err := range ask {
				if err != nil {
					return listing[T]{}, err
				} else if l.size += size(next); l.size > c.Room()/2 {
					return listing[T]{tooLong: true}, nil
				}
				l.items = append(l.items, next)
			}
			return l, nil
		})
		if err != nil {
			yield(*new(T), err)
		} else if found.tooLong {
			ask(yield)
		}
		for _, next := range found.items {
			if !yield(next, nil) {
				return
			}
		}
	}
}

func mapSize(m map[string]string) (size int) {
	const perEntry = 96
	for key, value := range m {
		size += perEntry + len(key) + len(value)
	}
	return size + min(len(m), 1)*3*perEntry
}

func storageSize(s backend.StorageFormat) int {
	return len(s.InputFormat) + len(s.OutputFormat) + len(s.SerDe) + mapSize(s.SerDeProperties)
}

func (f *foreign) Partitions(ctx context.Context, key backend.Key, filter iceberg.BooleanExpression) iter.Seq2[backend.Partition, error] {
	ask := f.Foreign.Partitions(ctx, key, filter)
	item, err := json.Marshal(filter)
	if err != nil { // there is no telling it from another filter
		return ask
	}
	return list(ctx, f.partitions, key, string(item), ask, func(p backend.Partition) int {
		return 256 + 2*len(p.Name) + len(p.Location) + 64*len(p.Values) + storageSize(p.Storage)
	})
}

func (h *hive) Files(ctx context.Context, key backend.Key, partition string) iter.Seq2[backend.File, error] {
	return list(ctx, h.files, key, partition, h.HiveTables.Files(ctx, key, partition), func(file backend.File) int { return 96 + len(file.Location) })
}

func (h *hive) CreateExternal(ctx context.Context, key backend.Key, d backend.Description) error {
	defer h.caches.Forget(key.Cached().Scope)
	return h.HiveTables.CreateExternal(ctx, key, d)
}

func (h *hive) DropExternal(ctx context.Context, key backend.Key) error {
	defer h.caches.Forget(key.Cached().Scope)
	return h.HiveTables.DropExternal(ctx, key)
}

func (h *hive) AddPartitions(ctx context.Context, key backend.Key, partitions []backend.Partition) error {
	defer h.caches.Forget(key.Cached().Scope)
	return h.HiveTables.AddPartitions(ctx, key, partitions)
}

func (h *hive) DropPartition(ctx context.Context, key backend.Key, name string) error {
	defer h.caches.Forget(key.Cached().Scope)
	return h.HiveTables.DropPartition(ctx, key, name)
}
