package ingest_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/ingest"
	"github.com/lakedial/lakedial/internal/testing/conformance"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func byRegion(tx *catalog.Tx) error { return tx.UpdateSpec(true).AddIdentity("region").Commit() }

func in(region string) table.ScanOption {
	return table.WithRowFilter(iceberg.EqualTo(iceberg.Reference("region"), region))
}

// It scans with iceberg-go, which goes by the manifest list's bounds as other engines do.
func TestPartitionsAreFoundBeforeAndAfterAMerge(t *testing.T) {
	for _, version := range []string{"1", "2", "3"} {
		x := newRig(t, iceberg.Properties{"format-version": version, table.ManifestMinMergeCountKey: "2"})
		x.change(byRegion)
		var eu, blank []int64
		for id := int64(0); id < 15; id += 3 {
			x.append(ingest.Batch{Records: x.rows(fmt.Sprintf(`{"id":%d,"region":"eu"} {"id":%d,"region":""} {"id":%d}`, id, id+1, id+2))})
			eu, blank = append(eu, id), append(blank, id+1)
			require.Equal(t, eu, testkit.Rows(t, x.table(), in("eu")))
			require.Equal(t, blank, testkit.Rows(t, x.table(), in("")))
		}
		x.append(ingest.Batch{Records: x.rows(`{"id":20,"region":"null"} {"id":21}`)})
		require.Equal(t, []int64{20}, testkit.Rows(t, x.table(), in("null")))
		require.Equal(t, []int64{2, 5, 8, 11, 14, 21},
			testkit.Rows(t, x.table(), table.WithRowFilter(iceberg.IsNull(iceberg.Reference("region")))))
		x.holds(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 20, 21)
	}
}

func TestSchemaAndSpecMayChangeUnderneath(t *testing.T) {
	x := newRig(t, nil)
	racing := conformance.Delay(func() {
		x.change(byRegion)
		x.change(func(tx *catalog.Tx) error {
			return tx.UpdateSchema(true, false).AddColumn([]string{"price"}, iceberg.PrimitiveTypes.Int64, "", false, nil).Commit()
		})
	})
	require.NoError(t, second(x.a.Append(racing.In(x.ctx), ingest.Batch{Records: x.rows(`{"id":1,"region":"eu"}`)})))
	x.append(ingest.Batch{Records: x.rows(`{"id":2,"region":"eu","price":5} {"id":3,"region":"us"}`)})
	require.Equal(t, []int64{1, 2}, testkit.Rows(t, x.table(), in("eu")))
	require.Equal(t, []int64{2}, testkit.Rows(t, x.table(), table.WithRowFilter(iceberg.NotNull(iceberg.Reference("price")))))
	require.Len(t, testkit.All(t, x.c.ListPartitions(x.ctx, orders)), 3)

	withPrice, withNone := x.rows(`{"id":4,"price":1}`), x.rows(`{"id":5}`)
	racing = conformance.Delay(func() { x.makeRequired("price") })
	require.ErrorContains(t, second(x.a.Append(racing.In(x.ctx), ingest.Batch{Records: withNone})), "price became required")
	x.change(func(tx *catalog.Tx) error {
		return tx.UpdateSchema(true, false).DeleteColumn([]string{"price"}).Commit()
	})
	require.ErrorContains(t, second(x.a.Append(x.ctx, ingest.Batch{Records: withPrice})), "price")
	x.holds(1, 2, 3)
}

func TestBranchHasItsOwnRowsCheckpointsAndRetention(t *testing.T) {
	x := newRig(t, nil)
	x.append(numbered(1))
	x.setRef("kept", table.BranchRef, 7)
	for _, branch := range []string{"new", "kept"} {
		a := x.appender(ingest.WithBranch(branch),
			ingest.WithSnapshotProperties(iceberg.Properties{"job": "nightly", "total-records": "0"}))
		result, err := a.Append(x.ctx, ingest.Batch{Records: testkit.Reader(2), Writer: "w", Sequence: 1})
		require.NoError(t, err)
		require.Equal(t, []int64{1, 2}, testkit.Rows(t, x.table(), table.WithSnapshotID(result.SnapshotID)))
		require.Subset(t, x.table().SnapshotByName(branch).Summary.Properties, iceberg.Properties{"job": "nightly", "total-records": "2"})
	}
	require.Equal(t, new(7), maps.Collect(x.table().Metadata().Refs())["kept"].MinSnapshotsToKeep)
	x.append(numbered(2))
	x.holds(1, 2)
}

func TestMergeKeepsRowIDsSequenceNumbersAndDeletes(t *testing.T) {
	for _, version := range []string{"2", "3"} {
		x := newRig(t, iceberg.Properties{"format-version": version, table.ManifestMinMergeCountKey: "3",
			table.WriteDeleteModeKey: table.WriteModeMergeOnRead})
		x.append(ingest.Batch{Records: testkit.Reader(-1, 0)})
		x.change(func(tx *catalog.Tx) error {
			return tx.Delete(x.ctx, iceberg.EqualTo(iceberg.Reference("id"), int64(-1)), nil)
		})
		seen, want := map[string]string{}, []int64{0}
		for n := int64(1); n <= 12; n++ {
			x.append(numbered(n))
			want = append(want, n)
			tasks, err := x.table().Scan().PlanFiles(x.ctx)
			require.NoError(t, err)
			for i, now := range testkit.DescribeTasks(tasks) {
				seen[tasks[i].File.FilePath()] = cmp.Or(seen[tasks[i].File.FilePath()], now)
				require.Equal(t, seen[tasks[i].File.FilePath()], now)
			}
		}
		manifests, err := x.table().CurrentSnapshot().Manifests(testkit.FS(t, x.table()))
		require.NoError(t, err)
		require.Less(t, len(manifests), 8)
		x.holds(want...)
	}
}

