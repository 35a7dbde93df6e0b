package bench

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	ice "github.com/apache/iceberg-go/catalog"
	"github.com/apache/iceberg-go/table"
	"github.com/google/uuid"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

const columns, filesPerManifest = 20, 100

// manyFiles makes a table with a partition for each manifest. Its data files do not exist.
func manyFiles(b *testing.B, c catalog.Catalog, manifests int) {
	var fields []iceberg.NestedField
	for id := 1; id <= columns; id++ {
		fields = append(fields, iceberg.NestedField{ID: id, Name: fmt.Sprint("c", id), Type: []iceberg.Type{iceberg.PrimitiveTypes.Int64, iceberg.PrimitiveTypes.String}[id%5/4]})
	}
	t, err := c.CreateTable(b.Context(), orders, iceberg.NewSchema(0, fields...),
		catalog.WithPartitionSpec(new(iceberg.NewPartitionSpec(iceberg.PartitionField{SourceIDs: []int{1}, FieldID: 1000, Name: "c1", Transform: iceberg.IdentityTransform{}}))))
	require.NoError(b, err)
	snapshot := table.Snapshot{SnapshotID: 1, SequenceNumber: 1, TimestampMs: time.Now().UnixMilli(), ManifestList: t.Location() + "/metadata/list.avro"}
	random, written := rand.New(rand.NewPCG(1, 2)), make([]iceberg.ManifestFile, manifests)
	for m := range written {
		entries := make([]iceberg.ManifestEntry, filesPerManifest)
		for i := range entries {
			entries[i] = iceberg.NewManifestEntry(iceberg.EntryStatusADDED, &snapshot.SnapshotID, nil, nil, randomFile(b, t, random, int64(m)))
		}
		var content bytes.Buffer
		written[m], err = iceberg.WriteManifest(fmt.Sprintf("%s/metadata/%d.avro", t.Location(), m), &content, 2, t.Spec(), t.Schema(), 1, entries)
		require.NoError(b, err)
		require.NoError(b, testkit.FS(b, t).WriteFile(written[m].FilePath(), content.Bytes()))
	}
	var list bytes.Buffer
	require.NoError(b, iceberg.WriteManifestList(2, &list, 1, nil, &snapshot.SequenceNumber, 0, written))
	require.NoError(b, testkit.FS(b, t).WriteFile(snapshot.ManifestList, list.Bytes()))
	_, _, err = c.CommitTable(b.Context(), orders, nil, []table.Update{table.NewAddSnapshotUpdate(&snapshot), table.NewSetSnapshotRefUpdate("main", 1, table.BranchRef, 0, 0, 0)})
	require.NoError(b, err)
}

func randomFile(b *testing.B, t *table.Table, random *rand.Rand, partition int64) iceberg.DataFile {
	rows := 100_000 + random.Int64N(100_000)
	sizes, values, nulls, lower, upper := map[int]int64{}, map[int]int64{}, map[int]int64{}, map[int][]byte{}, map[int][]byte{}
	for id := 1; id <= columns; id++ {
		least := random.Uint64N(1_000_000)
		sizes[id], values[id], nulls[id] = random.Int64N(1<<20), rows, random.Int64N(3)
		lower[id], upper[id] = binary.LittleEndian.AppendUint64(nil, least), binary.LittleEndian.AppendUint64(nil, least+10_000)
		if id%5 == 4 {
			lower[id], upper[id] = fmt.Appendf(nil, "customer-%07d", least), fmt.Appendf(nil, "customer-%07d", least+10_000)
		}
	}
	lower[1] = binary.LittleEndian.AppendUint64(nil, uint64(partition))
	upper[1] = lower[1]
	path := fmt.Sprintf("%s/data/c1=%d/00000-0-%s-00001.parquet", someLocation, partition, uuid.New())
	file, err := iceberg.NewDataFileBuilder(t.Spec(), iceberg.EntryContentData, path, iceberg.ParquetFile, map[int]any{1000: partition}, nil, nil, rows, 20<<20)
	require.NoError(b, err)
	return file.ColumnSizes(sizes).ValueCounts(values).NullValueCounts(nulls).LowerBoundValues(lower).UpperBoundValues(upper).SplitOffsets([]int64{4}).Build()
}

type planner interface {
	PlanFiles(context.Context) ([]table.FileScanTask, error)
}

func theirPlanner(t *table.Table, opts ...table.ScanOption) planner { return t.Scan(opts...) }
func ourPlanner(t *table.Table, opts ...table.ScanOption) planner   { return catalog.Scan(t, opts...) }

func BenchmarkPlan(b *testing.B) {
	for _, manifests := range []int{200, 2000} {
		b.Run(fmt.Sprint(manifests*filesPerManifest, "files"), func(b *testing.B) {
			r := newRig(b, "meta.cache.iceberg.manifest.max-weight", "1GB")
			manyFiles(b, r.ours, manifests)
			var tasks []table.FileScanTask
			plan := func(c ice.Catalog, scan func(*table.Table, ...table.ScanOption) planner, opts ...table.ScanOption) func() error {
				return func() error {
					tasks = nil
					t, err := c.LoadTable(b.Context(), orders)
					if err == nil {
						tasks, err = scan(t, opts...).PlanFiles(b.Context())
					}
					return err
				}
			}
			theirs, ours := plan(r.theirs, theirPlanner), plan(r.ours, ourPlanner)
			compare(b, "first", theirs, func() error {
				r.ours.Invalidate(orders)
				return ours()
			})
			compare(b, "repeated", theirs, ours)
			oneInAHundred := table.WithRowFilter(iceberg.EqualTo(iceberg.Reference("c2"), int64(500_000)))
			compare(b, "repeated+filter", plan(r.theirs, theirPlanner, oneInAHundred), plan(r.ours, ourPlanner, oneInAHundred))

			for name, work := range map[string]func() error{"iceberg-go": theirs, "lakedial": ours} {
				b.Run("memory/"+name, func(b *testing.B) { // of the tasks, and of the cache behind them
					for b.Loop() {
						tasks = nil
						r.ours.Invalidate(nil)
						b.ReportMetric(kept(func() { require.NoError(b, work()) })/float64(manifests*filesPerManifest), "B-kept/file")
						require.Len(b, tasks, manifests*filesPerManifest)
					}
					b.ReportMetric(float64(testkit.Stats(r.ours, "manifest").Bytes)/float64(len(tasks)), "B-reckoned/file")
				})
			}
			runtime.KeepAlive(tasks)
		})
	}
}
