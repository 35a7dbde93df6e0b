package rest_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// planning makes the server one that offers to plan, and gives no mode.
var planning = edit(onConfig, func(config object) { delete(config["defaults"].(object), "scan-planning-mode") })

// replying answers with whatever body holds at the time.
func replying(body *object) testkit.Front {
	return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { testkit.Reply(w, http.StatusOK, *body) }
}

func describeFile(f iceberg.DataFile, content string) object {
	return object{"content": content, "file-path": f.FilePath(), "file-format": "parquet", "spec-id": 0, "partition": []any{},
		"file-size-in-bytes": f.FileSizeBytes(), "record-count": f.Count()}
}

func scanned(t *testing.T, scan *catalog.TableScan) int64 {
	t.Helper()
	rows, err := scan.ToArrowTable(t.Context())
	require.NoError(t, err)
	defer rows.Release()
	return rows.NumRows()
}

func TestServerPlansAScanInParts(t *testing.T) {
	var done, part object
	submitted := object{"status": "submitted", "plan-id": "p/1"}
	ofWorker := object{"storage-credentials": []object{{"prefix": "s3://lake", "config": keysOf("of-the-worker")}}}
	l := newLake(t, &testkit.Authority{Life: time.Hour}, planning, when("/credentials", replying(&ofWorker)),
		when("/plan$", replying(&submitted)), when("GET .*/plan/p%2F1$", inTurn(replying(&submitted))), when("GET .*/plan/p%2F1$",
			replying(&done)), when("/tasks$",
			replying(&part)))
	for _, change := range []func(context.Context, *catalog.Tx) error{
		func(_ context.Context, tx *catalog.Tx) error {
			return tx.SetProperties(iceberg.Properties{"write.delete.mode": "merge-on-read"})
		},
		func(ctx context.Context, tx *catalog.Tx) error {
			return tx.Append(ctx, testkit.Reader(1, 2, 3), nil)
		},
		func(ctx context.Context, tx *catalog.Tx) error {
			return tx.Delete(ctx, iceberg.EqualTo(iceberg.Reference("id"), int64(2)), nil)
		},
		func(ctx context.Context, tx *catalog.Tx) error { return tx.Append(ctx, testkit.Reader(4), nil) },
	} {
		require.NoError(t, second(catalog.Transact(t.Context(), l.backend, orders, change)))
	}
	local, err := testkit.Load(t, l.backend, orders).Scan().PlanFiles(t.Context())
	require.NoError(t, err)
	if len(local[0].DeleteFiles) > 0 {
		local[0], local[1] = local[1], local[0]
	}
	done = object{"status": "completed", "plan-tasks": []string{"rest"},
		"file-scan-tasks":     []object{{"data-file": describeFile(local[0].File, "data"), "residual-filter": true}},
		"storage-credentials": []object{{"prefix": "s3://lake", "config": keysOf("of-the-plan")}}}
	part = object{"delete-files": []object{describeFile(local[1].DeleteFiles[0], "position-deletes")},
		"file-scan-tasks": []object{{"data-file": describeFile(local[1].File, "DATA"), "delete-file-references": []int{0}}}}

	held := testkit.Load(t, l.open(), orders)
	require.NoError(t, testkit.Append(t.Context(), l.backend, orders, 5))
	require.EqualValues(t, 2, scanned(t, catalog.Scan(held, table.WithRowFilter(iceberg.GreaterThan(iceberg.Reference("id"), int32(1))))),
		"3 and 4")
	require.JSONEq(t,
		fmt.Sprintf(`{"snapshot-id": %d, "select": ["id"], "filter": {"type": "gt", "term": "id", "value": 1}, "case-sensitive": true, `+
			`"use-snapshot-schema": true}`,
			held.CurrentSnapshot().SnapshotID), l.last("/plan$").body)
	require.NotNil(t, l.signedBy("of-the-plan"))

	require.Len(t, testkit.Rows(t, held), 3)
	require.EqualValues(t, 4, scanned(t, catalog.Scan(testkit.Load(t, l.open("scan-planning-mode", "client"), orders))))
	require.Len(t, l.requests("/plan$"), 1)

	// A worker has no plan of its own, and asks for the credentials of the split's.
	splits := testkit.Travelled(t, testkit.OpenTable(t, l.open(), orders), testkit.Where(t, "true"))
	sent, err := json.Marshal(splits)
	require.NoError(t, err)
	require.NotContains(t, string(sent), "of-the-plan")
	require.Equal(t, []int64{1, 3, 4}, testkit.ReadSplits(t, testkit.OpenTable(t, l.open(), orders), testkit.Where(t, "true"), splits))
	require.NotNil(t, l.signedBy("of-the-worker"))
}

func TestServerThatOnlyOffersToPlanMayRefuse(t *testing.T) {
	x := newRig(t, planning, when("/plan$", refuse(http.StatusForbidden, "ForbiddenException", "no")))
	require.NoError(t, testkit.Append(t.Context(), x.backend, orders, 1))
	require.Equal(t, []int64{1}, testkit.Scanned(t, testkit.OpenTable(t, x.open(), orders), testkit.Where(t, "true")))
	require.Len(t, x.requests("/plan$"), 1)

	demanding := testkit.OpenTable(t, x.open("scan-planning-mode", "server"), orders)
	require.ErrorIs(t, second(demanding.Scan(t.Context(), testkit.Where(t, "true"))), catalog.ErrPermissionDenied)
	require.ErrorIs(t, second(demanding.Scan(t.Context(), testkit.Where(t, "_last_updated_sequence_number = 1"))), errors.ErrUnsupported)
}

