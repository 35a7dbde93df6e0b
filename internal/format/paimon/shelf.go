package paimon

import (
	"cmp"
	"context"
	"iter"
	"strings"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/backend"
	"github.com/lakedial/lakedial/internal/base/config"
	"github.com/lakedial/lakedial/internal/fileio"
)

// Keys must be bound by a driver of the family. They are the options of Paimon's own catalogs that only a writer needs.
var Keys = config.NewGroup("Paimon").Ignoring("lock.*", "lock-*", "paimon.lock*", "cache-enabled", "cache.*", "paimon.cache*", "paimon.table-option.*", "sync-all-properties")

// Source is a catalog of Paimon tables.
type Source interface {
	backend.Service
	Databases(ctx context.Context) ([]string, error)
	// Database gives iceberg-go's error if there is none, and so does Tables.
	Database(ctx context.Context, name string) (iceberg.Properties, error)
	Tables(ctx context.Context, database string) iter.Seq2[string, error]
	// Table returns nil if there is none.
	Table(ctx context.Context, database, name string) (*Table, error)
}

// NewShelf returns the catalog of a source. It is a backend.Publisher too.
func NewShelf(source Source) backend.Reader { return shelf{source, source} }

type shelf struct {
	backend.Service
	source Source
}

func (s shelf) ListNamespaces(ctx context.Context, parent backend.Namespace) ([]string, error) {
	if len(parent) == 0 {
		return s.source.Databases(ctx)
	}
	_, err := s.LoadNamespace(ctx, parent)
	return nil, err
}

func (s shelf) LoadNamespace(ctx context.Context, ns backend.Namespace) (iceberg.Properties, error) {
	if len(ns) != 1 {
		return nil, ice.ErrNoSuchNamespace
	}
	return s.source.Database(ctx, ns[0])
}

func (s shelf) List(ctx context.Context, ns backend.Namespace) iter.Seq2[backend.Entry, error] {
	return func(yield func(backend.Entry, error) bool) {
		if len(ns) != 1 {
			yield(backend.Entry{}, ice.ErrNoSuchNamespace)
			return
		}
		for name, err := range s.source.Tables(ctx, ns[0]) {
			if !yield(backend.Entry{Name: name, Format: backend.Paimon, MayPublish: true}, err) || err != nil {
				return
			}
		}
	}
}

// table returns nil if there is none. As in Paimon, t$branch_b is the branch b of t.
func (s shelf) table(ctx context.Context, key backend.Key) (*Table, error) {
	name, branch, onBranch := strings.Cut(key.Name, "$branch_")
	if len(key.Namespace) != 1 || name == "" || strings.ContainsAny(branch, `/\$`) {
		return nil, nil
	}
	t, err := s.source.Table(ctx, key.Namespace[0], name)
	if t == nil || !onBranch || branch == "main" {
		return t, err
	}
	meta, err := t.Metadata.Branch(ctx, branch)
	if meta == nil {
		return nil, err
	}
	return &Table{t.Location, t.Files, meta, true}, nil
}

func (s shelf) Get(ctx context.Context, key backend.Key) (backend.Pointer, error) {
	if t, err := s.table(ctx, key); t == nil {
		return backend.Pointer{}, err
	}
	return backend.Pointer{Format: backend.Paimon}, nil
}

func (s shelf) Describe(ctx context.Context, key backend.Key) (*backend.Description, error) {
	t, err := s.table(ctx, key)
	if t == nil {
		return nil, err
	}
	return t.Describe(ctx)
}

func (s shelf) Partitions(ctx context.Context, key backend.Key, filter iceberg.BooleanExpression) iter.Seq2[backend.Partition, error] {
	return backend.Each(func() ([]backend.Partition, error) {
		t, err := s.table(ctx, key)
		if t == nil {
			return nil, cmp.Or(err, ice.ErrNoSuchTable)
		}
		return t.Partitions(ctx, filter)
	})
}

func (s shelf) Published(ctx context.Context, key backend.Key) (backend.Pointer, *fileio.FileSystem, error) {
	t, err := s.table(ctx, key)
	if t == nil {
		return backend.Pointer{}, nil, cmp.Or(err, ice.ErrNoSuchTable)
	}
	return t.Published(ctx)
}
