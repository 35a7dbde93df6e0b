package bench

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/apache/arrow-go/v18/parquet/file"
	"github.com/apache/arrow-go/v18/parquet/pqarrow"
	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"
	icehadoop "github.com/apache/iceberg-go/catalog/hadoop"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// BenchmarkScan plans and reads a table that is already loaded. Each scan must give as many rows as iceberg-go's first did.
func BenchmarkScan(b *testing.B) {
	r := newRig(b)
	b.Run("20files", func(b *testing.B) {
		tbl := salesTable(b, r.theirs, "plain", 5, scanFiles, ice.WithProperties(iceberg.Properties{"write.delete.mode": "merge-on-read"}))
		full := compareScans(b, "full", tbl, r.ours, lake.Query{})
		b.Run("full/arrow-go", func(b *testing.B) {
			bare := measure(b, bareDecode(b, tbl))
			b.ReportMetric(full.wall/bare.wall, "lakedial/bare-time")
			b.ReportMetric(full.cpu/bare.cpu, "lakedial/bare-cpu")
		})
		compareScans(b, "oneRow", tbl, r.ours, lake.Query{Filter: iceberg.EqualTo(iceberg.Reference("id"), int64(1_250_000))})
		tbl, err := tbl.Delete(b.Context(), iceberg.LessThan(iceberg.Reference("shop"), int32(shops*3/100)), nil)
		require.NoError(b, err)
		require.Positive(b, tbl.CurrentSnapshot().Summary.Properties.GetInt64("total-position-deletes", 0))
		compareScans(b, "deleted", tbl, r.ours, lake.Query{})
	})
	b.Run("1000files", func(b *testing.B) {
		byShop := iceberg.NewPartitionSpec(
			iceberg.PartitionField{SourceIDs: []int{2}, FieldID: 1000, Name: "shop", Transform: iceberg.IdentityTransform{}})
		tbl := salesTable(b, r.theirs, "small", 5, 1, ice.WithPartitionSpec(&byShop))
		require.Equal(b, fmt.Sprint(shops), tbl.CurrentSnapshot().Summary.Properties["total-data-files"])
		compareScans(b, "filter", tbl, r.ours, lake.Query{Filter: iceberg.GreaterThan(iceberg.Reference("amount"), 9000.0)})
	})
}

// BenchmarkScanS3 reads 2 of 20 columns from an emulator that waits 20 ms before each reply.
func BenchmarkScanS3(b *testing.B) {
	defer log.SetOutput(log.Writer())
	log.SetOutput(io.Discard) // the emulator logs each reply that iceberg-go hangs up on
	var delay atomic.Int64
	keys := testkit.S3(b, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		time.Sleep(time.Duration(delay.Load()))
		s3.ServeHTTP(w, r)
	})
	ours := testkit.Open(b, testkit.With(keys, "type", "hadoop", "warehouse", "s3://lake/w"))
	require.NoError(b, ours.CreateNamespace(b.Context(), orders[:1], nil))
	theirs, err := icehadoop.NewCatalog("theirs", "s3://lake/w", iceberg.Properties{"allow-unsafe-commits": "true",
		"s3.endpoint": keys["s3.endpoint"], "s3.region": keys["s3.region"],
		"s3.access-key-id": keys["s3.access_key"], "s3.secret-access-key": keys["s3.secret_key"]})
	require.NoError(b, err)
	tbl := salesTable(b, theirs, "wide", 20, scanFiles)
	delay.Store(int64(20 * time.Millisecond))
	q := lake.Query{Columns: []string{"amount", "c12"}}
	compareScans(b, "default", tbl, ours, q)
	compareScans(b, "theirConcurrency32", tbl, ours, q, table.WithMaxConcurrency(32))
}

// compareScans returns our cost.
func compareScans(b *testing.B, name string, tbl *table.Table, c catalog.Catalog, q lake.Query, opts ...table.ScanOption) cost {
	ctx := b.Context()
	ours, err := catalog.OpenTable(ctx, c, tbl.Identifier())
	require.NoError(b, err)
	if q.Filter != nil {
		opts = append(opts, table.WithRowFilter(q.Filter))
	}
	if q.Columns != nil {
		opts = append(opts, table.WithSelectedFields(q.Columns...))
	}
	want, err := theirScan(ctx, tbl.Scan(opts...))
	require.NoError(b, err)
	require.Positive(b, want)
	return compare(b, name,
		expectRows(want, func() (int64, error) { return theirScan(ctx, tbl.Scan(opts...)) }),
		expectRows(want, func() (int64, error) { return ourScan(ctx, ours, q) }))
}

func expectRows(want int64, scan func() (int64, error)) func() error {
	return func() error {
		got, err := scan()
		if err != nil || got == want {
			return err
		}
		return fmt.Errorf("%d rows, and not %d", got, want)
	}
}

func theirScan(ctx context.Context, scan *table.Scan) (rows int64, _ error) {
	_, batches, err := scan.ToArrowRecords(ctx)
	if err != nil {
		return 0, err
	}
	for batch, err := range batches {
		if err != nil {
			return 0, err
		}
		rows += batch.NumRows()
		batch.Release()
	}
	return rows, nil
}

func ourScan(ctx context.Context, tbl lake.Table, q lake.Query) (int64, error) {
	batches, err := tbl.Scan(ctx, q)
	if err != nil {
		return 0, err
	}
	return countRows(batches)
}

func countRows(batches array.RecordReader) (rows int64, _ error) {
	defer batches.Release()
	for batches.Next() {
		rows += batches.RecordBatch().NumRows()
	}
	return rows, batches.Err()
}

// bareDecode has pqarrow read the table's files, one on each processor, with no planning and in no order.
func bareDecode(b *testing.B, tbl *table.Table) func() error {
	tasks, err := tbl.Scan().PlanFiles(b.Context())
	require.NoError(b, err)
	return expectRows(scanRows, func() (int64, error) {
		var total atomic.Int64
		var files errgroup.Group
		files.SetLimit(runtime.GOMAXPROCS(0))
		for _, task := range tasks {
			files.Go(func() error {
				rows, err := decodeFile(b.Context(), strings.TrimPrefix(task.File.FilePath(), "file://"))
				total.Add(rows)
				return err
			})
		}
		err := files.Wait()
		return total.Load(), err
	})
}

func decodeFile(ctx context.Context, path string) (int64, error) {
	f, err := file.OpenParquetFile(path, false)
	if err != nil {
		return 0, err
	}
	defer f.Close()
	reader, err := pqarrow.NewFileReader(f, pqarrow.ArrowReadProperties{BatchSize: 1 << 17}, memory.DefaultAllocator)
	if err != nil {
		return 0, err
	}
	batches, err := reader.GetRecordReader(ctx, nil, nil)
	if err != nil {
		return 0, err
	}
	return countRows(batches)
}
