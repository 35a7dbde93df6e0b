package delta_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/internal/testing/testkit"
)

func TestLimitIsOnEachActionAndNotOnACommit(t *testing.T) {
	tbl := newTable(t)
	tbl.store = testkit.Storage(t, map[string]string{"limit.file-size": "64KB"})
	tbl.commit(0, slices.Concat([]string{oldProtocol, metadata(idAndDay)}, slices.Repeat([]string{add("1", "a")}, 2000))...)
	require.Equal(t, []string{"day=1 1 2 10"}, tbl.partitions(nil))

	tbl.commit(1, add("1", strings.Repeat("b", 200<<10)))
	require.NotContains(t, tbl.fails("raise limit.file-size").Error(), "damaged")
}

func TestRowOfACheckpointIsWithinTheLimit(t *testing.T) {
	tbl := newTable(t)
	tbl.store = testkit.Storage(t, map[string]string{"limit.file-size": "64KB"})
	tbl.write(version(0, "checkpoint.parquet"), strings.Replace(needs("x"), `["x"]`, "["+strings.Repeat(`"",`, 5000)+`""]`, 1),
		metadata(idAndDay))
	_ = tbl.fails("raise limit.file-size")
}

func TestDeepSchemaIsRefused(t *testing.T) {
	tbl := newTable(t)
	tbl.commit(0, oldProtocol, metadata(`{"name":"day","type":`+testkit.Nested(5000, `{"type":"array","elementType":`, `"long"`, "}")+"}"))
	_ = tbl.fails("512 levels")
}
