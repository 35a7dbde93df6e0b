package paimontest

import (
	"maps"
	"testing"

	"github.com/apache/iceberg-go"
	"github.com/apache/iceberg-go/table"
	"github.com/stretchr/testify/require"

	"github.com/lakedial/lakedial/catalog"
	"github.com/lakedial/lakedial/catalog/ingest"
	"github.com/lakedial/lakedial/internal/fileio"
	"github.com/lakedial/lakedial/internal/testing/testkit"
)

// Publishing writes the table sales.name of a warehouse, which publishes in the catalog layout and has no commit yet.
func Publishing(t testing.TB, store *fileio.FileSystem, warehouse, name, storage string) *Publication {
	table := &Table{T: t, Store: store, Location: fileio.Join(warehouse, "sales.db", name)}
	table.Schema(0, Fields, []string{"day"}, "metadata.iceberg.storage", storage)
	return Publish(t, store, table.Location, fileio.Join(warehouse, "iceberg/sales", name, "metadata"))
}

// Fill commits the ids 1 and 2 on day 7, and then 3 on day 8.
func (p *Publication) Fill(registered func(location string)) *Publication {
	p.Commit(registered, p.Data(7, 1, 2))
	p.Commit(registered, p.Data(8, 3))
	return p
}

// CheckRows holds a table to what Fill commits, through both planners.
func CheckRows(t testing.TB, tbl *table.Table) {
	t.Helper()
	spec := tbl.Spec()
	require.Equal(t, []int{0}, spec.Field(0).SourceIDs)
	ids, day := table.WithSelectedFields("id"), table.WithRowFilter(iceberg.EqualTo(iceberg.Reference("day"), int64(7)))
	for _, rows := range []func(testing.TB, *table.Table, ...table.ScanOption) []int64{testkit.Rows, testkit.Planned} {
		require.Equal(t, []int64{7, 7, 8}, rows(t, tbl))
		require.Equal(t, []int64{1, 2, 3}, rows(t, tbl, ids))
		require.Equal(t, []int64{1, 2}, rows(t, tbl, ids, day))
		require.Equal(t, []int64{1, 2}, rows(t, tbl, ids, table.WithSnapshotID(1)))
		require.Equal(t, []int64{1, 2}, rows(t, tbl, ids, table.WithSnapshotAsOf(1999)))
	}
	tasks, err := catalog.Scan(tbl, day).PlanFiles(t.Context())
	require.NoError(t, err)
	require.Len(t, tasks, 1)
}

// CheckUnchangeable tries each way to write to a published table, or to delete its files.
func CheckUnchangeable(t testing.TB, c catalog.Catalog, id catalog.Identifier) {
	t.Helper()
	ctx, tbl := t.Context(), testkit.Load(t, c, id)
	before := testkit.Files(t, tbl)
	_, _, err := c.CommitTable(ctx, id, nil, []table.Update{table.NewSetPropertiesUpdate(map[string]string{"a": "b"})})
	require.ErrorIs(t, err, catalog.ErrReadOnly)
	require.ErrorIs(t, testkit.Append(ctx, c, id, 9), catalog.ErrReadOnly)
	tx := tbl.NewTransaction()
	require.NoError(t, tx.SetProperties(map[string]string{"a": "b"}))
	_, err = tx.Commit(ctx)
	require.ErrorIs(t, err, catalog.ErrReadOnly)
	_, err = ingest.NewAppender(ctx, c, id)
	require.ErrorIs(t, err, catalog.ErrReadOnly)
	require.ErrorIs(t, c.PurgeTable(ctx, id), catalog.ErrReadOnly)
	require.ErrorIs(t, testkit.FS(t, tbl).Remove(before[0]), catalog.ErrReadOnly)
	require.Equal(t, before, testkit.Files(t, tbl))
	CheckRows(t, testkit.Load(t, c, id))
}

// Record is what Paimon keeps in a metastore, as far as a reader looks.
type Record struct {
	Name, Location, InputFormat string
	Parameters                  map[string]string
}

// CheckMetastore tests Paimon's records in an empty metastore. block is its Iceberg catalog's, and put creates or replaces a record in
// sales.
func CheckMetastore(t *testing.T, block map[string]string, put func(Record)) {
	const input = "org.apache.paimon.hive.mapred.PaimonInputFormat"
	icebergs, store, warehouse := testkit.Open(t, block), testkit.Storage(t, nil), t.TempDir()
	sales := catalog.Identifier{"sales"}
	testkit.NewTable(t, icebergs, append(sales, "plain"))
	paimonBlock := testkit.With(block, "type", "paimon", "paimon.catalog.type", block["iceberg.catalog.type"])
	delete(paimonBlock, "iceberg.catalog.type")
	both := []catalog.Catalog{icebergs}
	if block["iceberg.catalog.type"] != "glue" { // which is no backend of Paimon's
		both = append(both, testkit.Open(t, paimonBlock))
	}
	own := map[string]string{"table_type": "PAIMON", "storage_handler": "org.apache.paimon.hive.PaimonStorageHandler"}

	// One publishes only files, one into its own record, and one into a record of another name.
	quiet := Publishing(t, store, warehouse, "quiet", "hadoop-catalog").Fill(nil)
	put(Record{"quiet", quiet.Location, input, testkit.With(own, "metadata.iceberg.storage", "hadoop-catalog")})
	dual := Publishing(t, store, warehouse, "dual", "hive-catalog")
	dual.Fill(func(location string) {
		put(Record{"dual", dual.Location, input,
			testkit.With(own, "table_type", "ICEBERG", "metadata_location", location, "metadata.iceberg.storage", "hive-catalog")})
	})
	apart := Publishing(t, store, warehouse, "apart", "hive-catalog")
	alias := Record{"alias", warehouse + "/iceberg/sales/apart", "org.apache.hadoop.mapred.FileInputFormat",
		map[string]string{"table_type": "ICEBERG"}}
	put(alias)
	_, err := icebergs.LoadTable(t.Context(), append(sales, "alias"))
	require.ErrorContains(t, err, "metadata_location")
	apart.Fill(func(location string) {
		alias.Parameters = maps.Clone(alias.Parameters)
		alias.Parameters["metadata_location"] = location
		put(alias)
	})
	put(Record{"damaged", warehouse + "/nothing", input, testkit.With(own, "metadata.iceberg.storage", "table-location")})

	CheckUnchangeable(t, icebergs, append(sales, "alias"))
	for i, c := range both {
		for _, name := range []string{"quiet", "dual"} {
			CheckUnchangeable(t, c, append(sales, name))
			require.ErrorIs(t, c.DropTable(t.Context(), append(sales, name)), catalog.ErrReadOnly)
		}
		want := []catalog.Identifier{{"sales", "dual"}, {"sales", "quiet"}, {"sales", "alias"}, {"sales", "plain"}}
		require.ElementsMatch(t, want[:4-2*i], testkit.All(t, c.ListTables(t.Context(), sales)))
		require.Len(t, testkit.All(t, c.ListEntries(t.Context(), sales)), 5-2*i)
		_, err := c.DescribeTable(t.Context(), append(sales, "damaged"))
		require.ErrorContains(t, err, "nothing/schema")
	}

	t.Run("Corpus", func(t *testing.T) {
		put(Record{"corpus", Corpus(t), input, own})
		put(Record{"elsewhere", warehouse, input, testkit.With(own, "paimon_location", Corpus(t))})
		for _, c := range both {
			CheckCorpus(t, c, append(sales, "corpus"))
			CheckCorpus(t, c, append(sales, "elsewhere"))
		}
	})
}
