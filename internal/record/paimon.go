package record

import (
	"cmp"
	"context"
	"iter"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/fault"
	"github.com/lakedial/lakedial/internal/files"
	"github.com/lakedial/lakedial/internal/paimon"
)

var paimonFormat = lakeFormat{
	describe: func(ctx context.Context, store *files.Store, location string) (*driver.Description, error) {
		return paimon.At(store, location).Describe(ctx)
	},
	partitions: func(ctx context.Context, store *files.Store, location string, filter iceberg.BooleanExpression) ([]driver.Partition, error) {
		return paimon.At(store, location).Partitions(ctx, filter)
	},
}

var errPaimonRecord = fault.Errorf(fault.ErrReadOnly, "its record is a Paimon table's too, and only Paimon changes that")

// paimonTable returns nil if there is none.
func (s *Store) paimonTable(ctx context.Context, key driver.Key) (*paimon.Table, error) {
	t, err := s.record(ctx, key)
	if t == nil || !t.isPaimon() {
		return nil, err
	}
	location, err := t.lakeLocation()
	if err != nil {
		return nil, err
	}
	return paimon.At(s.env.Files, location), nil
}

// Published implements driver.Publisher.
func (s *Store) Published(ctx context.Context, key driver.Key) (driver.Pointer, *files.Store, error) {
	t, err := s.paimonTable(ctx, key)
	if t == nil {
		return driver.Pointer{}, nil, cmp.Or(err, ice.ErrNoSuchTable)
	}
	return t.Published(ctx)
}

// paimonSource is a metastore as Paimon's own catalog sees it.
type paimonSource struct{ onlyRead }

func (s paimonSource) Databases(ctx context.Context) ([]string, error) {
	return s.ListNamespaces(ctx, nil)
}

func (s paimonSource) Database(ctx context.Context, name string) (iceberg.Properties, error) {
	return s.LoadNamespace(ctx, driver.Namespace{name})
}

func (s paimonSource) Tables(ctx context.Context, database string) iter.Seq2[string, error] {
	return func(yield func(string, error) bool) {
		for entry, err := range s.store.list(ctx, driver.Namespace{database}, (*Table).isPaimon) {
			if !yield(entry.Name, err) {
				return
			}
		}
	}
}

func (s paimonSource) Table(ctx context.Context, database, name string) (*paimon.Table, error) {
	return s.store.paimonTable(ctx, driver.Key{Namespace: driver.Namespace{database}, Name: name})
}
