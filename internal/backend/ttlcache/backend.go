// Package ttlcache answers for a backend from what it said a while ago, as far as the catalog's block allows that.
// A change that passes through it shows at once, however it ends.
package ttlcache

import (
	"context"

	"github.com/apache/iceberg-go/view"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/cache"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// Backend is a backend.Backend.
type Backend struct {
	backend.Backend
	tables       *cache.Cache[*backend.Table]
	views        *cache.Cache[*backend.View]
	descriptions *cache.Cache[Description]
}

// Description is of an entry of any format. One of its fields is set, and must not be changed.
type Description struct {
	Table   *backend.Table
	View    *backend.View
	Foreign *backend.Description
}

// NewBackend puts caches in front of a backend.
func NewBackend(backend backend.Backend, caches *cache.Set) *Backend {
	return &Backend{backend, cache.Trusted(caches, cache.Tables, tableSize), cache.Trusted(caches, cache.Views, viewSize), cache.Trusted(caches, cache.Schemas, Description.size)}
}

func tableSize(t *backend.Table) int { return metadata.TableSize(t.Metadata) + len(t.Location) }

func viewSize(v *backend.View) int { return metadata.ViewSize(v.Metadata) + len(v.Location) }

func (d Description) size() int {
	switch {
	case d.Table != nil:
		return tableSize(d.Table)
	case d.View != nil:
		return viewSize(d.View)
	}
	const perItem = 512
	f := d.Foreign
	size := 1024 + perItem*f.Schema.NumFields() + mapSize(f.Properties) + len(f.ViewText)
	if f.Hive != nil {
		size += storageSize(f.Hive.Storage) + len(f.Hive.SparkSchema)
	}
	if f.Delta != nil {
		size += len(f.Delta.SchemaJSON)
	}
	if f.Paimon != nil {
		size += perItem * (len(f.Paimon.Tags) + len(f.Paimon.Branches))
	}
	return size
}

// answer takes the exact name as the version, since a key is shared by names that differ in case.
func answer[V any](ctx context.Context, c *cache.Cache[V], key backend.Key, ask func() (V, error)) (V, error) {
	switch {
	case c.Room() == 0:
		return ask()
	case cache.MustAsk(ctx):
		c.Remove(key.Cached()) // so that no later answer is older than this one
	}
	return c.Get(ctx, key.Cached(), key.String(), ask)
}

// Describe returns what ask last did.
func (b *Backend) Describe(ctx context.Context, key backend.Key, ask func() (Description, error)) (Description, error) {
	return answer(ctx, b.descriptions, key, ask)
}

// KeepsDescriptions reports whether Describe may answer without asking.
func (b *Backend) KeepsDescriptions() bool { return b.descriptions.Room() > 0 }

// Forget drops what the backend said of an entry.
func (b *Backend) Forget(key backend.Key) {
	slot := key.Cached()
	b.tables.Remove(slot)
	b.views.Remove(slot)
	b.descriptions.Remove(slot)
}

// LoadTable implements backend.Backend.
func (b *Backend) LoadTable(ctx context.Context, key backend.Key) (*backend.Table, error) {
	return answer(ctx, b.tables, key, func() (*backend.Table, error) { return b.Backend.LoadTable(ctx, key) })
}

// LoadView implements backend.Backend.
func (b *Backend) LoadView(ctx context.Context, key backend.Key) (*backend.View, error) {
	return answer(ctx, b.views, key, func() (*backend.View, error) { return b.Backend.LoadView(ctx, key) })
}

// Rename implements backend.Backend.
func (b *Backend) Rename(ctx context.Context, from, to backend.Key, format backend.Format) error {
	defer b.Forget(from)
	defer b.Forget(to)
	return b.Backend.Rename(ctx, from, to, format)
}

// Drop implements backend.Backend.
func (b *Backend) Drop(ctx context.Context, key backend.Key, format backend.Format) error {
	defer b.Forget(key)
	return b.Backend.Drop(ctx, key, format)
}

// CreateTable implements backend.Backend.
func (b *Backend) CreateTable(ctx context.Context, key backend.Key, def backend.TableDefinition) (*backend.Table, error) {
	defer b.Forget(key)
	return b.Backend.CreateTable(ctx, key, def)
}

// RegisterTable implements backend.Backend.
func (b *Backend) RegisterTable(ctx context.Context, key backend.Key, location string, overwrite bool) (*backend.Table, error) {
	defer b.Forget(key)
	return b.Backend.RegisterTable(ctx, key, location, overwrite)
}

// CommitTable implements backend.Backend.
func (b *Backend) CommitTable(ctx context.Context, c backend.Commit) (*backend.Table, error) {
	defer b.Forget(c.Key)
	return b.Backend.CommitTable(ctx, c)
}

// CommitTables implements backend.Backend.
func (b *Backend) CommitTables(ctx context.Context, commits []backend.Commit) ([]*backend.Table, error) {
	defer func() {
		for _, c := range commits {
			b.Forget(c.Key)
		}
	}()
	return b.Backend.CommitTables(ctx, commits)
}

// PurgeTable implements backend.Backend.
func (b *Backend) PurgeTable(ctx context.Context, key backend.Key) error {
	defer b.Forget(key)
	return b.Backend.PurgeTable(ctx, key)
}

// CreateView implements backend.Backend.
func (b *Backend) CreateView(ctx context.Context, key backend.Key, def backend.ViewDefinition) (*backend.View, error) {
	defer b.Forget(key)
	return b.Backend.CreateView(ctx, key, def)
}

// UpdateView implements backend.Backend.
func (b *Backend) UpdateView(ctx context.Context, key backend.Key, requirements []view.Requirement, updates []view.Update) (*backend.View, error) {
	defer b.Forget(key)
	return b.Backend.UpdateView(ctx, key, requirements, updates)
}
