package metastore

import (
	"cmp"
	"context"
	"iter"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/errs"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/format/paimon"
)

var paimonFormat = lakeFormat{
	describe: func(ctx context.Context, store *fileio.FileSystem, location string) (*backend.Description, error) {
		return paimon.At(store, location).Describe(ctx)
	},
	partitions: func(ctx context.Context, store *fileio.FileSystem, location string, filter iceberg.BooleanExpression) ([]backend.Partition, error) {
		return paimon.At(store, location).Partitions(ctx, filter)
	},
}

var errPaimonRecord = errs.Errorf(errs.ErrReadOnly, "its record is a Paimon table's too, and only Paimon changes that")

// paimonTable returns nil if there is none.
func (s *Store) paimonTable(ctx context.Context, key backend.Key) (*paimon.Table, error) {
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

// Published implements backend.Publisher.
func (s *Store) Published(ctx context.Context, key backend.Key) (backend.Pointer, *fileio.FileSystem, error) {
	t, err := s.paimonTable(ctx, key)
	if t == nil {
		return backend.Pointer{}, nil, cmp.Or(err, ice.ErrNoSuchTable)
	}
	return t.Published(ctx)
}

// paimonSource is a metastore as Paimon's own catalog sees it.
type paimonSource struct{ onlyRead }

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
	return s.store.paimonTable(ctx, backend.Key{Namespace: backend.Namespace{database}, Name: name})
}
