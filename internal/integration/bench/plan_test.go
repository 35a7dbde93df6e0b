package bench

import (
	"bytes"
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

// manyFiles makes a table with a partition for each manifest, and so many delete files in each. Its files do not exist.
func manyFiles(b *testing.B, c catalog.Catalog, manifests, deletes int) {
	var fields []iceberg.NestedField
	for id := 1; id <= columns; id++ {
		fields = append(fields, iceberg.NestedField{ID: id, Name: fmt.Sprint("c", id),
			Type: []iceberg.Type{iceberg.PrimitiveTypes.Int64, iceberg.PrimitiveTypes.String}[id%5/4]})
	}
	t, err := c.CreateTable(b.Context(), orders, iceberg.NewSchema(0, fields...),
		catalog.WithPartitionSpec(new(iceberg.NewPartitionSpec(iceberg.PartitionField{SourceIDs: []int{1}, FieldID: 1000, Name: "c1",
			Transform: iceberg.IdentityTransform{}}))))
	require.NoError(b, err)
	snapshot := table.Snapshot{SnapshotID: 1, SequenceNumber: 2, TimestampMs: time.Now().UnixMilli(),
		ManifestList: t.Location() + "/metadata/list.avro"}
	random := rand.New(rand.NewPCG(1, 2))
	var written []iceberg.ManifestFile
	for partition := range int64(manifests) {
		files := make([]iceberg.DataFile, filesPerManifest)
		for i := range files {
			files[i] = randomFile(b, t, random, partition)
		}
		written = append(written, writeManifest(b, t, iceberg.ManifestContentData, files))
		if deletes == 0 {
			continue
		}
		for i := range deletes {
			files[i] = deleteFrom(b, t, files[i], i%5 == 0)
		}
		written = append(written, writeManifest(b, t, iceberg.ManifestContentDeletes, files[:deletes]))
	}
	var list bytes.Buffer
	require.NoError(b, iceberg.WriteManifestList(2, &list, 1, nil, &snapshot.SequenceNumber, 0, written))
	require.NoError(b, testkit.FS(b, t).WriteFile(snapshot.ManifestList, list.Bytes()))
	_, _, err = c.CommitTable(b.Context(), orders, nil,
		[]table.Update{table.NewAddSnapshotUpdate(&snapshot), table.NewSetSnapshotRefUpdate("main", 1, table.BranchRef, 0, 0, 0)})
	require.NoError(b, err)
}

// writeManifest gives data files the sequence number 1, and delete files 2.
func writeManifest(b *testing.B, t *table.Table, content iceberg.ManifestContent, files []iceberg.DataFile) iceberg.ManifestFile {
	var out bytes.Buffer
	w, err := iceberg.NewManifestWriter(2, &out, t.Spec(), t.Schema(), 1, iceberg.WithManifestWriterContent(content))
	require.NoError(b, err)
	sequence := 1 + int64(content)
	for _, f := range files {
		require.NoError(b, w.Existing(iceberg.NewManifestEntry(iceberg.EntryStatusEXISTING, new(int64(1)), &sequence, &sequence, f)))
	}
	require.NoError(b, w.Close())
	name := fmt.Sprintf("%s/metadata/%s.avro", t.Location(), uuid.New())
	m, err := w.ToManifestFile(name, int64(out.Len()), iceberg.WithManifestFileContent(content))
	require.NoError(b, err)
	require.NoError(b, testkit.FS(b, t).WriteFile(name, out.Bytes()))
	return m
}

// deleteFrom makes a file of positions in one data file, or an equality delete on a range of c2.
func deleteFrom(b *testing.B, t *table.Table, data iceberg.DataFile, byEquality bool) iceberg.DataFile {
	const pathColumn = 2147483546
	content, column, lower, upper := iceberg.EntryContentPosDeletes, pathColumn, []byte(data.FilePath()), []byte(data.FilePath())
	if byEquality {
		content, column, lower, upper = iceberg.EntryContentEqDeletes, 2, data.LowerBoundValues()[2], data.UpperBoundValues()[2]
	}
	file, err := iceberg.NewDataFileBuilder(t.Spec(), content, data.FilePath()+"-deletes", iceberg.ParquetFile, data.Partition(),
		nil, nil, 100, 2000)
	require.NoError(b, err)
	if byEquality {
		file.EqualityFieldIDs([]int{column})
	}
	return file.ValueCounts(map[int]int64{column: 100}).NullValueCounts(map[int]int64{column: 0}).
		LowerBoundValues(map[int][]byte{column: lower}).UpperBoundValues(map[int][]byte{column: upper}).Build()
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
	file, err := iceberg.NewDataFileBuilder(t.Spec(), iceberg.EntryContentData, path, iceberg.ParquetFile, map[int]any{1000: partition},
		nil, nil, rows, 20<<20)
	require.NoError(b, err)
	return file.ColumnSizes(sizes).ValueCounts(values).NullValueCounts(nulls).LowerBoundValues(lower).UpperBoundValues(upper).
		SplitOffsets([]int64{4}).Build()
}

func BenchmarkPlan(b *testing.B) {
	for _, size := range []struct{ manifests, deletes int }{{200, 0}, {200, 10}, {2000, 0}} {
		name := fmt.Sprint(size.manifests*filesPerManifest, "files")
		if size.deletes > 0 {
			name += fmt.Sprint("+", size.manifests*size.deletes, "deletes")
		}
		b.Run(name, func(b *testing.B) { benchmarkPlan(b, size.manifests, size.deletes) })
	}
}

func benchmarkPlan(b *testing.B, manifests, deletes int) {
	r := newRig(b, "meta.cache.iceberg.manifest.max-weight", "1GB")
	manyFiles(b, r.ours, manifests, deletes)
	var tasks []table.FileScanTask
	plan := func(c ice.Catalog, opts ...table.ScanOption) func() error {
		return func() error {
			tasks = nil
			t, err := c.LoadTable(b.Context(), orders)
			if err != nil {
				return err
			}
			if c == r.theirs {
				tasks, err = t.Scan(opts...).PlanFiles(b.Context())
				return err
			}
			tasks, err = catalog.Scan(t, opts...).PlanFiles(b.Context())
			return err
		}
	}
	theirs, ours := plan(r.theirs), plan(r.ours)
	require.NoError(b, theirs())
	want := positionDeletes(tasks)
	require.NoError(b, ours())
	require.Equal(b, want, positionDeletes(tasks))

	compare(b, "first", theirs, func() error {
		r.ours.Invalidate(orders)
		return ours()
	})
	compare(b, "repeated", theirs, ours)
	oneInAHundred := table.WithRowFilter(iceberg.EqualTo(iceberg.Reference("c2"), int64(500_000)))
	compare(b, "repeated+filter", plan(r.theirs, oneInAHundred), plan(r.ours, oneInAHundred))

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
}

// positionDeletes counts those of each data file.
func positionDeletes(tasks []table.FileScanTask) map[string]int {
	counts := map[string]int{}
	for _, task := range tasks {
		counts[task.File.FilePath()] = len(task.DeleteFiles)
	}
	return counts
}
