package testkit

import (
	"context"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/lake"
)

// Planned is Rows through catalog.Scan.
func Planned(t testing.TB, tbl *table.Table, opts ...table.ScanOption) []int64 {
	t.Helper()
	return rowsOf(t, catalog.Scan(tbl, opts...).ToArrowRecords)
}

// Stats returns those of one cache.
func Stats(c catalog.Catalog, name string) catalog.CacheStats {
	all := c.CacheStats()
	return all[slices.IndexFunc(all, func(s catalog.CacheStats) bool { return s.Name == name })]
}

// RequireSamePlan checks that catalog.Scan gives the tasks that iceberg-go does, and that they come from the cache.
func RequireSamePlan(t testing.TB, tbl *table.Table, opts ...table.ScanOption) {
	t.Helper()
	want, err := tbl.Scan(opts...).PlanFiles(t.Context())
	require.NoError(t, err)
	got, err := catalog.Scan(tbl, opts...).PlanFiles(t.Context())
	require.NoError(t, err)
	require.Equal(t, DescribeTasks(want), DescribeTasks(got))
	require.True(t, FromCache(got))
}

// FromCache reports whether there are tasks, and iceberg-go did not plan them.
func FromCache(tasks []table.FileScanTask) bool {
	return len(tasks) > 0 && fmt.Sprintf("%T", tasks[0].File) == "*plan.file"
}

// DescribeTasks writes out all that each task has, but its residual.
func DescribeTasks(tasks []table.FileScanTask) (all []string) {
	for _, task := range tasks {
		f := task.File
		partition := map[int]string{}
		for id, value := range f.Partition() {
			partition[id] = fmt.Sprintf("%T %v", value, value)
		}
		all = append(all, fmt.Sprintln(f.FilePath(), f.ContentType(), f.FileFormat(), f.SpecID(), partition, f.Count(), f.FileSizeBytes(),
			task.Start, task.Length, pointee(task.FirstRowID), pointee(task.DataSequenceNumber), len(task.DeleteFiles),
			len(task.EqualityDeleteFiles), len(task.DeletionVectorFiles),
			f.ColumnSizes(), f.ValueCounts(), f.NullValueCounts(), f.NaNValueCounts(), f.DistinctValueCounts(), f.LowerBoundValues(),
			f.UpperBoundValues(),
			hex.EncodeToString(f.KeyMetadata()), f.SplitOffsets(), f.EqualityFieldIDs(), pointee(f.SortOrderID()), pointee(f.FirstRowID()),
			pointee(f.ReferencedDataFile()), pointee(f.ContentOffset()), pointee(f.ContentSizeInBytes())))
	}
	return all
}

func pointee[T any](p *T) string {
	if p == nil {
		return "nil"
	}
	return fmt.Sprint(*p)
}

// OpenTable opens a table that must be there.
func OpenTable(t testing.TB, c catalog.Catalog, id catalog.Identifier, opts ...lake.Option) lake.Table {
	t.Helper()
	opened, err := catalog.OpenTable(t.Context(), c, id, opts...)
	require.NoError(t, err)
	return opened
}

// Scanned is Rows for a query.
func Scanned(t testing.TB, tbl lake.Table, q lake.Query) []int64 {
	t.Helper()
	ids, err := Drain(tbl.Scan(t.Context(), q))
	require.NoError(t, err)
	return ids
}

// Drain returns the first column of some rows, sorted.
func Drain(rows array.RecordReader, err error) ([]int64, error) {
	if err != nil {
		return nil, err
	}
	defer rows.Release()
	ids := []int64{}
	for rows.Next() {
		ids = append(ids, rows.RecordBatch().Column(0).(*array.Int64).Int64Values()...)
	}
	slices.Sort(ids)
	return ids, rows.Err()
}

// Travelled returns a query's splits as another process would receive them.
func Travelled(t testing.TB, tbl lake.Table, q lake.Query) (splits []lake.Split) {
	t.Helper()
	text, err := json.Marshal(All(t, tbl.Plan(t.Context(), q)))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &splits))
	return splits
}

// ReadSplits is Scanned for splits.
func ReadSplits(t testing.TB, tbl lake.Table, q lake.Query, splits []lake.Split) []int64 {
	t.Helper()
	all := []int64{}
	for _, s := range splits {
		ids, err := Drain(tbl.Read(t.Context(), q, s))
		require.NoError(t, err)
		all = append(all, ids...)
	}
	slices.Sort(all)
	return all
}

// Where is the query of a filter in SQL.
func Where(t testing.TB, filter string) lake.Query {
	t.Helper()
	parsed, err := lake.ParseFilter(filter)
	require.NoError(t, err)
	return lake.Query{Filter: parsed}
}

// Delete removes the rows that a filter in SQL is true of.
func Delete(t testing.TB, c catalog.Catalog, id catalog.Identifier, filter string) {
	t.Helper()
	_, err := catalog.Transact(t.Context(), c, id, func(ctx context.Context, tx *catalog.Tx) error {
		return tx.Delete(ctx, Where(t, filter).Filter, nil)
	})
	require.NoError(t, err)
}
