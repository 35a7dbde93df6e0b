package paimon

import (
	"cmp"
	"context"
	"iter"
	"strings"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"

	"github.com/lakedial/lakedial/internal/driver"
	"github.com/lakedial/lakedial/internal/files"
	"github.com/lakedial/lakedial/internal/props"
)

// Keys must be bound by a driver of the family. They are the options of Paimon's own catalogs that only a writer needs.
var Keys = props.NewGroup("Paimon").Ignoring("lock.*", "lock-*", "paimon.lock*", "cache-enabled", "cache.*", "paimon.cache*", "paimon.table-option.*", "sync-all-properties")

// Source is a catalog of Paimon tables.
type Source interface {
	driver.Service
	Databases(ctx context.Context) ([]string, error)
	// Database gives iceberg-go's error if there is none, and so does Tables.
	Database(ctx context.Context, name string) (iceberg.Properties, error)
	Tables(ctx context.Context, database string) iter.Seq2[string, error]
	// Table returns nil if there is none.
	Table(ctx context.Context, database, name string) (*Table, error)
}

// NewShelf returns the catalog of a source. It is a driver.Publisher too.
func NewShelf(source Source) driver.Shelf { return shelf{source, source} }

type shelf struct {
	driver.Service
	source Source
}

func (s shelf) ListNamespaces(ctx context.Context, parent driver.Namespace) ([]string, error) {
	if len(parent) == 0 {
		return s.source.Databases(ctx)
	}
	_, err := s.LoadNamespace(ctx, parent)
	return nil, err
}

func (s shelf) LoadNamespace(ctx context.Context, ns driver.Namespace) (iceberg.Properties, error) {
	if len(ns) != 1 {
		return nil, ice.ErrNoSuchNamespace
	}
	return s.source.Database(ctx, ns[0])
}

func (s shelf) List(ctx context.Context, ns driver.Namespace) iter.Seq2[driver.Entry, error] {
	return func(yield func(driver.Entry, error) bool) {
		if len(ns) != 1 {
			yield(driver.Entry{}, ice.ErrNoSuchNamespace)
			return
		}
		for name, err := range s.source.Tables(ctx, ns[0]) {
			if !yield(driver.Entry{Name: name, Format: driver.Paimon, MayPublish: true}, err) || err != nil {
				return
			}
		}
	}
}

// table returns nil if there is none. As in Paimon, t$branch_b is the branch b of t.
func (s shelf) table(ctx context.Context, key driver.Key) (*Table, error) {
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

func (s shelf) Get(ctx context.Context, key driver.Key) (driver.Pointer, error) {
	if t, err := s.table(ctx, key); t == nil {
		return driver.Pointer{}, err
	}
	return driver.Pointer{Format: driver.Paimon}, nil
}

func (s shelf) Describe(ctx context.Context, key driver.Key) (*driver.Description, error) {
	t, err := s.table(ctx, key)
	if t == nil {
		return nil, err
	}
	return t.Describe(ctx)
}

func (s shelf) Partitions(ctx context.Context, key driver.Key, filter iceberg.BooleanExpression) iter.Seq2[driver.Partition, error] {
	return driver.Each(func() ([]driver.Partition, error) {
		t, err := s.table(ctx, key)
		if t == nil {
			return nil, cmp.Or(err, ice.ErrNoSuchTable)
		}
		return t.Partitions(ctx, filter)
	})
}

func (s shelf) Published(ctx context.Context, key driver.Key) (driver.Pointer, *files.Store, error) {
	t, err := s.table(ctx, key)
	if t == nil {
		return driver.Pointer{}, nil, cmp.Or(err, ice.ErrNoSuchTable)
	}
	return t.Published(ctx)
}
