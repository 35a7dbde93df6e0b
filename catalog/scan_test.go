package catalog_test

import (
	"bytes"
	"context"
	"os"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/iceberg-go"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/ingest"
	"github.com/lakedial/lakedial/catalog/lake"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestScanTakesIcebergGosOptions(t *testing.T) {
	c := withDeletes(t, testkit.Hadoop(t), "format-version", "3")
	first := testkit.Load(t, c, orders).Metadata().Snapshots()[0]
	addColumn(t, c)
	_, _, err := c.CommitTable(t.Context(), orders, nil, []table.Update{
		table.NewSetSnapshotRefUpdate("tag", first.SnapshotID, table.TagRef, 0, 0, 0),
		table.NewSetSnapshotRefUpdate("branch", first.SnapshotID, table.BranchRef, 0, 0, 0),
	})
	require.NoError(t, err)
	loaded, upper := testkit.Load(t, c, orders), table.WithRowFilter(testkit.Where(t, "ID > 3").Filter)

	require.Equal(t, []int64{4, 5}, testkit.Planned(t, loaded, upper, table.WithCaseSensitive(false), table.WithMaxConcurrency(1)))
	require.ErrorContains(t, second(catalog.Scan(loaded, upper).ToArrowTable(t.Context())), "case matters")
	require.Equal(t, []int64{1, 2, 3}, testkit.Planned(t, loaded, table.WithSnapshotID(first.SnapshotID)))
	require.Equal(t, []int64{0, 2, 3, 4}, testkit.Planned(t, loaded, table.WithSelectedFields("_row_id")))
	require.Len(t, testkit.Planned(t, loaded, table.WithLimit(3)), 3)
	require.Empty(t, testkit.Planned(t, loaded, table.WithLimit(0)))
	require.Error(t, second(catalog.Scan(loaded, table.WithSnapshotID(7)).PlanFiles(t.Context())))
	require.Error(t, second(catalog.Scan(loaded, table.WithSnapshotID(first.SnapshotID), table.WithSnapshotAsOf(1)).PlanFiles(t.Context())))

	for ref, columns := range map[string]int64{"tag": 1, "branch": 2} {
		scan, err := catalog.Scan(loaded).UseRef(ref)
		require.NoError(t, err)
		rows, err := scan.ToArrowTable(t.Context())
		require.NoError(t, err)
		require.Equal(t, []int64{3, columns, first.SnapshotID}, []int64{rows.NumRows(), rows.NumCols(), scan.Snapshot().SnapshotID}, ref)
	}

	opts := []table.ScanOption{table.WithArrowBatchSize(1), table.WithRowLineage(),
		table.WithOptions(iceberg.Properties{table.ScanOptionArrowUseLargeTypes: "true"})}
	schema, batches, err := catalog.Scan(loaded, opts...).ToArrowRecords(t.Context())
	require.NoError(t, err)
	require.Len(t, testkit.All(t, batches), 4)
	require.Equal(t, arrow.BinaryTypes.LargeString, schema.Field(1).Type)
	require.Equal(t, 4, schema.NumFields())
}

func TestReadTasksAppliesTheFilterAndEachResidual(t *testing.T) {
	loaded := testkit.Load(t, withDeletes(t, testkit.Hadoop(t)), orders)
	scan := catalog.Scan(loaded, table.WithRowFilter(testkit.Where(t, "id <> 4").Filter))
	tasks, err := loaded.Scan().PlanFiles(t.Context())
	require.NoError(t, err)
	for i := range tasks {
		if len(tasks[i].DeleteFiles) > 0 {
			tasks[i].Residual = testkit.Where(t, "id > 1").Filter
		}
	}
	_, batches, err := scan.ReadTasks(t.Context(), tasks)
	require.NoError(t, err)
	var got []string
	for _, batch := range testkit.All(t, batches) {
		got = append(got, batch.Column(0).String())
	}
	require.ElementsMatch(t, []string{"[3]", "[5]"}, got)
}

func TestScanReadsATableThatIsNotOurs(t *testing.T) {
	ours := testkit.Load(t, withDeletes(t, testkit.Hadoop(t)), orders)
	local := func(context.Context) (icebergio.IO, error) { return icebergio.LocalFS{}, nil }
	theirs, err := table.NewFromLocation(t.Context(), orders, ours.MetadataLocation(), local, nil)
	require.NoError(t, err)
	require.Equal(t, []int64{1, 3, 4, 5}, testkit.Planned(t, theirs))
}

func TestIcebergGosScanUsesOurPlannerUnlessItsModeIsLocal(t *testing.T) {
	loaded, auto := testkit.Load(t, withDeletes(t, testkit.Hadoop(t)), orders), table.WithScanPlanningMode(table.ScanPlanningAuto)
	tasks, err := loaded.Scan(auto).PlanFiles(t.Context())
	require.NoError(t, err)
	require.True(t, testkit.FromCache(tasks))
	require.Equal(t, []int64{1, 3, 4, 5}, testkit.Rows(t, loaded, auto))
}

func TestNothingIsReadFromOrBuiltOnAFileThatIsCutOff(t *testing.T) {
	for _, kind := range []string{"list", "manifest"} {
		ctx, c := t.Context(), testkit.Open(t, testkit.Hadoop(t))
		testkit.NewTable(t, c, orders, table.ManifestMergeEnabledKey, "true", table.ManifestMinMergeCountKey, "2")
		require.NoError(t, testkit.Append(ctx, c, orders, 1))
		require.NoError(t, testkit.Append(ctx, c, orders, 2)) // so that the next commit has manifests to merge
		loaded := testkit.Load(t, c, orders)
		name := loaded.CurrentSnapshot().ManifestList
		if kind == "manifest" {
			manifests, err := loaded.CurrentSnapshot().Manifests(testkit.FS(t, loaded))
			require.NoError(t, err)
			name = manifests[0].FilePath()
		}
		path := strings.TrimPrefix(name, "file://")
		whole, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, whole[:bytes.Index(whole, whole[len(whole)-16:])+16], 0o600))

		refusals := []error{
			second(testkit.Drain(testkit.OpenTable(t, c, orders).Scan(ctx, lake.Query{}))),
			second(testkit.Load(t, c, orders).Scan().ToArrowTable(ctx)),
			second(testkit.Load(t, c, orders).Append(ctx, testkit.Reader(3), nil)),
			testkit.Append(ctx, c, orders, 3),
		}
		if kind == "list" { // an appender leaves a manifest that it cannot merge as it is
			appender, err := ingest.NewAppender(ctx, c, orders)
			require.NoError(t, err)
			refusals = append(refusals, second(appender.Append(ctx, ingest.Batch{Records: testkit.Reader(3)})))
			require.NoError(t, appender.Close())
		}
		for i, err := range refusals {
			require.ErrorIs(t, err, table.ErrInvalidMetadata, "%s %d", kind, i)
			require.ErrorContains(t, err, name)
		}
		require.Equal(t, loaded.MetadataLocation(), testkit.Load(t, c, orders).MetadataLocation())
	}
}