func TestPlansPartitionValuesAreTyped(t *testing.T) {
	var plan object
	x, id := newRig(t, planning, when("/plan$", replying(&plan))), catalog.Identifier{"sales", "typed"}
	types := []iceberg.Type{iceberg.PrimitiveTypes.Int64, iceberg.PrimitiveTypes.Date, iceberg.PrimitiveTypes.Date,
		iceberg.PrimitiveTypes.String,
		iceberg.PrimitiveTypes.Bool, iceberg.PrimitiveTypes.Binary, iceberg.PrimitiveTypes.TimestampTz, iceberg.PrimitiveTypes.Int32}
	var (
		columns []iceberg.NestedField
		fields  []iceberg.PartitionField
	)
	for i, kind := range types {
		columns = append(columns, iceberg.NestedField{ID: i + 1, Name: fmt.Sprint("c", i), Type: kind})
		fields = append(fields, iceberg.PartitionField{SourceIDs: []int{i + 1}, FieldID: 1000 + i, Name: fmt.Sprint("c", i),
			Transform: iceberg.IdentityTransform{}})
	}
	spec := iceberg.NewPartitionSpec(fields...)
	created, err := x.backend.CreateTable(t.Context(), id, iceberg.NewSchema(0, columns...), catalog.WithPartitionSpec(&spec))
	require.NoError(t, err)
	_, _, err = x.backend.CommitTable(t.Context(), id, nil, []table.Update{
		table.NewAddSnapshotUpdate(&table.Snapshot{SnapshotID: 1, SequenceNumber: 1, TimestampMs: time.Now().UnixMilli(),
			ManifestList: created.Location() + "/none.avro"}),
		table.NewSetSnapshotRefUpdate("main", 1, table.BranchRef, 0, 0, 0),
	})
	require.NoError(t, err)

	plan = object{"status": "completed",
		"file-scan-tasks": []object{{"data-file": object{"content": "data", "file-path": "/d/f", "file-format": "PARQUET",
			"record-count": 1, "file-size-in-bytes": 1,
			"partition": json.RawMessage(`[9007199254740993, "1970-01-03", 2, "null", true, "00ff", "1970-01-01T00:00:01+00:00", null]`)}}}}
	tasks, err := catalog.Scan(testkit.Load(t, x.open(), id)).PlanFiles(t.Context())
	require.NoError(t, err)
	require.Equal(t, map[int]any{1000: int64(9007199254740993), 1001: iceberg.Date(2), 1002: iceberg.Date(2), 1003: "null", 1004: true,
		1005: []byte{0, 255},
		1006: iceberg.Timestamp(1e6), 1007: nil}, tasks[0].File.Partition())
}

func TestPlanThatCannotBeUsedIsAnErrorAndIsCancelled(t *testing.T) {
	file := object{"content": "data", "file-path": "/f", "file-format": "parquet", "partition": []any{}, "record-count": 1,
		"file-size-in-bytes": 1}
	for want, plan := range map[string]object{
		`"failed": Oops no memory`: {"status": "failed", "error": object{"type": "Oops", "message": "no memory"}},
		`ended as ""`:              {},
		"a filter of its own on id": {"status": "completed", "plan-id": "p",
			"file-scan-tasks": []object{{"data-file": file, "residual-filter": object{"type": "eq", "term": "id", "value": 1}}}},
		"one of its parts twice": {"status": "completed", "plan-id": "p", "plan-tasks": []string{"loop"}},
		"delete file that is not": {"status": "completed", "plan-id": "p",
			"file-scan-tasks": []object{{"data-file": file, "delete-file-references": []int{0}}}},
	} {
		x := newRig(t, planning, when("/(plan|tasks)$", replying(&plan)))
		require.NoError(t, testkit.Append(t.Context(), x.backend, orders, 1))
		require.ErrorContains(t, second(catalog.Scan(testkit.Load(t, x.open(), orders)).PlanFiles(t.Context())), want)
		require.Equal(t, plan["plan-id"] != nil, len(x.requests("^DELETE .*/plan/p$")) == 1, want)
	}
}

func TestScansAndCommitsAreReported(t *testing.T) {
	x := newRig(t)
	for _, enabled := range []string{"false", "true"} {
		c := x.open("rest-metrics-reporting-enabled", enabled)
		require.NoError(t, testkit.Append(t.Context(), c, orders, 1, 2))
		testkit.Rows(t, testkit.Load(t, c, orders))
		require.NoError(t, c.Close())
	}
	reports := x.requests("/metrics$")
	require.Len(t, reports, 2)
	both := reports[0].body + reports[1].body
	require.Contains(t, both, `"report-type":"scan-report"`)
	require.Contains(t, both, `"added-records":{"unit":"count","value":2}`)
}
