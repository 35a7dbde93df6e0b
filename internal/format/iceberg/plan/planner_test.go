package plan_test

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/codec"
	icebergio "github.com/apache/iceberg-go/io"
	"github.com/apache/iceberg-go/metrics"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"
	"github.com/twmb/avro/ocf"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/format/iceberg/plan"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

var seeds = flag.Uint64("seeds", 9, "how many random tables to plan")

func TestPlannerGivesIcebergGosFiles(t *testing.T) {
	var scans, fromCache, pruned int
	for seed := range *seeds {
		g := newGenerator(t, seed)
		for step := range 3 {
			g.evolveSpec()
			g.appendTo([]string{"main", "side", "main"}[step], 2)
			if g.oneIn(2) {
				g.evolveSchema()
			}
		}
		testkit.RequireSamePlan(t, g.t)
		all, err := catalog.Scan(g.t).PlanFiles(t.Context())
		require.NoError(t, err)
		for range 40 {
			filter := g.filter(g.IntN(3))
			opts := []table.ScanOption{table.WithRowFilter(filter), table.WithCaseSensitive(!g.oneIn(4))}
			ref := pick(g, "main", "main", "side")
			if ref == "main" && g.oneIn(4) {
				opts = append(opts, table.WithSnapshotID(pick(g, g.t.Metadata().Snapshots()...).SnapshotID))
			}
			want, wantErr := planOn(t, g.t.Scan(opts...), ref)
			got, err := planOn(t, catalog.Scan(g.t, opts...), ref)
			require.Equal(t, wantErr == nil, err == nil, "seed %d, %s: iceberg-go says %v, and we say %v", seed, filter, wantErr, err)
			require.Equal(t, testkit.DescribeTasks(want), testkit.DescribeTasks(got), "seed %d, %s", seed, filter)
			for i := range want {
				require.Equal(t, describeResidual(want[i]), describeResidual(got[i]), "seed %d, %s", seed, filter)
			}
			scans++
			if testkit.FromCache(got) {
				fromCache++
				if len(got) < len(all) {
					pruned++
				}
			}
		}
	}
	require.Greater(t, fromCache, scans*3/4)
	require.Greater(t, pruned, scans/2)
}

// describeResidual sorts the words, since a set's members come in any order.
func describeResidual(task table.FileScanTask) []string {
	if task.Residual == nil {
		return nil
	}
	return slices.Sorted(strings.FieldsFuncSeq(task.Residual.String(), func(r rune) bool { return strings.ContainsRune(" ,()[]{}", r) }))
}

func planOn(t *testing.T, scan *table.Scan, ref string) ([]table.FileScanTask, error) {
	scan, err := scan.UseRef(ref)
	require.NoError(t, err)
	return scan.PlanFiles(t.Context())
}

func partitioned(t *testing.T) *generator {
	g := newGenerator(t, 4)
	for g.t.Spec().IsUnpartitioned() {
		g.evolveSpec()
	}
	g.appendTo("main", 4)
	return g
}

func (g *generator) read(name string) []byte {
	content, err := testkit.FS(g, g.t).(icebergio.ReadFileIO).ReadFile(name)
	require.NoError(g, err)
	return content
}

func TestOptionsMeanTheSame(t *testing.T) {
	g := partitioned(t)
	g.appendTo("main", 8)
	testkit.RequireSamePlan(t, g.t, table.WithLimit(5))
	testkit.RequireSamePlan(t, g.t, table.WithMaxConcurrency(1), table.WithSnapshotAsOf(g.t.Metadata().LastUpdatedMillis()))

	withEmpty := table.WithOptions(iceberg.Properties{"include_empty_files": "true"})
	some, _ := planOn(t, catalog.Scan(g.t), "main")
	want, _ := planOn(t, g.t.Scan(withEmpty), "main")
	got, _ := planOn(t, catalog.Scan(g.t, withEmpty), "main")
	require.Greater(t, len(want), len(some))
	require.Equal(t, testkit.DescribeTasks(want), testkit.DescribeTasks(got))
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
	require.Equal(t, want.Metrics.ResultDataFiles, got.Metrics.ResultDataFiles)
	require.Equal(t, want.Metrics.ScannedDataManifests, got.Metrics.ScannedDataManifests)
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
	g.appendTo("main", 1)
	_, err := catalog.Scan(g.t).PlanFiles(t.Context())
	require.NoError(t, err)
	require.Equal(t, before.Misses+2, testkit.Stats(g.c, "manifest").Misses, "the list, and one manifest")

	g.c.Invalidate(orders)
	_, err = catalog.Scan(g.t).PlanFiles(t.Context())
	require.ErrorContains(t, err, "/manifest-")
}

func TestEveryCodecIsRead(t *testing.T) {
	g := partitioned(t)
	for i, opts := range [][]ocf.WriterOpt{nil, {ocf.WithCodec(ocf.SnappyCodec())}, {ocf.WithCodec(ocf.MustZstdCodec(nil, nil))},
		{ocf.WithCodec(ocf.DeflateCodec(9))}} {
		r, err := ocf.NewReader(bytes.NewReader(g.read(g.listed[i].FilePath())))
		require.NoError(t, err)
		header := map[string][]byte{"format-version": []byte("2"), "content": []byte("data"),
			"partition-spec": r.Metadata()["partition-spec"]}
		var content bytes.Buffer
		w, err := ocf.NewWriter(&content, r.Schema(),
			append(opts, ocf.WithBlockCount(1), ocf.WithMetadata(header), ocf.WithSchema(string(r.Metadata()["avro.schema"])))...)
		require.NoError(t, err)
		for {
			var entry map[string]any
			if err := r.Decode(&entry); errors.Is(err, io.EOF) {
				break
			}
			require.NoError(t, w.Encode(entry))
		}
		require.NoError(t, w.Close())
		require.NoError(t, testkit.FS(t, g.t).WriteFile(g.listed[i].FilePath(), content.Bytes()))
	}
	testkit.RequireSamePlan(t, g.t)
}

