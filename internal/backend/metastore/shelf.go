package metastore

import (
	"cmp"
	"context"
	"iter"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/format/paimon"
)

// Register links the driver of a metastore, whose plan opens a Store. It also serves the families that have one format.
func Register(name string, configure backend.Driver) {
	backend.Register(name, configure)
	for _, format := range []backend.Format{backend.Paimon, backend.Hudi} {
		backend.Register(name+" "+string(format), func(b *config.Properties, supplied backend.Options) (backend.Opener, error) {
			plan, err := configure(b, supplied)
			open := plan.OpenStore
			plan.OpenStore, plan.OpenShelf = nil, func(env backend.Env) (backend.Reader, error) {
				store, err := open(env)
				if err != nil {
					return nil, err
				}
				return store.(shelved).shelf(format), nil
			}
			if format == backend.Paimon {
				err = cmp.Or(err, b.Bind(paimon.Keys))
			}
			return plan, err
		})
	}
}

// shelved is a Store, or a driver's own type that embeds one.
type shelved interface {
	shelf(backend.Format) backend.Reader
}

func (s *Store) shelf(format backend.Format) backend.Reader {
	if format == backend.Paimon {
		return paimon.NewShelf(paimonSource{onlyRead{s.Service, s}})
	}
	return shelf{onlyRead{s.Service, s}, format}
}

// onlyRead is a metastore's databases.
type onlyRead struct {
	backend.Service
	store *Store
}

func (onlyRead) Features() backend.Features { return backend.Features{NamespaceProperties: true} }

func (r onlyRead) ListNamespaces(ctx context.Context, parent backend.Namespace) ([]string, error) {
	return r.store.ListNamespaces(ctx, parent)
}

func (r onlyRead) LoadNamespace(ctx context.Context, ns backend.Namespace) (iceberg.Properties, error) {
	return r.store.LoadNamespace(ctx, ns)
}

// shelf shows the tables of one format, and no other entry.
type shelf struct {
	onlyRead
	format backend.Format
}

func (s shelf) List(ctx context.Context, ns backend.Namespace) iter.Seq2[backend.Entry, error] {
	return s.store.list(ctx, ns, func(t *Table) bool { return t.Format() == s.format })
}

func (s shelf) Get(ctx context.Context, key backend.Key) (backend.Pointer, error) {
	p, err := s.store.Get(ctx, key)
	if p.Format != s.format {
		return backend.Pointer{}, err
	}
	return p, err
}

func (s shelf) Describe(ctx context.Context, key backend.Key) (*backend.Description, error) {
	if p, err := s.Get(ctx, key); !p.Exists() {
		return nil, err
	}
	return s.store.Describe(ctx, key)
}

func (s shelf) Partitions(ctx context.Context, key backend.Key, filter iceberg.BooleanExpression) iter.Seq2[backend.Partition, error] {
	return func(yield func(backend.Partition, error) bool) {
		if p, err := s.Get(ctx, key); !p.Exists() {
			yield(backend.Partition{}, cmp.Or(err, ice.ErrNoSuchTable))
			return
		}
		s.store.Partitions(ctx, key, filter)(yield)
	}
}
