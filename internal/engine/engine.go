// Package engine is the one commit engine. It makes a driver.Backend of any store of pointers, and keeps
// the commit contract: a change is applied, proven not to be, or reported as unknown with nothing deleted.
package engine

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"time"

	"github.com/apache/iceberg-go/view"

	"github.com/lakedial/lakedial/internal/cache"
	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/fault"
	"github.com/lakedial/lakedial/internal/files"
	"github.com/lakedial/lakedial/internal/metadata"
)

// Engine implements driver.Backend.
type Engine struct {
	driver.Service
	driver.Namespaces

	store     driver.Store
	folders   driver.FolderStore  // nil unless the store is one
	managed   driver.ManagedStore // likewise
	publisher driver.Publisher    // likewise
	files     *files.Store
	log       *slog.Logger
	config    Config

	tables reader[*metadata.Document]
	views  reader[view.Metadata]

	statusTimeout time.Duration
}

// Config is what the catalog's properties decide.
type Config struct {
	// UniqueLocations adds a random ending to each default location.
	UniqueLocations bool
}

// New returns the backend of a store.
func New(store driver.Store, env driver.Env, config Config) *Engine {
	folders, _ := store.(driver.FolderStore)
	e := &Engine{Service: store, Namespaces: store, store: store, folders: folders, files: env.Files, log: env.Logger, config: config, statusTimeout: env.StatusTimeout}
	e.publisher, _ = store.(driver.Publisher)
	e.tables = newReader(env.Caches, cache.Tables, driver.IcebergTable, metadata.DecodeTable, (*metadata.Document).Size)
	e.views = newReader(env.Caches, cache.Views, driver.IcebergView, metadata.DecodeView, metadata.ViewSize)
	return e.manage(env)
}

// List implements driver.Backend.
func (e *Engine) List(ctx context.Context, ns driver.Namespace, format driver.Format) iter.Seq2[driver.Entry, error] {
	return func(yield func(driver.Entry, error) bool) {
		for entry, err := range e.store.List(ctx, ns) {
			if err == nil && format == driver.IcebergTable && entry.MayPublish {
				entry.Format, err = e.listedAs(ctx, driver.Key{Namespace: ns, Name: entry.Name})
			}
			if err != nil {
				yield(entry, err)
				return
			}
			if (format == driver.AnyFormat || entry.Format == format) && !yield(entry, nil) {
				return
			}
		}
	}
}

// Exists implements driver.Backend. It reads no metadata, so it answers for a damaged table too.
func (e *Engine) Exists(ctx context.Context, key driver.Key, format driver.Format) (bool, error) {
	p, err := e.store.Get(ctx, key)
	if err == nil && p.Format == driver.Paimon && format == driver.IcebergTable {
		if p, _, err = e.publisher.Published(ctx, key); errors.Is(err, format.ErrMissing()) {
			return false, nil
		}
	}
	return err == nil && p.Format == format, err
}

// LoadTable implements driver.Backend.
func (e *Engine) LoadTable(ctx context.Context, key driver.Key) (*driver.Table, error) {
	p, meta, err := e.tables.load(ctx, e, key)
	if err != nil {
		return nil, err
	}
	return &driver.Table{Metadata: meta, Location: p.Location, Access: driver.Access{Files: e.files}}, nil
}

// getter is the store's Get, or Engine.marked.
type getter func(context.Context, driver.Key) (driver.Pointer, error)

// pointer is get for an entry that must exist.
func (e *Engine) pointer(ctx context.Context, key driver.Key, format driver.Format, get getter) (driver.Pointer, error) {
	p, err := get(ctx, key)
	switch {
	case err != nil:
		return p, err
	case !p.Exists():
		return p, format.ErrMissing()
	case p.Format == driver.Paimon:
		return p, fault.Mark(driver.ErrPaimon, format.ErrOther(p.Format))
	case p.Format != format:
		return p, format.ErrOther(p.Format)
	}
	return p, nil
}

// vacant fails if the name is taken.
func (e *Engine) vacant(ctx context.Context, key driver.Key, format driver.Format) error {
	p, err := e.store.Get(ctx, key)
	if err != nil || !p.Exists() {
		return err
	}
	return taken(key, p, format)
}

// taken matches the "already exists" of both the wanted format and the holder's.
func taken(key driver.Key, holder driver.Pointer, wanted driver.Format) error {
	return fault.Errorf(wanted.ErrExists(), "%w: %s", holder.Format.ErrExists(), key)
}