func TestDamagedManifestIsRefusedAndNotKept(t *testing.T) {
	g := partitioned(t)
	name := g.listed[0].FilePath()
	whole := g.read(name)
	endOfHeader := bytes.Index(whole, whole[len(whole)-16:]) + 16
	for i, damaged := range [][]byte{{}, whole[:900], whole[:endOfHeader], whole[:len(whole)-100], whole[:len(whole)-1],
		bytes.Replace(whole, []byte(`"partition"`), []byte(`"partitiom"`), 1)} {
		require.NoError(t, testkit.FS(t, g.t).WriteFile(name, damaged))
		_, err := catalog.Scan(g.t).PlanFiles(t.Context())
		require.Error(t, err, i)
	}
	require.NoError(t, testkit.FS(t, g.t).WriteFile(name, whole))
	_, err := catalog.Scan(g.t).PlanFiles(t.Context())
	require.NoError(t, err)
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
		require.ErrorContains(t, plan.Screen(g.t.CurrentSnapshot())(g.listed[0].FilePath(), content), "cannot be used", name)
		require.ErrorContains(t, g.c.PurgeTable(t.Context(), orders), g.listed[0].FilePath(), name)
	}
}

// iceberg-go's planner fails on these.
func TestBoundsFromBeforeAColumnWasWidenedStillPrune(t *testing.T) {
	g := newGenerator(t, 1)
	g.appendTo("main", 6)
	want, err := g.t.Scan(table.WithRowFilter(iceberg.NewOr(iceberg.GreaterThan(iceberg.Reference("c1"), int32(1)),
		iceberg.LessThan(iceberg.Reference("c3"), float32(-2))))).PlanFiles(t.Context())
	require.NoError(t, err)
	g.columns[0].Type, g.columns[2].Type = iceberg.PrimitiveTypes.Int64, iceberg.PrimitiveTypes.Float64
	g.commit(table.NewAddSchemaUpdate(g.schema()), table.NewSetCurrentSchemaUpdate(-1))
	got, err := catalog.Scan(g.t, table.WithRowFilter(iceberg.NewOr(iceberg.GreaterThan(iceberg.Reference("c1"), int64(1)),
		iceberg.LessThan(iceberg.Reference("c3"), -2.0)))).PlanFiles(t.Context())
	require.NoError(t, err)
	require.Equal(t, testkit.DescribeTasks(want), testkit.DescribeTasks(got))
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
	loaded, err := catalog.Transact(t.Context(), g.c, orders, func(ctx context.Context, tx *table.Transaction) error {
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
	loaded, err := catalog.Transact(t.Context(), c, id, func(ctx context.Context, tx *table.Transaction) error {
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
	loaded, err := catalog.Transact(t.Context(), c, orders, func(ctx context.Context, tx *table.Transaction) error {
		return tx.Delete(ctx, iceberg.EqualTo(iceberg.Reference("id"), int64(2)), nil)
	}, catalog.WithBranch("side"))
	require.NoError(t, err)
	tasks, err := planOn(t, catalog.Scan(loaded), "side")
	require.NoError(t, err)
	require.Len(t, tasks[0].DeleteFiles, 1)
	require.Equal(t, []int64{1, 3}, testkit.Planned(t, loaded, table.WithSnapshotID(loaded.SnapshotByName("side").SnapshotID)))
	require.Equal(t, []int64{1, 2, 3}, testkit.Planned(t, loaded))
}

func TestTasksCanBeSentToAnotherProcess(t *testing.T) {
	for seed := range uint64(3) {
		g := newGenerator(t, seed)
		g.evolveSpec()
		g.appendTo("main", 3)
		var received [2][]table.FileScanTask
		for i, scan := range []*table.Scan{g.t.Scan(), catalog.Scan(g.t)} {
			tasks, err := scan.PlanFiles(t.Context())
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

func TestIcebergGoRefusesToAddAPlannedFileAndCanRemoveOne(t *testing.T) {
	c := testkit.Open(t, map[string]string{"type": "hadoop", "warehouse": "mem://lake/w"})
	testkit.NewTable(t, c, orders)
	require.NoError(t, errors.Join(testkit.Append(t.Context(), c, orders, 1), testkit.Append(t.Context(), c, orders, 2)))
	tasks, err := catalog.Scan(testkit.Load(t, c, orders),
		table.WithRowFilter(iceberg.EqualTo(iceberg.Reference("id"), int64(1)))).PlanFiles(t.Context())
	require.NoError(t, err)
	planned := []iceberg.DataFile{tasks[0].File}
	loaded, err := catalog.Transact(t.Context(), c, orders, func(ctx context.Context, tx *table.Transaction) error {
		return tx.ReplaceDataFilesWithDataFiles(ctx, planned, nil, nil)
	})
	require.NoError(t, err)
	require.Equal(t, []int64{2}, testkit.Rows(t, loaded))
	_, err = catalog.Transact(t.Context(), c, orders, func(ctx context.Context, tx *table.Transaction) error {
		return tx.AddDataFiles(ctx, planned, nil)
	})
	require.ErrorContains(t, err, "avro")
}