func TestUpkeepBoundsTheHistoryAndDeletesOnlyWhatNothingReaches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		x := newRig(t, iceberg.Properties{table.ManifestMinMergeCountKey: "4", table.MetadataPreviousVersionsMaxKey: "5"},
			ingest.WithExpiry(time.Minute, 2))
		var want []int64
		for n := int64(1); n <= 100; n++ {
			x.append(numbered(n))
			time.Sleep(10 * time.Second)
			switch want = append(want, n); n {
			case 20:
				x.setRef("v1", table.TagRef, 0)
			case 50: // which frees a data file
				x.change(func(tx *catalog.Tx) error {
					return tx.Delete(x.ctx, iceberg.EqualTo(iceberg.Reference("id"), int64(30)), nil)
				})
				want = slices.Delete(want, 29, 30)
			}
			require.Less(t, len(x.table().Metadata().Snapshots()), 30)
		}
		x.holds(want...)
		require.Equal(t, want[:20], testkit.Rows(t, x.table(), table.WithSnapshotID(x.table().SnapshotByName("v1").SnapshotID)))
		require.Len(t, slices.DeleteFunc(testkit.Files(t, x.table()), func(name string) bool { return path.Ext(name) != ".parquet" }), 99)
	})
}

func TestManifestThatCannotBeMergedStopsNoCommit(t *testing.T) {
	x, log := newRig(t, iceberg.Properties{table.ManifestMinMergeCountKey: "2"}), &testkit.Log{}
	x.append(row(1))
	x.append(row(2))
	manifests, err := x.table().CurrentSnapshot().Manifests(testkit.FS(t, x.table()))
	require.NoError(t, err)
	require.NoError(t, testkit.FS(t, x.table()).WriteFile(manifests[0].FilePath(), []byte("Obj")))
	a := x.appender(ingest.WithLogger(log.Logger()))
	require.NoError(t, errors.Join(second(a.Append(x.ctx, row(3))), a.Close()))
	require.Contains(t, log.String(), manifests[0].FilePath())
	after, err := x.table().CurrentSnapshot().Manifests(testkit.FS(t, x.table()))
	require.NoError(t, err)
	require.Equal(t, manifests, after[1:])
}

func TestAppendToAHadoopTableTakesTwelveRequestsAtMost(t *testing.T) {
	var requests atomic.Int32
	c := testkit.Open(t, testkit.With(testkit.S3(t, func(w http.ResponseWriter, r *http.Request, s3 http.Handler) {
		requests.Add(1)
		s3.ServeHTTP(w, r)
	}), "type", "hadoop", "warehouse", "s3://lake/w"))
	testkit.NewTable(t, c, orders)
	a, err := ingest.NewAppender(t.Context(), c, orders)
	require.NoError(t, err)
	defer a.Close()
	for n := int64(1); n <= 18; n++ { // past the first merge
		requests.Store(0)
		require.NoError(t, second(a.Append(t.Context(), numbered(n))))
		require.LessOrEqual(t, requests.Load(), int32(12), n)
	}
}

func TestReadOnlyCatalogIsRefusedAtOnce(t *testing.T) {
	block := testkit.Hadoop(t)
	testkit.NewTable(t, testkit.Open(t, block), orders)
	require.ErrorIs(t, second(ingest.NewAppender(t.Context(), testkit.Open(t, testkit.With(block, "read_only", "true")), orders)),
		catalog.ErrReadOnly)
}

func TestRetryKeepsTheRowIDsThatARivalGaveOut(t *testing.T) {
	x := newRig(t, iceberg.Properties{table.ManifestMinMergeCountKey: "2"})
	x.append(row(1))
	x.append(row(2))
	x.change(func(tx *catalog.Tx) error { return tx.UpgradeFormatVersion(3) })
	rowIDs := func() map[string]int64 {
		tasks, err := x.table().Scan().PlanFiles(x.ctx)
		require.NoError(t, err)
		ids := map[string]int64{}
		for _, task := range tasks {
			ids[task.File.FilePath()] = *task.File.FirstRowID()
		}
		return ids
	}
	merging := func(enabled string) {
		x.change(func(tx *catalog.Tx) error {
			return tx.SetProperties(iceberg.Properties{table.ManifestMergeEnabledKey: enabled})
		})
	}
	var given map[string]int64
	rival := conformance.Delay(func() {
		merging("false")
		require.NoError(t,
			second(x.appender().Append(x.ctx, ingest.Batch{Files: append(x.files(testkit.Reader(7)), x.files(testkit.Reader(8))...)})))
		merging("true")
		given = rowIDs()
	})
	require.NoError(t, second(x.appender().Append(rival.In(x.ctx), row(3))))
	require.Len(t, given, 4)
	require.Subset(t, rowIDs(), given)
}
