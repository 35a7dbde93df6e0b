package hms_test

import (
	"fmt"
	"runtime"
	"slices"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/backend/metastore"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

const fetch = "get_partitions_by_names"

func eventsRecord() *metastore.Table {
	storage := &metastore.Storage{Location: "s3://lake/web/events",
		InputFormat: "org.apache.hadoop.hive.ql.io.parquet.MapredParquetInputFormat"}
	for i := range 20 {
		storage.Columns = append(storage.Columns, metastore.Column{Name: fmt.Sprint("column_", i), Type: "string"})
	}
	return &metastore.Table{Database: "web", Name: "events", Type: metastore.ExternalTable, Storage: storage,
		PartitionKeys: []metastore.Column{{Name: "hour", Type: "int"}}}
}

// withPartitions makes each partition when it is asked for, and so holds none.
func withPartitions(t testing.TB, count int) (catalog.Catalog, *testkit.ThriftFront) {
	table := eventsRecord()
	block, front := scripted(t, func(call testkit.ThriftCall) ([]byte, bool) {
		switch call.Name {
		case "get_partition_names":
			names := make([]string, count)
			for i := range names {
				names[i] = fmt.Sprint("hour=", i)
			}
			return reply(call, names)
		case fetch:
			var partitions []metastore.Partition
			for _, name := range arguments[struct {
				Names []string `thrift:"3"`
			}](t, call).Names {
				storage := *table.Storage
				storage.Location += "/" + name
				partitions = append(partitions, metastore.Partition{Values: table.PartitionValues(name), Storage: &storage})
			}
			assert.LessOrEqual(t, len(partitions), 300)
			return reply(call, partitions)
		}
		return reply(call, field[*metastore.Table]{table})
	})
	return testkit.Open(t, block), front
}

func TestPartitionsAreFetchedOnlyAsTheyAreRead(t *testing.T) {
	c, front := withPartitions(t, 1000)
	for _, err := range c.ListPartitions(t.Context(), events) {
		require.NoError(t, err)
		break
	}
	require.Equal(t, 1, front.Calls(fetch))

	var names []string
	for _, p := range testkit.All(t, c.ListPartitions(t.Context(), events)) {
		names = append(names, p.Name)
	}
	require.True(t, slices.IsSorted(names))
	require.Len(t, slices.Compact(names), 1000)
	require.Equal(t, 1+4, front.Calls(fetch))

	last := testkit.All(t, c.ListPartitions(t.Context(), events,
		catalog.WithPartitionFilter(iceberg.GreaterThanEqual(iceberg.Reference("hour"), int32(990)))))
	require.Len(t, last, 10)
	require.Equal(t, 1+4+1, front.Calls(fetch))
}

func liveBytes() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// The time includes the server's, which is in the same process. live-MB is the most that a listing holds, of 20 samples.
func BenchmarkListPartitions(b *testing.B) {
	for _, count := range []int{1000, 10_000, 100_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			c, _ := withPartitions(b, count)
			before, most := liveBytes(), 0.0
			for b.Loop() {
				n := 0
				for _, err := range c.ListPartitions(b.Context(), events) {
					require.NoError(b, err)
					n++
					if n%(count/20) == 1 {
						b.StopTimer()
						most = max(most, liveBytes()-before)
						b.StartTimer()
					}
				}
				require.Equal(b, count, n)
			}
			b.ReportMetric(most/1e6, "live-MB")
		})
	}
}
