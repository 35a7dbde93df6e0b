package plan_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/codec"
	"github.com/apache/iceberg-go/metrics"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestTasksDescribeFilesAsIcebergGoDoes(t *testing.T) {
	for seed := range uint64(9) {
		g := newGenerator(t, seed)
		for range 3 {
			g.evolveSpec()
			g.appendFiles(2)
		}
		testkit.RequireSamePlan(t, g.t)
	}
}

type lastReport struct{ metrics.ScanReport }

func (l *lastReport) Report(_ context.Context, r metrics.MetricsReport) {
	l.ScanReport = r.(metrics.ScanReport)
}
func (*lastReport) Close() error { return nil }

func TestScanIsReported(t *testing.T) {
	g, want, got := partitioned(t), &lastReport{}, &lastReport{}
	filter := table.WithRowFilter(iceberg.GreaterThan(iceberg.Reference("c2"), int64(0)))
	_, err := g.t.Scan(filter, table.WithReporter(want)).PlanFiles(t.Context())
	require.NoError(t, err)
	tasks, err := catalog.Scan(g.t, filter, table.WithReporter(got)).PlanFiles(t.Context())
	require.NoError(t, err)
	require.True(t, testkit.FromCache(tasks))
	require.EqualValues(t, len(slices.CompactFunc(tasks, func(a, b table.FileScanTask) bool { return a.File == b.File })),
		got.Metrics.ResultDataFiles.Value)
	require.Equal(t, want.Metrics.TotalDataManifests, got.Metrics.TotalDataManifests)
	want.Metrics = got.Metrics
	require.Equal(t, want, got)
}

func TestOnlyNewManifestsAreRead(t *testing.T) {
	g := partitioned(t)
	testkit.RequireSamePlan(t, g.t)
	for _, m := range g.listed {
		require.NoError(t, testkit.FS(t, g.t).Remove(m.FilePath()))
	}
	before := testkit.Stats(g.c, "manifest")
	g.appendFiles(1)
	_, err := catalog.Scan(g.t).PlanFiles(t.Context())
	require.NoError(t, err)
	require.Equal(t, before.Misses+2, testkit.Stats(g.c, "manifest").Misses, "the list, and one manifest")

	g.c.Invalidate(orders)
	_, err = catalog.Scan(g.t).PlanFiles(t.Context())
	require.ErrorContains(t, err, "/manifest-")
}

func TestEveryCodecIsRead(t *testing.T) {
	g := partitioned(t)
	for i, opts := range everyCodec {
		name := g.listed[i].FilePath()
		g.write(name, rewritten(t, g.read(name), opts...))
	}
	testkit.RequireSamePlan(t, g.t)
}

// iceberg-go panics on these, on goroutines of its own.
func TestManifestOfAnotherShapeFailsScansAndPurges(t *testing.T) {
	for name, edit := range map[string][]string{
		"no data_file":      {`"data_file"`, `"data_filf"`},
		"the manifest list": nil,
		"no partition":      {`"partition"`, `"partitiom"`},
	} {
		g := partitioned(t)
		content := g.read(g.t.CurrentSnapshot().ManifestList)
		if edit != nil {
			content = []byte(strings.NewReplacer(edit...).Replace(string(g.read(g.listed[0].FilePath()))))
		}
		require.NoError(t, testkit.FS(t, g.t).WriteFile(g.listed[0].FilePath(), content))
		_, err := catalog.Scan(g.t).PlanFiles(t.Context())
		require.ErrorContains(t, err, g.listed[0].FilePath(), name)
		require.ErrorContains(t, g.c.PurgeTable(t.Context(), orders), g.listed[0].FilePath(), name)
	}
}

// iceberg-go writes a summary that makes its own planner pass over these files.
func TestManifestWithAnEmptyPartitionValueIsNotPassedOver(t *testing.T) {
	g := newGenerator(t, 1)
	spec := iceberg.NewPartitionSpec(iceberg.PartitionField{SourceIDs: []int{5}, FieldID: 1000, Name: "p",
		Transform: iceberg.IdentityTransform{}})
	g.commit(table.NewAddPartitionSpecUpdate(&spec, false), table.NewSetDefaultSpecUpdate(-1))
	var all []iceberg.DataFile
	for _, value := range []string{"", "ab"} {
		b, err := iceberg.NewDataFileBuilder(g.t.Spec(), iceberg.EntryContentData, "file-"+value, iceberg.ParquetFile,
			map[int]any{1000: value}, nil, nil, 1, 1)
		require.NoError(t, err)
		all = append(all, b.Build())
	}
	loaded, err := catalog.Transact(t.Context(), g.c, orders, func(ctx context.Context, tx *catalog.Tx) error {
		return tx.AddDataFiles(ctx, all, nil)
	})
	require.NoError(t, err)
	for _, value := range []string{"", "ab"} {
		tasks, err := catalog.Scan(loaded, table.WithRowFilter(iceberg.EqualTo(iceberg.Reference("c5"), value))).PlanFiles(t.Context())
		require.NoError(t, err)
		require.Len(t, tasks, 1)
		require.Equal(t, "file-"+value, tasks[0].File.FilePath())
	}
}

