package record

import (
	"cmp"
	"context"
	"iter"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/driver"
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
			return plan, err
		})
	}
}

// shelved is a Store, or a driver's own type that embeds one.
type shelved interface {
	shelf(driver.Format) driver.Shelf
}

func (s *Store) shelf(format driver.Format) driver.Shelf {
	return shelf{s.Service, s, format}
}

// shelf shows the tables of one format, and no other entry.
type shelf struct {
	driver.Service
	store  *Store
	format driver.Format
}

// holds is true for the record of a Paimon table that is an Iceberg table's too.
func (s shelf) holds(t *Table) bool {
	return t != nil && (t.Format() == s.format || s.format == driver.Paimon && t.isPaimon())
}

func (s shelf) record(ctx context.Context, key driver.Key) (*Table, error) {
	t, err := s.store.record(ctx, key)
	if !s.holds(t) {
		return nil, err
	}
	return t, err
}

func (s shelf) Features() driver.Features { return driver.Features{NamespaceProperties: true} }

func (s shelf) ListNamespaces(ctx context.Context, parent driver.Namespace) ([]string, error) {
	return s.store.ListNamespaces(ctx, parent)
}

func (s shelf) LoadNamespace(ctx context.Context, ns driver.Namespace) (iceberg.Properties, error) {
	return s.store.LoadNamespace(ctx, ns)
}

func (s shelf) List(ctx context.Context, ns driver.Namespace) iter.Seq2[driver.Entry, error] {
	return s.store.list(ctx, ns, func(t *Table) (driver.Entry, bool) {
		return driver.Entry{Name: t.Name, Format: s.format}, s.holds(t)
	})
}

func (s shelf) Get(ctx context.Context, key driver.Key) (driver.Pointer, error) {
	if t, err := s.record(ctx, key); t == nil {
		return driver.Pointer{}, err
	}
	return driver.Pointer{Format: s.format}, nil
}

func (s shelf) Describe(ctx context.Context, key driver.Key) (*driver.Description, error) {
	t, err := s.record(ctx, key)
	if t == nil {
		return nil, err
	}
	return s.store.describeLake(ctx, t, lakeFormats[s.format])
}

func (s shelf) Partitions(ctx context.Context, key driver.Key, filter iceberg.BooleanExpression) iter.Seq2[driver.Partition, error] {
	return driver.Each(func() ([]driver.Partition, error) {
		t, err := s.record(ctx, key)
		if t == nil {
			return nil, cmp.Or(err, ice.ErrNoSuchTable)
		}
		return s.store.lakePartitions(ctx, t, lakeFormats[s.format], filter)
	})
}
