package integration

import (
	"strings"
	"testing"

	icehadoop "github.com/apache/iceberg-go/catalog/hadoop"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/ingest"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// checkPyIceberg takes turns with PyIceberg, in a database that we set up and in one that it does.
// empty returns a new database, as our block and as its URI.
func checkPyIceberg(t *testing.T, empty func() (map[string]string, string)) {
	block, uri := empty()
	theirs := func(steps ...string) string {
		return python(t, "sql_catalog.py", append([]string{uri, block["warehouse"]}, steps...)...)
	}
	c, v1, zipped := testkit.Open(t, block), catalog.Identifier{"sales", "eu", "v1"}, catalog.Identifier{"sales", "zipped"}
	testkit.NewTable(t, c, orders)
	testkit.NewTable(t, c, v1, "format-version", "1")
	testkit.NewTable(t, c, zipped, "write.metadata.compression-codec", "gzip")
	var steps []string
	for _, id := range []catalog.Identifier{orders, v1, zipped} {
		require.NoError(t, testkit.Append(t.Context(), c, id, 1))
		steps = append(steps, "append:"+strings.Join(id, ".")+":2", "read:"+strings.Join(id, "."))
	}
	require.Equal(t, strings.Repeat("[1, 2]\n", 3), theirs(steps...))
	for _, id := range []catalog.Identifier{orders, v1, zipped} {
		require.NoError(t, testkit.Append(t.Context(), c, id, 3))
		require.Equal(t, []int64{1, 2, 3}, testkit.Rows(t, testkit.Load(t, c, id)))
		testkit.RequireSamePlan(t, testkit.Load(t, c, id))
	}

	block, uri = empty()
	theirs("create:sales.orders", "append:sales.orders:1")
	c = testkit.Open(t, block)
	require.False(t, c.Supports(catalog.FeatureViews), "its layout is left as it is")
	require.NoError(t, testkit.Append(t.Context(), c, orders, 2))
	require.Equal(t, []int64{1, 2}, testkit.Rows(t, testkit.Load(t, c, orders)))
	require.Equal(t, "[1, 2, 3]\n", theirs("append:sales.orders:3", "read:sales.orders"))
}

func TestPyIcebergAppendsBetweenAnAppendersBatches(t *testing.T) {
	t.Parallel()
	block := testkit.SQLite(t)
	c := testkit.Open(t, block)
	testkit.NewTable(t, c, orders, table.ManifestMinMergeCountKey, "2")
	send := func(first, last int64) {
		a, err := ingest.NewAppender(t.Context(), c, orders, ingest.WithExpiry(0, 1))
		require.NoError(t, err)
		for n := first; n <= last; n++ {
			require.NoError(t, second(a.Append(t.Context(), ingest.Batch{Records: testkit.Reader(n), Writer: "w", Sequence: n})))
		}
		require.NoError(t, a.Close())
	}
	theirs := func(steps ...string) string {
		return python(t, "sql_catalog.py",
			append([]string{"sqlite:///" + strings.TrimPrefix(block["uri"], "jdbc:sqlite:"), block["warehouse"]}, steps...)...)
	}
	send(1, 3)
	require.Equal(t, "[0, 1, 2, 3]\n", theirs("append:sales.orders:0", "expire:sales.orders", "read:sales.orders"))
	require.Len(t, testkit.Load(t, c, orders).Metadata().Snapshots(), 1)
	send(1, 7) // the first three are repeats, and the merges take in PyIceberg's manifest
	require.Equal(t, "[0, 1, 2, 3, 4, 5, 6, 7]\n", theirs("read:sales.orders"))
}

func TestPyIcebergOnSQLite(t *testing.T) {
	t.Parallel()
	checkPyIceberg(t, func() (map[string]string, string) {
		block := testkit.SQLite(t)
		return block, strings.Replace(block["uri"], "jdbc:sqlite:", "sqlite:///", 1)
	})
}

func TestIcebergGoSharesAHadoopCatalog(t *testing.T) {
	t.Parallel()
	block := testkit.Hadoop(t)
	ours := testkit.Open(t, block)
	testkit.NewTable(t, ours, orders)
	require.NoError(t, testkit.Append(t.Context(), ours, orders, 1))

	theirs, err := icehadoop.NewCatalog("theirs", block["warehouse"], nil)
	require.NoError(t, err)
	require.Equal(t, []catalog.Identifier{orders}, testkit.All(t, theirs.ListTables(t.Context(), orders[:1])))
	loaded, err := theirs.LoadTable(t.Context(), orders)
	require.NoError(t, err)
	require.Equal(t, []int64{1}, testkit.Rows(t, loaded))

	require.NoError(t, second(loaded.Append(t.Context(), testkit.Reader(2), nil)))
	require.NoError(t, testkit.Append(t.Context(), ours, orders, 3))
	require.NoError(t, loaded.Refresh(t.Context()))
	require.Equal(t, []int64{1, 2, 3}, testkit.Rows(t, loaded))
}
