package iceberg_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	format "github.com/lakedial/lakedial/internal/format/iceberg"
)

// history has the snapshots 1 to 4, a second apart. 2 has expired, and a column was added after 3. At second 5, main went back to 3.
func history(t *testing.T) table.Metadata {
	snapshot := func(id, schema int) string {
		return fmt.Sprintf(`{"snapshot-id": %d, "parent-snapshot-id": %d, "sequence-number": %[1]d, "timestamp-ms": %[1]d000,
			"schema-id": %[3]d, "manifest-list": "l", "summary": {"operation": "append"}}`, id, id-1, schema)
	}
	meta, err := table.ParseMetadataString(`{"format-version": 2, "table-uuid": "11111111-1111-1111-1111-111111111111", "location": "/t",
		"last-sequence-number": 4, "last-updated-ms": 5000, "last-column-id": 2, "last-partition-id": 999, "current-schema-id": 1,
		"schemas": [{"type": "struct", "schema-id": 0, "fields": [{"id": 1, "name": "a", "type": "int", "required": false}]},
			{"type": "struct", "schema-id": 1, "fields": [{"id": 2, "name": "b", "type": "int", "required": false}]}],
		"default-spec-id": 0, "partition-specs": [{"spec-id": 0, "fields": []}],
		"default-sort-order-id": 0, "sort-orders": [{"order-id": 0, "fields": []}], "current-snapshot-id": 3,
		"refs": {"main": {"snapshot-id": 3, "type": "branch"}, "side": {"snapshot-id": 1, "type": "branch"},
			"first": {"snapshot-id": 1, "type": "tag"}},
		"snapshots": [` + snapshot(1, 0) + `,` + snapshot(3, 0) + `,` + snapshot(4, 1) + `],
		"snapshot-log": [{"snapshot-id": 1, "timestamp-ms": 1000}, {"snapshot-id": 3, "timestamp-ms": 3000},
			{"snapshot-id": 4, "timestamp-ms": 4000}, {"snapshot-id": 3, "timestamp-ms": 5000}]}`)
	require.NoError(t, err)
	return meta
}

func TestVersionHasTheSchemaOfItsTime(t *testing.T) {
	meta := history(t)
	describe := func(v *format.Version, err error) string {
		if err != nil {
			require.ErrorIs(t, err, iceberg.ErrInvalidArgument)
			return err.Error()
		}
		return fmt.Sprint("snapshot ", v.Snapshot.SnapshotID, " schema ", v.Schema.ID)
	}
	at := func(millis int64) string { return describe(format.AtTime(meta, time.UnixMilli(millis))) }
	require.Equal(t, "snapshot 3 schema 1", describe(format.Newest(meta), nil))
	require.Equal(t, "snapshot 3 schema 0", describe(format.AtSnapshot(meta, 3)))
	require.Equal(t, "snapshot 1 schema 1", describe(format.AtRef(meta, "side")))
	require.Equal(t, "snapshot 1 schema 0", describe(format.AtRef(meta, "first")))
	require.Equal(t, "snapshot 1 schema 0", at(1000))
	require.Equal(t, "snapshot 3 schema 0", at(3999))
	require.Equal(t, "snapshot 4 schema 1", at(4500))
	require.Equal(t, "snapshot 3 schema 0", at(9000))

	require.Contains(t, at(999), "its history starts at 1970-01-01T00:00:01Z")
	require.Contains(t, at(2500), "is not known")
	require.Contains(t, describe(format.AtSnapshot(meta, 2)), "no snapshot 2")
	require.Contains(t, describe(format.AtRef(meta, "other")), `no branch or tag "other"`)
}
