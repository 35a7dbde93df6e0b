package metastore

import (
	"context"
	"errors"
	"iter"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/backend/paimoncatalog"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/format/paimon"
)

// Register links the driver of a metastore, which opens a *Store. It also serves the families that show only one format.
func Register(name string, configure backend.Driver) {
	backend.Register(backend.Iceberg(name), configure)
	backend.Register(backend.Kind{Family: "hms", Backend: name}, configure)
	backend.Register(backend.Kind{Family: "hudi", Backend: name},
		narrowed(configure, func(r readOnly) backend.Reader { return hudiReader{r} }))
	backend.Register(backend.Kind{Family: "paimon", Backend: name},
		narrowed(configure, func(r readOnly) backend.Reader { return paimoncatalog.New(paimonSource{r}) }, paimoncatalog.Keys))
}

func narrowed(configure backend.Driver, show func(readOnly) backend.Reader, keys ...*config.Group) backend.Driver {
	return func(b *config.Properties, options backend.Options) (backend.Opener, error) {
		opener, err := configure(b, options)
		open := opener.Open
		opener.Open = func(env backend.Env) (backend.Service, error) {
			store, err := open(env)
			if err != nil {
				return nil, err
			}
			return show(store.(interface{ readOnly() readOnly }).readOnly()), nil
		}
		return opener, errors.Join(err, b.Bind(keys...))
	}
}

// readOnly is promoted to a driver's own type that embeds a Store.
func (s *Store) readOnly() readOnly { return readOnly{s.Service, s} }

// readOnly is a metastore's databases.
type readOnly struct {
	backend.Service
	store *Store
}

func (readOnly) Features() backend.Features { return backend.Features{NamespaceProperties: true} }

func (r readOnly) ListNamespaces(ctx context.Context, parent backend.Namespace) ([]string, error) {
	return r.store.ListNamespaces(ctx, parent)
}

func (r readOnly) LoadNamespace(ctx context.Context, ns backend.Namespace) (iceberg.Properties, error) {
	return r.store.LoadNamespace(ctx, ns)
}

// hudiReader shows Hudi's tables, and no other entry.
type hudiReader struct{ readOnly }

func (h hudiReader) List(ctx context.Context, ns backend.Namespace) iter.Seq2[backend.Entry, error] {
	return h.store.list(ctx, ns, func(t *Table) bool { return t.Format() == lake.FormatHudi })
}

func (h hudiReader) Resolve(ctx context.Context, key backend.Key) (backend.Resolved, error) {
	r, err := h.store.Resolve(ctx, key)
	if r.Format != lake.FormatHudi {
		return backend.Resolved{}, err
	}
	return r, err
}

// paimonSource is a metastore as Paimon's own catalog sees it.
type paimonSource struct{ readOnly }

func (s paimonSource) Databases(ctx context.Context) ([]string, error) {
	return s.ListNamespaces(ctx, nil)
}

func (s paimonSource) Database(ctx context.Context, name string) (iceberg.Properties, error) {
	return s.LoadNamespace(ctx, backend.Namespace{name})
}

func (s paimonSource) Tables(ctx context.Context, database string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for entry, err := range s.store.list(ctx, backend.Namespace{database}, (*Table).isPaimon) {
			if !yield(entry.Name, err) {
				return
			}
		}
	}
}

func (s paimonSource) Table(ctx context.Context, database, name string) (*paimon.Table, error) {
	t, err := s.store.metastore.Table(ctx, database, name)
	if t == nil || !t.isPaimon() {
		return nil, err
	}
	if t.location() == "" {
		return nil, backend.ErrNoLocation(lake.FormatPaimon)
	}
	return paimon.At(s.store.env.Files, t.location()), nil
}
