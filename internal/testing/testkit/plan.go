package testkit

import (
	"encoding/hex"
	"fmt"
	"slices"
	"testing"

	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
)

// Planned is Rows through catalog.Scan.
func Planned(t testing.TB, tbl *table.Table, opts ...table.ScanOption) []int64 {
	t.Helper()
	return rowsOf(t, catalog.Scan(tbl, opts...))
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
