// Package commit is the one commit engine. It makes a backend.Backend of any store of pointers, and keeps
// the commit contract: a change is applied, proven not to be, or reported as unknown with nothing deleted.
package commit

import (
	"context"
	"errors"
	"iter"
	"log/slog"
	"time"

	"github.com/apache/iceberg-go/view"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/cache"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/iceberg/metadata"
)

// Engine implements backend.Backend.
type Engine struct {
	backend.Service
	backend.Namespaces

	store     backend.PointerStore
	folders   backend.NumberedFolder  // nil unless the store is one
	managed   backend.ServiceAssigned // likewise
	publisher backend.Publisher       // likewise
	files     *fileio.FileSystem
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
func New(store backend.PointerStore, env backend.Env, config Config) *Engine {
	folders, _ := store.(backend.NumberedFolder)
	e := &Engine{Service: store, Namespaces: store, store: store, folders: folders, files: env.Files, log: env.Logger, config: config, statusTimeout: env.StatusTimeout}
	e.publisher, _ = store.(backend.Publisher)
	e.tables = newReader(env.Caches, cache.Tables, backend.IcebergTable, metadata.DecodeTable, (*metadata.Document).Size)
	e.views = newReader(env.Caches, cache.Views, backend.IcebergView, metadata.DecodeView, metadata.ViewSize)
	return e.manage(env)
}

// List implements backend.Backend.
func (e *Engine) List(ctx context.Context, ns backend.Namespace, format backend.Format) iter.Seq2[backend.Entry, error] {
	return func(yield func(backend.Entry, error) bool) {
		for entry, err := range e.store.List(ctx, ns) {
			if err == nil && format == backend.IcebergTable && entry.MayPublish {
				entry.Format, err = e.listedAs(ctx, backend.Key{Namespace: ns, Name: entry.Name})
			}
			if err != nil {
				yield(entry, err)
				return
			}
			if (format == backend.AnyFormat || entry.Format == format) && !yield(entry, nil) {
				return
			}
		}
	}
}

// Exists implements backend.Backend. It reads no metadata, so it answers for a damaged table too.
func (e *Engine) Exists(ctx context.Context, key backend.Key, format backend.Format) (bool, error) {
	p, err := e.store.Get(ctx, key)
	if err == nil && p.Format == backend.Paimon && format == backend.IcebergTable {
		if p, _, err = e.publisher.Published(ctx, key); errors.Is(err, format.ErrMissing()) {
			return false, nil
		}
	}
	return err == nil && p.Format == format, err
}

// LoadTable implements backend.Backend.
func (e *Engine) LoadTable(ctx context.Context, key backend.Key) (*backend.Table, error) {
	p, meta, err := e.tables.load(ctx, e, key)
	if err != nil {
		return nil, err
	}
	return &backend.Table{Metadata: meta, Location: p.Location, Access: backend.Access{Files: e.files}}, nil
}

// getter is the store's Get, or Engine.marked.
type getter func(context.Context, backend.Key) (backend.Pointer, error)

// pointer is get for an entry that must exist.
func (e *Engine) pointer(ctx context.Context, key backend.Key, format backend.Format, get getter) (backend.Pointer, error) {
	p, err := get(ctx, key)
	switch {
	case err != nil:
		return p, err
	case !p.Exists():
		return p, format.ErrMissing()
	case p.Format == backend.Paimon:
		return p, errs.Tag(backend.ErrPaimon, format.ErrOther(p.Format))
	case p.Format != format:
		return p, format.ErrOther(p.Format)
	}
	return p, nil
}

// vacant fails if the name is taken.
func (e *Engine) vacant(ctx context.Context, key backend.Key, format backend.Format) error {
	p, err := e.store.Get(ctx, key)
	if err != nil || !p.Exists() {
		return err
	}
	return taken(key, p, format)
}

// taken matches the "already exists" of both the wanted format and the holder's.
func taken(key backend.Key, holder backend.Pointer, wanted backend.Format) error {
	return errs.Errorf(wanted.ErrExists(), "%w: %s", holder.Format.ErrExists(), key)
}
