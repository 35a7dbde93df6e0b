package record

import (
	"cmp"
	"context"
	"iter"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/paimon"
	"github.com/lakedial/lakedial/internal/props"
)

// Register links the driver of a metastore, whose plan opens a Store. It also serves the families that have one format.
func Register(backend string, configure driver.Driver) {
	driver.Register(backend, configure)
	for _, format := range []driver.Format{driver.Paimon, driver.Hudi} {
		driver.Register(backend+" "+string(format), func(b *props.Block, supplied driver.Supplied) (driver.Plan, error) {
			plan, err := configure(b, supplied)
			open := plan.OpenStore
			plan.OpenStore, plan.OpenShelf = nil, func(env driver.Env) (driver.Shelf, error) {
				store, err := open(env)
				if err != nil {
					return nil, err
				}
				return store.(shelved).shelf(format), nil
			}
			if format == driver.Paimon {
				err = cmp.Or(err, b.Bind(paimon.Keys))
			}
			return plan, err
		})
	}
}

// shelved is a Store, or a driver's own type that embeds one.
type shelved interface {
	shelf(driver.Format) driver.Shelf
}

func (s *Store) shelf(format driver.Format) driver.Shelf {
	if format == driver.Paimon {
		return paimon.NewShelf(paimonSource{onlyRead{s.Service, s}})
	}
	return shelf{onlyRead{s.Service, s}, format}
}

// onlyRead is a metastore's databases.
type onlyRead struct {
	driver.Service
	store *Store
}

func (onlyRead) Features() driver.Features { return driver.Features{NamespaceProperties: true} }

func (r onlyRead) ListNamespaces(ctx context.Context, parent driver.Namespace) ([]string, error) {
	return r.store.ListNamespaces(ctx, parent)
}

func (r onlyRead) LoadNamespace(ctx context.Context, ns driver.Namespace) (iceberg.Properties, error) {
	return r.store.LoadNamespace(ctx, ns)
}

// shelf shows the tables of one format, and no other entry.
type shelf struct {
	onlyRead
	format driver.Format
}

func (s shelf) List(ctx context.Context, ns driver.Namespace) iter.Seq2[driver.Entry, error] {
	return s.store.list(ctx, ns, func(t *Table) bool { return t.Format() == s.format })
}

func (s shelf) Get(ctx context.Context, key driver.Key) (driver.Pointer, error) {
	p, err := s.store.Get(ctx, key)
	if p.Format != s.format {
		return driver.Pointer{}, err
	}
	return p, err
}

func (s shelf) Describe(ctx context.Context, key driver.Key) (*driver.Description, error) {
	if p, err := s.Get(ctx, key); !p.Exists() {
		return nil, err
	}
	return s.store.Describe(ctx, key)
}

func (s shelf) Partitions(ctx context.Context, key driver.Key, filter iceberg.BooleanExpression) iter.Seq2[driver.Partition, error] {
	return func(yield func(driver.Partition, error) bool) {
		if p, err := s.Get(ctx, key); !p.Exists() {
			yield(driver.Partition{}, cmp.Or(err, ice.ErrNoSuchTable))
			return
		}
		s.store.Partitions(ctx, key, filter)(yield)
	}
}
