package backend

import (
	"context"
	"iter"

	"github.com/apache/iceberg-go"

	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/format"
)

// Resolver says what an entry is. A PointerStore that holds only Iceberg's tables and views need not be one.
type Resolver interface {
	// Resolve returns the zero Resolved if there is no such entry, or a server's own ErrNoSuchTable.
	Resolve(ctx context.Context, key Key) (Resolved, error)
}

// Resolved is what an entry is.
type Resolved struct {
	Pointer
	// Table or View is an Iceberg entry's state. A ReadBackend sets it, and a driver that holds only pointers does not.
	Table *Table
	View  *View

	// Source is where the files of a table of another format are. Its Files is nil for the catalog's own storage.
	Source format.Source
	// Record is nil if the catalog holds no more of such a table than its location.
	Record Record
}

// Record is what a catalog itself holds of a table that is not Iceberg's. For a Hive table that is everything. A Delta, Hudi or
// Paimon table describes itself in its files, which fromFiles opens, and the record adds to that or stands in for it.
type Record interface {
	Describe(ctx context.Context, fromFiles FromFiles) (*lake.TableInfo, error)
	Partitions(ctx context.Context, fromFiles FromFiles, filter iceberg.BooleanExpression) iter.Seq2[lake.Partition, error]
}

// FromFiles opens a table by its format and its Source.
type FromFiles func(context.Context) (format.Snapshot, error)

// Describe returns what the table's files say of it.
func (open FromFiles) Describe(ctx context.Context) (*lake.TableInfo, error) {
	snapshot, err := open(ctx)
	if err != nil {
		return nil, err
	}
	return snapshot.Describe(ctx)
}

// Partitions yields those that the table's files show.
func (open FromFiles) Partitions(ctx context.Context, filter iceberg.BooleanExpression) iter.Seq2[lake.Partition, error] {
	return Each(func() ([]lake.Partition, error) {
		snapshot, err := open(ctx)
		if err != nil {
			return nil, err
		}
		return snapshot.Partitions(ctx, filter)
	})
}

// Each yields what list returns, or its error. list runs once iteration starts.
func Each[T any](list func() ([]T, error)) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		items, err := list()
		if err != nil {
			yield(*new(T), err)
			return
		}
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}