// As in a Hive table that was taken over in place.
func TestRowsAreReadFromAFileThatLacksItsPartitionColumn(t *testing.T) {
	c := testkit.Open(t, map[string]string{"type": "hadoop", "warehouse": "mem://lake/w"})
	testkit.NewTable(t, c, orders)
	require.NoError(t, testkit.Append(t.Context(), c, orders, 1, 2, 3))
	written, err := catalog.Scan(testkit.Load(t, c, orders)).PlanFiles(t.Context())
	require.NoError(t, err)
	id, schema := catalog.Identifier{"sales", "by_region"}, iceberg.NewSchema(0, testkit.Schema().Field(0),
		iceberg.NestedField{ID: 2, Name: "region", Type: iceberg.PrimitiveTypes.String})
	created, err := c.CreateTable(t.Context(), id, schema, catalog.WithPartitionSpec(new(iceberg.NewPartitionSpec(
		iceberg.PartitionField{SourceIDs: []int{2}, FieldID: 1000, Name: "region", Transform: iceberg.IdentityTransform{}}))))
	require.NoError(t, err)
	b, err := iceberg.NewDataFileBuilder(created.Spec(), iceberg.EntryContentData, written[0].File.FilePath(), iceberg.ParquetFile,
		map[int]any{1000: "eu"}, nil, nil, 3, written[0].Length)
	require.NoError(t, err)
	loaded, err := catalog.Transact(t.Context(), c, id, func(ctx context.Context, tx *catalog.Tx) error {
		return tx.AddDataFiles(ctx, []iceberg.DataFile{b.Build()}, nil)
	})
	require.NoError(t, err)
	filter := iceberg.NewAnd(iceberg.StartsWith(iceberg.Reference("region"), "e"), iceberg.GreaterThan(iceberg.Reference("id"), int64(1)))
	require.Equal(t, []int64{2, 3}, testkit.Planned(t, loaded, table.WithRowFilter(filter)))
}

func TestDeletesApply(t *testing.T) {
	c := testkit.Open(t, map[string]string{"type": "hadoop", "warehouse": "mem://lake/w"})
	testkit.NewTable(t, c, orders, table.WriteDeleteModeKey, table.WriteModeMergeOnRead)
	require.NoError(t, testkit.Append(t.Context(), c, orders, 1, 2, 3))
	loaded, err := catalog.Transact(t.Context(), c, orders, func(ctx context.Context, tx *catalog.Tx) error {
		return tx.Delete(ctx, iceberg.EqualTo(iceberg.Reference("id"), int64(2)), nil)
	}, catalog.WithBranch("side"))
	require.NoError(t, err)
	onSide, err := catalog.Scan(loaded).UseRef("side")
	require.NoError(t, err)
	tasks, err := onSide.PlanFiles(t.Context())
	require.NoError(t, err)
	require.Len(t, tasks[0].DeleteFiles, 1)
	require.Equal(t, []int64{1, 3}, testkit.Planned(t, loaded, table.WithSnapshotID(loaded.SnapshotByName("side").SnapshotID)))
	require.Equal(t, []int64{1, 2, 3}, testkit.Planned(t, loaded))
}

func TestTasksCanBeSentToAnotherProcess(t *testing.T) {
	for seed := range uint64(3) {
		g := newGenerator(t, seed)
		g.evolveSpec()
		g.appendFiles(3)
		var received [2][]table.FileScanTask
		for i, planFiles := range []func(context.Context) ([]table.FileScanTask, error){g.t.Scan().PlanFiles, catalog.Scan(g.t).PlanFiles} {
			tasks, err := planFiles(t.Context())
			require.NoError(t, err)
			for _, task := range tasks {
				sent, err := codec.EncodeFileScanTask(task, g.t.Spec(), g.t.Schema(), g.t.Metadata().Version())
				require.NoError(t, err)
				task, err = codec.DecodeFileScanTask(sent, g.t.Spec(), g.t.Schema(), g.t.Metadata().Version())
				require.NoError(t, err)
				received[i] = append(received[i], task)
			}
		}
		require.Equal(t, testkit.DescribeTasks(received[0]), testkit.DescribeTasks(received[1]))
	}
}

func TestPlannedFileCanBeRemovedAndAddedAgain(t *testing.T) {
	c := testkit.Open(t, map[string]string{"type": "hadoop", "warehouse": "mem://lake/w"})
	testkit.NewTable(t, c, orders)
	require.NoError(t, errors.Join(testkit.Append(t.Context(), c, orders, 1), testkit.Append(t.Context(), c, orders, 2)))
	tasks, err := catalog.Scan(testkit.Load(t, c, orders), table.WithRowFilter(testkit.Where(t, "id = 1").Filter)).PlanFiles(t.Context())
	require.NoError(t, err)
	planned := []iceberg.DataFile{tasks[0].File}
	loaded, err := catalog.Transact(t.Context(), c, orders, func(ctx context.Context, tx *catalog.Tx) error {
		return tx.OverwriteFiles(ctx, tasks, nil, nil)
	})
	require.NoError(t, err)
	require.Equal(t, []int64{2}, testkit.Rows(t, loaded))
	loaded, err = catalog.Transact(t.Context(), c, orders, func(ctx context.Context, tx *catalog.Tx) error {
		return tx.AddDataFiles(ctx, planned, nil)
	})
	require.NoError(t, err)
	require.Equal(t, []int64{1, 2}, testkit.Rows(t, loaded))
}
